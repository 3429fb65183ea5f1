// Replaces carried values and results that can only ever equal one earlier value.
#include "passes/simplify/steps.h"

typedef struct {
    const rf_jumps *jumps;
    const rf_instr **same; // By id: the value that it equals, if any.
    bool *kept;            // By id, for params and results: it equals none.
    bool found;
} settler;

static const rf_instr *resolve(const settler *s, const rf_instr *value) {
    while (s->same[value->id]) value = s->same[value->id];
    return value;
}

// Whether each jump passes one of two values.
static bool all_pass(const settler *s, rf_instr_list jumps, int position, const rf_instr *one,
                     const rf_instr *other) {
    for (int i = 0; i < jumps.count; i++) {
        const rf_instr *value = resolve(s, jumps.at[i]->args[position]);
        if (value != one && value != other) return false;
    }
    return true;
}

static void settle(settler *s, const rf_instr *value, const rf_instr *same) {
    s->same[value->id] = same;
    s->kept[value->id] = !same;
    s->found |= same != NULL;
}

static void settle_construct(settler *s, const rf_instr *construct) {
    rf_jumps jumps = s->jumps[construct->id];
    rf_carried carried = rf_carried_by(construct);
    bool counted = construct->op == RF_OP_FOR;
    for (int i = 0; i < carried.count; i++) {
        const rf_instr *param = carried.params[i], *initial = resolve(s, carried.initial[i]);
        bool steady = all_pass(s, jumps.nexts, i, param, initial) &&
                      (!counted || all_pass(s, jumps.exits, i, param, initial));
        settle(s, param, steady ? initial : NULL);
        if (counted) settle(s, construct->results[i], steady ? initial : NULL);
    }
    for (int i = 0; !counted && i < construct->result_count; i++) {
        const rf_instr *value = jumps.exits.count ? resolve(s, jumps.exits.at[0]->args[i]) : NULL;
        bool steady =
            value && rf_precedes(value, construct) && all_pass(s, jumps.exits, i, value, value);
        settle(s, construct->results[i], steady ? value : NULL);
    }
}

// Inner constructs first: a value that passes through them unchanged may then be steady here.
static void settle_region(settler *s, const rf_region *region) {
    RF_EACH_INSTR (instr, region) {
        for (int side = 0; side < 2 && instr->body[side]; side++)
            settle_region(s, instr->body[side]);
        if (instr->body[0]) settle_construct(s, instr);
    }
}

static void bind_settled(rf_copier *c, int count, rf_instr *const *values) {
    const settler *s = c->context;
    for (int i = 0; i < count; i++)
        if (s->same[values[i]->id]) c->values[values[i]->id] = rf_copied(c, resolve(s, values[i]));
}

static bool copy_unsettled(rf_copier *c, const rf_instr *instr) {
    rf_carried carried = rf_carried_by(instr);
    bind_settled(c, carried.count, carried.params);
    bind_settled(c, instr->result_count, instr->results);
    return rf_copy_narrowed(c, instr, ((settler *)c->context)->kept);
}

rf_func *rf_settle_values(rf_arena *arena, const rf_func *func) {
    settler s = {.jumps = rf_find_jumps(arena, func),
                 .same = RF_NEW(arena, const rf_instr *, (size_t)func->value_count),
                 .kept = RF_NEW(arena, bool, (size_t)func->value_count)};
    settle_region(&s, &func->body);
    return s.found ? rf_rewrite(arena, func, copy_unsettled, &s) : NULL;
}
