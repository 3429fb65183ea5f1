// Scalars that are numbers on the host or nodes of the graph.
#include "array/call/frame.h"
#include "graph/eval.h"
#include "ir/number.h"

static rf_arena arena;
static rf_dict
    operations; // One-instruction functions, by operation, type and first operand's type.

// A weak fill is a C number.
rf_scalar rf_scalar_of(rf_node *node) {
    if (node->kind != RF_NODE_FILL || (rf_is_float(node->type) && !node->weak))
        return (rf_scalar){.node = node};
    rf_scalar number = {.bits = node->as.fill[0]};
    rf_node_release(node);
    return number;
}

void rf_scalar_set(rf_scalar *slot, rf_scalar value) {
    if (slot->node) rf_node_release(slot->node);
    *slot = value;
}

rf_scalar rf_scalar_copy(rf_scalar value) {
    if (value.node) rf_node_retain(value.node);
    return value;
}

rf_status rf_scalar_node(rf_scalar value, rf_device *device, rf_dtype type, rf_node **out) {
    if (!value.node)
        return rf_node_fill(device, type, &(rf_shape){0}, (uint64_t[]){value.bits, 0}, out);
    *out = rf_node_retain(value.node);
    return RF_OK;
}

rf_status rf_scalar_read(rf_scalar *value, uint64_t *bits) {
    *bits = value->bits;
    if (!value->node) return RF_OK;
    *bits = 0;
    RF_TRY(rf_node_read(value->node, bits));
    if (!rf_is_float(value->node->type)) rf_scalar_set(value, (rf_scalar){.bits = *bits});
    return RF_OK;
}

static rf_status map(rf_device *device, const rf_func *func, rf_dtype type,
                     const rf_scalar *operands, rf_node **out) {
    rf_node *inputs[3] = {0};
    rf_shape shape = {0};
    rf_status status = RF_OK;
    int count = func->body.params.count;
    for (int i = 0; i < count && status == RF_OK; i++) {
        status = rf_scalar_node(operands[i], device, func->body.params.at[i]->type, &inputs[i]);
        if (status == RF_OK) status = rf_shape_join(&shape, &inputs[i]->shape);
    }
    if (status == RF_OK) status = rf_node_map(device, func, type, &shape, count, inputs, out);
    for (int i = 0; i < count; i++) rf_node_release(inputs[i]);
    return status;
}

rf_status rf_scalar_map(rf_device *device, const rf_func *func, const rf_scalar *operands,
                        rf_scalar *out) {
    *out = (rf_scalar){0};
    return map(device, func, func->result_types[0], operands, &out->node);
}

static const rf_func *pairings[RF_DTYPE_END];

static void build_pairing(void *context) {
    rf_dtype type = *(rf_dtype *)context;
    rf_builder b = rf_ir_begin(&arena, "complex");
    rf_number number = rf_number_param(&b, type);
    rf_ir_exit(&b, NULL, 2, number.part);
    pairings[type] = rf_ir_finish(&b);
}

rf_status rf_scalar_complex(rf_device *device, rf_dtype type, const rf_scalar parts[2],
                            rf_node **out) {
    if (!pairings[type]) RF_TRY(rf_attempt(build_pairing, &type));
    return map(device, pairings[type], type, parts, out);
}

typedef struct {
    const rf_instr *instr;
    int key[3];
    rf_func *func;
} operation;

static void build_operation(void *context) {
    operation *o = context;
    rf_builder b = rf_ir_begin(&arena, rf_ops[o->instr->op].name);
    rf_instr *args[3];
    for (int i = 0; i < o->instr->arg_count; i++)
        args[i] = rf_ir_param(&b, o->instr->args[i]->type);
    rf_ir_exit(&b, NULL, 1, (rf_instr *[]){rf_ir_rebuild(&b, o->instr, NULL, args)});
    o->func = rf_ir_finish(&b);
    rf_dict_set(&operations, &arena, o->key, sizeof o->key, o->func);
}

rf_status rf_scalar_operation(rf_device *device, const rf_instr *instr, const rf_scalar *operands,
                              rf_scalar *out) {
    operation o = {.instr = instr, .key = {instr->op, instr->type, instr->args[0]->type}};
    o.func = rf_dict_get(&operations, o.key, sizeof o.key);
    if (!o.func) RF_TRY(rf_attempt(build_operation, &o));
    return rf_scalar_map(device, o.func, operands, out);
}
