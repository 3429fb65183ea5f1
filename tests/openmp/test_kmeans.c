// `omp for` inside `omp parallel`, atomics on memory from malloc, memset and memcpy.
#include "program.h"

int kmeans(const float *points, int n, int dim, int k, float *centroids, int *labels);

enum { N = 300, DIMENSIONS = 3, K = 5 };

TEST(finds_the_same_clusters) {
    RF_SCOPE;
    // Sums of these are exact, so the order of the atomics cannot move a point between clusters.
    float points[N * DIMENSIONS], centroids[K * DIMENSIONS];
    for (int i = 0; i < N * DIMENSIONS; i++) points[i] = (float)floor(uniform(0, 4096)) / 1024;
    int labels[N], rounds = BUILT(kmeans)(points, N, DIMENSIONS, K, centroids, labels);
    assert_in_range(rounds, 3, 49);

    rf_array our_points = rf_from(points, RF_F32, RF_SHAPE(N, DIMENSIONS));
    rf_array our_centroids = rf_zeros(RF_F32, RF_SHAPE(K, DIMENSIONS));
    rf_array our_labels = rf_zeros(RF_I32, RF_SHAPE(N));
    assert_gives(RF_CALL_VALUE(kmeans, our_points, N, DIMENSIONS, K, our_centroids, our_labels),
                 rounds, 0);
    assert_matches(our_labels, labels, 0);
    assert_matches(our_centroids, centroids, 0);
}

RUN_TESTS(cmocka_unit_test(finds_the_same_clusters))
