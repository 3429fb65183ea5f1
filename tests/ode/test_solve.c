// What rf_ode_solve costs, and how it fails.
#include <complex.h>

#include "problems.h"

static rf_array cubic(double t, rf_array u, void *calls) {
    ++*(int *)calls;
    return RF_MAP(t - u * u * u, t, u);
}

static rf_array heat(double t, rf_array u, void *rate) {
    (void)t;
    rf_array left = rf_roll(u, 1, 0), right = rf_roll(u, -1, 0);
    return rf_mul(*(double *)rate, RF_MAP(left - 2 * u + right, left, u, right));
}

static rf_array squared(double t, rf_array u, void *context) {
    (void)t, (void)context;
    return rf_square(u);
}

static rf_array times_the_context(double t, rf_array u, void *factor) {
    (void)t;
    return rf_mul(u, *(rf_array *)factor);
}

static rf_counters cost_of(rf_array u0, double end, rf_ode_options options, int *calls) {
    RF_SCOPE;
    rf_array times = VECTOR(RF_F64, 0, end);
    *calls = 0;
    rf_counters_reset();
    assert_int_equal(rf_eval(rf_ode_solve(cubic, calls, u0, times, options)), RF_OK);
    return rf_counters_get();
}

TEST(steps_fuse_and_leave_nothing_behind) {
    static const int slopes_in_a_step[] = {6, 4};
    RF_SCOPE;
    rf_array u0 = stored(rf_linspace(RF_F64, 0, 1, 64));
    for (int m = 0; m < 2 && m < method_count(); m++) {
        int few, many;
        rf_ode_options options = {.method = methods[m], .step = 0.05};
        rf_counters brief = cost_of(u0, 1, options, &few), long_ = cost_of(u0, 8, options, &many);
        int more = (many - few) / slopes_in_a_step[m];
        assert_true(more > 20);
        assert_int_equal(long_.launches - brief.launches, more);
        assert_true(long_.bytes_to_host - brief.bytes_to_host <= (m ? 0 : 8 * more));
        assert_int_equal(long_.compilations, 0);
        assert_int_equal(long_.bytes_peak, brief.bytes_peak);
    }
}

static int64_t compiled_for_gradient(double end, int times) {
    RF_SCOPE;
    rf_array u0 = watched(stored(rf_linspace(RF_F64, 0, 1, 8)));
    rf_array u = rf_ode_solve(heat, &(double){1}, u0, rf_linspace(RF_F64, 0, end, times),
                              (rf_ode_options){.method = RF_RK4, .step = 0.25});
    rf_array total = stored(rf_sum(u, RF_ALL));
    rf_counters_reset();
    assert_within(largest(rf_sub(rf_grad(total, u0), times)), 0, 1e-12); // Heat is conserved.
    return rf_counters_get().compilations;
}

TEST(a_longer_gradient_needs_no_new_kernels) {
    compiled_for_gradient(2, 3);
    assert_int_equal(compiled_for_gradient(11, 3), 0);
}

TEST(a_large_stiff_system_has_no_dense_jacobian) {
    enum { CELLS = 4096, FAST = 700 };
    RF_SCOPE;
    if (device_is_imitated()) skip();
    double rate = 1000, angle = 2 * M_PI / CELLS, slow = exp(2 * rate * (cos(3 * angle) - 1));
    rf_array x = rf_mul(angle, rf_arange(RF_F64, CELLS)), wave = rf_sin(rf_mul(3, x));
    rf_array u0 = stored(rf_add(wave, rf_sin(rf_mul(FAST, x))));
    rf_ode_options options = {.method = RF_STIFF, .rtol = 1e-5, .atol = 1e-5, .max_steps = 40};
    rf_counters_reset();
    rf_array u = rf_ode_solve(heat, &rate, u0, VECTOR(RF_F64, 0, 1), options);
    assert_within(largest(rf_sub(rf_slice(u, "1"), rf_mul(slow, wave))), 0, 1e-5);
    assert_true(rf_counters_get().bytes_peak < 100 * CELLS * 8);
}

