// The product of two matrices, plainly and then by tiles in shared memory.
#include <math.h>
#include <rafter.h>
#include <stdio.h>

#define TILE 16

// clang-format off
RF_CODE(
    // The two outer loops become one grid, with neighbouring threads on neighbouring columns.
    void matmul_naive(int m, int k, int n, const float a[m][k], const float b[k][n], float c[m][n]) {
        RF_PARALLEL for (int i = 0; i < m; i++)
            RF_PARALLEL for (int j = 0; j < n; j++) {
                float sum = 0;
                for (int p = 0; p < k; p++) sum += a[i][p] * b[p][j];
                c[i][j] = sum;
            }
    }

    // A block fetches each element of a tile once, and then uses it TILE times.
    void matmul_tiled(int m, int k, int n, const float a[m][k], const float b[k][n], float c[m][n]) {
        RF_SHARED float a_tile[TILE][TILE], b_tile[TILE][TILE];
        int x = rf_thread_id(0), y = rf_thread_id(1);
        int j = rf_block_id(0) * TILE + x, i = rf_block_id(1) * TILE + y;
        float sum = 0;
        for (int first = 0; first < k; first += TILE) {
            a_tile[y][x] = i < m && first + x < k ? a[i][first + x] : 0;
            b_tile[y][x] = first + y < k && j < n ? b[first + y][j] : 0;
            rf_barrier();
            for (int p = 0; p < TILE; p++) sum += a_tile[y][p] * b_tile[p][x];
            rf_barrier();
        }
        if (i < m && j < n) c[i][j] = sum;
    }
)
// clang-format on

int main(void) {
    RF_SCOPE;
    enum { M = 37, K = 50, N = 41 };
    static float a[M][K], b[K][N], naive[M][N], tiled[M][N];
    for (int p = 0; p < K; p++) {
        for (int i = 0; i < M; i++) a[i][p] = 2 + sinf((float)(i * K + p));
        for (int j = 0; j < N; j++) b[p][j] = 2 + cosf((float)(p * N + j));
    }

    const rf_grid *grid = RF_GRID(.threads = {N, M}, .block = {TILE, TILE});
    if (RF_CALL(matmul_naive, M, K, N, a, b, naive) != RF_OK) return 1;
    if (RF_LAUNCH(matmul_tiled, grid, M, K, N, a, b, tiled) != RF_OK) return 1;

    int wrong = 0;
    for (int i = 0; i < M; i++) {
        for (int j = 0; j < N; j++) {
            double expected = 0;
            for (int p = 0; p < K; p++) expected += (double)a[i][p] * b[p][j];
            wrong += !(fabs(naive[i][j] - expected) <= 2e-6 * expected);
            wrong += !(fabs(tiled[i][j] - expected) <= 2e-6 * expected);
        }
    }
    printf("matmul on %s: %d of %d are off by over 2e-6\n", rf_current_device(), wrong, 2 * M * N);
    return wrong > 0;
}
