// Your own CUDA code beside Rafter's, with no copy and no wait between them: Rafter adopts memory
// that one kernel filled, and lends its result to another.
#include <cstdio>
#include <rafter.h>

enum { N = 1 << 20 };

__global__ static void count_up(int *x) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    x[i] = i;
}

__global__ static void add_one(int *x) { x[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

static void free_on_gpu(void *memory) { cudaFree(memory); }

int main() {
    RF_SCOPE;
    int *numbers;
    if (rf_use("cuda") != RF_OK || cudaMalloc(&numbers, N * sizeof *numbers) != cudaSuccess)
        return 1;
    count_up<<<N / 256, 256>>>(numbers);

    // Skips the first number, which leaves the rest misaligned for vectors. Rafter allows for that.
    rf_array x =
        rf_adopt({numbers + 1, nullptr}, RF_I32, {1, {N - 1}}, "cuda", free_on_gpu, numbers);
    rf_array parts[] = {x, rf_slice(x, ":1")};
    rf_array y = rf_concat(2, parts, 0); // 1, 2, ..., N - 1, 1
    rf_array before = rf_sum(y, RF_ALL);

    rf_memory lent = rf_borrow(y, true);
    if (!lent.data) return 1;
    add_one<<<N / 256, 256, 0, (cudaStream_t)lent.stream>>>((int *)lent.data);
    rf_return(y);

    // `before` is computed only now, and yet it does not see the write.
    double after = rf_item(rf_sum(y, RF_ALL)), expected = N * (N - 1.0) / 2 + 1;
    printf("The sum went from %.0f to %.0f\n", rf_item(before), after);
    return rf_item(before) == expected && after == expected + N ? 0 : 1;
}
