// Two ways for threads to add up an array.
#include <rafter.h>
#include <stdio.h>

#define TREE 256

// clang-format off
RF_CODE(
    // All threads queue at one address.
    void sum_by_atomic(int n, const int x[n], int total[1]) {
        int64_t i = rf_global_id(0);
        if (i < n) rf_atomic_add(&total[0], x[i]);
    }

    // Each block halves its numbers in shared memory until one is left, and only that one queues.
    void sum_by_tree(int n, const int x[n], int total[1]) {
        RF_SHARED int partial[TREE];
        int64_t i = rf_global_id(0);
        int t = rf_thread_id(0);
        partial[t] = i < n ? x[i] : 0;
        for (int half = TREE / 2; half > 0; half /= 2) {
            rf_barrier();
            if (t < half) partial[t] += partial[t + half];
        }
        if (t == 0) rf_atomic_add(&total[0], partial[0]);
    }
)
// clang-format on

int main(void) {
    RF_SCOPE;
    enum { N = 10000 };
    static int x[N];
    int expected = 0;
    for (int i = 0; i < N; i++) expected += x[i] = i * i % 1009 - 300;

    int by_atomic[1] = {0}, by_tree[1] = {0};
    const rf_grid *grid = RF_GRID(.threads = {N}, .block = {TREE});
    if (RF_LAUNCH(sum_by_atomic, grid, N, x, by_atomic) != RF_OK) return 1;
    if (RF_LAUNCH(sum_by_tree, grid, N, x, by_tree) != RF_OK) return 1;

    printf("reduce on %s: %d by atomic, %d by tree, %d in order\n", rf_current_device(),
           by_atomic[0], by_tree[0], expected);
    return by_atomic[0] != expected || by_tree[0] != expected;
}
