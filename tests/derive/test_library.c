// The functions that ship as kernel C are differentiated as written, so their special cases must
// keep the derivative: on the axes, at ties and at whole exponents.
#include "front/front.h"
#include "scalar.h"

extern const char rf_source_front_complex[], rf_source_array_elementwise[];

static const rf_func *shipped(const char *source, const char *name) {
    const rf_scalar_function *f = NULL;
    if (rf_front_shipped(source, name, RF_F64, &f) != RF_OK) rf_abandon(RF_ERR_COMPILE);
    return f->func;
}

static void expect_smooth(const rf_func *func, values at) {
    if (!check_derivatives(func, at, 2))
        fail_msg("%s is not smooth at (%g, %g, %g, %g)", func->name, at.at[0], at.at[1], at.at[2],
                 at.at[3]);
}

JOB_TEST(complex_functions_are_smooth_on_the_axes_and_diagonals) {
    const values points[] = {VALUES(0.6, -0.3), VALUES(0.6, 0.6), VALUES(0.8, 0),
                             VALUES(0.8, -0.0), VALUES(0, 0.8),   VALUES(-0.0, -2),
                             VALUES(2, 0),      VALUES(-0.5, 0),  VALUES(0, 0)};
    // For each point, x where it is singular or on a cut.
    static const char *const cases[][2] = {
        {"rf_cabs", "........x"},   {"rf_carg", ".......xx"},        {"rf_cproj", "........."},
        {"rf_csign", "........x"},  {"rf_creciprocal", "........x"}, {"rf_csqrt", ".......xx"},
        {"rf_clog", ".......xx"},   {"rf_clog2", ".......xx"},       {"rf_clog10", ".......xx"},
        {"rf_clog1p", "........."}, {"rf_cexp", "........."},        {"rf_cexpm1", "........."},
        {"rf_ccosh", "........."},  {"rf_csinh", "........."},       {"rf_ctanh", "........."},
        {"rf_ccos", "........."},   {"rf_csin", "........."},        {"rf_ctan", "........."},
        {"rf_casin", "......x.."},  {"rf_cacos", "......x.."},       {"rf_casinh", ".....x..."},
        {"rf_cacosh", "..xx...xx"}, {"rf_catanh", "......x.."},      {"rf_catan", ".....x..."}};
    for (int i = 0; i < RF_LEN(cases); i++)
        for (int k = 0; k < RF_LEN(points); k++)
            if (cases[i][1][k] != 'x')
                expect_smooth(shipped(rf_source_front_complex, cases[i][0]), points[k]);
}

JOB_TEST(quotients_and_powers_are_smooth_at_round_numbers) {
    const values points[] = {VALUES(2, 0, 3, 0), VALUES(0, 1, -2, 0), VALUES(1, 1, 1, 1),
                             VALUES(0.5, -1, 0.5, 0)};
    const rf_func *power = shipped(rf_source_front_complex, "rf_cpow");
    for (int k = 0; k < RF_LEN(points); k++) {
        expect_smooth(shipped(rf_source_front_complex, "rf_cdiv"), points[k]);
        expect_smooth(power, points[k]);
    }
    expect_smooth(power, VALUES(2, 1, 0, 0));
    values at_zero = gradient(power, VALUES(0, 0, 1, 0));
    assert_true(at_zero.at[0] == 1 && at_zero.at[2] == 0);
}

JOB_TEST(real_functions_have_no_false_corners) {
    expect_smooth(shipped(rf_source_array_elementwise, "rf_log_of_sum"), VALUES(0.5, 0.5));
    const rf_func *rest = shipped(rf_source_array_elementwise, "rf_floor_remainder");
    assert_true(gradient(rest, VALUES(4, 2)).at[0] == 1 &&
                gradient(rest, VALUES(4, -2)).at[0] == 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(complex_functions_are_smooth_on_the_axes_and_diagonals),
        cmocka_unit_test(quotients_and_powers_are_smooth_at_round_numbers),
        cmocka_unit_test(real_functions_have_no_false_corners),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
