// rf_matmul: its shapes and types, its derivatives, and the maps that it absorbs.
#include <inttypes.h>

#include "array/derive/ownership.h"
#include "array/elementwise.h"
#include "array/shard.h"
#include "graph/record.h"
#include "linalg/product.h"

typedef struct {
    bool tf32;
} settings;

static _Thread_local settings current;

static rf_array product(rf_array a, rf_array b, const settings *s);

// ---- Running, with any bias and activation

// The input of a sum that is not the call's output, if it is one row for all of that.
static rf_node *bias_in(const rf_node *sum, const rf_node *output) {
    if (sum->kind != RF_NODE_MAP || !rf_map_is(sum, RF_MAP_OF_ADD)) return NULL;
    int own = sum->inputs[1] == output;
    rf_node *bias = sum->inputs[!own];
    int64_t n = output->shape.dim[output->shape.rank - 1];
    bool is_row = bias->shape.rank > 0 && bias->shape.dim[bias->shape.rank - 1] == n;
    return sum->inputs[own] == output && is_row && bias->size == n ? bias : NULL;
}

// The derivative of gelu reads its operand, so a record needs that stored; relu's does not.
static rf_activation activation_in(const rf_node *map) {
    if (map->kind != RF_NODE_MAP) return RF_NO_ACTIVATION;
    if (rf_map_is(map, RF_MAP_OF_RELU)) return RF_RELU;
    return rf_map_is(map, RF_MAP_OF_GELU) && !rf_node_is_traced(map) ? RF_GELU : RF_NO_ACTIVATION;
}

// The result of rf_relu, if the map pulls the call's output through that.
static rf_node *gate_in(const rf_node *map, const rf_node *output) {
    bool gates = rf_is_relu_gate(map) && map->inputs[1] == output && map->inputs[0] != output;
    return gates && map->inputs[0]->size == output->size ? map->inputs[0] : NULL;
}

static bool is_from_a_call(const rf_node *node) { return node->record.recipe == RF_NODE_OUTPUT; }

// Perhaps by way of a bias. Its cotangent is then for a call too, and has nothing to fuse with.
static bool activates_a_call(const rf_node *relu) {
    if (relu->record.recipe != RF_NODE_MAP) return false;
    const rf_node *operand = relu->inputs[0];
    bool follows = is_from_a_call(operand);
    for (int k = 0; operand->record.recipe == RF_NODE_MAP && k < operand->record.input_count; k++)
        follows |= is_from_a_call(operand->inputs[k]);
    return follows;
}

// Whether `last` is the call's output, or that with a bias, an activation or both, or with a gate.
static bool describe(const rf_node *call, const rf_node *last, rf_product *out) {
    const rf_node *output = call->as.call->outputs[0];
    const settings *s = rf_details(call);
    *out = (rf_product){.device = call->device,
                        .a = call->inputs[0],
                        .b = call->inputs[1],
                        .activation = activation_in(last),
                        .gate = gate_in(last, output),
                        .tf32 = s->tf32 && call->inputs[0]->type == RF_F32,
                        .shape = last->shape};
    if (out->gate) return rf_product_is_small(out) || activates_a_call(out->gate);
    if (out->activation) last = last->inputs[0];
    return last == output || (out->bias = bias_in(last, output));
}

static bool covers(const rf_node *call, const rf_node *last) {
    rf_product p;
    return rf_is_float(last->type) && describe(call, last, &p);
}

static rf_status run_through(const rf_node *call, const rf_node *last, rf_node **result) {
    RF_TEMPORARIES;
    rf_product p;
    (void)describe(call, last, &p);
    rf_array c = rf_compute_product(&p);
    return rf_deliver(1, &c, result);
}

static rf_status run(const rf_node *call, rf_node **outputs) {
    return run_through(call, call->as.call->outputs[0], outputs);
}

// ---- Derivatives

static int result_rank(const rf_site *site) {
    int a = site->inputs[0]->shape.rank, b = site->inputs[1]->shape.rank;
    return a > b ? a : b;
}

