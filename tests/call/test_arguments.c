// Binding arguments to kernels: every kind, and every refusal.
#include "calls.h"

enum { N = 300 };
#define TILE 64
#define ALL RF_GRID(.threads = {N})

// clang-format off
RF_CODE(
    void saxpy(int n, float a, const float x[n], float y[n]) {
        int64_t i = rf_global_id(0);
        if (i < n) y[i] += a * x[i];
    }

    void sum_of_squares(int64_t n, const rf_elem x[n], rf_elem total[1]) {
        RF_SHARED rf_elem partial[TILE];
        int64_t i = rf_global_id(0);
        int t = rf_thread_id(0);
        partial[t] = i < n ? x[i] * x[i] : 0;
        for (int half = TILE / 2; half > 0; half /= 2) {
            rf_barrier();
            if (t < half) partial[t] += partial[t + half];
        }
        if (t == 0) rf_atomic_add(&total[0], partial[0]);
    }

    void label(int m, int n, int a[m][n]) {
        a[rf_global_id(1)][rf_global_id(0)] = (int)(100 * rf_global_id(1) + rf_global_id(0));
    }

    void convert(signed char small, unsigned wrapped, bool truth, int whole, float single,
                 double out[5]) {
        out[0] = small, out[1] = wrapped, out[2] = truth, out[3] = whole, out[4] = single;
    }

    void reverse(int n, int *from, int *to) {
        RF_PARALLEL for (int i = 0; i < n; i++) to[i] = from[n - 1 - i];
    }

    void split(int n, int low[n], int high[n]) {
        RF_PARALLEL for (int i = 0; i < n; i++) low[i] = i % 16, high[i] = i / 16;
    }

    void halve(int n, const rf_half x[n], rf_bfloat16 y[n]) {
        RF_PARALLEL for (int i = 0; i < n; i++) y[i] = rf_to_bfloat16(rf_from_half(x[i]) / 2);
    }

    typedef struct { char tag; double step; float push[3]; } setting;
    typedef struct { float at[3]; short id; double mass; } body;

    void move(int n, setting s, body bodies[n]) {
        RF_PARALLEL for (int i = 0; i < n; i++) {
            bodies[i].at[i % 3] += s.push[i % 3] * (float)s.step;
            bodies[i].mass += s.tag;
        }
    }

    void weigh(const setting *s, double out[1]) { out[0] = s->step + s->push[2]; }
    void reset(setting *s) { s->step = 0; }

    typedef struct { int rows; int *starts; double *values; } ragged;

    void sum_rows(const ragged *r, double *sums) {
        RF_PARALLEL for (int i = 0; i < r->rows; i++)
            for (int k = r->starts[i]; k < r->starts[i + 1]; k++) sums[i] += r->values[k];
    }

    void number_rows(int m, int n, double **a) {
        RF_PARALLEL for (int i = 0; i < m; i++)
            for (int j = 0; j < n; j++) a[i][j] = 10 * i + j;
    }

    void number_some(int m, int n, int columns, int a[m][n]) {
        RF_PARALLEL for (int i = 0; i < m; i++)
            for (int j = 0; j < columns; j++) a[i][j] = 1000 * i + j;
    }

    int answer(void) { return 42; }

    void needs_room(int n, int x[n]) {
        int room[n];
        for (int k = 0; k < n; k++) room[k] = x[k];
        x[rf_global_id(0)] = room[x[0]];
    }

    void uses_intrinsics(int cell[6], uint64_t votes[2]) {
        int lane = rf_warp_lane(), own = 7 + rf_thread_id(0) + rf_block_id(0);
        cell[0] = rf_atomic_min(&cell[1], -2) + rf_atomic_max(&cell[2], 9);
        cell[0] += rf_atomic_exchange(&cell[3], own) * rf_block_dim(0) * rf_block_count(0);
        cell[0] += rf_atomic_cas(&cell[4], 5, 50) + rf_atomic_cas(&cell[5], 5, 50);
        cell[0] += rf_warp_shuffle(own, lane) + rf_warp_shuffle_xor(own, 0);
        cell[0] += rf_warp_shuffle_up(own, 1) + rf_warp_shuffle_down(own, 0);
        votes[0] = rf_warp_ballot(own == 7) + rf_warp_any(own == 8) + rf_warp_all(own == 7);
        votes[1] = rf_warp_match(own);
    }
)
// clang-format on

