// Rows behind an int **, `omp simd`, a logical reduction, and swapped memory from calloc.
#include <limits.h>

#include "program.h"

void floydWarshall(int **dist, int numVertices);
int countHops(int **weight, int numVertices, int source, int *hops);

enum { N = 35 };
static int weights[N][N], *rows[N];

static rf_array random_graph(void) {
    for (int i = 0; i < N; i++) {
        rows[i] = weights[i];
        for (int j = 0; j < N; j++)
            rows[i][j] = i == j ? 0 : uniform(0, N) < 2.5 ? (int)uniform(1, 10) : INT_MAX / 2;
    }
    return rf_from(weights, RF_I32, RF_SHAPE(N, N));
}

TEST(finds_the_same_distances) {
    RF_SCOPE;
    rf_array graph = random_graph();
    BUILT(floydWarshall)(rows, N);
    assert_ok(RF_CALL(floydWarshall, graph, N));
    assert_matches(graph, weights, 0);
}

TEST(counts_the_same_hops) {
    RF_SCOPE;
    rf_array graph = random_graph(), our_hops = rf_zeros(RF_I32, RF_SHAPE(N));
    int hops[N], levels = BUILT(countHops)(rows, N, 2, hops);
    assert_true(levels > 2);
    assert_gives(RF_CALL_VALUE(countHops, graph, N, 2, our_hops), levels, 0);
    assert_matches(our_hops, hops, 0);
}

RUN_TESTS(cmocka_unit_test(finds_the_same_distances), cmocka_unit_test(counts_the_same_hops))
