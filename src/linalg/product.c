// Chooses what computes a product: the kernel for small ones, the device's library, or the portable
// form.
#include "linalg/product.h"

#include "linalg/product_library.h"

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

static bool library_takes(const rf_device *device, rf_dtype type) {
    const rf_blas *blas = device->backend->blas;
    return blas && blas->takes(type) && rf_vendor_load(blas->library);
}

// With no bias or activation. It may be left in the type that it was accumulated in.
static rf_array plain_product(rf_product p, rf_array a, rf_array b) {
    rf_dtype type = p.a->type;
    rf_array c = {0};
    p.bias = NULL;
    p.activation = RF_NO_ACTIVATION;
    bool own;
    RF_TRY_ARRAY(rf_lanes_beat_library(&p, b, &own));
    if (!own && library_takes(p.device, type)) {
        c = rf_product_in_groups(&p, a, b);
    } else if (!own && rf_is_half(type) && library_takes(p.device, RF_F32)) {
        c = rf_product_by_library(&p, rf_cast(rf_detach(a), RF_F32), rf_cast(rf_detach(b), RF_F32));
    }
    if (c.id) return c;
    c = rf_portable_product(p.device, rf_as_batch(a), rf_as_batch(b));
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
        c = rf_product_in_groups(p, a, b);
    if (c.id) return c;
    c = plain_product(*p, a, b);
    if (p->bias) c = rf_add(c, rf_untraced(p->bias));
    if (p->activation) c = (p->activation == RF_RELU ? rf_relu : rf_gelu)(c);
    if (p->gate) c = rf_where(rf_less_equal(rf_untraced(p->gate), 0), 0, c);
    return rf_dtype_of(c) == rf_product_type(type) ? c : rf_cast(c, rf_product_type(type));
}