static rf_array floats(int period) { return sawtooth(RF_F32, RF_SHAPE(N), period); }

TEST(a_launch_works_in_place_unless_the_old_value_is_seen) {
    RF_SCOPE;
    rf_array x = floats(7), y = floats(5);
    assert_ok(RF_LAUNCH(saxpy, ALL, N, 2, x, y));
    rf_counters again = COUNTED(assert_ok(RF_LAUNCH(saxpy, ALL, N, 3, x, y)));
    assert_int_equal(again.launches, 1);
    assert_int_equal(again.compilations, 0);
    assert_int_equal(again.bytes_peak, again.bytes_live);

    rf_array doubled = rf_mul(y, 2), copy = rf_copy(y);
    assert_ok(RF_LAUNCH(saxpy, RF_GRID(.threads = {N}, .block = {TILE}), N, 1, x, y));
    assert_each(y, i % 5 + 6 * (i % 7));
    assert_each(copy, i % 5 + 5 * (i % 7));
    assert_each(doubled, 2 * (i % 5 + 5 * (i % 7)));
}

TEST(rf_elem_follows_the_arrays) {
    RF_SCOPE;
    const rf_dtype types[] = {RF_F64, RF_F32, RF_I32};
    for (int t = 0; t < 3; t++) {
        rf_array total = rf_zeros(types[t], RF_SHAPE(1));
        assert_ok(RF_LAUNCH(sum_of_squares, RF_GRID(.threads = {N}, .block = {TILE}), N,
                            sawtooth(types[t], RF_SHAPE(N), 3), total));
        assert_values(total, 5 * N / 3.0);
    }
    assert_refused(RF_LAUNCH(sum_of_squares, ALL, N, floats(3), rf_zeros(RF_F64, RF_SHAPE(1))),
                   RF_ERR_TYPE, "`total` of sum_of_squares: its elements are float32, but the");
}

TEST(grids_have_axes_and_may_be_empty) {
    RF_SCOPE;
    rf_array a = rf_zeros(RF_I32, RF_SHAPE(3, 5));
    assert_ok(RF_LAUNCH(label, RF_GRID(.threads = {0, 3}), 3, 5, a));
    assert_each(a, 0);
    assert_ok(RF_LAUNCH(label, RF_GRID(.threads = {5, 3}), 3, 5, a));
    assert_each(a, (i - i % 5) * 20 + i % 5);
    assert_refused(RF_LAUNCH(label, RF_GRID(.threads = {5, -3}), 3, 5, rf_copy(a)), RF_ERR_ARGUMENT,
                   "on axis 1 the grid has -3 threads");
    assert_refused(RF_LAUNCH(label, NULL, 3, 5, rf_copy(a)), RF_ERR_ARGUMENT, "the grid is NULL");
}

TEST(numbers_convert_as_in_c) {
    RF_SCOPE;
    double got[5], want[5];
    convert((signed char)200, (unsigned)-1, true, (int)-2.75, (float)0.1, want);
    assert_ok(RF_CALL(convert, 200, -1, 0.25, -2.75, 0.1, got));
    assert_same(got, want);
    memset(got, 0, sizeof got);
    assert_ok(RF_CALL(convert, VECTOR(RF_I32, 200), rf_full(RF_I8, RF_SHAPE(1, 1), -1),
                      RF_VALUE(0.25), VECTOR(RF_F32, -2.75), VECTOR(RF_F64, 0.1), got));
    assert_same(got, want);
}

TEST(a_one_element_array_is_read_back_only_for_an_extent) {
    RF_SCOPE;
    rf_array x = floats(7), y = floats(1), a = VECTOR(RF_F32, 2), n = VECTOR(RF_I64, N);
    assert_int_equal(COUNTED(assert_ok(RF_LAUNCH(saxpy, ALL, N, a, x, y))).bytes_to_host, 0);
    assert_ok(RF_LAUNCH(saxpy, ALL, n, a, x, y));
    assert_each(y, 4 * (i % 7));
    assert_refused(RF_LAUNCH(saxpy, ALL, N, x, x, y), RF_ERR_SHAPE,
                   "`a` of saxpy: it is one number, but the array's shape is (300");
}

