// Checks the rules of ir.h and build.h.
#include "ir/build.h"

static bool within(const rf_region *inner, const rf_region *outer) {
    while (inner != outer && inner->owner) inner = inner->owner->region;
    return inner == outer;
}

static bool alike(const rf_instr *a, const rf_instr *b) {
    return a->type == b->type && a->lanes == b->lanes;
}

static bool all_alike(int count, rf_instr *const *a, int other_count, rf_instr *const *b) {
    for (int i = 0; i < count && count == other_count; i++)
        if (!alike(a[i], b[i])) return false;
    return count == other_count;
}

static const char *check_lanewise(const rf_instr *instr) {
    const rf_instr *last = instr->args[instr->arg_count - 1];
    if (!rf_op_takes(instr->op, last->type)) return "the operation does not take this type";
    bool selects = instr->op == RF_OP_SELECT;
    if (selects && instr->args[0]->type != RF_BOOL) return "the condition is not a bool";
    for (int i = selects; i < instr->arg_count; i++)
        if (!alike(instr->args[i], last)) return "the operands differ in type";
    return NULL;
}

static const char *check_access(const rf_instr *instr) {
    const rf_instr *index = instr->args[0];
    if (!rf_is_integer(index->type) || rf_dtype_size(index->type) < 4)
        return "the index has a bad type";
    if (index->lanes != 1 && index->lanes != instr->lanes) return "the index has other lanes";
    if (instr->op == RF_OP_LOAD) return NULL;
    if (instr->object->space == RF_SPACE_CONSTANT) return "it writes to a constant";
    return instr->args[1]->type == instr->object->type ? NULL
                                                       : "the value is not of the object's type";
}

static const char *check_jump(const rf_func *func, const rf_instr *jump) {
    const rf_instr *target = jump->target;
    if (!target) {
        bool fits = jump->op == RF_OP_EXIT && jump->arg_count == func->result_count;
        for (int i = 0; fits && i < jump->arg_count; i++)
            fits = jump->args[i]->type == func->result_types[i];
        return fits ? NULL : "the values do not fit the function's results";
    }
    if (!within(jump->region, target->body[0]) && !within(jump->region, target->body[1]))
        return "the target does not enclose it";
    if (jump->op == RF_OP_EXIT)
        return all_alike(jump->arg_count, jump->args, target->result_count, target->results)
                   ? NULL
                   : "the values do not fit the results";
    if (target->op != RF_OP_LOOP && target->op != RF_OP_FOR) return "the target is not a loop";
    int bounds = target->op == RF_OP_FOR ? RF_FOR_BOUNDS : 0;
    return all_alike(jump->arg_count, jump->args, target->arg_count - bounds, target->args + bounds)
               ? NULL
               : "the values do not fit those carried";
}

static const char *check(const rf_func *func, const rf_instr *instr) {
    if (rf_is_complex(instr->type) || instr->lanes > RF_MAX_LANES) return "there is no such type";
    for (int i = 0; i < instr->arg_count; i++) {
        const rf_instr *arg = instr->args[i];
        if (!arg->type || !within(instr->region, arg->region)) return "an operand is out of sight";
    }
    if (rf_ops[instr->op].arity) return check_lanewise(instr);
    if (instr->object) return check_access(instr);
    if (rf_ops[instr->op].effect == RF_JUMPS) return check_jump(func, instr);
    rf_instr *const *args = instr->args;
    switch (instr->op) {
    case RF_OP_IF:
        return args[0]->type == RF_BOOL && args[0]->lanes == 1 ? NULL : "it needs one bool";
    case RF_OP_FOR:
        return rf_is_integer(args[0]->type) && args[0]->lanes == 1 && alike(args[0], args[1]) &&
                       alike(args[0], args[2])
                   ? NULL
                   : "the bounds are not integers of one type";
    case RF_OP_BITCAST:
        return rf_dtype_size(args[0]->type) == rf_dtype_size(instr->type) ? NULL
                                                                          : "the sizes differ";
    case RF_OP_SPLAT: return args[0]->lanes == 1 ? NULL : "vectors differ in lanes";
    default: return NULL;
    }
}

static void verify(const rf_instr *instr, void *context) {
    const rf_func *func = context;
    const char *fault = check(func, instr);
    if (fault)
        rf_abandon(rf_fail(RF_ERR_COMPILE, "a fault in Rafter made bad IR for %s: at %%%d, %s: %s",
                           func->name, instr->id, rf_ops[instr->op].name, fault));
}

void rf_ir_verify(const rf_func *func) { rf_ir_walk(&func->body, verify, (void *)func); }
