// What a profile counts, against counts made by hand or by the host, and what it calls things.
#include "support/arrays.h"

#include "measure/profile/profile.h"

// clang-format off
RF_CODE(
    void axpy(int n, float a, const float x[n], float y[n]) {
        RF_PARALLEL for (int i = 0; i < n; i++) y[i] += a * x[i];
    }
    void product(int n, const double a[n][n], const double b[n][n], double c[n][n]) {
        RF_PARALLEL for (int i = 0; i < n; i++)
            RF_PARALLEL for (int j = 0; j < n; j++) {
                double sum = 0;
                for (int k = 0; k < n; k++) sum += a[i][k] * b[k][j];
                c[i][j] = sum;
            }
    }
    void halve(int n, const float x[n], float y[n]) {
        RF_PARALLEL for (int i = 0; i < n; i++) {
            float v = x[i];
            while (v > 1) v *= 0.5f;
            y[i] = v;
        }
    }
    void two_loops(int n, float x[n], float y[n]) {
        RF_PARALLEL for (int i = 0; i < n; i++) x[i] = 1;
        RF_PARALLEL for (int j = 0; j < n; j++) y[j] = x[n - 1 - j];
    }
    void lock_and_add(int *lock, int *sum) {
        while (rf_atomic_exchange(lock, 1)) {}
        rf_atomic_add(sum, 1);
        rf_atomic_exchange(lock, 0);
    }
    void overrun(const int *x, int *y) {
        int i = 0;
        while (x[i] != 7) i++;
        y[0] = i;
    }
)
// clang-format on

static bool counts_exactly(void) { return strcmp(rf_current_device(), "check") == 0; }

// Unjudged, since measuring roofs takes seconds.
static rf_profile *stop(void) {
    RF_ENTER();
    rf_profile *profile = NULL;
    assert_int_equal(rf_recording_stop(&profile), RF_OK);
    return profile;
}

static const rf_profile_row *row_named(const rf_profile *profile, const char *name) {
    for (int i = 0; i < profile->row_count; i++)
        if (strcmp(profile->rows[i].name, name) == 0) return &profile->rows[i];
    fail_msg("no row is \"%s\" in:\n%s", name, rf_profile_format(profile, "text"));
    return profile->rows;
}

static void assert_share(double got, double expected, double share) {
    assert_within(got, expected, counts_exactly() ? 0 : share * expected);
}

TEST(a_stream_is_counted_for_each_size_though_it_was_compiled_before) {
    RF_SCOPE;
    const int sizes[] = {5000, 777, 5000, device_is_imitated() ? 20001 : 3000001};
    rf_array x = sawtooth(RF_F32, RF_SHAPE(sizes[3]), 9),
             y = sawtooth(RF_F32, RF_SHAPE(sizes[3]), 5);
    RF_CALL(axpy, sizes[3], 2, x, y);
    assert_int_equal(rf_profile_begin(), RF_OK);
    double elements = 0;
    for (int i = 0; i < 4; i++) {
        rf_array part = stored(rf_zeros(RF_F32, RF_SHAPE(sizes[i]))),
                 other = stored(rf_ones(RF_F32, RF_SHAPE(sizes[i])));
        RF_CALL(axpy, sizes[i], i, other, part);
        elements += sizes[i];
    }
    rf_profile *profile = stop();
    const rf_profile_row *row = row_named(profile, "axpy");
    assert_int_equal(row->calls, 4);
    assert_share(row->bytes, 12 * elements, 0);
    // At a long loop's ragged end, up to three trips of each of a block's threads compute in vain.
    double most_idle = 3 * 3 * 256;
    assert_in_range(row->operations, 2 * elements * 0.999, 2 * (elements * 1.001 + most_idle));
    assert_false(row->estimated);
    assert_true(row->seconds > 0 && row->float64_operations == 0);
    rf_profile_free(profile);
}

TEST(an_element_that_is_read_often_counts_once) {
    RF_SCOPE;
    // Whole vectors on any CPU, whose idle lanes at the end of a row may be counted as working.
    int n = device_is_imitated() ? 40 : 320;
    rf_array a = sawtooth(RF_F64, RF_SHAPE(n, n), 7), b = sawtooth(RF_F64, RF_SHAPE(n, n), 5);
    rf_array c = stored(rf_zeros(RF_F64, RF_SHAPE(n, n)));
    assert_int_equal(rf_profile_begin(), RF_OK);
    RF_CALL(product, n, a, b, c);
    rf_profile *profile = stop();
    const rf_profile_row *row = row_named(profile, "product");
    assert_share(row->bytes, 3 * 8.0 * n * n, 0.05);
    assert_share(row->operations, 2.0 * n * n * n, 0.05);
    assert_true(row->float64_operations == row->operations);
    rf_profile_free(profile);
}