TEST(host_memory_goes_up_and_comes_back_if_written) {
    float x[N], y[N], want[N];
    FILL(x, 1);
    FILL(y, 2);
    for (int i = 0; i < N; i++) want[i] = y[i] + 4 * x[i];
    rf_counters moved = COUNTED(assert_ok(RF_LAUNCH(saxpy, ALL, N, 2, (const float *)x, y)));
    assert_in_range(moved.bytes_to_host, 0, sizeof y);
    assert_ok(RF_LAUNCH(saxpy, ALL, N, 2, (const void *)x, (void *)y));
    assert_same(y, want);
    assert_ok(RF_LAUNCH(saxpy, ALL, 0, 2, (float *)NULL, (float *)NULL));

    double wide[N] = {0};
    int whole[N] = {0};
    assert_refused(RF_LAUNCH(saxpy, ALL, N, 2, wide, y), RF_ERR_TYPE,
                   "`x` of saxpy: its elements are float32, but the pointer's are float64");
    assert_refused(RF_LAUNCH(saxpy, ALL, N, 2, x, (const float *)y), RF_ERR_TYPE,
                   "`y` of saxpy: it is written, but the pointer is to const");
    assert_refused(RF_LAUNCH(saxpy, ALL, N, 2, (float *)NULL, y), RF_ERR_ARGUMENT,
                   "`x` of saxpy: the pointer is NULL");
    assert_refused(RF_LAUNCH(saxpy, ALL, -1, 2, x, y), RF_ERR_SHAPE, "comes to -1");
    assert_refused(RF_CALL(reverse, N, whole, whole), RF_ERR_SHAPE, "needs declared extents");
    assert_same(y, want);
}

TEST(host_memory_that_is_overwritten_whole_does_not_go_up) {
    int got[4][N], want[4][N];
    for (int columns = N; columns >= N - 1; columns--) {
        memset(got, 1, sizeof got);
        memset(want, 1, sizeof want);
        number_some(4, N, columns, want);
        rf_counters moved = COUNTED(assert_ok(RF_CALL(number_some, 4, N, columns, got)));
        if (columns == N) assert_int_equal(moved.bytes_to_device, 0);
        assert_same(got, want);
    }
}

TEST(halves_are_stored_and_converted) {
    rf_half x[N];
    rf_bfloat16 got[N], want[N];
    for (int i = 0; i < N; i++) x[i] = rf_to_half(i * 7.3 - 100);
    halve(N, x, want);
    assert_ok(RF_CALL(halve, N, x, got));
    assert_same(got, want);
    assert_true(rf_from_half(rf_to_half(2049)) == 2048);
    assert_true(rf_from_bfloat16(rf_to_bfloat16(259)) == 260);
}

TEST(an_array_passed_twice_is_read_as_it_was) {
    RF_SCOPE;
    rf_array x = rf_arange(RF_I32, N);
    assert_ok(RF_CALL(reverse, N, x, x));
    assert_each(x, N - 1 - i);
    assert_ok(RF_CALL(split, N, x, rf_copy(x)));
    assert_each(x, i % 16);
    assert_refused(RF_CALL(split, N, x, x), RF_ERR_ARGUMENT,
                   "`high` of split: it and `low` are both written, but were given the same array");
    int memory[2 * N] = {0};
    assert_ok(RF_CALL(split, N, memory, memory + N));
    assert_refused(RF_CALL(split, N, memory + N - 1, memory), RF_ERR_ARGUMENT, "the same memory");
}

