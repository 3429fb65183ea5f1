// The benchmark must refuse to time a wrong answer.
#include <math.h>
#include <stdlib.h>

#include "support/test.h"
#include "workload.h"

// Longer than the piece that is compared at a time.
enum { LONG = (1 << 20) + 3 };

static void count_up(const bench_data *data, bench_check *check) {
    for (int64_t i = 0; i < data->n; i++) bench_expect(check, (double)i);
}

static bool counts_up(int64_t n, bench_tolerance tolerance, rf_array first, rf_array second) {
    bench_workload workload = {"counting", .reference = count_up, .tolerance = tolerance};
    return bench_verify(&workload, &(bench_data){.n = n, .result = {first, second}});
}

// Whether 0, 1, 2, ... passes with its last value changed.
static bool passes_ending_in(double last, bench_tolerance tolerance) {
    RF_SCOPE;
    double *values = malloc(LONG * sizeof *values);
    for (int i = 0; i < LONG; i++) values[i] = i < LONG - 1 ? i : last;
    rf_array result = rf_from(values, RF_F64, RF_SHAPE(LONG));
    free(values);
    return counts_up(LONG, tolerance, result, (rf_array){0});
}

TEST(every_value_must_be_within_the_tolerance) {
    assert_true(passes_ending_in(LONG - 1, (bench_tolerance){0}));
    assert_false(passes_ending_in(LONG, (bench_tolerance){.absolute = 0.9}));
    assert_true(passes_ending_in(LONG, (bench_tolerance){.absolute = 1}));
    assert_false(passes_ending_in(LONG, (bench_tolerance){.relative = 0.9 / LONG}));
    assert_true(passes_ending_in(LONG, (bench_tolerance){.relative = 1.1 / LONG}));
}

TEST(outliers_are_counted_and_nan_is_not_one) {
    assert_false(passes_ending_in(0, (bench_tolerance){.outliers = 0.9 / LONG}));
    assert_true(passes_ending_in(0, (bench_tolerance){.outliers = 1.1 / LONG}));
    assert_false(passes_ending_in(NAN, (bench_tolerance){.absolute = INFINITY, .outliers = 1}));
}

TEST(results_follow_one_another_and_must_match_in_size) {
    RF_SCOPE;
    const bench_tolerance exact = {0};
    rf_array first = rf_reshape(rf_arange(RF_I32, 6), RF_SHAPE(2, 3));
    rf_array second = rf_linspace(RF_F32, 6, 8, 3);
    assert_true(counts_up(9, exact, first, second));
    assert_false(counts_up(9, exact, second, first));
    assert_false(counts_up(6, exact, first, second));
    assert_false(counts_up(8, exact, first, second));
    assert_false(counts_up(10, exact, first, second));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_value_must_be_within_the_tolerance),
        cmocka_unit_test(outliers_are_counted_and_nan_is_not_one),
        cmocka_unit_test(results_follow_one_another_and_must_match_in_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
