// Reductions. The planner knows four; the rest are written with those, and fuse like any user's
// code.
#include <inttypes.h>
#include <math.h>

#include "array/array.h"
#include "array/axes.h"
#include "array/one_pass.h"
#include "array/shard.h"
#include "graph/record.h"

typedef struct {
    rf_array x;
    rf_dtype type;
    rf_axis_set axes;
    rf_shape reduced;       // x's shape with the kept axes as 1.
    int64_t count;          // Of the elements that go into each result,
    int64_t in_all;         // on every rank,
    const rf_split *across; // if x is a part, and its rows are reduced. Else NULL.
    rf_device *device;
    int correction;
} request;

// Gives a result with the reduced axes as 1. It may make any handles.
typedef rf_array formula(const request *r);

static rf_array reduce_part(rf_array x, const rf_split *across, rf_axes axes, int correction,
                            formula *compute) {
    rf_node *node;
    RF_TRY_ARRAY(rf_node_of(x, &node));
    request r = {.x = x,
                 .type = node->type,
                 .reduced = node->shape,
                 .across = across,
                 .device = node->device,
                 .correction = correction};
    RF_TRY_ARRAY(rf_axes_resolve(axes, node->shape.rank, &r.axes));
    rf_shape result = {0};
    for (int a = 0; a < node->shape.rank; a++) {
        if (r.axes.mask >> a & 1) continue;
        result.dim[result.rank++] = node->shape.dim[a];
        r.reduced.dim[a] = 1;
    }
    r.count = rf_shape_size(&r.reduced);
    rf_shape whole = r.reduced;
    if (across) whole.dim[0] = rf_split_total(across);
    r.in_all = rf_shape_size(&whole);
    return r.axes.keep ? rf_copy(compute(&r)) : rf_reshape(compute(&r), result);
}

static formula softmax;

static rf_array reduce(rf_array x, rf_axes axes, int correction, formula *compute) {
    RF_TEMPORARIES;
    const rf_split *split = rf_split_of(x);
    if (!split) return rf_array_result(reduce_part(x, NULL, axes, correction, compute));
    rf_axis_set set;
    RF_TRY_ARRAY(rf_axes_resolve(axes, rf_node_of_sharded(x)->shape.rank, &set));
    const rf_split *across = set.mask & 1 ? split : NULL;
    if (across) RF_TRY_ARRAY(rf_ranks->check(across));
    rf_array y = reduce_part(rf_own_part(x), across, axes, correction, compute);
    if (across && rf_status_of(y) != RF_OK) (void)rf_ranks->agree(rf_status_of(y), NULL);
    if (across && compute != softmax) return rf_array_result(y);
    return rf_sharded_result(x, y, set.keep ? 0 : __builtin_popcount(set.mask));
}

static rf_array widened(rf_array x) { return rf_is_half(rf_dtype_of(x)) ? rf_cast(x, RF_F32) : x; }

// By pairs, level by level. Its derivatives, of any order, then need no division by an element.
static rf_array multiplied_out(const request *r, rf_array x) {
    rf_shape order = {0}, result = rf_shape_of(x);
    for (unsigned reduced = 0; reduced < 2; reduced++)
        for (int a = 0; a < result.rank; a++)
            if ((r->axes.mask >> a & 1) == reduced) order.dim[order.rank++] = a;
    for (int a = 0; a < result.rank; a++)
        if (r->axes.mask >> a & 1) result.dim[a] = 1;
    rf_array rows = rf_reshape(rf_permute(x, order), RF_SHAPE(-1, r->count)), odd_ones = {0};
    for (int64_t n = r->count; n > 1; n /= 2) {
        if (n % 2)
            odd_ones =
                odd_ones.id ? rf_mul(odd_ones, rf_slice(rows, ":, -1:")) : rf_slice(rows, ":, -1:");
        rows = rf_mul(rf_slice(rows, ":, :%" PRId64, n / 2),
                      rf_slice(rows, ":, %" PRId64 ":%" PRId64, n / 2, n - n % 2));
    }
    return rf_reshape(odd_ones.id ? rf_mul(rows, odd_ones) : rows, result);
}

