// What a device's compiler cannot do for the accesses in a loop, because it knows less than the IR.
#include "passes/shape/frame.h"

static const rf_instr *loop_around(const rf_instr *instr) {
    do instr = instr->region->owner;
    while (instr && !rf_is_loop(instr));
    return instr;
}

// ---- Wide indices

static bool is_natural(const rf_frame *f, const rf_instr *x) {
    if (rf_ir_is_const(x)) return rf_scalar_to_int(x->type, x->bits) >= 0;
    if (x->op != RF_OP_PARAM) return false;
    const rf_instr *loop = x->region->owner;
    if (!loop) return (int)x->bits >= f->kernel->func->body.params.count; // A position.
    return loop->op == RF_OP_FOR && x->bits == 0 && is_natural(f, loop->args[0]);
}

// A sum with a term that is not negative can wrap only to below zero, which is out of bounds.
static bool widen_index(rf_copier *c, const rf_instr *access) {
    if (!access->object || access->object->space != RF_SPACE_GLOBAL) return false;
    const rf_instr *loop = loop_around(access), *sum = access->args[0];
    if (sum->op == RF_OP_CAST && sum->type == RF_I64) sum = sum->args[0];
    if (!loop || sum->op != RF_OP_ADD || sum->type != RF_I32 || rf_precedes(sum, loop))
        return false;
    if (!is_natural(c->context, sum->args[0]) && !is_natural(c->context, sum->args[1]))
        return false;
    rf_instr **args = rf_copied_args(c, access), **terms = rf_copied_args(c, sum);
    for (int i = 0; i < 2; i++) terms[i] = rf_ir_cast(c->b, terms[i], RF_I64);
    args[0] = rf_ir_apply(c->b, RF_OP_ADD, terms);
    c->values[access->id] = rf_ir_rebuild(c->b, access, rf_copied_object(c, access->object), args);
    return true;
}

const rf_func *rf_widen_indices(const rf_frame *f) {
    return rf_rewrite(f->b.arena, f->thread, widen_index, (void *)f);
}

// ---- Invariant loads

typedef struct {
    const rf_instr *loop;
    bool leaves;
} jump_search;

static void find_jump_out(const rf_instr *instr, void *context) {
    jump_search *s = context;
    s->leaves |= rf_ops[instr->op].effect == RF_JUMPS &&
                 (!instr->target || instr->target->id <= s->loop->id);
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
    jump_search s = {loop, false};
    for (const rf_instr *instr = loop->body[0]->first; instr && !s.leaves; instr = instr->next) {
        for (int i = 0; i < 2 && instr->body[i]; i++) rf_ir_walk(instr->body[i], find_jump_out, &s);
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

const rf_func *rf_hoist_invariants(const rf_frame *f) {
    return rf_rewrite(f->b.arena, f->thread, hoist,
                      RF_NEW(f->b.arena, bool, (size_t)f->thread->value_count));
}
