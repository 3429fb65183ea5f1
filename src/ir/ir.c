#include "ir/ir.h"

void rf_ir_walk(const rf_region *region, void (*visit)(const rf_instr *, void *), void *context) {
    RF_EACH_INSTR (instr, region) {
        visit(instr, context);
        for (int i = 0; i < 2 && instr->body[i]; i++) rf_ir_walk(instr->body[i], visit, context);
    }
}

int64_t rf_shared_bytes(const rf_func *func) {
    int64_t total = 0;
    for (int i = 0; i < func->objects.count; i++) {
        const rf_object *object = func->objects.at[i];
        int64_t bytes = object->count * (int64_t)rf_dtype_size(object->type);
        if (object->space == RF_SPACE_SHARED)
            total += (bytes + RF_SHARED_ALIGNMENT - 1) & -RF_SHARED_ALIGNMENT;
    }
    return total;
}
