// Products of matrices by a vendor's library.
#ifndef RF_DEVICE_BLAS_H
#define RF_DEVICE_BLAS_H

#include "device/vendor.h"

// A batch of matrices where they lie. Distances are in elements.
typedef struct {
    rf_span first;
    bool transposed; // Columns are contiguous, rather than rows.
    int64_t leading; // Between those: at least their length.
    int64_t apart;   // Between matrices: 0 if one serves the whole batch.
} rf_matrices;

typedef enum { RF_NO_ACTIVATION, RF_RELU, RF_GELU } rf_activation;

// c = activation(a b + bias), where a is m x k and b is k x n. No extent is 0.
typedef struct {
    rf_dtype type; // Of a and b.
    int64_t batch, m, n, k;
    rf_matrices a, b;
    rf_span c;                  // Row-major.
    int64_t c_leading, c_apart; // 0 if it has no gaps. Only a library with `group` is given others.
    rf_span bias;               // One row; or with no buffer.
    rf_activation activation;
    bool tf32;
} rf_gemm;

typedef struct rf_blas {
    rf_vendor *library;
    bool (*takes)(rf_dtype type);
    bool (*applies)(rf_dtype type, rf_activation activation); // And a bias. NULL if it never does.

    // Leaves *started false if the library has no way to compute this one.
    rf_status (*multiply)(rf_device *device, const rf_gemm *gemm, bool *started);

    // It is several times faster if k, n, and the start of every line of a and b are multiples of
    // so many elements. Otherwise it may decline int8, as it may unless both of those lie along the
    // sum. NULL if any will do.
    int (*group)(rf_dtype type, bool tf32);
} rf_blas;

extern const rf_blas rf_clblast, rf_cublas, rf_cpu_blas, rf_mps;

static inline rf_dtype rf_product_type(rf_dtype operands) {
    return operands == RF_I8 ? RF_I32 : operands;
}

// rf_vendor_run, for a product. The workspace may have no buffer.
rf_status rf_gemm_run(const char *name, const rf_gemm *gemm, rf_span workspace,
                      rf_status (*start)(void *stream, void *context), void *context);

#endif