TEST(a_loop_that_depends_on_data_is_estimated_from_the_data) {
    RF_SCOPE;
    enum { N = 30000 };
    static float values[N];
    double halvings = 0;
    for (int i = 0; i < N; i++) {
        int power = i / 1000 + (i % 3);
        values[i] = ldexpf(1, power);
        halvings += power;
    }
    rf_array x = rf_from(values, RF_F32, RF_SHAPE(N)), y = stored(rf_zeros(RF_F32, RF_SHAPE(N)));
    rf_counters_reset();
    assert_int_equal(rf_profile_begin(), RF_OK);
    RF_CALL(halve, N, x, y);
    rf_profile *profile = stop();
    assert_int_equal(rf_counters_get().bytes_to_host, 0);
    const rf_profile_row *row = row_named(profile, "halve");
    assert_share(row->operations, halvings, 0.1);
    assert_int_equal(row->estimated, !counts_exactly());
    assert_each(y, 1);
    rf_profile_free(profile);
}

TEST(each_loop_of_a_function_has_a_row) {
    RF_SCOPE;
    rf_array x = stored(rf_zeros(RF_F32, RF_SHAPE(64))), y = stored(rf_ones(RF_F32, RF_SHAPE(64)));
    assert_int_equal(rf_profile_begin(), RF_OK);
    for (int i = 0; i < 3; i++) RF_CALL(two_loops, 64, x, y);
    rf_profile *profile = stop();
    int rows = 0;
    for (const rf_profile_row *r = profile->rows; r < profile->rows + profile->row_count; r++)
        rows += strcmp(r->name, "two_loops") == 0 && r->calls == 3;
    assert_int_equal(rows, 2);
    rf_profile_free(profile);
}

TEST(a_new_size_is_not_a_recompilation) {
    RF_SCOPE;
    assert_int_equal(rf_profile_begin(), RF_OK);
    for (int i = 0; i < 8; i++) stored(rf_exp(stored(rf_ones(RF_F32, RF_SHAPE(5001 + 2 * i)))));
    rf_profile *profile = stop();
    assert_int_equal(row_named(profile, "exp")->calls, 8);
    assert_int_equal(row_named(profile, "exp")->finding_count, 0);
    rf_profile_free(profile);
}

TEST(a_lock_or_a_bad_index_does_not_hang_the_count) {
    if (!counts_exactly()) skip();
    RF_SCOPE;
    rf_array lock = rf_zeros(RF_I32, RF_SHAPE(1)), sum = rf_zeros(RF_I32, RF_SHAPE(1));
    assert_int_equal(rf_profile_begin(), RF_OK);
    assert_int_equal(RF_LAUNCH(lock_and_add, RF_GRID(.threads = {64}), lock, sum), RF_OK);
    assert_values(sum, 64);
    assert_refused(RF_LAUNCH(overrun, RF_GRID(.threads = {1}), lock, sum), RF_ERR_KERNEL,
                   "out of bounds");
    rf_profile *profile = stop();
    assert_true(row_named(profile, "lock_and_add")->estimated);
    rf_profile_free(profile);
}

TEST(fused_kernels_and_derivatives_are_named_for_their_calls) {
    RF_SCOPE;
    enum { N = 1024 };
    rf_array x = watched(sawtooth(RF_F32, RF_SHAPE(N), 3)), y = sawtooth(RF_F32, RF_SHAPE(N), 5);
    assert_int_equal(rf_profile_begin(), RF_OK);
    stored(rf_add(rf_exp(y), y));
    stored(rf_grad(rf_sum(rf_sin(x), RF_ALL), x));
    RF_CALL(axpy, N, 2, x, y);
    stored(rf_grad(rf_sum(y, RF_ALL), x));
    rf_profile *profile = stop();
    const rf_profile_row *row = row_named(profile, "exp, add");
    assert_true(row->bytes == 8 * N && row->operations == 2 * N && row->special_operations == N);
    assert_non_null(strstr(row->function, "fused_kernels"));
    row_named(profile, "derivative of sin");
    assert_non_null(strstr(row_named(profile, "axpy_adjoint")->file, "test_costs.c"));
    rf_profile_free(profile);
}

