// Computing arrays, and reading their values.
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "array/convert.h"
#include "array/shard.h"
#include "array/stream.h"
#include "graph/eval.h"

// Up to this many bytes, the host converts what it reads, which saves compiling a kernel.
enum { CONVERTED_ON_HOST = 4096 };

rf_status rf_eval(rf_array x) {
    RF_ENTER();
    rf_node *node;
    RF_TRY(rf_part_node(x, &node));
    return rf_evaluate(1, &node);
}

rf_status rf_eval_all(int count, const rf_array *arrays) {
    RF_ENTER();
    RF_TRY(rf_check_list(count, arrays));
    rf_node **nodes = calloc((size_t)count + 1, sizeof(rf_node *));
    rf_status status = nodes ? RF_OK : rf_out_of_memory();
    for (int i = 0; i < count && status == RF_OK; i++) status = rf_part_node(arrays[i], &nodes[i]);
    if (status == RF_OK) status = rf_evaluate_anywhere(count, nodes);
    free(nodes);
    return status;
}

static bool converts_on_host(const rf_node *node, rf_dtype type) {
    if (rf_is_complex(node->type) && !rf_is_complex(type)) return false;
    bool has_doubles = rf_part_type(type) == RF_F64 || rf_part_type(node->type) == RF_F64;
    return rf_node_bytes(node) <= CONVERTED_ON_HOST ||
           (has_doubles && node->device->target.lacks_doubles);
}

static rf_status read_and_convert(rf_node *node, void *data, rf_dtype type) {
    char small[CONVERTED_ON_HOST];
    size_t bytes = (size_t)rf_node_bytes(node);
    char *raw = bytes <= sizeof small ? small : malloc(bytes);
    rf_status status = raw ? rf_node_read(node, raw) : rf_out_of_memory();
    if (status == RF_OK) rf_convert_on_host(data, type, raw, node->type, node->size);
    if (raw != small) free(raw);
    return status;
}

static rf_status check_read(const rf_node *node, const void *data, rf_dtype type, int64_t count) {
    RF_TRY(rf_check_shape(type, &node->shape));
    if (count != node->size)
        return rf_fail(RF_ERR_SHAPE,
                       "the count is %" PRId64 ", but shape %s has %" PRId64 " elements", count,
                       rf_shape_text(&node->shape).text, node->size);
    return count && !data ? rf_fail(RF_ERR_ARGUMENT, "the data pointer is NULL") : RF_OK;
}

rf_status rf_read(rf_array x, void *data, rf_dtype type, int64_t count) {
    RF_ENTER();
    rf_node *node;
    RF_TRY(rf_node_of(x, &node));
    RF_TRY(check_read(node, data, type, count));
    if (type == node->type) return rf_node_read(node, data);
    if (converts_on_host(node, type)) return read_and_convert(node, data, type);
    RF_HELD converted = NULL;
    RF_TRY(rf_node_cast(node, type, &converted));
    return rf_node_read(converted, data);
}

rf_status rf_read_async(rf_array x, void *data, rf_dtype type, int64_t count) {
    RF_ENTER();
    rf_node *node;
    RF_HELD converted = NULL;
    RF_TRY(rf_node_of(x, &node));
    RF_TRY(check_read(node, data, type, count));
    RF_TRY(rf_node_cast(node, type, &converted));
    RF_TRY(rf_evaluate(1, &converted));
    RF_TRY(rf_stream_note_fault(node->device, converted->as.stored.fault));
    return rf_buffer_start_read(converted->as.stored.span, data, rf_node_bytes(converted));
}

static rf_status read_item(rf_array x, double *value) {
    rf_node *node;
    RF_TRY(rf_node_of(x, &node));
    if (node->size != 1)
        return rf_fail(RF_ERR_SHAPE,
                       "shape %s has %" PRId64
                       " elements, not one; use rf_read, or reduce or slice it first",
                       rf_shape_text(&node->shape).text, node->size);
    if (rf_is_complex(node->type))
        return rf_fail(
            RF_ERR_TYPE,
            "a complex number does not fit a double; use rf_real and rf_imag, or rf_read");
    return rf_read(x, value, RF_F64, 1);
}

double rf_item(rf_array x) {
    RF_ENTER();
    double value = NAN;
    return read_item(x, &value) == RF_OK ? value : NAN;
}
