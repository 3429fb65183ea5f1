// What is recorded, for how long, and in how much memory.
#include "support/arrays.h"

static int failures;

static int64_t bytes_live(void) { return rf_counters_get().bytes_live; }

TEST(a_derivative_is_taken_at_the_value_that_was_watched) {
    RF_SCOPE;
    rf_array x = watched(VECTOR(RF_F64, 3, 4)), y = rf_sum(rf_mul(x, x), RF_ALL);
    rf_set_slice(x, 50, "0");
    assert_values(stored(y), 25);
    assert_values(rf_grad(y, x), 6, 8);
    assert_values(rf_grad(rf_sum(x, RF_ALL), x), 0, 1);
    assert_values(rf_jvp(y, x, RF_VALUE(1)), 14);
    rf_watch(x);
    assert_values(rf_grad(y, x), 0, 0);
}

TEST(copies_are_watched_apart) {
    RF_SCOPE;
    rf_array a = VECTOR(RF_F64, 3), b = rf_copy(a), unwatched = rf_copy(a), both[2];
    rf_watch(a);
    rf_watch(b);
    rf_array y = rf_add(rf_mul(a, rf_mul(b, b)), unwatched);
    assert_int_equal(rf_grads(y, 2, (rf_array[]){a, b}, both), RF_OK);
    assert_values(both[0], 9);
    assert_values(both[1], 18);
    assert_fails(rf_grad(y, unwatched), RF_ERR_ARGUMENT, "rf_grad: x is not watched");
    assert_values(rf_grad(rf_mul(a, rf_detach(rf_reshape(a, RF_SHAPE(1, 1)))), a), 3);
}

TEST(a_number_that_is_zero_or_infinite_still_cancels) {
    RF_SCOPE;
    rf_array x = watched(VECTOR(RF_F64, 1, 1)), dy = VECTOR(RF_F64, 0, INFINITY);
    assert_values(rf_vjp(rf_mul(x, 2), x, dy), 0, INFINITY);
    assert_values(rf_vjp(rf_mul(x, 0), x, dy), 0, 0);
    assert_values(rf_vjp(rf_mul(x, INFINITY), x, dy), 0, INFINITY);
}

TEST(what_has_no_derivative_is_refused) {
    RF_SCOPE;
    rf_array x = watched(VECTOR(RF_F64, 1, 2));
    assert_refused(rf_watch(VECTOR(RF_I32, 1)), RF_ERR_TYPE, "int32 has no derivative");
    assert_fails(rf_grad(x, x), RF_ERR_SHAPE, "not one element");
    assert_fails(rf_grad(rf_argmax(x, 0), x), RF_ERR_TYPE, "int64");
    assert_fails(rf_grad(rf_cast(rf_sum(x, 0), RF_C128), x), RF_ERR_TYPE, "complex");
    assert_fails(rf_jvp(x, x, rf_ones(RF_F64, RF_SHAPE(3))), RF_ERR_SHAPE, "does not broadcast");
}

TEST(the_record_ends_with_its_scope) {
    RF_SCOPE;
    rf_array p = stored(rf_neg(VECTOR(RF_F64, 8, -8)));
    int64_t before = bytes_live();
    for (int step = 0; step < 300; step++) {
        RF_SCOPE;
        rf_watch(p);
        rf_array loss = stored(rf_sum(rf_square(stored(rf_sub(p, 1))), RF_ALL));
        rf_assign(p, stored(rf_sub(p, rf_mul(0.25, rf_grad(loss, p)))));
    }
    assert_int_equal(bytes_live(), before);
    assert_values(p, 1, 1);
    assert_fails(rf_grad(rf_sum(p, 0), p), RF_ERR_ARGUMENT, "not watched");
}

TEST(an_inner_derivative_is_differentiated_after_its_watch_has_ended) {
    RF_SCOPE;
    rf_array a = watched(VECTOR(RF_F64, 2)), slope;
    {
        RF_SCOPE;
        rf_array t = watched(VECTOR(RF_F64, 5));
        slope = rf_keep(stored(rf_grad(rf_mul(rf_square(a), stored(rf_square(t))), t)));
    }
    assert_values(slope, 40);
    assert_values(rf_grad(slope, a), 40);
}

TEST(only_kernel_boundaries_are_saved) {
    RF_SCOPE;
    rf_array x = watched(sawtooth(RF_F32, RF_SHAPE(1000), 10));
    int64_t before = bytes_live();
    rf_counters_reset();
    rf_array y = stored(rf_sum(rf_square(rf_add(rf_mul(x, 3), 1)), RF_ALL));
    assert_int_equal(bytes_live() - before, 4);
    assert_each(rf_grad(y, x), 6 * (3 * (i % 10) + 1));
    assert_int_equal(rf_counters_get().launches, 2);
}

