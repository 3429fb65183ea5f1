// An `omp for` in a callee, partial sums merged in a critical section, `barrier` and `master`.
#include <limits.h>

#include "program.h"

enum { N = 120, FEATURES = 5, EPOCHS = 6 };

double train(int n, double (*X)[FEATURES], const char *y, double *w, double rate, int epochs);

static double samples[N][FEATURES], weights[FEATURES];
static char labels[N];

static double loss(void) {
    memset(weights, 0, sizeof weights);
    return BUILT(train)(N, samples, labels, weights, 1.5, EPOCHS);
}

static rf_array random_samples(void) {
    for (int i = 0; i < N; i++) {
        for (int f = 0; f < FEATURES; f++) samples[i][f] = uniform(-1, 1);
        labels[i] = (char)(samples[i][0] - samples[i][3] > uniform(-1, 1));
    }
    return rf_from(samples, RF_F64, RF_SHAPE(N, FEATURES));
}

static rf_array our_loss(rf_array x, rf_array w) {
    rf_array y = rf_from(labels, CHAR_MIN < 0 ? RF_I8 : RF_U8, RF_SHAPE(N));
    return RF_CALL_VALUE(train, N, x, y, w, 1.5, EPOCHS);
}

TEST(learns_the_same_weights) {
    RF_SCOPE;
    rf_array x = random_samples(), w = rf_zeros(RF_F64, RF_SHAPE(FEATURES));
    assert_gives(our_loss(x, w), loss(), 1e-13);
    assert_matches(w, weights, 1e-13);
}

TEST(final_loss_has_a_gradient_by_the_samples) {
    RF_SCOPE;
    rf_array x = random_samples(), w = rf_zeros(RF_F64, RF_SHAPE(FEATURES));
    assert_ok(rf_watch(x));
    enum { ROWS = 8 };
    double slopes[ROWS][FEATURES];
    for (int i = 0; i < ROWS; i++) differences(loss, FEATURES, samples[i], slopes[i]);
    assert_matches(rf_slice(rf_grad(our_loss(x, w), x), ":%d", ROWS), slopes, 1e-9);
}

RUN_TESTS(cmocka_unit_test(learns_the_same_weights),
          cmocka_unit_test(final_loss_has_a_gradient_by_the_samples))