static rf_array component_total(const request *r, rf_op op, rf_array x, int component) {
    rf_node *source;
    RF_HELD node = NULL;
    RF_TRY_ARRAY(rf_node_of(rf_slice(x, "..., %d:%d", component, component + 1), &source));
    RF_TRY_ARRAY(rf_node_reduce_component(source, op, r->axes.mask, &node));
    return rf_array_of(node);
}

// The 3 of an N x 3 is too short to lay threads along. As siblings, its columns share their work.
static rf_array by_component(const request *r, rf_op op, rf_array x, int count) {
    rf_array which = rf_array_counting(r->device, count), joined = component_total(r, op, x, 0);
    for (int c = 1; c < count; c++)
        joined = rf_where(rf_equal(which, c), component_total(r, op, x, c), joined);
    return joined;
}

static rf_array combine_here(const request *r, rf_op op, rf_array x) {
    enum { LONG = 256 };
    rf_node *source;
    RF_HELD node = NULL;
    RF_TRY_ARRAY(rf_node_of(widened(x), &source));
    if (op == RF_OP_MUL && rf_node_is_traced(source) && source->size)
        return multiplied_out(r, rf_array_of(source));
    int last = source->shape.rank - 1;
    if (r->count >= LONG && !(r->axes.mask >> last & 1) && source->shape.dim[last] > 1 &&
        source->shape.dim[last] <= RF_MOST_COMPONENTS)
        return by_component(r, op, rf_array_of(source), (int)source->shape.dim[last]);
    RF_TRY_ARRAY(rf_node_reduce(source, op, r->axes.mask, &node));
    return rf_array_of(node);
}

// Ties share the derivative equally, however many of them each rank has.
static rf_array shared_by_ties(const request *r, rf_array x, rf_array extreme) {
    rf_array top = rf_detach(extreme), won = rf_equal(x, top);
    rf_array zeros = rf_where(won, rf_sub(rf_detach(x), x), 0);
    rf_array ties = rf_ranks->sum(combine_here(r, RF_OP_ADD, rf_cast(won, rf_dtype_of(top))));
    rf_array zero = rf_ranks->sum(combine_here(r, RF_OP_ADD, zeros));
    return rf_where(rf_isfinite(top), rf_sub(top, rf_div(zero, rf_maximum(ties, 1))), extreme);
}

static rf_array combine(const request *r, rf_op op, rf_array x) {
    rf_array partial = combine_here(r, op, x);
    if (!r->across) return partial;
    if (op == RF_OP_ADD) return rf_ranks->sum(partial);
    request over_ranks = {.axes.mask = 1, .count = r->across->size, .device = r->device};
    rf_array y = combine_here(&over_ranks, op, rf_ranks->gather(partial));
    rf_node *node;
    RF_TRY_ARRAY(rf_node_of(y, &node));
    return op != RF_OP_MUL && rf_node_is_traced(node) ? shared_by_ties(r, widened(x), y) : y;
}

static rf_array total(const request *r, rf_op op) {
    rf_dtype type = rf_is_unsigned(r->type) ? RF_U64 : r->type <= RF_I64 ? RF_I64 : r->type;
    return rf_cast(combine(r, op, rf_cast(r->x, type)), type);
}

static rf_array sum(const request *r) { return total(r, RF_OP_ADD); }
static rf_array prod(const request *r) { return total(r, RF_OP_MUL); }

static rf_dtype mean_type(const request *r) { return r->type <= RF_U64 ? RF_F64 : r->type; }
static rf_array inexact(const request *r) { return widened(rf_cast(r->x, mean_type(r))); }
static rf_array average(const request *r, rf_array x, int64_t count) {
    return rf_div(combine(r, RF_OP_ADD, x), (double)count);
}
static rf_array mean(const request *r) {
    return rf_cast(average(r, inexact(r), r->in_all), mean_type(r));
}

