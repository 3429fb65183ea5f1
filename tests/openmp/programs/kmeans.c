/* Lloyd's algorithm. Points and centroids are stored row by row. */
#include <assert.h>
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_ITER 50

static inline float dist2(const float *p, const float *q, int dim) {
    float d = 0.0f;
    while (dim--) {
        float t = *p++ - *q++;
        d += t * t;
    }
    return d;
}

static int nearest(const float *point, const float *centroids, int k, int dim) {
    int best = -1;
    float best_d = FLT_MAX;
    for (int c = 0; c < k; c++) {
        float d = dist2(point, centroids + c * dim, dim);
        if (d < best_d) {
            best_d = d;
            best = c;
        }
    }
    return best;
}

int kmeans(const float *points, int n, int dim, int k, float *centroids, int *labels) {
    float *sums = (float *) malloc(sizeof(float) * k * dim);
    int *sizes = (int *) malloc(sizeof(int) * k);
    int changed, iter = 0;
    assert(sums != NULL && sizes != NULL);

    memcpy(centroids, points, sizeof(float) * k * dim);
    memset(labels, -1, sizeof(int) * n);

    do {
        changed = 0;
        memset(sums, 0, sizeof(float) * k * dim);
        memset(sizes, 0, sizeof(int) * k);

        #pragma omp parallel
        {
            #pragma omp for reduction(+:changed) schedule(guided)
            for (int i = 0; i < n; i++) {
                const float *p = &points[i * dim];
                int c = nearest(p, centroids, k, dim);
                if (labels[i] != c) changed++;
                labels[i] = c;

                #pragma omp atomic
                sizes[c]++;
                for (int d = 0; d < dim; d++) {
                    #pragma omp atomic
                    sums[c * dim + d] += p[d];
                }
            }

            #pragma omp for nowait
            for (int c = 0; c < k; c++) {
                if (sizes[c] == 0) continue;
                for (int d = 0; d < dim; d++)
                    centroids[c * dim + d] = sums[c * dim + d] / sizes[c];
            }
        }
    } while (changed > 0 && ++iter < MAX_ITER);

    free(sums);
    free(sizes);
    return iter;
}

int main(int argc, char *argv[]) {
    int n = argc > 1 ? atoi(argv[1]) : 10000, dim = 2, k = 4;
    float *points = malloc(sizeof(float) * n * dim), centroids[4 * 2];
    int *labels = malloc(sizeof(int) * n);

    for (int i = 0; i < n * dim; i++) points[i] = (float) rand() / RAND_MAX;
    printf("Converged after %d iterations\n", kmeans(points, n, dim, k, centroids, labels));
    for (int c = 0; c < k; c++) printf("%d: (%.3f, %.3f)\n", c, centroids[2 * c], centroids[2 * c + 1]);

    free(points);
    free(labels);
    return 0;
}
