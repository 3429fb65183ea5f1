// A product as one call of the library, with its operands where they lie if it can read them there.
#include "linalg/product_library.h"

// The stride of an axis of extent 1 means nothing.
bool rf_lies_as_matrices(const rf_strided *x, const rf_shape *shape, rf_matrices *out) {
    int64_t rows = rf_rows_of(shape), columns = rf_columns_of(shape);
    int64_t down = x->stride[shape->rank - 2], across = x->stride[shape->rank - 1];
    int64_t apart = shape->rank > 2 && shape->dim[0] > 1 ? x->stride[0] : 0;
    if ((across == 1 || columns == 1) && (down >= columns || rows == 1))
        *out = (rf_matrices){x->first, false, rows == 1 ? columns : down, apart};
    else if ((down == 1 || rows == 1) && (across >= rows || columns == 1))
        *out = (rf_matrices){x->first, true, columns == 1 ? rows : across, apart};
    else
        return false;
    return apart >= 0;
}

rf_status rf_locate_matrices(rf_array x, rf_array result, rf_matrices *out) {
    rf_shape shape = rf_shape_of(x);
    rf_strided strided;
    RF_TRY(rf_strides_of(x, &strided));
    if (!rf_lies_as_matrices(&strided, &shape, out)) {
        *out = (rf_matrices){
            .leading = rf_columns_of(&shape),
            .apart = rf_batch_of(&shape) > 1 ? rf_rows_of(&shape) * rf_columns_of(&shape) : 0};
        strided.base = rf_positive(rf_detach(x)); // So that the user's view does not keep the copy.
        RF_TRY(rf_stored(strided.base, &out->first));
    }
    return rf_inherit_fault(result, strided.base);
}

// Matrices that lie one under another, each by the same matrix, are one tall one.
static void fold_batch(rf_gemm *g) {
    if (g->b.apart || g->a.transposed || g->a.apart != g->m * g->a.leading) return;
    g->m *= g->batch;
    g->batch = 1;
    g->a.apart = 0;
}

rf_array rf_product_by_library(const rf_product *p, rf_array a, rf_array b) {
    rf_shape left = rf_shape_of(a), right = rf_shape_of(b), shape = p->shape;
    rf_gemm g = {.type = rf_dtype_of(a),
                 .batch = rf_batch_of(&shape),
                 .m = rf_rows_of(&left),
                 .n = rf_columns_of(&right),
                 .k = rf_columns_of(&left),
                 .activation = p->activation,
                 .tf32 = p->tf32};
    shape.dim[shape.rank - 2] = g.m;
    shape.dim[shape.rank - 1] = g.n;
    rf_array c = rf_fresh(p->device, rf_product_type(g.type), shape, &g.c);
    RF_TRY_ARRAY(rf_status_of(c));
    RF_TRY_ARRAY(rf_locate_matrices(a, c, &g.a));
    RF_TRY_ARRAY(rf_locate_matrices(b, c, &g.b));
    if (p->bias) {
        rf_array bias = rf_array_of(p->bias);
        RF_TRY_ARRAY(rf_stored(bias, &g.bias));
        RF_TRY_ARRAY(rf_inherit_fault(c, bias));
    }
    fold_batch(&g);
    bool started = false;
    RF_TRY_ARRAY(p->device->backend->blas->multiply(p->device, &g, &started));
    if (started) return c;
    rf_free(c);
    return (rf_array){0};
}
