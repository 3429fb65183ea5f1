// Counts bytes. Each block counts its share in shared memory, where atomics are cheap.
#include <rafter.h>
#include <stdio.h>

#define BINS 256

// clang-format off
RF_CODE(
    // A block has a thread for each bin. Any number of blocks will do.
    void histogram(int n, const uint8_t bytes[n], int counts[BINS]) {
        RF_SHARED int own[BINS];
        int t = rf_thread_id(0);
        own[t] = 0;
        rf_barrier();
        for (int i = rf_block_id(0) * BINS + t; i < n; i += rf_block_count(0) * BINS)
            rf_atomic_add(&own[bytes[i]], 1);
        rf_barrier();
        rf_atomic_add(&counts[t], own[t]);
    }
)
// clang-format on

int main(void) {
    RF_SCOPE;
    enum { N = 10000, BLOCKS = 8 };
    static uint8_t bytes[N];
    static int counts[BINS], expected[BINS];
    for (int i = 0; i < N; i++) expected[bytes[i] = (uint8_t)(i * i % 1009)]++;

    const rf_grid *grid = RF_GRID(.threads = {(int64_t)BLOCKS * BINS}, .block = {BINS});
    if (RF_LAUNCH(histogram, grid, N, bytes, counts) != RF_OK) return 1;

    int wrong = 0;
    for (int bin = 0; bin < BINS; bin++) wrong += counts[bin] != expected[bin];
    printf("histogram on %s: %d of %d counts are wrong\n", rf_current_device(), wrong, BINS);
    return wrong > 0;
}
