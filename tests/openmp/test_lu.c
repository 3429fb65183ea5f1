// Rows behind a double **, a serial search between parallel loops, and an early return.
#include "program.h"

int lu_decompose(double **a, int *perm, int n);
void lu_solve(double **lu, const int *perm, const double *b, double *x, int n);

enum { N = 21 };

TEST(factors_and_solves) {
    RF_SCOPE;
    double a[N][N], *rows[N], b[N], x[N];
    int order[N];
    for (int i = 0; i < N; i++) {
        rows[i] = a[i], b[i] = uniform(-1, 1);
        for (int j = 0; j < N; j++) a[i][j] = uniform(-1, 1);
    }
    rf_array our_a = rf_from(a, RF_F64, RF_SHAPE(N, N)), our_b = rf_from(b, RF_F64, RF_SHAPE(N));
    rf_array our_order = rf_zeros(RF_I32, RF_SHAPE(N)), our_x = rf_zeros(RF_F64, RF_SHAPE(N));

    assert_int_equal(BUILT(lu_decompose)(rows, order, N), 0);
    assert_gives(RF_CALL_VALUE(lu_decompose, our_a, our_order, N), 0, 0);
    assert_matches(our_order, order, 0);
    assert_matches(our_a, a, 1e-12);

    BUILT(lu_solve)(rows, order, b, x, N);
    assert_ok(RF_CALL(lu_solve, our_a, our_order, our_b, our_x, N));
    assert_matches(our_x, x, 1e-10);
}

TEST(stops_at_a_zero_pivot) {
    RF_SCOPE;
    double a[3][3] = {{1, 2, 3}, {2, 4, 7}, {4, 8, 1}}, *rows[] = {a[0], a[1], a[2]};
    int order[3];
    rf_array our_a = rf_from(a, RF_F64, RF_SHAPE(3, 3)), our_order = rf_zeros(RF_I32, RF_SHAPE(3));
    assert_int_equal(BUILT(lu_decompose)(rows, order, 3), -1);
    assert_gives(RF_CALL_VALUE(lu_decompose, our_a, our_order, 3), -1, 0);
    assert_matches(our_a, a, 0);
}

RUN_TESTS(cmocka_unit_test(factors_and_solves), cmocka_unit_test(stops_at_a_zero_pivot))
