// Gradients, products with the Jacobian, and whole Jacobians.
#include <inttypes.h>
#include <stdlib.h>

#include "array/derive/sweep.h"
#include "array/derive/watch.h"

// A Jacobian takes as many directions at once as keep every value on the way within this many.
enum { BATCH_ELEMENTS = 1 << 26 };

static rf_status floating_node(rf_array y, rf_node **out) {
    RF_TRY(rf_node_of(y, out));
    if ((*out)->type >= RF_F16) return RF_OK;
    return rf_fail(RF_ERR_TYPE, "y is %s, which has no derivative; compute it in a floating type",
                   rf_dtype_name((*out)->type));
}

static rf_array seed_for(const rf_node *node, rf_array given) {
    RF_HELD converted = NULL;
    rf_operand_type type;
    RF_TRY_ARRAY(rf_operand_type_of(rf_arg_array_(given), &type));
    if (rf_is_complex(type.type) && !rf_is_complex(node->type))
        return rf_array_failed(rf_fail(
            RF_ERR_TYPE, "the direction is complex, but the array that it belongs to is real"));
    RF_TRY_ARRAY(rf_operand_node(rf_arg_array_(given), node->device, node->type, &converted));
    return rf_broadcast(rf_array_of(converted), node->shape);
}

// With a split, the node is a part, and the direction is sharded or is of the whole.
static rf_array seed_of_part(rf_node *node, const rf_split *split, rf_array direction) {
    rf_array model = split ? rf_with_split(rf_array_of(node), split) : (rf_array){0};
    return seed_for(node, split ? rf_operand_part(direction, model) : direction);
}

static rf_array jacobian_product(rf_array y, rf_array x, rf_array direction, bool reverse) {
    RF_TEMPORARIES;
    rf_node *from = NULL, *by = NULL;
    const rf_split *of_y = rf_split_of(y), *of_x = NULL;
    rf_array seed = {0}, result;
    rf_status status = floating_node(of_y ? rf_own_part(y) : y, &from);
    if (status == RF_OK) status = rf_watched_part(x, &by, &of_x);
    if (status == RF_OK) {
        seed = reverse ? seed_of_part(from, of_y, direction) : seed_of_part(by, of_x, direction);
        status = rf_status_of(seed);
    }
    if (status != RF_OK && (of_y || of_x)) (void)rf_ranks->agree(status, NULL);
    RF_TRY_ARRAY(status);
    RF_TRY_ARRAY(
        rf_sweep_either_way(&(rf_question){from, 1, &by, 0}, reverse, of_y, seed, &result));
    return rf_array_result(rf_with_split(result, reverse ? of_x : of_y));
}

rf_array rf_vjp(rf_array y, rf_array x, rf_array dy) {
    RF_ENTER();
    return jacobian_product(y, x, dy, true);
}

rf_array rf_jvp(rf_array y, rf_array x, rf_array dx) {
    RF_ENTER();
    return jacobian_product(y, x, dx, false);
}

// xs may be the list that the gradients go into, so it is not read once they are there.
static rf_status gradients(rf_array y, int count, const rf_array *xs, rf_node **by,
                           const rf_split **splits, rf_array *grads) {
    RF_TEMPORARIES;
    rf_node *from;
    RF_TRY(floating_node(y, &from));
    if (rf_is_complex(from->type))
        return rf_fail(RF_ERR_TYPE, "y is complex; take its rf_real or rf_abs, or use rf_vjp");
    if (from->size != 1)
        return rf_fail(RF_ERR_SHAPE,
                       "y has shape %s, not one element; reduce it, or use rf_vjp or rf_jacobian",
                       rf_shape_text(&from->shape).text);
    for (int i = 0; i < count; i++) RF_TRY(rf_watched_part(xs[i], &by[i], &splits[i]));
    RF_TRY(rf_pull_back(&(rf_question){from, count, by, 0},
                        rf_array_filled(from->device, from->type, from->shape, 1), grads));
    for (int i = 0; i < count; i++)
        RF_TRY(rf_status_of(rf_array_result(rf_with_split(grads[i], splits[i]))));
    return RF_OK;
}

rf_status rf_grads(rf_array y, int count, const rf_array *xs, rf_array *grads) {
    RF_ENTER();
    if (count < 0 || (count && (!xs || !grads)))
        return rf_fail(RF_ERR_ARGUMENT, "the count is negative or a list is NULL");
    rf_node **by = calloc((size_t)count + 1, sizeof(rf_node *));
    const rf_split **splits = calloc((size_t)count + 1, sizeof(rf_split *));
    rf_status status =
        by && splits ? gradients(y, count, xs, by, splits, grads) : rf_out_of_memory();
    free(by);
    free(splits);
    for (int i = 0; i < count && status != RF_OK; i++) grads[i] = rf_array_failed(status);
    return status;
}

