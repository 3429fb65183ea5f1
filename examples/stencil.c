// Heat spreads over a plate whose edges keep their temperature.
#include <math.h>
#include <rafter.h>
#include <stdio.h>
#include <string.h>

// clang-format off
RF_CODE(
    void stencil(int m, int n, const float u[m][n], float next[m][n]) {
        RF_PARALLEL for (int i = 1; i < m - 1; i++)
            RF_PARALLEL for (int j = 1; j < n - 1; j++)
                next[i][j] = 0.2f * (u[i][j] + u[i - 1][j] + u[i + 1][j] + u[i][j - 1] + u[i][j + 1]);
    }
)
// clang-format on

int main(void) {
    RF_SCOPE;
    enum { M = 30, N = 45, STEPS = 10 };
    static float u[M][N], v[M][N], got[M][N];
    for (int i = 0; i < M; i++)
        for (int j = 0; j < N; j++) u[i][j] = 2 + sinf((float)(i * j));
    memcpy(v, u, sizeof u);

    rf_array device_u = rf_from(u, RF_F32, RF_SHAPE(M, N)), device_v = rf_copy(device_u);
    for (int step = 0; step < STEPS; step += 2) {
        RF_CALL(stencil, M, N, device_u, device_v);
        RF_CALL(stencil, M, N, device_v, device_u);
        stencil(M, N, (const float(*)[N])u, v);
        stencil(M, N, (const float(*)[N])v, u);
    }
    if (rf_read(device_u, got, RF_F32, (int64_t)M * N) != RF_OK) return 1;

    // Rafter keeps the order of the additions, so the bits are the host's.
    int wrong = 0;
    for (int i = 0; i < M; i++)
        for (int j = 0; j < N; j++) wrong += got[i][j] != u[i][j];
    printf("stencil on %s: %d of %d cells are wrong\n", rf_current_device(), wrong, M * N);
    return wrong > 0;
}
