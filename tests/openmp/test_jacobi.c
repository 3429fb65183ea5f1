// A convergence test, swapped pointers, and counters declared at the top.
#include "program.h"

void init(int n, double *u, double *unew, double *f);
int jacobi(int n, double *u, double *unew, double *f, double tol, int maxit);

enum { N = 13, SIZE = (N + 2) * (N + 2) };

static void compare(double tolerance, int most_sweeps) {
    RF_SCOPE;
    double u[SIZE], spare[SIZE], f[SIZE];
    BUILT(init)(N, u, spare, f);
    int sweeps = BUILT(jacobi)(N, u, spare, f, tolerance, most_sweeps);

    rf_array our_u = rf_zeros(RF_F64, RF_SHAPE(SIZE));
    rf_array our_spare = rf_copy(our_u), our_f = rf_copy(our_u);
    assert_ok(RF_CALL(init, N, our_u, our_spare, our_f));
    assert_gives(RF_CALL_VALUE(jacobi, N, our_u, our_spare, our_f, tolerance, most_sweeps), sweeps,
                 0);
    assert_matches(our_u, u, 1e-13);
    assert_matches(our_spare, spare, 1e-13);
}

TEST(converges_in_as_many_sweeps) { compare(2e-3, 1000); }

TEST(ends_in_either_array) {
    for (int sweeps = 0; sweeps < 4; sweeps++) compare(0, sweeps);
}

RUN_TESTS(cmocka_unit_test(converges_in_as_many_sweeps), cmocka_unit_test(ends_in_either_array))