TEST(a_library_call_has_the_line_that_asked_for_it) {
    RF_SCOPE;
    int n = 64;
    rf_array a = sawtooth(RF_F32, RF_SHAPE(n, n), 7), b = sawtooth(RF_F32, RF_SHAPE(n, n), 5);
    assert_int_equal(rf_profile_begin(), RF_OK);
    rf_array c = rf_matmul(a, b);
    stored(c);
    rf_profile *profile = stop();
    const rf_profile_row *row = profile->rows;
    while (!rf_row_computes(row)) row++;
    assert_non_null(strstr(row->name, "matmul"));
    assert_non_null(strstr(row->function, "a_library_call"));
    assert_within(row->bytes, 3 * 4.0 * n * n, 0.05 * row->bytes);
    assert_true(row->operations >= 2.0 * n * n * n);
    rf_profile_free(profile);
}

TEST(the_timeline_is_bounded_and_the_rows_are_not) {
    RF_SCOPE;
    enum { LAUNCHES = 50100 };
    rf_array x = stored(rf_ones(RF_F32, RF_SHAPE(1))), y = stored(rf_zeros(RF_F32, RF_SHAPE(1)));
    assert_int_equal(rf_profile_begin(), RF_OK);
    for (int i = 0; i < LAUNCHES; i++) RF_CALL(axpy, 1, 1, x, y);
    rf_profile *profile = stop();
    const rf_profile_row *row = row_named(profile, "axpy");
    assert_int_equal(row->calls, LAUNCHES);
    assert_true(row->bytes == 12 * LAUNCHES);
    assert_int_equal(profile->span_count, 50000);
    assert_true(profile->spans_dropped >= 100);
    double end = 0;
    for (const rf_profile_span *s = profile->spans; s < profile->spans + profile->span_count; s++) {
        if (&profile->rows[s->row] != row) continue;
        assert_true(s->stream == 0 && s->start >= end - 1e-7);
        end = s->start + s->seconds;
    }
    assert_values(y, LAUNCHES);
    rf_profile_free(profile);
}

TEST(each_stream_has_its_own_line_of_time) {
    RF_SCOPE;
    rf_array x = sawtooth(RF_F32, RF_SHAPE(100), 3);
    rf_stream side = rf_stream_new();
    assert_int_equal(rf_profile_begin(), RF_OK);
    rf_array first = stored(rf_exp(x));
    rf_stream_use(side);
    stored(rf_sin(first));
    rf_stream_use((rf_stream){0});
    rf_profile *profile = stop();
    int streams[2] = {-1, -1};
    for (const rf_profile_span *s = profile->spans; s < profile->spans + profile->span_count; s++)
        if (rf_row_computes(&profile->rows[s->row]))
            streams[strcmp(profile->rows[s->row].name, "sin") == 0] = s->stream;
    assert_int_equal(streams[0], 0);
    assert_int_equal(streams[1], device_has_queues());
    rf_profile_free(profile);
}

TEST(one_profile_at_a_time) {
    assert_null(rf_profile_end());
    assert_non_null(strstr(rf_last_error(), "rf_profile_begin"));
    assert_int_equal(rf_profile_begin(), RF_OK);
    assert_refused(rf_profile_begin(), RF_ERR_ARGUMENT, "already");
    rf_profile *profile = rf_profile_end();
    assert_int_equal(profile->row_count, 0);
    assert_null(rf_profile_format(profile, "yaml"));
    assert_null(rf_profile_format(NULL, "text"));
    rf_profile_free(profile);
    rf_profile_free(NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_is_counted_for_each_size_though_it_was_compiled_before),
        cmocka_unit_test(an_element_that_is_read_often_counts_once),
        cmocka_unit_test(a_loop_that_depends_on_data_is_estimated_from_the_data),
        cmocka_unit_test(each_loop_of_a_function_has_a_row),
        cmocka_unit_test(a_new_size_is_not_a_recompilation),
        cmocka_unit_test(a_lock_or_a_bad_index_does_not_hang_the_count),
        cmocka_unit_test(fused_kernels_and_derivatives_are_named_for_their_calls),
        cmocka_unit_test(a_library_call_has_the_line_that_asked_for_it),
        cmocka_unit_test(the_timeline_is_bounded_and_the_rows_are_not),
        cmocka_unit_test(each_stream_has_its_own_line_of_time),
        cmocka_unit_test(one_profile_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
