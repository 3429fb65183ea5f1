// Array handles: scopes, assignment and simple questions.
#include "array/array.h"

#include "array/derive/watch.h"
#include "array/shard.h"
#include "graph/flush.h"

static void let_go(void *object) {
    rf_node *node = object;
    if (--node->handles == 0) rf_flush_forget(node);
    rf_node_release(node);
}

void rf_variable_release(rf_node *value) {
    if (--value->variables == 0) rf_flush_forget(value);
    let_go(value);
}

rf_node *rf_variable_hold(rf_node *value) {
    value->variables++;
    return rf_node_pin(value);
}

void rf_variable_written(rf_node *value) {
    rf_flush_tend(value, true);
    rf_flush(false);
}

static void let_variable_go(void *object) { rf_variable_release(object); }

static const rf_handle_kind array_kind = {"an array", let_go};

rf_array rf_array_failed(rf_status status) { return (rf_array){rf_handle_failed(status)}; }

// What was made around a failed handle may be wrong, as when that was taken for a constant.
rf_array rf_array_result(rf_array x) {
    if (rf_shortage_is_remembered()) return rf_array_failed(RF_ERR_MEMORY);
    rf_handle_keep(x.id);
    return x;
}

// For questions that are not about its value.
static rf_status find_node(rf_array x, rf_node **out) {
    rf_handle *handle;
    RF_TRY(rf_handle_find(x.id, &array_kind, &handle));
    *out = handle->object;
    return RF_OK;
}

static __attribute__((cold, noinline)) rf_status refuse(const rf_handle *handle) {
    if (handle->lent_to_write)
        return rf_fail(RF_ERR_HANDLE, "the array is borrowed for writing; call rf_return first");
    return rf_fail(RF_ERR_UNSUPPORTED, "this does not take a sharded array; give it this rank's "
                                       "rows from rf_local, or the whole from rf_unshard");
}

rf_status rf_node_of(rf_array x, rf_node **out) {
    rf_handle *handle;
    RF_TRY(rf_handle_find(x.id, &array_kind, &handle));
    *out = handle->object;
    return handle->lent_to_write || handle->split ? refuse(handle) : RF_OK;
}

const rf_split *rf_split_of_handle(rf_array x) {
    const rf_handle *handle = rf_handle_peek(x.id);
    return handle ? handle->split : NULL;
}

rf_status rf_part_node(rf_array x, rf_node **out) {
    return (rf_split_of(x) ? find_node : rf_node_of)(x, out);
}

rf_array rf_array_of(rf_node *node) {
    rf_flush_tend(node, false);
    return (rf_array){rf_handle_new(&array_kind, rf_node_pin(node))};
}

rf_array rf_read_only_array_of(rf_node *node) {
    rf_array x = rf_array_of(node);
    rf_handle *handle = rf_handle_peek(x.id);
    if (handle) handle->read_only = true;
    return x;
}

static rf_status check_writable(rf_array x) {
    if (rf_handle_peek(x.id)->loans)
        return rf_fail(RF_ERR_HANDLE, "a borrowed array cannot be written; call rf_return first");
    if (!rf_handle_peek(x.id)->read_only) return RF_OK;
    return rf_fail(
        RF_ERR_HANDLE,
        "the result of rf_slice or rf_table_get is read-only, since a write would not reach "
        "where it came from; use rf_set_slice or rf_table_set, or write to an rf_copy");
}

rf_status rf_node_to_write(rf_array x, rf_node **out) {
    RF_TRY(rf_node_of(x, out));
    return check_writable(x);
}

void rf_array_rebind(rf_array x, rf_node *node) {
    rf_handle *handle = rf_handle_peek(x.id), old = *handle;
    handle->object = rf_variable_hold(node);
    handle->release = let_variable_go;
    old.release(old.object);
}

rf_status rf_array_write(rf_array x, rf_status status, rf_node *value) {
    rf_handle *handle = rf_handle_peek(x.id);
    if (!handle || handle->kind != &array_kind) return status;
    if (status != RF_OK) return handle->status = status;
    rf_array_rebind(x, value);
    rf_variable_written(value);
    return RF_OK;
}