static bool wants_one_pass(const request *r) {
    return !r->across && rf_is_too_long_to_revisit(r->device, r->count, rf_size(r->x));
}

// The derivative of the pieces would cost more than their one pass saves.
static bool has_variance_by_pieces(const request *r) {
    rf_node *node;
    return wants_one_pass(r) && !rf_is_complex(r->type) && rf_node_of(r->x, &node) == RF_OK &&
           !rf_node_is_traced(node) &&
           r->axes.mask + (r->axes.mask & -r->axes.mask) == 1U << node->shape.rank;
}

// In two passes, or by pieces: subtracting the squared mean would lose every digit where the mean
// is large.
static rf_array wide_variance(const request *r) {
    if (has_variance_by_pieces(r)) {
        rf_array squares = rf_squared_deviations(rf_reshape(inexact(r), RF_SHAPE(-1, r->count)));
        rf_shape shape = rf_shape_of(r->x);
        for (int a = 0; a < shape.rank; a++) shape.dim[a] /= r->reduced.dim[a];
        return rf_div(rf_reshape(squares, shape), fmax(0, (double)r->count - r->correction));
    }

    rf_array x = inexact(r), deviation = rf_sub(x, average(r, x, r->in_all));
    rf_array squares = rf_is_complex(r->type)
                           ? rf_add(rf_square(rf_real(deviation)), rf_square(rf_imag(deviation)))
                           : rf_square(deviation);
    return average(r, squares, r->in_all > r->correction ? r->in_all - r->correction : 0);
}

static rf_array var(const request *r) {
    return rf_cast(wide_variance(r), rf_part_type(mean_type(r)));
}
static rf_array std(const request *r) {
    return rf_cast(rf_sqrt(wide_variance(r)), rf_part_type(mean_type(r)));
}

rf_status rf_check_ordered(rf_dtype type) {
    return rf_is_complex(type)
               ? rf_fail(RF_ERR_TYPE, "complex numbers have no order; take rf_abs or rf_real first")
               : RF_OK;
}

static rf_array extreme(const request *r, rf_op op) {
    RF_TRY_ARRAY(rf_check_ordered(r->type));
    if (r->in_all == 0)
        return rf_array_failed(
            rf_fail(RF_ERR_SHAPE, "an empty axis has no least or greatest element"));
    return rf_cast(combine(r, op, r->x), r->type);
}

static rf_array min(const request *r) { return extreme(r, RF_OP_MIN); }
static rf_array max(const request *r) { return extreme(r, RF_OP_MAX); }

static rf_array first_place_of(const request *r, rf_array value) {
    rf_array found = rf_equal(r->x, value);
    if (rf_is_float(r->type)) found = rf_logical_or(found, rf_isnan(r->x));
    rf_array places = rf_reshape(rf_array_counting(r->device, r->count), r->reduced);
    if (r->across && r->in_all)
        places = rf_add(places,
                        r->in_all / rf_split_total(r->across) * r->across->starts[r->across->rank]);
    if (r->in_all > INT32_MAX) return combine(r, RF_OP_MIN, rf_where(found, places, INT64_MAX));
    places = rf_where(found, rf_cast(places, RF_I32), INT32_MAX);
    return rf_cast(combine(r, RF_OP_MIN, places), RF_I64);
}

// On a CPU, comparing 64-bit keys takes longer than a second pass.
static rf_array place_of_extreme(const request *r, rf_op op) {
    if (!wants_one_pass(r) || r->device->target.vector_bytes || r->count > UINT32_MAX ||
        rf_dtype_size(r->type) > 4)
        return first_place_of(r, extreme(r, op));
    rf_array places = rf_reshape(rf_array_counting(r->device, r->count), r->reduced);
    return rf_bitwise_and(combine(r, RF_OP_MIN, rf_extreme_keys(r->x, places, op == RF_OP_MAX)),
                          UINT32_MAX);
}

