// Arrays side by side. Each part is computed straight into its place.
#include "array/array.h"
#include "graph/flush.h"

// With `stacks`, each part first gains an axis of extent 1.
static rf_shape part_shape(const rf_node *part, int axis, bool stacks) {
    rf_shape shape = part->shape;
    if (!stacks) return shape;
    for (int a = shape.rank++; a > axis; a--) shape.dim[a] = shape.dim[a - 1];
    shape.dim[axis] = 1;
    return shape;
}

static rf_status joined_shape(int count, const rf_array *arrays, int axis, bool stacks,
                              rf_dtype *type, rf_shape *shape) {
    rf_node *first, *part;
    RF_TRY(rf_node_of(arrays[0], &first));
    *shape = part_shape(first, axis, stacks);
    *type = first->type;
    for (int i = 1; i < count; i++) {
        RF_TRY(rf_node_of(arrays[i], &part));
        rf_shape expected = first->shape;
        if (!stacks) expected.dim[axis] = part->shape.dim[axis];
        if (!rf_shape_equal(&expected, &part->shape))
            return rf_fail(RF_ERR_SHAPE,
                           "array 0 has shape %s and array %d has %s; they must be the same%s",
                           rf_shape_text(&first->shape).text, i, rf_shape_text(&part->shape).text,
                           stacks ? "" : " but for the joined axis");
        if (__builtin_add_overflow(shape->dim[axis], stacks ? 1 : expected.dim[axis],
                                   &shape->dim[axis]))
            shape->dim[axis] = INT64_MAX;
        *type = rf_promote(*type, part->type);
    }
    return rf_check_shape(*type, shape);
}

static rf_status put_part(rf_node **whole, rf_array array, int axis, bool stacks, int64_t *start) {
    RF_HELD converted = NULL;
    RF_HELD part = NULL;
    RF_TRY(rf_operand_node(rf_arg_array_(array), (*whole)->device, (*whole)->type, &converted));
    rf_shape shape = part_shape(converted, axis, stacks);
    RF_TRY(rf_node_reshape(converted, &shape, &part));
    rf_window window = rf_window_whole(&shape);
    window.axis[axis].start = *start;
    window.on_unset = true;
    *start += shape.dim[axis];
    rf_node *before = *whole;
    RF_TRY(rf_node_update(before, &window, part, whole));
    rf_node_release(before);
    return rf_flush_if_huge(*whole);
}

static rf_array join(int count, const rf_array *arrays, int axis, bool stacks) {
    if (count < 1 || !arrays)
        return rf_array_failed(rf_fail(RF_ERR_ARGUMENT, "there must be at least one array"));
    rf_node *first;
    RF_TRY_ARRAY(rf_node_of(arrays[0], &first));
    if (first->shape.rank + stacks > RF_MAX_RANK)
        return rf_array_failed(
            rf_fail(RF_ERR_SHAPE, "the result would be over the limit of %d axes", RF_MAX_RANK));
    RF_TRY_ARRAY(rf_check_axis(&axis, first->shape.rank + stacks));
    rf_dtype type;
    rf_shape shape;
    RF_TRY_ARRAY(joined_shape(count, arrays, axis, stacks, &type, &shape));
    RF_HELD whole = NULL;
    RF_TRY_ARRAY(rf_node_unset(first->device, type, &shape, &whole));
    int64_t start = 0;
    for (int i = 0; i < count; i++) RF_TRY_ARRAY(put_part(&whole, arrays[i], axis, stacks, &start));
    return rf_array_of(whole);
}

rf_array rf_concat(int count, const rf_array *arrays, int axis) {
    RF_ENTER();
    return join(count, arrays, axis, false);
}

rf_array rf_stack(int count, const rf_array *arrays, int axis) {
    RF_ENTER();
    return join(count, arrays, axis, true);
}