// A wave: each step needs the two before it. Gives the gradient of the final energy.
static rf_array wave_gradient(int steps, int64_t budget, int64_t *peak, rf_array *curvature) {
    RF_SCOPE;
    rf_set_tape_budget(budget);
    rf_array start = watched(stored(rf_sin(rf_arange(RF_F64, 128)))), u = rf_copy(start),
             before = rf_copy(start);
    int64_t live = bytes_live();
    rf_counters_reset();
    for (int step = 0; step < steps; step++) {
        RF_SCOPE;
        rf_array pull = rf_sub(rf_add(rf_roll(u, 1, 0), rf_roll(u, -1, 0)), rf_mul(2, rf_sin(u)));
        rf_array next = rf_add(rf_sub(rf_mul(1.9, u), before), rf_mul(0.01, pull));
        rf_assign(before, u);
        rf_assign(u, next);
    }
    rf_array gradient = stored(rf_grad(rf_sum(rf_square(u), 0), start));
    *peak = rf_counters_get().bytes_peak - live;
    if (curvature) *curvature = rf_keep(stored(rf_jvp(gradient, start, RF_VALUE(1))));
    rf_set_tape_budget(0);
    return rf_keep(gradient);
}

static void assert_close(rf_array a, rf_array b) {
    double scale = rf_item(rf_max(rf_abs(b), RF_ALL));
    assert_true(scale > 0 && rf_item(rf_max(rf_abs(rf_sub(a, b)), RF_ALL)) <= 1e-9 * scale);
}

TEST(a_long_loop_is_checkpointed_within_the_budget) {
    RF_SCOPE;
    const int64_t state_bytes = 128 * 8;
    int64_t free_peak, bound_peak;
    rf_array expected = wave_gradient(1500, 0, &free_peak, NULL);
    assert_close(wave_gradient(1500, 150 * state_bytes, &bound_peak, NULL), expected);
    assert_true(free_peak >= 1500 * state_bytes && free_peak < 1550 * state_bytes);
    assert_true(bound_peak <= 150 * state_bytes);
    assert_true(rf_counters_get().launches < 8 * 1500);
}

RF_CODE(static void nudge(int n, double u[n], const double v[n]) {
    RF_PARALLEL for (int i = 0; i < n; i++) u[i] += 0.01 * sin(v[i]) * cos(u[i]);
})

static rf_array gradient_through_kernels(int64_t budget, int64_t *peak) {
    RF_SCOPE;
    rf_set_tape_budget(budget);
    rf_array start = watched(stored(rf_linspace(RF_F64, 0, 1, 32))), u = rf_copy(start),
             v = rf_copy(start);
    int64_t live = bytes_live();
    rf_counters_reset();
    for (int step = 0; step < 200; step++) {
        RF_SCOPE;
        RF_CALL(nudge, 32, u, v);
        RF_CALL(nudge, 32, v, u);
    }
    rf_array gradient = stored(rf_grad(rf_sum(rf_square(u), 0), start));
    *peak = rf_counters_get().bytes_peak - live;
    rf_set_tape_budget(0);
    return rf_keep(gradient);
}

TEST(a_loop_of_kernels_is_checkpointed_within_the_budget) {
    RF_SCOPE;
    const int64_t state_bytes = 32 * 8;
    int64_t free_peak, bound_peak;
    rf_array expected = gradient_through_kernels(0, &free_peak);
    assert_close(gradient_through_kernels(80 * state_bytes, &bound_peak), expected);
    assert_in_range(free_peak, 400 * state_bytes, 420 * state_bytes);
    assert_in_range(bound_peak, 0, 80 * state_bytes);
    assert_in_range(rf_counters_get().launches, 0, 10 * 400);
}

TEST(a_checkpointed_gradient_is_differentiated_again) {
    RF_SCOPE;
    int64_t peak;
    rf_array expected, checkpointed;
    wave_gradient(200, 0, &peak, &expected);
    wave_gradient(200, 60 * 128 * 8, &peak, &checkpointed);
    assert_close(checkpointed, expected);
}

TEST(a_graph_a_million_deep_is_differentiated) {
    RF_SCOPE;
    int depth = device_is_imitated() ? 20000 : 1000000;
    rf_array x = watched(rf_ones(RF_F64, RF_SHAPE(1))), y = x;
    for (int i = 0; i < depth; i++) y = rf_add(y, x);
    assert_values(rf_grad(y, x), depth + 1);
    assert_values(rf_jvp(y, x, RF_VALUE(1)), depth + 1);
}

