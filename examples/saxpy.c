// y += a x, as an ordinary loop. Rafter chooses the threads, and the host can call it too.
#include <math.h>
#include <rafter.h>
#include <stdio.h>

// clang-format off
RF_CODE(
    void saxpy(int n, float a, const float x[n], float y[n]) {
        RF_PARALLEL for (int i = 0; i < n; i++) y[i] += a * x[i];
    }
)
// clang-format on

int main(void) {
    RF_SCOPE;
    enum { N = 10000 };
    static float x[N], y[N], got[N];
    for (int i = 0; i < N; i++) x[i] = 2 + sinf((float)i), y[i] = 2 + cosf((float)i);

    // An rf_array stays on the device from one call to the next.
    rf_array device_x = rf_from(x, RF_F32, RF_SHAPE(N)), device_y = rf_from(y, RF_F32, RF_SHAPE(N));
    for (int step = 0; step < 3; step++) {
        RF_CALL(saxpy, N, 0.3f, device_x, device_y);
        saxpy(N, 0.3f, x, y);
    }
    if (rf_read(device_y, got, RF_F32, N) != RF_OK) return 1;

    // The device rounds a multiply-add once, and the host twice.
    int wrong = 0;
    for (int i = 0; i < N; i++) wrong += !(fabsf(got[i] - y[i]) <= 1e-6f * y[i]);
    printf("saxpy on %s: %d of %d are off by over 1e-6\n", rf_current_device(), wrong, N);
    return wrong > 0;
}
