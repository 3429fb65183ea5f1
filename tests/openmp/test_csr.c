// A struct of pointers from a local header, pointer arithmetic, and parallel loops in callees.
#include "program.h"
#include "programs/csr.h"

enum { N = 90 };

static int starts[N + 1], columns[N * N];
static double values[N * N], b[N];
static const csr_matrix matrix = {N, starts, columns, values};

// Symmetric and diagonally dominant, with rows of differing lengths.
static rf_table fill(void) {
    int count = 0;
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++) {
            if (i != j && (i * j + i + j) % 13 != 1) continue;
            columns[count] = j;
            values[count++] = i == j ? 12 + i % 5 : sin(i + j);
        }
        starts[i + 1] = count, b[i] = uniform(-1, 1);
    }
    rf_table table = rf_table_new();
    rf_table_set(table, "nrows", rf_full(RF_I32, RF_SHAPE(1), N));
    rf_table_set(table, "row_ptr", rf_from(starts, RF_I32, RF_SHAPE(N + 1)));
    rf_table_set(table, "col_idx", rf_from(columns, RF_I32, RF_SHAPE(count)));
    rf_table_set(table, "values", rf_from(values, RF_F64, RF_SHAPE(count)));
    return table;
}

TEST(multiplies) {
    RF_SCOPE;
    rf_table table = fill();
    double y[N];
    BUILT(spmv)(&matrix, b, y);
    rf_array our_y = rf_zeros(RF_F64, RF_SHAPE(N));
    assert_ok(RF_CALL(spmv, table, rf_from(b, RF_F64, RF_SHAPE(N)), our_y));
    assert_matches(our_y, y, 1e-13);
}

TEST(solves_by_conjugate_gradients) {
    RF_SCOPE;
    rf_table table = fill();
    double x[N] = {0};
    int steps = BUILT(cg_solve)(&matrix, b, x, 1e-8);
    assert_in_range(steps, 5, N - 1);
    rf_array our_b = rf_from(b, RF_F64, RF_SHAPE(N)), our_x = rf_zeros(RF_F64, RF_SHAPE(N));
    assert_gives(RF_CALL_VALUE(cg_solve, table, our_b, our_x, 1e-8), steps, 0);
    assert_matches(our_x, x, 1e-12);
}

RUN_TESTS(cmocka_unit_test(multiplies), cmocka_unit_test(solves_by_conjugate_gradients))