static rf_status push(const rf_site *site, const rf_array *tangents, rf_array *output) {
    for (int k = 0; k < 2; k++) {
        if (!tangents[k].id) continue;
        rf_array factors[2];
        factors[k] = rf_align_tangent(site, tangents[k], site->inputs[k], result_rank(site));
        factors[!k] = rf_array_of(site->inputs[!k]);
        rf_array term = product(factors[0], factors[1], rf_details(site->node));
        *output = output->id ? rf_add(*output, term) : term;
    }
    return rf_status_of(*output);
}

// x, whose batch axes `summed` (counted from its last axis) become part of its rows.
static rf_array with_batch_in_rows(rf_array x, unsigned summed) {
    rf_shape shape = rf_shape_of(x), order = {0}, folded = shape;
    int rows = shape.rank - 2;
    for (unsigned moves = 0; moves < 2; moves++)
        for (int a = 0; a < rows; a++)
            if ((summed >> (shape.rank - 1 - a) & 1) == moves) order.dim[order.rank++] = a;
    for (int a = 0; a < rows; a++) {
        if (!(summed >> (shape.rank - 1 - a) & 1)) continue;
        folded.dim[rows] *= shape.dim[a];
        folded.dim[a] = 1;
    }
    while (order.rank < shape.rank) order.dim[order.rank] = order.rank, order.rank++;
    return rf_reshape(rf_permute(x, order), folded);
}

// The batch axes, counted from the last axis, along which x is broadcast to meet `other`.
static unsigned broadcast_axes(const rf_shape *x, const rf_shape *other) {
    unsigned axes = 0;
    for (int back = 2; back < other->rank; back++)
        if (other->dim[other->rank - 1 - back] != 1 &&
            (back >= x->rank || x->dim[x->rank - 1 - back] == 1))
            axes |= 1U << back;
    return axes;
}

// Where an operand was broadcast, the sum over its uses joins the product's own sum, so that the
// weights of a batch get one matrix and not one for each member.
static rf_array share_of(const rf_site *site, int k, rf_array cotangent) {
    rf_node *own = site->inputs[k], *other = site->inputs[!k];
    rf_array adjoint = rf_transpose(rf_array_of(other));
    if (rf_is_complex(other->type)) adjoint = rf_transpose(rf_conj(rf_array_of(other)));
    rf_array left = k ? adjoint : cotangent, right = k ? cotangent : adjoint;
    unsigned summed = broadcast_axes(&own->shape, &other->shape);
    if (summed) {
        left = rf_transpose(with_batch_in_rows(rf_transpose(left), summed));
        right = with_batch_in_rows(right, summed);
    }
    const settings *s = rf_details(site->node);
    rf_shape shape = rf_batched(site, &own->shape);
    if (!rf_is_transposition(own)) return rf_reshape(product(left, right, s), shape);
    // Laid out as the array under the operand is, its gradient needs no copy.
    rf_array turned = product(rf_transpose(right), rf_transpose(left), s);
    return rf_transpose(rf_reshape(turned, rf_batched(site, &own->inputs[0]->shape)));
}

static rf_status pull(const rf_site *site, const rf_array *cotangent, rf_array *const *sums) {
    for (int k = 0; k < 2; k++)
        if (site->active[k]) RF_TRY(rf_accumulate(sums[k], share_of(site, k, *cotangent)));
    return RF_OK;
}

static const rf_derivative_rule rule = {push, pull, true};
static const rf_epilogue epilogue = {covers, run_through};
static const rf_primitive primitive = {
    .name = "rf_matmul", .run = run, .derivative = &rule, .epilogue = &epilogue};

// ---- Shapes and types

static rf_status shape_of_product(const rf_shape *a, const rf_shape *b, rf_shape *out) {
    int64_t k = a->dim[a->rank - 1], rows = b->dim[b->rank - 2];
    if (k != rows)
        return rf_fail(RF_ERR_SHAPE,
                       "a has %" PRId64 " columns but b has %" PRId64
                       " rows; transpose or reshape one so that they agree",
                       k, rows);
    rf_shape batch = *b;
    *out = *a;
    out->rank -= 2;
    batch.rank -= 2;
    if (rf_shape_join(out, &batch) != RF_OK)
        return rf_fail(RF_ERR_SHAPE,
                       "shapes %s and %s differ before their last two axes, where extents must be "
                       "equal or 1",
                       rf_shape_text(a).text, rf_shape_text(b).text);
    out->dim[out->rank++] = a->dim[a->rank - 2];
    out->dim[out->rank++] = b->dim[b->rank - 1];
    return RF_OK;
}

