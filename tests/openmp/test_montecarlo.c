// A struct by value, a generator behind a pointer, rejection sampling and early exits.
#include "program.h"

typedef struct {
    double strike, barrier, maturity;
    int fixings;
} Option;
double Price(Option option, double spot, double volatility, long paths, double *std_error);

enum { PATHS = 700 };
static const Option option = {100, 135, 1, 7};
static double market[] = {100, 0.25}; // The spot price and the volatility.

static double price(void) { return BUILT(Price)(option, market[0], market[1], PATHS, NULL); }

TEST(gives_the_same_price) {
    RF_SCOPE;
    double error, want = BUILT(Price)(option, 100, 0.25, PATHS, &error);
    rf_array our_error = rf_zeros(RF_F64, RF_SHAPE(1));
    assert_gives(RF_CALL_VALUE(Price, RF_STRUCT(option), 100, 0.25, PATHS, our_error), want, 1e-12);
    assert_gives(our_error, error, 1e-12);
}

TEST(gives_delta_and_vega) {
    RF_SCOPE;
    rf_array x = rf_from(market, RF_F64, RF_SHAPE(2)), error = rf_zeros(RF_F64, RF_SHAPE(1));
    assert_ok(rf_watch(x));
    rf_array spot = rf_slice(x, "0"), volatility = rf_slice(x, "1");
    rf_array y = RF_CALL_VALUE(Price, RF_STRUCT(option), spot, volatility, PATHS, error);
    double slopes[2];
    differences(price, 2, market, slopes);
    assert_matches(rf_grad(y, x), slopes, 1e-7);
}

RUN_TESTS(cmocka_unit_test(gives_the_same_price), cmocka_unit_test(gives_delta_and_vega))
