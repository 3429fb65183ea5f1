// rf_check_grad passes what is right, at points that trouble a fixed step, and finds what is wrong.
#include <complex.h>

#include "support/arrays.h"

static int failures;

static rf_array sine(rf_array x, void *context) {
    (void)context;
    return rf_sin(x);
}

static rf_array sum_of_logs(rf_array x, void *context) {
    (void)context;
    return rf_sum(rf_log(x), RF_ALL);
}

// It writes its argument, has kinks, and is stationary where an element is 0.
static rf_array folded(rf_array x, void *context) {
    (void)context;
    rf_set_slice(x, 1, "0");
    return rf_sum(rf_abs(rf_sub(rf_square(x), 1)), RF_ALL);
}

// The sine, with a rule whose gradient is multiplied by the array that the context points to.
static rf_table scaled_rule(rf_table inputs, rf_array y, rf_array dy, void *factors) {
    (void)y;
    rf_array slope = rf_conj(rf_cos(rf_table_get(inputs, "x")));
    rf_table shares = rf_table_new();
    rf_table_set(shares, "x", rf_mul(rf_mul(dy, slope), *(rf_array *)factors));
    return shares;
}

static rf_array custom_sine(rf_array x, void *factors) {
    rf_table inputs = rf_table_new();
    rf_table_set(inputs, "x", x);
    return rf_custom(rf_sin(x), inputs, (rf_rule){.vjp = scaled_rule, .context = factors});
}

static rf_array summed_custom_sine(rf_array x, void *factors) {
    return rf_sum(custom_sine(x, factors), RF_ALL);
}

static void assert_agrees(rf_array (*f)(rf_array, void *), rf_array x, double tolerance) {
    rf_slope worst;
    if (rf_check_grad(f, x, NULL, &worst) != RF_OK) fail_msg("%s", rf_last_error());
    assert_int_equal(worst.count, 1);
    assert_within(worst.derivative, worst.difference, worst.tolerance);
    assert_within(worst.tolerance, 0, tolerance * fmax(fabs(worst.derivative), 1));
}

TEST(right_gradients_agree_closely) {
    RF_SCOPE;
    assert_agrees(sine, VECTOR(RF_F64, 0, 1, -2, 1000), 1e-5);
    assert_agrees(sine, VECTOR(RF_F32, 0, 1, -2, 1000), 1e-2);
    assert_agrees(sine, rf_add(VECTOR(RF_F64, 1, -2), 0.5 * I), 1e-5);
}

TEST(the_step_shrinks_near_a_pole_or_a_kink) {
    RF_SCOPE;
    assert_agrees(sum_of_logs, VECTOR(RF_F64, 1e-7, 2e-7, 1e-6, 3e-7), 1e-4);
    rf_array x = VECTOR(RF_F64, 5, 1.000001, 0, -3);
    assert_agrees(folded, x, 1e-4);
    assert_values(x, 5, 1.000001, 0, -3);
}

TEST(a_wrong_rule_is_found) {
    RF_SCOPE;
    rf_array x = VECTOR(RF_F64, 0.5, 1, 2, 3), factors = VECTOR(RF_F64, 1, 1, 1, 1);
    assert_int_equal(rf_check_grad(summed_custom_sine, x, &factors, NULL), RF_OK);
    rf_set_slice(factors, 1.0001, "2");
    rf_slope worst;
    failures = 0;
    assert_refused(rf_check_grad(summed_custom_sine, x, &factors, &worst), RF_ERR_NUMERIC,
                   "rf_check_grad: by element 2 of x, the derivative is -0.41618");
    assert_int_equal(failures, 1);
    assert_true(worst.first == 2 && worst.count == 1);
    assert_within(worst.derivative, 1.0001 * cos(2), 1e-12);
    assert_within(worst.difference, cos(2), 1e-8);

    rf_set_slice(factors, NAN, "1");
    assert_refused(rf_check_grad(summed_custom_sine, x, &factors, NULL), RF_ERR_NUMERIC,
                   "element 1");
}

TEST(a_wrong_rule_is_found_in_float32_and_in_one_part_of_a_complex_number) {
    RF_SCOPE;
    rf_array factors = VECTOR(RF_F32, 1, 1, 1, 1.02);
    assert_refused(rf_check_grad(custom_sine, VECTOR(RF_F32, 0.5, 1, 2, 3), &factors, NULL),
                   RF_ERR_NUMERIC, "element 3");
    factors = rf_add(1, rf_mul(VECTOR(RF_F64, 0, 0.01), I));
    rf_slope worst;
    assert_refused(rf_check_grad(custom_sine, VECTOR(RF_C128, 1, 0), &factors, &worst),
                   RF_ERR_NUMERIC, "part of element 1");
    assert_int_equal(worst.first / 2, 1);
}

TEST(one_wrong_element_among_many_is_found_in_few_probes) {
    RF_SCOPE;
    int64_t count = device_is_imitated() ? 100 : 20000, wrong = count / 3;
    rf_array x = stored(rf_linspace(RF_F64, -1, 1, count)),
             factors = rf_ones(RF_F64, RF_SHAPE(count));
    rf_set_slice(factors, 1.01, "%" PRId64, wrong);
    rf_slope worst;
    rf_counters_reset();
    assert_int_equal(rf_check_grad(summed_custom_sine, x, &factors, &worst), RF_ERR_NUMERIC);
    assert_true(worst.first == wrong && worst.count == 1);
    assert_true(rf_counters_get().launches < 3000);
}

static rf_array indices(rf_array x, void *context) {
    (void)context;
    return rf_argmax(x, 0);
}

static rf_array misshapen(rf_array x, void *context) {
    (void)context;
    return rf_reshape(x, RF_SHAPE(7));
}

TEST(what_cannot_be_checked_is_refused) {
    RF_SCOPE;
    rf_array x = VECTOR(RF_F64, 1, 2, 3, 4);
    assert_refused(rf_check_grad(NULL, x, NULL, NULL), RF_ERR_ARGUMENT, "NULL");
    assert_refused(rf_check_grad(sine, rf_cast(x, RF_F16), NULL, NULL), RF_ERR_TYPE,
                   "x is float16");
    assert_refused(rf_check_grad(indices, x, NULL, NULL), RF_ERR_TYPE, "result is int64");
    assert_refused(rf_check_grad(misshapen, x, NULL, NULL), RF_ERR_SHAPE, "7");
    assert_refused(rf_check_grad(sine, rf_div(x, 0), NULL, NULL), RF_ERR_ARGUMENT, "infinite");
    assert_refused(rf_check_grad(sum_of_logs, rf_neg(x), NULL, NULL), RF_ERR_NUMERIC, "nan");
    assert_int_equal(rf_check_grad(sine, rf_slice(x, ":0"), NULL, NULL), RF_OK);
}

int main(void) {
    rf_on_error(count_failure, &failures);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(right_gradients_agree_closely),
        cmocka_unit_test(the_step_shrinks_near_a_pole_or_a_kink),
        cmocka_unit_test(a_wrong_rule_is_found),
        cmocka_unit_test(a_wrong_rule_is_found_in_float32_and_in_one_part_of_a_complex_number),
        cmocka_unit_test(one_wrong_element_among_many_is_found_in_few_probes),
        cmocka_unit_test(what_cannot_be_checked_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
