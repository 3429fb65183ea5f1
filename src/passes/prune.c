// Drops what nothing needs, by marking outwards from the function's effects.
//
// A construct is needed if anything in it is, and then needs every jump that names it. A loop that
// has no effect is taken to end, as in C.
#include "passes/flow.h"
#include "passes/passes.h"

typedef struct {
    rf_arena *arena;
    const rf_jumps *jumps;
    bool *needed;          // By id.
    rf_instr_list *writes; // By local object, until something needed reads it.
    rf_instr_list pending;
    int discarded; // So many globals, from the first, count as local.
} pruner;

static void need(pruner *p, const rf_instr *instr) {
    if (!instr || p->needed[instr->id]) return;
    p->needed[instr->id] = true;
    RF_PUSH(p->arena, p->pending, instr);
}

static void need_all(pruner *p, rf_instr_list list) {
    for (int i = 0; i < list.count; i++) need(p, list.at[i]);
}

static void need_passed(pruner *p, rf_instr_list jumps, int position) {
    for (int i = 0; i < jumps.count; i++) need(p, jumps.at[i]->args[position]);
}

static void need_effects(const rf_instr *instr, void *context) {
    pruner *p = context;
    bool writes = rf_ops[instr->op].effect == RF_WRITES;
    const rf_object *object = instr->object;
    if (writes && object && (object->space != RF_SPACE_GLOBAL || object->id < p->discarded))
        RF_PUSH(p->arena, p->writes[object->id], instr);
    else if (writes || rf_is_exit_of(instr, NULL))
        need(p, instr);
}

static void follow_param(pruner *p, const rf_instr *param) {
    const rf_instr *loop = param->region->owner;
    if (!loop) return;
    int position = (int)param->bits - (loop->op == RF_OP_FOR);
    if (position < 0) return;
    need(p, rf_carried_by(loop).initial[position]);
    need_passed(p, p->jumps[loop->id].nexts, position);
    if (loop->op == RF_OP_FOR) need(p, loop->results[position]);
}

static void follow_result(pruner *p, const rf_instr *result) {
    const rf_instr *construct = result->target;
    need(p, construct);
    need_passed(p, p->jumps[construct->id].exits, (int)result->bits);
    if (construct->op == RF_OP_FOR) need(p, rf_carried_by(construct).params[result->bits]);
}

static void follow(pruner *p, const rf_instr *instr) {
    need(p, instr->region->owner);
    if (instr->op == RF_OP_PARAM) follow_param(p, instr);
    if (instr->op == RF_OP_RESULT) follow_result(p, instr);
    if (instr->target) return; // What a jump passes is needed only by those that receive it.
    for (int i = 0; i < instr->arg_count - rf_carried_by(instr).count; i++) need(p, instr->args[i]);
    need_all(p, p->jumps[instr->id].exits);
    need_all(p, p->jumps[instr->id].nexts);
    if (instr->object && instr->type) {
        need_all(p, p->writes[instr->object->id]);
        p->writes[instr->object->id].count = 0;
    }
}

static bool copy_needed(rf_copier *c, const rf_instr *instr) {
    const bool *needed = c->context;
    return !needed[instr->id] || rf_copy_narrowed(c, instr, needed);
}

rf_func *rf_prune_discarding(rf_arena *arena, const rf_func *func, int discarded) {
    pruner p = {.arena = arena,
                .discarded = discarded,
                .jumps = rf_find_jumps(arena, func),
                .needed = RF_NEW(arena, bool, (size_t)func->value_count),
                .writes = RF_NEW(arena, rf_instr_list, (size_t)func->objects.count)};
    rf_ir_walk(&func->body, need_effects, &p);
    while (p.pending.count) follow(&p, p.pending.at[--p.pending.count]);
    return rf_rewrite(arena, func, copy_needed, p.needed);
}

rf_func *rf_prune(rf_arena *arena, const rf_func *func) {
    return rf_prune_discarding(arena, func, 0);
}
