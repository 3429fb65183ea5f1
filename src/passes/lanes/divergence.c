// Starts from everything uniform, and spreads divergence until nothing changes.
#include "passes/lanes/divergence.h"

typedef struct {
    rf_divergence d;
    const rf_jumps *jumps;
    bool changed;
} analysis;

static void mark(analysis *a, bool *flags, const rf_instr *instr, bool set) {
    a->changed |= set && !flags[instr->id];
    flags[instr->id] |= set;
}

static bool varies(const analysis *a, const rf_instr *value) { return a->d.varying[value->id]; }

static bool any_varies(const analysis *a, int count, rf_instr *const *values) {
    for (int i = 0; i < count; i++)
        if (varies(a, values[i])) return true;
    return false;
}

static const rf_instr *outside(const rf_instr *instr) { return instr->region->owner; }

static void visit_jump(analysis *a, const rf_instr *jump) {
    const rf_instr *target = jump->target;
    bool masked = a->d.masked[target->id], leaves_loop = false;
    for (const rf_instr *crossed = outside(jump); crossed != target; crossed = outside(crossed))
        masked |= a->d.masked[crossed->id];
    for (const rf_instr *crossed = outside(jump); crossed != target; crossed = outside(crossed)) {
        mark(a, a->d.masked, crossed, masked);
        a->d.escaped[crossed->id] = true;
        leaves_loop |= rf_is_loop(crossed);
    }
    mark(a, a->d.masked, target, masked);
    for (int i = 0; i < jump->arg_count; i++) {
        bool differs = varies(a, jump->args[i]);
        if (jump->op == RF_OP_EXIT) {
            mark(a, a->d.varying, target->results[i], differs);
            continue;
        }
        // Lanes start a trip together, but may bring values from other jumps or other inner trips.
        const rf_instr *first = a->jumps[target->id].nexts.at[0];
        differs |= masked && (leaves_loop || jump->args[i] != first->args[i]);
        mark(a, a->d.varying, rf_carried_by(target).params[i], differs);
    }
}

static void visit_construct(analysis *a, const rf_instr *construct) {
    rf_carried carried = rf_carried_by(construct);
    rf_instr *const *args = construct->args;
    mark(a, a->d.masked, construct, any_varies(a, construct->arg_count - carried.count, args));
    bool masked = a->d.masked[construct->id];
    for (int i = 0; i < carried.count; i++)
        mark(a, a->d.varying, carried.params[i], varies(a, carried.initial[i]));
    for (int i = 0; i < construct->result_count; i++)
        mark(a, a->d.varying, construct->results[i], masked);
    if (construct->op != RF_OP_FOR) return;
    mark(a, a->d.varying, construct->body[0]->params.at[0],
         varies(a, args[0]) || varies(a, args[2]));
    for (int i = 0; i < carried.count && !masked; i++) { // A FOR's results are what it carries.
        mark(a, a->d.varying, construct->results[i], varies(a, carried.params[i]));
        mark(a, a->d.varying, carried.params[i], varies(a, construct->results[i]));
    }
}

static void visit(const rf_instr *instr, void *context) {
    analysis *a = context;
    rf_op_effect effect = rf_ops[instr->op].effect;
    if (effect == RF_NESTS) {
        visit_construct(a, instr);
    } else if (effect != RF_JUMPS) {
        bool own = effect == RF_WRITES || instr->op == RF_OP_THREAD_ID ||
                   (instr->object && instr->object->space == RF_SPACE_PRIVATE);
        mark(a, a->d.varying, instr, own || any_varies(a, instr->arg_count, instr->args));
    } else if (instr->target) {
        visit_jump(a, instr);
    }
}

rf_divergence rf_find_divergence(rf_arena *arena, const rf_func *func, const bool *varying) {
    size_t count = (size_t)func->value_count;
    analysis a = {
        .d = {RF_NEW(arena, bool, count), RF_NEW(arena, bool, count), RF_NEW(arena, bool, count)},
        .jumps = rf_find_jumps(arena, func)};
    for (int i = 0; i < func->body.params.count; i++)
        a.d.varying[func->body.params.at[i]->id] = varying[i];
    do {
        a.changed = false;
        rf_ir_walk(&func->body, visit, &a);
    } while (a.changed);
    return a.d;
}
