// The few declarations that stand for <cublasLt.h>.
#ifndef RF_DEVICE_CUDA_BLAS_FUNCTIONS_H
#define RF_DEVICE_CUDA_BLAS_FUNCTIONS_H

#include <stddef.h>
#include <stdint.h>

// clang-format off
#define RF_CUBLAS_CONSTANTS(X)                                                                   \
    X(CUBLAS_STATUS_SUCCESS, 0) X(CUBLAS_STATUS_ALLOC_FAILED, 3)                                 \
    X(CUBLAS_STATUS_NOT_SUPPORTED, 15)                                                           \
    X(CUBLAS_OP_N, 0) X(CUBLAS_OP_T, 1)                                                          \
    X(CUBLAS_COMPUTE_32F, 68) X(CUBLAS_COMPUTE_64F, 70) X(CUBLAS_COMPUTE_32I, 72)                \
    X(CUBLAS_COMPUTE_32F_FAST_TF32, 77)                                                          \
    X(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, 5) X(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, 6)   \
    X(CUBLASLT_MATMUL_DESC_TRANSA, 3) X(CUBLASLT_MATMUL_DESC_TRANSB, 4)                          \
    X(CUBLASLT_MATMUL_DESC_EPILOGUE, 7) X(CUBLASLT_MATMUL_DESC_BIAS_POINTER, 8)                  \
    X(CUBLASLT_EPILOGUE_DEFAULT, 1) X(CUBLASLT_EPILOGUE_RELU, 2) X(CUBLASLT_EPILOGUE_BIAS, 4)    \
    X(CUBLASLT_EPILOGUE_GELU, 32)                                                                \
    X(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, 1)                                               \
    X(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, 3)                                             \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, 5)                                             \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, 6)                                             \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, 7)                                             \
    X(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, 8)                                             \
    X(CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE, 2) X(CUBLASLT_REDUCTION_SCHEME_MASK, 7)            \
    X(CUBLASLT_ALGO_CONFIG_ID, 0) X(CUBLASLT_ALGO_CONFIG_TILE_ID, 1)                             \
    X(CUBLASLT_MATMUL_TILE_64x64, 15)                                                            \
    X(CUDA_R_32F, 0) X(CUDA_R_64F, 1) X(CUDA_R_16F, 2) X(CUDA_R_8I, 3) X(CUDA_C_32F, 4)          \
    X(CUDA_C_64F, 5) X(CUDA_R_32I, 10) X(CUDA_R_16BF, 14)

#define RF_CUBLAS_FUNCTIONS(X)                                                                   \
    X(cublasStatus_t, cublasLtCreate, cublasLtHandle_t *)                                        \
    X(const char *, cublasLtGetStatusString, cublasStatus_t)                                     \
    X(cublasStatus_t, cublasLtMatrixLayoutCreate, cublasLtMatrixLayout_t *, cudaDataType,        \
      uint64_t, uint64_t, int64_t)                                                               \
    X(cublasStatus_t, cublasLtMatrixLayoutDestroy, cublasLtMatrixLayout_t)                       \
    X(cublasStatus_t, cublasLtMatrixLayoutSetAttribute, cublasLtMatrixLayout_t,                  \
      cublasLtMatrixLayoutAttribute_t, const void *, size_t)                                     \
    X(cublasStatus_t, cublasLtMatmulDescCreate, cublasLtMatmulDesc_t *, cublasComputeType_t,     \
      cudaDataType)                                                                              \
    X(cublasStatus_t, cublasLtMatmulDescDestroy, cublasLtMatmulDesc_t)                           \
    X(cublasStatus_t, cublasLtMatmulDescSetAttribute, cublasLtMatmulDesc_t,                      \
      cublasLtMatmulDescAttributes_t, const void *, size_t)                                      \
    X(cublasStatus_t, cublasLtMatmulPreferenceCreate, cublasLtMatmulPreference_t *)              \
    X(cublasStatus_t, cublasLtMatmulPreferenceSetAttribute, cublasLtMatmulPreference_t,          \
      cublasLtMatmulPreferenceAttributes_t, const void *, size_t)                                \
    X(cublasStatus_t, cublasLtMatmulAlgoGetHeuristic, cublasLtHandle_t, cublasLtMatmulDesc_t,    \
      cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,                    \
      cublasLtMatrixLayout_t, cublasLtMatmulPreference_t, int,                                   \
      cublasLtMatmulHeuristicResult_t *, int *)                                                  \
    X(cublasStatus_t, cublasLtMatmulAlgoConfigGetAttribute, const cublasLtMatmulAlgo_t *,        \
      cublasLtMatmulAlgoConfigAttributes_t, void *, size_t, size_t *)                            \
    X(cublasStatus_t, cublasLtMatmul, cublasLtHandle_t, cublasLtMatmulDesc_t, const void *,      \
      const void *, cublasLtMatrixLayout_t, const void *, cublasLtMatrixLayout_t, const void *,  \
      const void *, cublasLtMatrixLayout_t, void *, cublasLtMatrixLayout_t,                      \
      const cublasLtMatmulAlgo_t *, void *, size_t, struct CUstream_st *)
// clang-format on

// A test includes NVIDIA's header first, and compares the lists above with it.
#ifndef CUBLAS_VER_MAJOR
#define RF_CUBLAS_CONSTANT(name, value) name = (value),
enum { RF_CUBLAS_CONSTANTS(RF_CUBLAS_CONSTANT) };

typedef int cublasStatus_t, cublasComputeType_t, cudaDataType, cublasLtMatrixLayoutAttribute_t,
    cublasLtMatmulDescAttributes_t, cublasLtMatmulPreferenceAttributes_t,
    cublasLtMatmulAlgoConfigAttributes_t;
typedef struct cublasLtContext *cublasLtHandle_t;
typedef struct cublasLtMatrixLayout *cublasLtMatrixLayout_t;
typedef struct cublasLtMatmulDesc *cublasLtMatmulDesc_t;
typedef struct cublasLtMatmulPreference *cublasLtMatmulPreference_t;
struct CUstream_st;

typedef struct {
    uint64_t data[8];
} cublasLtMatmulAlgo_t;

typedef struct {
    cublasLtMatmulAlgo_t algo;
    size_t workspaceSize;
    cublasStatus_t state;
    float wavesCount;
    int reserved[4];
} cublasLtMatmulHeuristicResult_t;
#endif

_Static_assert(sizeof(cublasLtMatmulHeuristicResult_t) == 96 &&
                   offsetof(cublasLtMatmulHeuristicResult_t, workspaceSize) == 64,
               "cuBLASLt writes this");

#endif
