// Finds which small constants each value can be, by following them through jumps and selects.
//
// A pointer's tag is such a value. An access through the pointer has an arm for every object that
// it is ever given, and this tells which of those arms can run.
#include "passes/outline/parts.h"

typedef struct {
    rf_tags *tags; // By id.
    bool grew;
} search;

rf_tags rf_tag_of(const rf_instr *value) {
    if (!rf_ir_is_const(value) || rf_is_float(value->type) || value->bits >= 64) return RF_ANY_TAG;
    return (rf_tags)1 << value->bits;
}

static rf_tags tags_of(const search *s, const rf_instr *value) {
    return rf_ir_is_const(value) ? rf_tag_of(value) : s->tags[value->id];
}

static void add(search *s, const rf_instr *value, rf_tags tags) {
    s->grew |= (tags & ~s->tags[value->id]) != 0;
    s->tags[value->id] |= tags;
}

static void pass(search *s, int count, rf_instr *const *from, rf_instr *const *to) {
    for (int i = 0; i < count; i++) add(s, to[i], tags_of(s, from[i]));
}

static void follow(const rf_instr *instr, void *context) {
    search *s = context;
    if (instr->op == RF_OP_SELECT)
        add(s, instr, tags_of(s, instr->args[1]) | tags_of(s, instr->args[2]));
    else
        add(s, instr, rf_tag_of(instr));

    rf_carried carried = rf_carried_by(instr);
    pass(s, carried.count, carried.initial, carried.params);
    if (instr->op == RF_OP_FOR) {
        add(s, instr->body[0]->params.at[0], RF_ANY_TAG);
        pass(s, carried.count, carried.params, instr->results);
    }
    if (instr->op == RF_OP_NEXT)
        pass(s, instr->arg_count, instr->args, rf_carried_by(instr->target).params);
    if (instr->op == RF_OP_EXIT && instr->target)
        pass(s, instr->arg_count, instr->args, instr->target->results);
}

const rf_tags *rf_find_tags(rf_arena *arena, const rf_func *func) {
    search s = {RF_NEW(arena, rf_tags, (size_t)func->value_count), true};
    for (int i = 0; i < func->body.params.count; i++) add(&s, func->body.params.at[i], RF_ANY_TAG);
    while (s.grew) {
        s.grew = false;
        rf_ir_walk(&func->body, follow, &s);
    }
    return s.tags;
}
