// The memory that kernels work on: new, from the host and back, and through a launch.
#include <stdlib.h>
#include <string.h>

#include "array/call/frame.h"
#include "graph/eval.h"

rf_status rf_memory_new(rf_device *device, rf_dtype type, const rf_shape *shape, rf_node **out) {
    rf_span span = {0};
    RF_TRY(rf_check_shape(type, shape));
    RF_TRY(rf_buffer_new(device, rf_shape_size(shape) * (int64_t)rf_dtype_size(type), false,
                         &span.buffer));
    rf_status status = rf_node_stored(span, type, shape, NULL, out);
    rf_buffer_release(span.buffer);
    return status;
}

rf_status rf_memory_upload(const rf_node *node, rf_host_layout *unsent) {
    rf_host_layout from = *unsent;
    unsent->data = NULL;
    int64_t bytes = rf_node_bytes(node);
    if (!bytes || !from.data) return RF_OK;
    if (!from.stride) return rf_buffer_write(node->as.stored.span, from.data, bytes);
    char *packed = malloc((size_t)bytes);
    if (!packed) return rf_out_of_memory();
    for (int64_t i = 0; i < bytes / from.run; i++)
        memcpy(packed + i * from.run, from.data + i * from.stride, (size_t)from.run);
    rf_status status = rf_buffer_write(node->as.stored.span, packed, bytes);
    free(packed);
    return status;
}

rf_status rf_memory_download(rf_node *node, rf_host_layout to) {
    int64_t bytes = rf_node_bytes(node);
    if (!bytes || !to.stride) return rf_node_read(node, to.data);
    char *packed = malloc((size_t)bytes);
    if (!packed) return rf_out_of_memory();
    rf_status status = rf_node_read(node, packed);
    for (int64_t i = 0; status == RF_OK && i < bytes / to.run; i++)
        memcpy(to.data + i * to.stride, packed + i * to.run, (size_t)to.run);
    free(packed);
    return status;
}

// One element that no kernel has set is kept as a C number.
static rf_status new_static(rf_device *device, const rf_binding *binding, const uint64_t *number,
                            rf_node **out) {
    const rf_static *storage = binding->storage;
    rf_shape shape = RF_SHAPE(storage->count);
    if (storage->count > 1 && storage->initial) {
        RF_HELD node = NULL;
        RF_TRY(rf_memory_new(device, binding->type, &shape, &node));
        RF_TRY(rf_memory_upload(node, &(rf_host_layout){.data = (char *)storage->initial}));
        *out = rf_node_retain(node);
        return RF_OK;
    }
    uint64_t parts[2] = {0};
    size_t size = rf_dtype_size(rf_part_type(binding->type));
    for (int i = 0; storage->initial && i < rf_part_count(binding->type); i++)
        memcpy(&parts[i], (const char *)storage->initial + (size_t)i * size, size);
    RF_TRY(rf_node_fill(device, binding->type, &shape, number ? number : parts, out));
    (*out)->weak = storage->count == 1;
    return RF_OK;
}

static rf_status move_static(rf_device *device, const rf_binding *binding, rf_node *old,
                             rf_node **out) {
    if (old->kind == RF_NODE_FILL && old->weak)
        return new_static(device, binding, old->as.fill, out);
    RF_TEMPORARIES;
    RF_TRY(rf_node_of(rf_to(rf_array_of(old), device->name), out));
    rf_node_retain(*out);
    return RF_OK;
}

rf_status rf_memory_of_static(rf_device *device, const rf_binding *binding, rf_node **out) {
    rf_node *old = binding->storage->value, *node = old;
    if (!old || old->device != device) {
        RF_TRY(old ? move_static(device, binding, old, &node)
                   : new_static(device, binding, NULL, &node));
        rf_node_release(old);
        binding->storage->value = node;
    }
    *out = rf_node_retain(node);
    return RF_OK;
}

rf_status rf_start_kernel(const rf_grid_kernel *kernel, const rf_thread_grid *grid,
                          rf_device *device, int count, rf_node **inputs, rf_node **outputs) {
    rf_status status = rf_node_kernel(kernel, grid, device, inputs, outputs);
    for (int i = 0; i < count; i++) {
        rf_node_release(inputs[i]);
        inputs[i] = NULL;
    }
    RF_TRY(status);
    int made = rf_kernel_output_count(kernel);
    status = rf_evaluate(made, outputs);
    for (int i = 0; status != RF_OK && i < made; i++) rf_node_release(outputs[i]);
    return status;
}
