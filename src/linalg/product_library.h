// Products by the device's library. An operand has its batch on one axis, or has none. Each product
// is a zeroed handle if the library declines, and all of these make any handles.
#ifndef RF_LINALG_PRODUCT_LIBRARY_H
#define RF_LINALG_PRODUCT_LIBRARY_H

#include "linalg/product.h"

// An operand with three axes, and outside the record.
static inline rf_array rf_as_batch(rf_array x) {
    return rf_reshape(rf_detach(x), RF_SHAPE(-1, rf_dim(x, -2), rf_dim(x, -1)));
}

bool rf_lies_as_matrices(const rf_strided *x, const rf_shape *shape, rf_matrices *out);

// Where x lies, or a copy if it must be, for as long as the present scope. The result inherits any
// fault.
rf_status rf_locate_matrices(rf_array x, rf_array result, rf_matrices *out);

// In one call. The result's matrices have the operands' extents.
rf_array rf_product_by_library(const rf_product *product, rf_array a, rf_array b);

// With copies into whole groups (see rf_blas), where they pay.
rf_array rf_product_in_groups(const rf_product *product, rf_array a, rf_array b);

// One way to that, for one matrix of int8 with more than a group of rows and three of columns.
rf_array rf_woven_product(const rf_product *product, rf_array a, rf_array b, int group);

#endif