TEST(a_long_product_with_no_scopes_makes_kernels_of_bounded_size) {
    if (device_is_imitated()) skip();
    RF_SCOPE;
    rf_array x = watched(VECTOR(RF_F64, 1)), y = rf_ones(RF_F64, RF_SHAPE(1));
    for (int i = 0; i < 5000; i++) y = rf_mul(y, x);
    rf_counters_reset();
    assert_values(rf_grad(y, x), 5000);
    assert_true(rf_counters_get().launches >= 5000 / 128 && rf_counters_get().compilations < 40);
}

TEST(a_jacobian_batches_its_directions_in_either_mode) {
    RF_SCOPE;
    rf_array x = watched(sawtooth(RF_F64, RF_SHAPE(40), 40));
    rf_array narrow = rf_square(rf_slice(x, "::2")),
             wide = rf_mul(rf_reshape(x, RF_SHAPE(40, 1)), VECTOR(RF_F64, 1, 2));
    rf_counters_reset();
    assert_each(rf_jacobian(narrow, x), i % 40 == i / 40 * 2 ? 2 * (i % 40) : 0);
    assert_each(rf_jacobian(wide, x), i % 40 == i / 80 ? 1 + i / 40 % 2 : 0);
    assert_each(rf_hessian(rf_sum(rf_mul(rf_square(x), rf_roll(x, 1, 0)), 0), x),
                i / 40 == i % 40              ? 2 * ((i + 39) % 40)
                : (i + 1) % 40 == i / 40      ? 2 * (i / 40)
                : (i / 40 + 1) % 40 == i % 40 ? 2 * (i % 40)
                                              : 0);
    assert_true(rf_counters_get().launches <= 10);
}

TEST(a_derivative_follows_an_array_to_another_device_and_back) {
    RF_SCOPE;
    rf_array x = watched(VECTOR(RF_F64, 1, 2));
    rf_array y = rf_square(rf_to(rf_mul(x, 3), strcmp(rf_device_of(x), "cpu") ? "cpu" : "check"));
    rf_array gradient = rf_grad(rf_sum(y, 0), x);
    assert_string_equal(rf_device_of(gradient), rf_device_of(x));
    assert_values(gradient, 18, 36);
    assert_values(rf_jacobian(y, x), 18, 0, 0, 36);
}

static rf_table halved(rf_table inputs, rf_array y, rf_array dy, void *calls) {
    ++*(int *)calls;
    rf_table shares = rf_table_new();
    rf_table_set(shares, "x", rf_mul(dy, rf_div(y, rf_table_get(inputs, "x"))));
    return shares;
}

TEST(a_custom_rule_replaces_the_derivative_by_its_inputs) {
    RF_SCOPE;
    int calls = 0;
    rf_array x = watched(VECTOR(RF_F64, 4)), other = watched(VECTOR(RF_F64, 2));
    rf_table inputs = rf_table_new();
    rf_table_set(inputs, "x", x);
    rf_array y =
        rf_custom(rf_mul(rf_square(x), other), inputs, (rf_rule){.vjp = halved, .context = &calls});
    assert_values(y, 32);
    assert_int_equal(calls, 0);
    rf_array gradient = rf_grad(y, x);
    assert_values(gradient, 8);
    assert_values(rf_grad(gradient, x), 0);
    assert_fails(rf_jvp(y, x, x), RF_ERR_UNSUPPORTED, "jvp rule");
    assert_fails(rf_grad(y, other), RF_ERR_UNSUPPORTED, "other than through its inputs");
}

int main(void) {
    rf_on_error(count_failure, &failures);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_derivative_is_taken_at_the_value_that_was_watched),
        cmocka_unit_test(copies_are_watched_apart),
        cmocka_unit_test(a_number_that_is_zero_or_infinite_still_cancels),
        cmocka_unit_test(what_has_no_derivative_is_refused),
        cmocka_unit_test(the_record_ends_with_its_scope),
        cmocka_unit_test(an_inner_derivative_is_differentiated_after_its_watch_has_ended),
        cmocka_unit_test(only_kernel_boundaries_are_saved),
        cmocka_unit_test(a_long_loop_is_checkpointed_within_the_budget),
        cmocka_unit_test(a_loop_of_kernels_is_checkpointed_within_the_budget),
        cmocka_unit_test(a_checkpointed_gradient_is_differentiated_again),
        cmocka_unit_test(a_graph_a_million_deep_is_differentiated),
        cmocka_unit_test(a_long_product_with_no_scopes_makes_kernels_of_bounded_size),
        cmocka_unit_test(a_jacobian_batches_its_directions_in_either_mode),
        cmocka_unit_test(a_derivative_follows_an_array_to_another_device_and_back),
        cmocka_unit_test(a_custom_rule_replaces_the_derivative_by_its_inputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
