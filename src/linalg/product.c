// Hands a product that is not small to the device's library, with its operands where they lie if
// the library can read them there, and otherwise to the portable form.
#include "linalg/product.h"

#include <inttypes.h>

// With the batch on one axis, whose extent is 1 if one matrix serves it all; or with none.
static rf_array operand(rf_node *x, const rf_shape *result) {
    if (x->shape.rank == 2) return rf_array_of(x);
    rf_shape whole = *result;
    int64_t rows = whole.dim[whole.rank - 2] = rf_rows_of(&x->shape);
    int64_t columns = whole.dim[whole.rank - 1] = rf_columns_of(&x->shape);
    rf_array all =
        rf_batch_of(&x->shape) > 1 ? rf_broadcast(rf_untraced(x), whole) : rf_untraced(x);
    return rf_reshape(all, RF_SHAPE(-1, rows, columns));
}

// An operand with three axes, and outside the record.
static rf_array as_batch(rf_array x) {
    return rf_reshape(rf_detach(x), RF_SHAPE(-1, rf_dim(x, -2), rf_dim(x, -1)));
}

// ---- Where the operands lie

// The stride of an axis of extent 1 means nothing.
static bool lies_as_matrices(const rf_strided *x, const rf_shape *shape, rf_matrices *out) {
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

// x has two axes or three. Its memory stays for as long as the present scope.
static rf_status locate(rf_array x, rf_array result, rf_matrices *out) {
    rf_shape shape = rf_shape_of(x);
    rf_strided strided;
    RF_TRY(rf_strides_of(x, &strided));
    if (!lies_as_matrices(&strided, &shape, out)) {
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

// ---- By the library

// A zeroed handle if the library declines.
static rf_array by_library(const rf_product *p, rf_array a, rf_array b) {
    rf_shape left = rf_shape_of(a), right = rf_shape_of(b), shape = p->shape;
    rf_gemm g = {.type = rf_dtype_of(a),
                 .batch = rf_batch_of(&shape),
                 .m = rf_rows_of(&left),
                 .n = rf_columns_of(&right),
                 .k = rf_columns_of(&left),
                 .activation = p->activation,
                 .tf32 = p->tf32};
    shape.dim[shape.rank - 1] = g.n;
    rf_array c = rf_fresh(p->device, rf_product_type(g.type), shape, &g.c);
    RF_TRY_ARRAY(rf_status_of(c));
    RF_TRY_ARRAY(locate(a, c, &g.a));
    RF_TRY_ARRAY(locate(b, c, &g.b));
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

// ---- By the library, in whole groups

// Three axes, with zeros after each matrix's rows and columns.
static rf_array padded(rf_device *device, rf_array x, int64_t rows, int64_t columns) {
    rf_shape shape = rf_shape_of(x);
    RF_TRY_ARRAY(rf_status_of(x));
    if (shape.dim[1] == rows && shape.dim[2] == columns) return rf_positive(x);
    rf_array y = rf_fresh(device, rf_dtype_of(x), RF_SHAPE(shape.dim[0], rows, columns), NULL);
    rf_set_slice(y, x, ":, :%" PRId64 ", :%" PRId64, shape.dim[1], shape.dim[2]);
    rf_set_slice(y, 0, ":, :%" PRId64 ", %" PRId64 ":", shape.dim[1], shape.dim[2]);
    rf_set_slice(y, 0, ":, %" PRId64 ":", shape.dim[1]);
    return y;
}

// Whole lines of a GPU's cache are better still, where that adds little.
static int64_t in_groups(int64_t extent, int group) {
    int64_t unit = extent % group && extent >= 256 * (int64_t)group ? 8 * group : group;
    return (extent + unit - 1) / unit * unit;
}

// Whether the operand lies as matrices whose lines all start at whole groups.
static bool lies_in_groups(rf_array x, int group, rf_matrices *out) {
    rf_shape shape = rf_shape_of(x);
    rf_strided strided;
    *out = (rf_matrices){0};
    return rf_strides_of(x, &strided) == RF_OK && lies_as_matrices(&strided, &shape, out) &&
           (out->leading | out->apart |
            out->first.offset / (int64_t)rf_dtype_size(rf_dtype_of(x))) %
                   group ==
               0;
}

// Copies whichever operands need it. Tensor cores also need both of int8 to lie along the sum.
static rf_array product_in_groups(rf_product p, rf_array a, rf_array b, int group) {
    RF_TEMPORARIES;
    int64_t k = rf_dim(a, -1), n = rf_dim(b, -1), depth = in_groups(k, group),
            width = in_groups(n, group);
    bool along_sum = p.a->type == RF_I8;
    rf_matrices left, right;
    if (!lies_in_groups(a, group, &left) || k != depth || (along_sum && left.transposed))
        a = padded(p.device, as_batch(a), rf_dim(a, -2), depth);
    if (!lies_in_groups(b, group, &right) || k != depth || n != width ||
        (along_sum && !right.transposed))
        b = along_sum || right.transposed
                ? rf_transpose(padded(p.device, rf_transpose(as_batch(b)), width, depth))
                : padded(p.device, as_batch(b), depth, width);
    if (p.bias && n != width) {
        rf_array bias =
            padded(p.device, rf_reshape(rf_untraced(p.bias), RF_SHAPE(1, 1, n)), 1, width);
        RF_TRY_ARRAY(rf_node_of(bias, &p.bias));
    }
    rf_array c = by_library(&p, a, b);
    return c.id ? rf_array_result(c) : c;
}

// Whether the copies take less time than the library would lose without them.
static bool pays_to_copy(const rf_product *p) {
    // Multiplications for each element of the three matrices. Ragged float64 loses the least.
    double intensity = p->a->type == RF_F64 ? 512 : 256;
    double m = (double)rf_rows_of(&p->shape), n = (double)rf_columns_of(&p->shape);
    double k = (double)rf_columns_of(&p->a->shape);
    if (p->b->shape.rank == 2) m *= (double)rf_batch_of(&p->shape);
    return m * n * k >= 0x1p31 && m * n * k >= intensity * (m * k + k * n + m * n);
}

static rf_array by_library_at_its_best(const rf_product *p, rf_array a, rf_array b) {
    const rf_blas *blas = p->device->backend->blas;
    rf_dtype type = p->a->type;
    int group = blas->group ? blas->group(type, p->tf32) : 1;
    if (group == 1 || (type != RF_I8 && !pays_to_copy(p))) return by_library(p, a, b);
    rf_array c = product_in_groups(*p, a, b, group);
    int64_t n = rf_columns_of(&p->shape);
    return c.id && n % group ? rf_slice(c, "..., :%" PRId64, n) : c;
}

static bool library_takes(const rf_device *device, rf_dtype type) {
    const rf_blas *blas = device->backend->blas;
    return blas && blas->takes(type) && rf_vendor_load(blas->library);
}

// ---- Choosing

// With no bias or activation. It may be left in the type that it was accumulated in.
static rf_array plain_product(rf_product p, rf_array a, rf_array b) {
    rf_dtype type = p.a->type;
    rf_array c = {0};
    p.bias = NULL;
    p.activation = RF_NO_ACTIVATION;
    bool own;
    RF_TRY_ARRAY(rf_lanes_beat_library(&p, b, &own));
    if (!own && library_takes(p.device, type)) {
        c = by_library_at_its_best(&p, a, b);
    } else if (!own && rf_is_half(type) && library_takes(p.device, RF_F32)) {
        c = by_library(&p, rf_cast(rf_detach(a), RF_F32), rf_cast(rf_detach(b), RF_F32));
    }
    if (c.id) return c;
    c = rf_portable_product(p.device, as_batch(a), as_batch(b));
    return rf_reshape(c, p.shape);
}

rf_array rf_compute_product(const rf_product *p) {
    rf_dtype type = p->a->type;
    const rf_blas *blas = p->device->backend->blas;
    rf_array a = operand(p->a, &p->shape), b = operand(p->b, &p->shape), c = {0};
    RF_TRY_ARRAY(rf_status_of(a));
    RF_TRY_ARRAY(rf_status_of(b));
    if (rf_product_is_small(p)) return rf_small_product(p, a, b);
    if ((p->bias || p->activation) && library_takes(p->device, type) && blas->applies &&
        blas->applies(type, p->activation))
        c = by_library_at_its_best(p, a, b);
    if (c.id) return c;
    c = plain_product(*p, a, b);
    if (p->bias) c = rf_add(c, rf_untraced(p->bias));
    if (p->activation) c = (p->activation == RF_RELU ? rf_relu : rf_gelu)(c);
    if (p->gate) c = rf_where(rf_less_equal(rf_untraced(p->gate), 0), 0, c);
    return rf_dtype_of(c) == rf_product_type(type) ? c : rf_cast(c, rf_product_type(type));
}
