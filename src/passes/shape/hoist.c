// Moves what a loop does not change out of it. A compiler would do that for scalars, but takes a
// gather or a masked load for something that must stay where it is.
#include "passes/shape/frame.h"

static bool ends_trip(const rf_instr *instr, const void *context) {
    const rf_instr *loop = context;
    return rf_ops[instr->op].effect == RF_JUMPS &&
           (!instr->target || instr->target->id <= loop->id);
}

static bool is_invariant(const bool *hoisted, const rf_instr *instr, const rf_instr *loop) {
    bool steady = instr->op == RF_OP_LOAD ? !instr->object->written && instr->arg_count == 1
                                          : rf_ops[instr->op].effect == RF_PURE;
    for (int i = 0; i < instr->arg_count; i++)
        steady &= hoisted[instr->args[i]->id] || rf_precedes(instr->args[i], loop);
    return steady;
}

// Only what the first trip is sure to reach, and only if there is one.
static bool hoist(rf_copier *c, const rf_instr *loop) {
    bool *hoisted = c->context;
    if (loop->op != RF_OP_FOR) return hoisted[loop->id];
    rf_instr **bounds = rf_copied_args(c, loop);
    RF_EACH_INSTR (instr, loop->body[0]) {
        if (rf_holds_any(instr, ends_trip, loop)) break;
        if (!(hoisted[instr->id] = is_invariant(hoisted, instr, loop))) continue;
        if (instr->op == RF_OP_LOAD)
            c->values[instr->id] =
                rf_ir_load(c->b, rf_copied_object(c, instr->object), rf_copied(c, instr->args[0]),
                           1, rf_ir_op(c->b, LT, bounds[0], bounds[1]));
        else
            rf_copy_instr(c, instr);
    }
    return false;
}

const rf_func *rf_hoist_invariants(rf_arena *arena, const rf_func *func) {
    return rf_rewrite(arena, func, hoist, RF_NEW(arena, bool, (size_t)func->value_count));
}