rf_array rf_grad(rf_array y, rf_array x) {
    RF_ENTER();
    rf_array gradient;
    rf_grads(y, 1, &x, &gradient);
    return gradient;
}

// The derivatives for `count` unit directions of `seeded`, from `first` on, as the rows of a
// matrix.
static rf_array jacobian_rows(rf_question question, const rf_node *seeded, int64_t first,
                              int64_t count) {
    RF_TEMPORARIES;
    rf_array rows =
        rf_reshape(rf_add(rf_array_counting(seeded->device, count), first), RF_SHAPE(count, 1));
    rf_array units =
        rf_cast(rf_equal(rows, rf_array_counting(seeded->device, seeded->size)), seeded->type);
    rf_shape shape = {seeded->shape.rank + 1, {count}};
    for (int a = 0; a < seeded->shape.rank && question.batch; a++)
        shape.dim[a + 1] = seeded->shape.dim[a];
    rf_array seed = rf_reshape(units, question.batch ? shape : seeded->shape), result;
    RF_TRY_ARRAY(rf_status_of(seed));
    RF_TRY_ARRAY(seeded == question.y ? rf_pull_back(&question, seed, &result)
                                      : rf_push_forward(&question, &seed, &result));
    return rf_array_result(rf_reshape(result, RF_SHAPE(count, -1)));
}

static rf_array jacobian_matrix(rf_node *y, rf_node *x) {
    rf_question question = {y, 1, &x, 0};
    const rf_node *seeded = x->size < y->size ? x : y, *other = seeded == x ? y : x;
    int64_t largest;
    int rank;
    RF_TRY_ARRAY(rf_sweep_extent(&question, &largest, &rank));
    bool batches = rank < RF_MAX_RANK && y->shape.rank < RF_MAX_RANK && x->shape.rank < RF_MAX_RANK;
    int64_t at_once = batches && largest < BATCH_ELEMENTS ? BATCH_ELEMENTS / largest : 1;
    rf_array matrix =
        rf_array_filled(other->device, other->type, RF_SHAPE(seeded->size, other->size), 0);
    for (int64_t first = 0; first < seeded->size && other->size; first += at_once) {
        RF_TEMPORARIES;
        int64_t count = seeded->size - first < at_once ? seeded->size - first : at_once;
        question.batch = count > 1 ? count : 0;
        rf_array rows = jacobian_rows(question, seeded, first, count);
        RF_TRY_ARRAY(count == seeded->size ? rf_assign(matrix, rows)
                                           : rf_set_slice(matrix, rows, "%" PRId64 ":%" PRId64,
                                                          first, first + count));
        if (count < seeded->size) RF_TRY_ARRAY(rf_eval(matrix));
    }
    return rf_cast(seeded == y ? matrix : rf_transpose(matrix), rf_promote(y->type, x->type));
}

rf_array rf_jacobian(rf_array y, rf_array x) {
    RF_ENTER();
    RF_TEMPORARIES;
    rf_node *from, *by;
    RF_TRY_ARRAY(floating_node(y, &from));
    RF_TRY_ARRAY(rf_watched_node(x, &by));
    if (rf_is_complex(from->type) || rf_is_complex(by->type))
        return rf_array_failed(
            rf_fail(RF_ERR_TYPE, "a complex function has no one Jacobian; watch and differentiate "
                                 "real and imaginary parts, or use rf_jvp and rf_vjp"));
    rf_shape shape = from->shape;
    if (shape.rank + by->shape.rank > RF_MAX_RANK)
        return rf_array_failed(
            rf_fail(RF_ERR_SHAPE, "the result would be over the limit of %d axes; reshape y or x",
                    RF_MAX_RANK));
    for (int a = 0; a < by->shape.rank; a++) shape.dim[shape.rank++] = by->shape.dim[a];
    RF_TRY_ARRAY(rf_check_shape(RF_F64, &shape));
    return rf_array_result(rf_reshape(jacobian_matrix(from, by), shape));
}

rf_array rf_hessian(rf_array y, rf_array x) {
    RF_ENTER();
    RF_TEMPORARIES;
    return rf_array_result(rf_jacobian(rf_grad(y, x), x));
}
