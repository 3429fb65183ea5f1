// The kernels of examples/ in CUDA C. Each call starts one on a stream, for the size and the arrays
// that its contest in contest.c gives.
#ifndef BENCH_PEERS_EXAMPLES_H
#define BENCH_PEERS_EXAMPLES_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { HISTOGRAM_BLOCKS = 4096 };

typedef void cuda_starter(void *stream, int n, void *const *arrays);
cuda_starter cuda_vector_add, cuda_saxpy, cuda_dot, cuda_sum_by_atomic, cuda_sum_by_tree,
    cuda_matmul_naive, cuda_matmul_tiled, cuda_histogram, cuda_stencil;

bool cuda_wait(void); // Says why on stderr if anything has failed.

#ifdef __cplusplus
}
#endif

#endif
