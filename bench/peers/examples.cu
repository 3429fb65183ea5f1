// The same algorithms as in examples/, in the same blocks, as a CUDA programmer writes them.
#include "examples.h"

#include <cstdio>

#define X ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define Y ((int)(blockIdx.y * blockDim.y + threadIdx.y))
#define IN const *__restrict__
#define OUT *__restrict__

enum { BLOCK = 256, WARP = 32, TILE = 16, BINS = 256, DOT_BLOCKS = 4096 };

__global__ static void vector_add(int n, float IN a, float IN b, float OUT c) {
    if (X < n) c[X] = a[X] + b[X];
}

__global__ static void saxpy(int n, float a, float IN x, float OUT y) {
    if (X < n) y[X] += a * x[X];
}

__device__ static float partials[DOT_BLOCKS];

__device__ static void store_block_sum(float sum, float *out) {
    __shared__ float by_warp[BLOCK / WARP];
    for (int apart = WARP / 2; apart > 0; apart /= 2) sum += __shfl_xor_sync(~0u, sum, apart);
    if (threadIdx.x % WARP == 0) by_warp[threadIdx.x / WARP] = sum;
    __syncthreads();
    if (threadIdx.x > 0) return;
    for (int w = 1; w < BLOCK / WARP; w++) sum += by_warp[w];
    *out = sum;
}

__global__ static void dot(int n, float IN x, float IN y) {
    float sum = 0;
    for (int i = X; i < n; i += DOT_BLOCKS * BLOCK) sum += x[i] * y[i];
    store_block_sum(sum, &partials[blockIdx.x]);
}

__global__ static void finish_dot(float *total) {
    float sum = 0;
    for (int i = X; i < DOT_BLOCKS; i += BLOCK) sum += partials[i];
    store_block_sum(sum, total);
}

__global__ static void sum_by_atomic(int n, int IN x, int OUT total) {
    if (X < n) atomicAdd(total, x[X]);
}

__global__ static void sum_by_tree(int n, int IN x, int OUT total) {
    __shared__ int partial[BLOCK];
    int t = threadIdx.x;
    partial[t] = X < n ? x[X] : 0;
    for (int half = BLOCK / 2; half > 0; half /= 2) {
        __syncthreads();
        if (t < half) partial[t] += partial[t + half];
    }
    if (t == 0) atomicAdd(total, partial[0]);
}

__global__ static void matmul_naive(int m, int k, int n, float IN a, float IN b, float OUT c) {
    int i = Y, j = X;
    if (i >= m || j >= n) return;
    float sum = 0;
    for (int p = 0; p < k; p++) sum += a[i * k + p] * b[p * n + j];
    c[i * n + j] = sum;
}

__global__ static void matmul_tiled(int m, int k, int n, float IN a, float IN b, float OUT c) {
    __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, j = blockIdx.x * TILE + x, i = blockIdx.y * TILE + y;
    float sum = 0;
    for (int first = 0; first < k; first += TILE) {
        a_tile[y][x] = i < m && first + x < k ? a[i * k + first + x] : 0;
        b_tile[y][x] = first + y < k && j < n ? b[(first + y) * n + j] : 0;
        __syncthreads();
        for (int p = 0; p < TILE; p++) sum += a_tile[y][p] * b_tile[p][x];
        __syncthreads();
    }
    if (i < m && j < n) c[i * n + j] = sum;
}

__global__ static void histogram(int n, unsigned char IN bytes, int OUT counts) {
    __shared__ int own[BINS];
    int t = threadIdx.x;
    own[t] = 0;
    __syncthreads();
    for (int i = blockIdx.x * BINS + t; i < n; i += gridDim.x * BINS) atomicAdd(&own[bytes[i]], 1);
    __syncthreads();
    atomicAdd(&counts[t], own[t]);
}

__global__ static void stencil(int m, int n, float IN u, float OUT next) {
    int i = Y + 1, j = X + 1, at = i * n + j;
    if (i < m - 1 && j < n - 1)
        next[at] = 0.2f * (u[at] + u[at - n] + u[at + n] + u[at - 1] + u[at + 1]);
}

// ---- Launches

// Becomes whatever pointer a kernel takes.
struct untyped {
    void *data;
    template <class T> operator T *() const { return (T *)data; }
};

#define STARTER(name) void cuda_##name(void *stream, int n, void *const *arrays)
#define ON(width, height, block) \
<<<dim3((width + block.x - 1) / block.x, (height + block.y - 1) / block.y), block, 0, \
       (cudaStream_t)stream>>>
#define A(k) \
    untyped { arrays[k] }

static const dim3 line(BLOCK), patch(WARP, BLOCK / WARP), square(TILE, TILE);

STARTER(vector_add) { vector_add ON(n, 1, line)(n, A(0), A(1), A(2)); }
STARTER(saxpy) { saxpy ON(n, 1, line)(n, 0.5f, A(0), A(1)); }
STARTER(sum_by_atomic) { sum_by_atomic ON(n, 1, line)(n, A(0), A(1)); }
STARTER(sum_by_tree) { sum_by_tree ON(n, 1, line)(n, A(0), A(1)); }
STARTER(matmul_naive) { matmul_naive ON(n, n, patch)(n, n, n, A(0), A(1), A(2)); }
STARTER(matmul_tiled) { matmul_tiled ON(n, n, square)(n, n, n, A(0), A(1), A(2)); }
STARTER(histogram) { histogram ON(HISTOGRAM_BLOCKS * BINS, 1, line)(n, A(0), A(1)); }
STARTER(stencil) { stencil ON(n - 2, n - 2, patch)(n, n, A(0), A(1)); }

STARTER(dot) {
    dot ON(DOT_BLOCKS * BLOCK, 1, line)(n, A(0), A(1));
    finish_dot ON(BLOCK, 1, line)(A(2));
}

bool cuda_wait(void) {
    cudaError_t error = cudaDeviceSynchronize();
    if (error == cudaSuccess) error = cudaGetLastError();
    if (error != cudaSuccess) fprintf(stderr, "CUDA C failed: %s\n", cudaGetErrorString(error));
    return error == cudaSuccess;
}