TEST(structs_come_from_the_host_or_from_tables) {
    RF_SCOPE;
    setting s = {.tag = 3, .step = 0.5, .push = {2, 4, 8}};
    static body got[N], want[N];
    for (int i = 0; i < N; i++) got[i].id = want[i].id = (short)i;
    move(N, s, want);
    assert_ok(RF_CALL(move, N, RF_STRUCT(s), got));
    assert_same(got, want);

    rf_table bodies = rf_table_new();
    assert_ok(rf_table_set(bodies, "at", rf_zeros(RF_F32, RF_SHAPE(N, 3))));
    assert_ok(rf_table_set(bodies, "mass", rf_zeros(RF_F64, RF_SHAPE(N))));
    assert_ok(RF_CALL(move, N, RF_STRUCT(s), bodies));
    assert_each(rf_table_get(bodies, "at"), want[i / 3].at[i % 3]);
    assert_each(rf_table_get(bodies, "mass"), 3);

    double out[1];
    assert_ok(RF_CALL(weigh, RF_STRUCT(s), out));
    assert_true(out[0] == 8.5);

    assert_refused(RF_CALL(reset, RF_STRUCT(s)), RF_ERR_TYPE, "RF_STRUCT is constant");
    assert_refused(RF_CALL(move, N, RF_STRUCT(out), got), RF_ERR_TYPE,
                   "`s` of move: its struct has 32 bytes, but the argument is a struct of 8");
    assert_refused(RF_CALL(move, N, RF_STRUCT(s), out), RF_ERR_TYPE, "pointer to numbers");
    assert_refused(RF_CALL(move, 2, RF_STRUCT(s), RF_STRUCT(got)), RF_ERR_TYPE, "is constant");
    assert_refused(RF_CALL(move, N, RF_STRUCT(s), rf_table_new()), RF_ERR_ARGUMENT,
                   "the table has no array named");
    assert_refused(RF_CALL(move, N - 1, RF_STRUCT(s), bodies), RF_ERR_SHAPE, "is declared [299]");
    assert_int_equal(rf_status_of(bodies), RF_ERR_SHAPE);
}

TEST(pointers_in_memory_need_tables_or_rows) {
    RF_SCOPE;
    rf_table r = rf_table_new();
    assert_ok(rf_table_set(r, "rows", VECTOR(RF_I32, 3)));
    assert_ok(rf_table_set(r, "starts", VECTOR(RF_I32, 0, 2, 2, 5)));
    assert_ok(rf_table_set(r, "values", VECTOR(RF_F64, 1, 2, 3, 4, 5)));
    rf_array sums = rf_zeros(RF_F64, RF_SHAPE(3)), a = rf_zeros(RF_F64, RF_SHAPE(2, 3));
    assert_ok(RF_CALL(sum_rows, r, sums));
    assert_values(sums, 3, 0, 12);
    assert_ok(RF_CALL(number_rows, 2, 2, a));
    assert_values(a, 0, 1, 0, 10, 11, 0);

    ragged on_host = {0};
    double *rows[2] = {0};
    assert_refused(RF_CALL(sum_rows, &on_host, sums), RF_ERR_TYPE, "a column for each member");
    assert_refused(RF_CALL(number_rows, 2, 2, rows), RF_ERR_TYPE, "with a row for each");
    assert_refused(RF_CALL(number_rows, 2, 2, rf_reshape(a, RF_SHAPE(6))), RF_ERR_SHAPE,
                   "it points to rows");
}

TEST(extents_are_checked) {
    RF_SCOPE;
    rf_grid *grid = RF_GRID(.threads = {5, 3});
    assert_ok(RF_LAUNCH(label, grid, 3, 5, rf_zeros(RF_I32, RF_SHAPE(15))));
    assert_ok(RF_LAUNCH(saxpy, ALL, N, 1, rf_reshape(floats(2), RF_SHAPE(3, -1)), floats(2)));
    assert_refused(RF_LAUNCH(label, grid, 3, 5, rf_zeros(RF_I32, RF_SHAPE(5, 3))), RF_ERR_SHAPE,
                   "`a` of label: it is declared [3][5], but the array's shape is (5, 3)");
    assert_refused(RF_LAUNCH(label, grid, 3, 5, rf_zeros(RF_I32, RF_SHAPE(16))), RF_ERR_SHAPE,
                   "it is declared [3][5]");
    assert_refused(RF_LAUNCH(saxpy, ALL, N + 1, 1, floats(2), floats(2)), RF_ERR_SHAPE,
                   "`x` of saxpy: it is declared [301]");
}

