// Computing a product of matrices, for the primitive behind rf_matmul. These make any handles.
#ifndef RF_LINALG_PRODUCT_H
#define RF_LINALG_PRODUCT_H

#include "array/primitive.h"
#include "device/blas.h"

static inline int64_t rf_rows_of(const rf_shape *shape) { return shape->dim[shape->rank - 2]; }
static inline int64_t rf_columns_of(const rf_shape *shape) { return shape->dim[shape->rank - 1]; }
static inline int64_t rf_batch_of(const rf_shape *shape) {
    int64_t batch = 1;
    for (int a = 0; a < shape->rank - 2; a++) batch *= shape->dim[a];
    return batch;
}

// activation(a b + bias). The operands are of one type, and have at least two axes, none empty.
typedef struct {
    rf_device *device;
    rf_node *a, *b;
    rf_node *bias; // As long as a row of the result; or NULL.
    rf_activation activation;
    rf_node *gate; // Of the result's shape, which is 0 where this is not positive; or NULL.
    bool tf32;
    rf_shape shape; // The result's.
} rf_product;

rf_array rf_compute_product(const rf_product *product);
bool rf_tf32_is_allowed(void); // By rf_allow_tf32, on this thread.

// In one launch on a GPU. Each operand has its batch on one axis, or has none.
bool rf_product_is_small(const rf_product *product);
rf_array rf_small_product(const rf_product *product, rf_array a, rf_array b);

// In kernel C. The operands are (batch or 1, m, k) and (batch or 1, k, n), and the result has the
// type that they accumulate in.
rf_array rf_portable_product(rf_device *device, rf_array a, rf_array b);

// That, on a CPU, for operands of that type; and whether it is then faster than the system's BLAS.
rf_array rf_product_in_lanes(rf_device *device, rf_array a, rf_array b, rf_shape shape);
rf_status rf_lanes_beat_library(const rf_product *product, rf_array b, bool *out);

// Where the first element is among those of the base, for a kernel that is given that.
int64_t rf_first_index(const rf_strided *x);

static inline rf_dtype rf_accumulator_type(rf_dtype operands) {
    if (rf_is_half(operands)) return RF_F32;
    return operands >= RF_F32 ? operands : rf_dtype_size(operands) > 4 ? RF_I64 : RF_I32;
}

// The product as a multiplication and a sum, which the planner fuses with their neighbours, in the
// type that the operands accumulate in. It takes one more axis than they have.
rf_array rf_summed_product(rf_array a, rf_array b);

#endif