rf_status rf_check_broadcasts_to(const rf_shape *shape, const rf_shape *target) {
    bool fits = shape->rank <= target->rank;
    for (int back = 1; fits && back <= shape->rank; back++) {
        int64_t extent = shape->dim[shape->rank - back];
        fits = extent == 1 || extent == target->dim[target->rank - back];
    }
    if (fits) return RF_OK;
    return rf_fail(RF_ERR_SHAPE,
                   "shape %s does not broadcast to %s: counting from the last axis, each extent "
                   "must be the same or 1",
                   rf_shape_text(shape).text, rf_shape_text(target).text);
}

rf_status rf_check_list(int count, const void *list) {
    if (count == 0 || (count > 0 && list)) return RF_OK;
    return rf_fail(RF_ERR_ARGUMENT, "the count is negative or the list is NULL");
}

rf_status rf_check_text(const char *text, const char *what) {
    return text ? RF_OK : rf_fail(RF_ERR_ARGUMENT, "the %s is NULL", what);
}

rf_scope rf_scope_begin(void) {
    RF_ENTER();
    return (rf_scope){rf_scope_open()};
}

void rf_scope_end(rf_scope *scope) {
    RF_ENTER();
    if (!scope || !rf_handle_peek(scope->id)) return;
    rf_scope_close(scope->id);
    if (!rf_handle_peek(scope->id)) rf_flush(true);
}

uint64_t rf_keep_(uint64_t id) {
    RF_ENTER_AS("rf_keep");
    const rf_handle *handle = rf_handle_peek(id);
    if (handle && handle->kind == &array_kind) rf_flush_tend(handle->object, true);
    rf_handle_keep(id);
    return id;
}

void rf_free_(uint64_t id) {
    RF_ENTER_AS("rf_free");
    bool live = rf_handle_peek(id);
    rf_unwatch(id);
    rf_handle_free(id);
    if (live) rf_flush(false);
}

rf_array rf_copy(rf_array x) {
    RF_ENTER();
    RF_BY_PARTS(x, rf_copy(x));
    rf_node *node;
    RF_TRY_ARRAY(rf_node_of(x, &node));
    return rf_array_of(node);
}

rf_status rf_assign(rf_array x, rf_array value) {
    RF_ENTER();
    rf_node *old, *node = NULL;
    rf_status status = rf_part_node(x, &old);
    if (status == RF_OK) status = check_writable(x);
    bool is_writable = status == RF_OK;
    if (is_writable) status = rf_part_node(value, &node);
    if (is_writable && (status == RF_OK || rf_split_of(value)))
        rf_handle_peek(x.id)->split = rf_split_of(value);
    return rf_array_write(x, status, node);
}

rf_dtype rf_dtype_of(rf_array x) {
    RF_ENTER();
    rf_node *node;
    return find_node(x, &node) == RF_OK ? node->type : 0;
}

static rf_status find_shape(rf_array x, rf_shape *out) {
    rf_node *node;
    RF_TRY(find_node(x, &node));
    *out = node->shape;
    if (rf_split_of(x)) out->dim[0] = rf_split_total(rf_split_of(x));
    return RF_OK;
}

rf_shape rf_shape_of(rf_array x) {
    RF_ENTER();
    rf_shape shape;
    return find_shape(x, &shape) == RF_OK ? shape : (rf_shape){0};
}

int64_t rf_dim(rf_array x, int axis) {
    RF_ENTER();
    rf_shape shape;
    return find_shape(x, &shape) == RF_OK && rf_check_axis(&axis, shape.rank) == RF_OK
               ? shape.dim[axis]
               : 0;
}

int64_t rf_size(rf_array x) {
    RF_ENTER();
    rf_shape shape;
    return find_shape(x, &shape) == RF_OK ? rf_shape_size(&shape) : 0;
}

const char *rf_device_of(rf_array x) {
    RF_ENTER();
    rf_node *node;
    return find_node(x, &node) == RF_OK ? node->device->name : "";
}
