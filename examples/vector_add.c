// The first kernel: a thread for each element.
#include <rafter.h>
#include <stdio.h>

// clang-format off
RF_CODE(
    void vector_add(int n, const float a[n], const float b[n], float c[n]) {
        int64_t i = rf_global_id(0);
        if (i < n) c[i] = a[i] + b[i]; // The last block may have threads to spare.
    }
)
// clang-format on

int main(void) {
    RF_SCOPE;
    enum { N = 10000 };
    static float a[N], b[N], c[N];
    for (int i = 0; i < N; i++) a[i] = 0.1f * (float)i, b[i] = 1 / (float)(i + 1);

    // Host memory goes to the device and back by itself.
    if (RF_LAUNCH(vector_add, RF_GRID(.threads = {N}, .block = {256}), N, a, b, c) != RF_OK)
        return 1;

    // One addition rounds the same way everywhere.
    int wrong = 0;
    for (int i = 0; i < N; i++) wrong += c[i] != a[i] + b[i];
    printf("vector_add on %s: %d of %d sums are wrong\n", rf_current_device(), wrong, N);
    return wrong > 0;
}
