// Ragged products on tensor cores, which need every row of all three matrices to be aligned.
#include <inttypes.h>

#include "linalg/lines.h"
#include "linalg/product_library.h"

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
    return rf_strides_of(x, &strided) == RF_OK && rf_lies_as_matrices(&strided, &shape, out) &&
           (out->leading | out->apart |
            out->first.offset / (int64_t)rf_dtype_size(rf_dtype_of(x))) %
                   group ==
               0;
}

// Copies whichever operands need it. Tensor cores also need both of int8 to lie along the sum.
static rf_array padded_product(rf_product p, rf_array a, rf_array b, int group) {
    RF_TEMPORARIES;
    int64_t k = rf_dim(a, -1), n = rf_dim(b, -1), depth = in_groups(k, group),
            width = in_groups(n, group);
    bool along_sum = p.a->type == RF_I8;
    rf_matrices left, right;
    if (!lies_in_groups(a, group, &left) || k != depth || (along_sum && left.transposed))
        a = rf_padded_copy(p.device, rf_as_batch(a), rf_dim(a, -2), depth);
    if (!lies_in_groups(b, group, &right) || k != depth || n != width ||
        (along_sum && !right.transposed))
        b = along_sum || right.transposed
                ? rf_transpose(rf_padded_copy(p.device, rf_transpose(rf_as_batch(b)), width, depth))
                : rf_padded_copy(p.device, rf_as_batch(b), depth, width);
    if (p.bias && n != width) {
        rf_array bias =
            rf_padded_copy(p.device, rf_reshape(rf_untraced(p.bias), RF_SHAPE(1, 1, n)), 1, width);
        RF_TRY_ARRAY(rf_node_of(bias, &p.bias));
    }
    rf_array c = rf_product_by_library(&p, a, b);
    return c.id ? rf_array_result(c) : c;
}

// ---- Woven, so that a ragged result is written in place
//
// Every fourth row of int32 is aligned alike. So each such set of rows is one product of a batch,
// which starts at a column where those rows are aligned. Thin products then fill in the rim. Only
// for int8 is that cheaper than a copy, since the result is so much larger than the operands.

enum {
    ALIGNED = 4,    // Elements of the result, in 16 bytes.
    TILE_ROWS = 128 // That the library takes at once.
};

// x is one matrix. This has at least so many rows, each of whole groups.
static rf_array rows_in_groups(rf_device *device, rf_array x, int64_t rows, int group) {
    rf_matrices m;
    x = rf_as_batch(x);
    if (rf_dim(x, 1) > rows) rows = rf_dim(x, 1);
    bool serves = rf_dim(x, 1) == rows && rf_dim(x, 2) % group == 0 &&
                  lies_in_groups(x, group, &m) && !m.transposed;
    return serves ? x : rf_padded_copy(device, x, rows, in_groups(rf_dim(x, 2), group));
}

// Of a and the transpose of b, each of which is one matrix.
static rf_array thin_product(rf_device *device, rf_array a, rf_array b) {
    rf_product p = {.device = device, .shape = RF_SHAPE(1, 1, 1)};
    return rf_product_by_library(&p, a, rf_transpose(b));
}

static rf_status fill_rim(rf_device *device, rf_array a, rf_array b, int64_t rows_done, int group,
                          rf_array c, bool *started) {
    rf_array ends[] = {rf_slice(b, ":, :%d", group), rf_slice(b, ":, -%d:", 2 * group)};
    rf_array sides = thin_product(device, a, rf_concat(RF_LEN(ends), ends, 1));
    if (!(*started = sides.id)) return RF_OK;
    RF_TRY(rf_set_slice(c, rf_slice(sides, "..., :%d", group), "..., :%d", group));
    RF_TRY(rf_set_slice(c, rf_slice(sides, "..., %d:", group), "..., -%d:", 2 * group));
    if (rows_done == rf_dim(c, 1)) return RF_OK;
    rf_array foot = thin_product(device, b, rf_slice(a, ":, -%d:", group));
    if (!(*started = foot.id)) return RF_OK;
    return rf_set_slice(c, rf_transpose(foot), ":, -%d:", group);
}

rf_array rf_woven_product(const rf_product *p, rf_array a, rf_array b, int group) {
    RF_TEMPORARIES;
    int64_t m = rf_rows_of(&p->shape), n = rf_columns_of(&p->shape), shift = -n & (ALIGNED - 1);
    int64_t ways = n % 2 ? ALIGNED : shift ? 2 : 1, over = m % (ways * TILE_ROWS);
    // A few rows too many would take a tile in each of the batch.
    int64_t rows = over <= group ? m - over : (m + ways - 1) / ways * ways;
    a = rows_in_groups(p->device, a, rows, group);
    b = rows_in_groups(p->device, rf_transpose(b), n, group);
    rf_gemm g = {.type = RF_I8,
                 .batch = ways,
                 .m = rows / ways,
                 .n = (n - (ways - 1) * shift) / group * group,
                 .k = rf_dim(a, 2),
                 .c_leading = ways * n,
                 .c_apart = n + shift};
    RF_TRY_ARRAY(rf_status_of(a));
    rf_array c = rf_fresh(p->device, RF_I32, RF_SHAPE(1, rf_dim(a, 1), n), &g.c);
    RF_TRY_ARRAY(rf_locate_matrices(a, c, &g.a));
    RF_TRY_ARRAY(rf_locate_matrices(rf_transpose(b), c, &g.b));
    g.a.apart = g.a.leading;
    g.a.leading *= ways;
    g.b.apart = shift * g.b.leading;
    bool started = false;
    RF_TRY_ARRAY(p->device->backend->blas->multiply(p->device, &g, &started));
    if (started) RF_TRY_ARRAY(fill_rim(p->device, a, b, rows, group, c, &started));
    if (!started) return (rf_array){0};
    RF_TRY_ARRAY(rf_eval(c));
    c = rf_reshape(rf_slice(c, ":, :%" PRId64, m), p->shape);
    RF_TRY_ARRAY(rf_stored(c, &g.c)); // In place.
    return rf_array_result(c);
}

// ---- Choosing

// Whether a copy of the result takes longer than the rim, which reads an operand again.
static bool pays_to_weave(const rf_product *p, int group) {
    enum { FEWEST_RESULTS = 1 << 23, SHORTEST_SIDE = 1024 };
    int64_t m = rf_rows_of(&p->shape), n = rf_columns_of(&p->shape), side = m < n ? m : n;
    return p->a->type == RF_I8 && n % group && rf_batch_of(&p->shape) == 1 &&
           m * n >= FEWEST_RESULTS && side >= SHORTEST_SIDE &&
           2 * side >= rf_columns_of(&p->a->shape);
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

rf_array rf_product_in_groups(const rf_product *p, rf_array a, rf_array b) {
    const rf_blas *blas = p->device->backend->blas;
    rf_dtype type = p->a->type;
    int group = blas->group ? blas->group(type, p->tf32) : 1;
    if (group == 1 || (type != RF_I8 && !pays_to_copy(p))) return rf_product_by_library(p, a, b);
    rf_array c = pays_to_weave(p, group) ? rf_woven_product(p, a, b, group) : (rf_array){0};
    if (c.id) return c;
    c = padded_product(*p, a, b, group);
    int64_t n = rf_columns_of(&p->shape);
    if (!c.id || n % group == 0) return c;
    c = rf_slice(rf_as_batch(c), "..., :%" PRId64, n);
    return rf_reshape(rf_padded_copy(p->device, c, rf_dim(c, 1), n), p->shape);
}