static rf_array argmin(const request *r) { return place_of_extreme(r, RF_OP_MIN); }
static rf_array argmax(const request *r) { return place_of_extreme(r, RF_OP_MAX); }
static rf_array all(const request *r) { return combine(r, RF_OP_MIN, rf_cast(r->x, RF_BOOL)); }
static rf_array any(const request *r) { return combine(r, RF_OP_MAX, rf_cast(r->x, RF_BOOL)); }
static rf_array count_nonzero(const request *r) {
    return combine(r, RF_OP_ADD, rf_cast(rf_cast(r->x, RF_BOOL), RF_I64));
}

// The result does not depend on the shift, so neither need its derivative.
static rf_array shift_of(const request *r, rf_array x) {
    return combine(r, RF_OP_MAX, rf_detach(x));
}

static rf_array logsumexp(const request *r) {
    RF_TRY_ARRAY(rf_check_ordered(r->type));
    rf_array x = inexact(r), top = shift_of(r, x);
    rf_array shift = rf_where(rf_isfinite(top), top, 0); // Infinity minus infinity is NaN.
    return rf_cast(rf_add(rf_log(combine(r, RF_OP_ADD, rf_exp(rf_sub(x, shift)))), shift),
                   mean_type(r));
}

static rf_array softmax(const request *r) {
    RF_TRY_ARRAY(rf_check_ordered(r->type));
    if (__builtin_popcount(r->axes.mask) != 1)
        return rf_array_failed(rf_fail(RF_ERR_ARGUMENT, "it takes exactly one axis"));
    rf_array x = inexact(r), weights = rf_exp(rf_sub(x, shift_of(r, x)));
    return rf_cast(rf_div(weights, combine(r, RF_OP_ADD, weights)), mean_type(r));
}

#define REDUCTION(name)                            \
    rf_array rf_##name(rf_array x, rf_axes axes) { \
        RF_ENTER();                                \
        return reduce(x, axes, 0, name);           \
    }
REDUCTION(sum)
REDUCTION(prod)
REDUCTION(mean)
REDUCTION(min)
REDUCTION(max)
REDUCTION(argmin)
REDUCTION(argmax)
REDUCTION(all)
REDUCTION(any)
REDUCTION(count_nonzero)
REDUCTION(logsumexp)

rf_array rf_var(rf_array x, rf_axes axes, int correction) {
    RF_ENTER();
    return reduce(x, axes, correction, var);
}

rf_array rf_std(rf_array x, rf_axes axes, int correction) {
    RF_ENTER();
    return reduce(x, axes, correction, std);
}

rf_array rf_softmax(rf_array x, rf_axes axis) {
    RF_ENTER();
    return reduce(x, RF_KEEP(axis), 0, softmax);
}

static rf_array sum_in_own_type(const request *r) { return combine(r, RF_OP_ADD, r->x); }

static rf_status check_vectors(rf_array a, rf_array b, rf_dtype *type) {
    rf_node *x, *y;
    RF_TRY(rf_part_node(a, &x));
    RF_TRY(rf_part_node(b, &y));
    *type = rf_promote(x->type, y->type);
    rf_shape one = rf_shape_of(a), other = rf_shape_of(b);
    if (one.rank == 1 && rf_shape_equal(&one, &other)) return RF_OK;
    return rf_fail(RF_ERR_SHAPE, "it takes two vectors of one length, not shapes %s and %s",
                   rf_shape_text(&one).text, rf_shape_text(&other).text);
}

rf_array rf_dot(rf_array a, rf_array b) {
    RF_ENTER();
    RF_TEMPORARIES;
    rf_dtype type = 0;
    rf_status status = check_vectors(a, b, &type);
    if (status != RF_OK && (rf_split_of(a) || rf_split_of(b))) (void)rf_ranks->agree(status, NULL);
    RF_TRY_ARRAY(status);
    return rf_array_result(
        rf_cast(reduce(rf_mul(widened(a), widened(b)), 0, 0, sum_in_own_type), type));
}
