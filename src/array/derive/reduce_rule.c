// Derivatives of sums, minima and maxima. A product that is traced is made of multiplications.
//
// The site's input is the array that was reduced, even if it went through partial results.
#include "array/derive/rule.h"

typedef struct {
    rf_op op;
    unsigned axes, batched_axes;
    rf_shape shape; // The input's, with the reduced axes as 1.
} reduction;

static reduction reduction_at(const rf_site *site) {
    const rf_node *first_stage = site->node;
    while (first_stage->inputs[0] != site->inputs[0]) first_stage = first_stage->inputs[0];
    unsigned axes = first_stage->as.reduction.axes;
    reduction r = {first_stage->as.reduction.op, axes, site->batch ? axes << 1 : axes,
                   site->inputs[0]->shape};
    for (int a = 0; a < r.shape.rank; a++)
        if (axes >> a & 1) r.shape.dim[a] = 1;
    return r;
}

// Ties share equally. A NaN that won ties with every other.
static rf_array shared_among_extremes(const rf_site *site, const reduction *r,
                                      rf_array derivative) {
    rf_array x = rf_array_of(site->inputs[0]),
             extreme = rf_reshape(rf_array_of(site->node), r->shape);
    rf_array won = rf_logical_or(rf_equal(x, extreme), rf_isnan(x));
    return rf_where(won,
                    rf_div(derivative, rf_sum_keeping(rf_cast(won, site->node->type), r->axes)), 0);
}

static rf_status push(const rf_site *site, const rf_array *tangents, rf_array *output) {
    reduction r = reduction_at(site);
    rf_array terms = r.op == RF_OP_ADD ? tangents[0] : shared_among_extremes(site, &r, tangents[0]);
    *output =
        rf_reshape(rf_sum_keeping(terms, r.batched_axes), rf_batched(site, &site->node->shape));
    return RF_OK;
}

static rf_status pull(const rf_site *site, const rf_array *cotangent, rf_array *const *sums) {
    reduction r = reduction_at(site);
    rf_array each = rf_reshape(*cotangent, rf_batched(site, &r.shape));
    if (r.op != RF_OP_ADD) each = shared_among_extremes(site, &r, each);
    return rf_accumulate(sums[0], rf_broadcast(each, rf_batched(site, &site->inputs[0]->shape)));
}

const rf_derivative_rule rf_reduce_rule = {push, pull, true};