TEST(a_failure_leaves_only_written_arrays_failed) {
    RF_SCOPE;
    rf_array x = floats(7), y = floats(5), freed = floats(2);
    assert_refused(RF_LAUNCH(saxpy, ALL, N, 2, rf_cast(x, RF_F64), y), RF_ERR_TYPE,
                   "its elements are float32, but the array's are float64; convert it");
    assert_int_equal(rf_status_of(y), RF_ERR_TYPE);

    int heard = 0;
    rf_on_error(count_failure, &heard);
    rf_array z = floats(3);
    assert_int_equal(RF_LAUNCH(saxpy, ALL, N, 2, y, z), RF_ERR_TYPE);
    keep_quiet();
    assert_int_equal(heard, 0);
    assert_int_equal(rf_status_of(z), RF_ERR_TYPE);

    rf_array slice = rf_slice(x, ":");
    rf_free(freed);
    assert_refused(RF_LAUNCH(saxpy, ALL, N, 2, x, slice), RF_ERR_HANDLE,
                   "`y` of saxpy: the result of rf_slice or rf_table_get is read-only");
    assert_refused(RF_LAUNCH(saxpy, ALL, N, 2, freed, floats(2)), RF_ERR_HANDLE, "`x` of saxpy");
    const char *other = strcmp(rf_device_of(x), "cpu") ? "cpu" : "check";
    assert_refused(RF_LAUNCH(saxpy, ALL, N, 2, x, rf_to(x, other)), RF_ERR_DEVICE,
                   "move one with rf_to");
    assert_each(x, i % 7);
    assert_each(slice, i % 7);
}

TEST(the_wrong_call_is_explained) {
    RF_SCOPE;
    rf_array x = floats(7);
    int whole[N] = {0};
    assert_values(RF_CALL_VALUE(answer), 42);
    assert_refused(RF_LAUNCH(saxpy, ALL, N, x), RF_ERR_ARGUMENT,
                   "saxpy takes 4 arguments, but was given 2");
    assert_refused(RF_LAUNCH(saxpy, ALL, N, 2, 3.0, floats(2)), RF_ERR_TYPE,
                   "`x` of saxpy: it takes an rf_array or host memory, but was given a C number");
    assert_refused(RF_LAUNCH(saxpy, ALL, whole, 2, x, floats(2)), RF_ERR_TYPE,
                   "it takes a C number or a one-element array, but was given a pointer");
    assert_refused(RF_CALL(saxpy, N, 2, x, floats(2)), RF_ERR_COMPILE, "with RF_LAUNCH");
    assert_refused(RF_LAUNCH(answer, ALL), RF_ERR_TYPE, "make it void");
    assert_fails(RF_CALL_VALUE(split, 0, whole, whole), RF_ERR_TYPE, "split returns no number");

    assert_refused(RF_LAUNCH(needs_room, ALL, N, whole), RF_ERR_COMPILE, "fixed size");
    assert_refused(RF_CALL(floats, 1), RF_ERR_COMPILE, "floats");
    assert_refused(RF_INCLUDE(NULL), RF_ERR_ARGUMENT, "the path is NULL");
}

TEST(the_host_is_a_grid_of_one_thread) {
    int got[] = {0, 1, 2, 3, 5, 6}, want[] = {0, 1, 2, 3, 5, 6};
    uint64_t got_votes[2], want_votes[2];
    uses_intrinsics(want, want_votes);
    assert_same(want, ((int[]){45, -2, 9, 7, 50, 6}));
    assert_ok(RF_LAUNCH(uses_intrinsics, RF_GRID(.threads = {1}, .block = {1}), got, got_votes));
    assert_same(got, want);
    assert_same(got_votes, want_votes);
}

int main(void) {
    keep_quiet();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_launch_works_in_place_unless_the_old_value_is_seen),
        cmocka_unit_test(rf_elem_follows_the_arrays),
        cmocka_unit_test(grids_have_axes_and_may_be_empty),
        cmocka_unit_test(numbers_convert_as_in_c),
        cmocka_unit_test(a_one_element_array_is_read_back_only_for_an_extent),
        cmocka_unit_test(host_memory_goes_up_and_comes_back_if_written),
        cmocka_unit_test(host_memory_that_is_overwritten_whole_does_not_go_up),
        cmocka_unit_test(halves_are_stored_and_converted),
        cmocka_unit_test(an_array_passed_twice_is_read_as_it_was),
        cmocka_unit_test(structs_come_from_the_host_or_from_tables),
        cmocka_unit_test(pointers_in_memory_need_tables_or_rows),
        cmocka_unit_test(extents_are_checked),
        cmocka_unit_test(a_failure_leaves_only_written_arrays_failed),
        cmocka_unit_test(the_wrong_call_is_explained),
        cmocka_unit_test(the_host_is_a_grid_of_one_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