TEST(a_state_may_be_complex_or_whole_or_a_number) {
    RF_SCOPE;
    if (method_count() == 1) skip();
    rf_array i = RF_VALUE(I), two = RF_VALUE(2), times = VECTOR(RF_F64, 0, M_PI);
    rf_ode_options o = {.rtol = 1e-8};
    rf_array u = rf_ode_solve(times_the_context, &i, VECTOR(RF_C128, 1), times, o);
    assert_within(largest(rf_add(rf_slice(u, "1"), 1)), 0, 1e-7);
    o.method = RF_STIFF;
    u = rf_ode_solve(times_the_context, &two, rf_ones(RF_I32, (rf_shape){0}), times, o);
    assert_within(rf_item(rf_slice(u, "1")) / exp(2 * M_PI), 1, 1e-7);
}

TEST(a_failed_solve_says_where) {
    RF_SCOPE;
    rf_on_error(count_failure, &(int){0});
    rf_array u0 = VECTOR(RF_F64, 1), times = VECTOR(RF_F64, 0, 0.5, 2), nan = RF_VALUE(NAN);
    for (int m = 0; m < method_count(); m++) {
        rf_ode_options o = {.method = methods[m], .rtol = 1e-3, .step = 0.1};
        assert_fails(rf_ode_solve(squared, NULL, u0, times, o), RF_ERR_NUMERIC, "blew up");
        assert_within(strtod(strstr(rf_last_error(), "t = ") + 4, NULL), m == 1 ? 2 : 1, 0.01);
        assert_fails(rf_ode_solve(times_the_context, &nan, u0, times, o), RF_ERR_NUMERIC,
                     "blew up");
        o.max_steps = 1;
        assert_fails(rf_ode_solve(squared, NULL, u0, times, o), RF_ERR_NUMERIC,
                     "ran out of steps at t = 0.1,");
    }
    rf_on_error(NULL, NULL);
}

static rf_array draining(double t, rf_array u, void *context) {
    (void)t, (void)context;
    return rf_neg(rf_sqrt(u));
}

TEST(an_infinite_jacobian_is_named) {
    RF_SCOPE;
    if (method_count() == 1) skip();
    rf_on_error(count_failure, &(int){0});
    rf_ode_options o = {.method = RF_STIFF, .step = 1e-300};
    assert_fails(rf_ode_solve(draining, NULL, VECTOR(RF_F64, 0), VECTOR(RF_F64, 0, 1), o),
                 RF_ERR_NUMERIC, "finite Jacobian");
    rf_on_error(NULL, NULL);
}

TEST(bad_arguments_are_named) {
    RF_SCOPE;
    rf_on_error(count_failure, &(int){0});
    rf_array u0 = VECTOR(RF_F64, 1), t = VECTOR(RF_F64, 0, 0.5), i = RF_VALUE(I);
    rf_ode_options o = {0};
    assert_fails(rf_ode_solve(NULL, NULL, u0, t, o), RF_ERR_ARGUMENT, "NULL");
    assert_fails(rf_ode_solve(times_the_context, &t, u0, t, o), RF_ERR_SHAPE, "slope has shape");
    assert_fails(rf_ode_solve(times_the_context, &i, u0, t, o), RF_ERR_TYPE, "complex");
    assert_fails(rf_ode_solve(squared, NULL, u0, VECTOR(RF_F64, 0, 2, 1), o), RF_ERR_ARGUMENT,
                 "time 2 is 1");
    assert_fails(rf_ode_solve(squared, NULL, u0, VECTOR(RF_F64, 0, NAN), o), RF_ERR_ARGUMENT,
                 "finite");
    assert_fails(rf_ode_solve(squared, NULL, u0, rf_slice(t, ":0"), o), RF_ERR_SHAPE, "the start");
    assert_fails(rf_ode_solve(squared, NULL, u0, t, (rf_ode_options){.method = RF_RK4}),
                 RF_ERR_ARGUMENT, ".step");
    assert_fails(rf_ode_solve(squared, NULL, u0, t, (rf_ode_options){.atol = -1}), RF_ERR_ARGUMENT,
                 "negative");
    assert_fails(rf_ode_solve(squared, NULL, u0, watched(t), o), RF_ERR_UNSUPPORTED, "rf_detach");
    rf_on_error(NULL, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_fuse_and_leave_nothing_behind),
        cmocka_unit_test(a_longer_gradient_needs_no_new_kernels),
        cmocka_unit_test(a_large_stiff_system_has_no_dense_jacobian),
        cmocka_unit_test(a_state_may_be_complex_or_whole_or_a_number),
        cmocka_unit_test(a_failed_solve_says_where),
        cmocka_unit_test(an_infinite_jacobian_is_named),
        cmocka_unit_test(bad_arguments_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