// So little arithmetic for each element read, that fusing it is worth more than a library is.
static bool is_tiny(const rf_shape *result, int64_t k) {
    int64_t m = result->dim[result->rank - 2], n = result->dim[result->rank - 1];
    int narrow = (m <= RF_MOST_COMPONENTS) + (n <= RF_MOST_COMPONENTS) + (k <= RF_MOST_COMPONENTS);
    return k == 1 || narrow >= 2;
}

// Of operands with one type and at least two axes.
static rf_array product(rf_array a, rf_array b, const settings *s) {
    rf_node *x, *y;
    RF_TRY_ARRAY(rf_node_of(a, &x));
    RF_TRY_ARRAY(rf_node_of(b, &y));
    rf_output_type c = {.type = rf_product_type(x->type)};
    RF_TRY_ARRAY(shape_of_product(&x->shape, &y->shape, &c.shape));
    RF_TRY_ARRAY(rf_check_shape(c.type, &c.shape));
    if (!x->size || !y->size) return rf_array_filled(x->device, c.type, c.shape, 0);
    // It takes an axis for the terms, and a derivative may need one for its directions.
    if (is_tiny(&c.shape, x->shape.dim[x->shape.rank - 1]) && c.shape.rank + 2 <= RF_MAX_RANK)
        return rf_cast(rf_summed_product(a, b), c.type);
    rf_array result;
    (void)rf_apply(&(rf_application){&primitive, s, sizeof *s, 2, 1, (rf_array[]){a, b}, &c},
                   &result);
    return result;
}

static rf_array as_matrices(rf_array x, const rf_node *node, rf_dtype type, rf_shape if_vector) {
    if (node->type != type) x = rf_cast(x, type);
    return node->shape.rank == 1 ? rf_reshape(x, if_vector) : x;
}

static rf_array multiply_part(rf_array rows, rf_array b) {
    rf_node *x, *y;
    RF_TRY_ARRAY(rf_node_of(rows, &x));
    RF_TRY_ARRAY(rf_node_of(b, &y));
    if (x->shape.rank < 2 || y->shape.rank > 2)
        return rf_array_failed(rf_fail(RF_ERR_UNSUPPORTED, "a sharded a needs at least two axes, "
                                                           "and b at most two; or use rf_dot"));
    RF_TRY_ARRAY(rf_note_use(y, RF_AS_COMMON));
    return rf_matmul(rows, b);
}

rf_array rf_matmul(rf_array a, rf_array b) {
    RF_ENTER();
    RF_TEMPORARIES;
    if (rf_split_of(a))
        return rf_sharded_result(a, multiply_part(rf_own_part(a), b), rf_shape_of(b).rank == 1);
    rf_node *x, *y;
    RF_TRY_ARRAY(rf_node_of(a, &x));
    RF_TRY_ARRAY(rf_node_of(b, &y));
    if (x->shape.rank == 0 || y->shape.rank == 0)
        return rf_array_failed(rf_fail(RF_ERR_SHAPE, "%s has no axes; scale by it with rf_mul",
                                       x->shape.rank ? "b" : "a"));
    rf_dtype type = rf_promote(x->type, y->type);
    bool has_rows = x->shape.rank > 1, has_columns = y->shape.rank > 1;
    rf_array c = product(as_matrices(a, x, type, RF_SHAPE(1, x->size)),
                         as_matrices(b, y, type, RF_SHAPE(y->size, 1)), &current);
    if (!has_rows) c = rf_slice(c, "..., 0, :");
    return rf_array_result(has_columns ? c : rf_slice(c, "..., 0"));
}

bool rf_tf32_is_allowed(void) { return current.tf32; }

bool rf_allow_tf32(bool allow) {
    RF_ENTER();
    bool before = current.tf32;
    current.tf32 = allow;
    return before;
}
