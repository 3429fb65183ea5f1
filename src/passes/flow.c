#include "passes/flow.h"

#include <assert.h>
#include <string.h>

typedef struct {
    rf_arena *arena;
    rf_jumps *jumps;
} survey;

static void note_jump(const rf_instr *instr, void *context) {
    survey *s = context;
    if (!instr->target) return;
    rf_jumps *jumps = &s->jumps[instr->target->id];
    rf_instr_list *list = instr->op == RF_OP_EXIT ? &jumps->exits : &jumps->nexts;
    RF_PUSH(s->arena, *list, instr);
}

rf_jumps *rf_find_jumps(rf_arena *arena, const rf_func *func) {
    survey s = {arena, RF_NEW(arena, rf_jumps, (size_t)func->value_count)};
    rf_ir_walk(&func->body, note_jump, &s);
    return s.jumps;
}

rf_carried rf_carried_by(const rf_instr *construct) {
    if (!rf_is_loop(construct)) return (rf_carried){0};
    rf_instr **params = construct->body[0]->params.at;
    if (construct->op == RF_OP_LOOP)
        return (rf_carried){construct->arg_count, construct->args, params};
    return (rf_carried){construct->arg_count - RF_FOR_BOUNDS, construct->args + RF_FOR_BOUNDS,
                        params + 1};
}

rf_func *rf_rewrite(rf_arena *arena, const rf_func *source,
                    bool (*rewrite)(rf_copier *c, const rf_instr *instr), void *context) {
    rf_builder b;
    rf_copier c = rf_copier_for_pass(&b, arena, source);
    c.rewrite = rewrite;
    c.context = context;
    rf_copy_region(&c, &source->body);
    return rf_ir_finish(&b);
}

static const char *clone_text(rf_arena *arena, const char *text) {
    return text ? rf_clone_text(arena, text, strlen(text)) : NULL;
}

static bool clone_place(rf_copier *c, const rf_instr *instr) {
    const rf_place *place = instr->place;
    if (!place) return false;
    rf_arena *arena = c->b->arena;
    rf_place *clone = rf_dict_get(c->context, &instr->place, sizeof(void *));
    if (!clone) {
        clone = RF_NEW(arena, rf_place, 1);
        *clone = (rf_place){clone_text(arena, place->file), clone_text(arena, place->function),
                            clone_text(arena, place->statement), place->line};
        rf_dict_set(c->context, arena, &instr->place, sizeof(void *), clone);
    }
    c->b->place = clone;
    return false;
}

rf_func *rf_clone_func(rf_arena *arena, const rf_func *func) {
    return rf_rewrite(arena, func, clone_place, &(rf_dict){0});
}

static void note_earlier_place(const rf_instr *instr, void *context) {
    const rf_place **first = context, *place = instr->place;
    if (place && place->line && !*first) *first = place;
}

const rf_place *rf_first_place(const rf_func *func) {
    const rf_place *first = NULL;
    rf_ir_walk(&func->body, note_earlier_place, &first);
    return first;
}

rf_func *rf_return_once(rf_arena *arena, const rf_func *func) {
    rf_builder b;
    rf_copier c = rf_copier_for_pass(&b, arena, func);
    for (int i = 0; i < func->objects.count; i++) rf_copied_object(&c, func->objects.at[i]);
    rf_instr **results = RF_NEW(arena, rf_instr *, (size_t)func->result_count);
    rf_copy_inline(&c, b.func->body.params.at, results);
    rf_ir_exit(&b, NULL, func->result_count, results);
    return rf_ir_finish(&b);
}

// Copies the operands, but for those among the last `count` whose receiver is not kept.
static int copy_kept_args(rf_copier *c, const rf_instr *instr, int count,
                          rf_instr *const *receivers, const bool *kept, rf_instr **args) {
    int fixed = instr->arg_count - count, copied = 0;
    for (int i = 0; i < instr->arg_count; i++)
        if (i < fixed || kept[receivers[i - fixed]->id])
            args[copied++] = rf_copied(c, instr->args[i]);
    return copied;
}

static void bind_kept(rf_copier *c, int count, rf_instr *const *old, const bool *kept,
                      rf_instr *const *values) {
    for (int i = 0; i < count; i++)
        if (kept[old[i]->id]) rf_copy_bind(c, 1, &old[i], values ? values++ : NULL);
}

static void narrow_construct(rf_copier *c, const rf_instr *old, const bool *kept, rf_instr **args) {
    rf_carried carried = rf_carried_by(old);
    int count = copy_kept_args(c, old, carried.count, carried.params, kept, args);
    rf_instr *copy = rf_copy_open(c, old, count, args);
    rf_copy_bind(c, old->op == RF_OP_FOR, old->body[0]->params.at, copy->body[0]->params.at);
    bind_kept(c, carried.count, carried.params, kept, rf_carried_by(copy).params);
    for (int side = 0; side < 2 && old->body[side]; side++) {
        if (side) rf_ir_else(c->b);
        rf_copy_region(c, old->body[side]);
    }
    rf_ir_close(c->b);
    bind_kept(c, old->result_count, old->results, kept, copy->results);
}

bool rf_copy_narrowed(rf_copier *c, const rf_instr *instr, const bool *kept) {
    const rf_instr *target = instr->target;
    if (!target && !instr->body[0]) return false;
    rf_instr **args = RF_NEW(c->b->arena, rf_instr *, (size_t)instr->arg_count);
    if (!target) {
        narrow_construct(c, instr, kept, args);
        return true;
    }
    bool exits = instr->op == RF_OP_EXIT;
    assert(exits || rf_is_loop(target));
    rf_instr **receivers = exits ? target->results : rf_carried_by(target).params;
    int count = copy_kept_args(c, instr, instr->arg_count, receivers, kept, args);
    (exits ? rf_ir_exit : rf_ir_next)(c->b, c->values[target->id], count, args);
    return true;
}

void rf_walk_instr(const rf_instr *instr, void (*visit)(const rf_instr *, void *), void *context) {
    visit(instr, context);
    for (int side = 0; side < 2 && instr->body[side]; side++)
        rf_ir_walk(instr->body[side], visit, context);
}

bool rf_holds_any(const rf_instr *instr, bool (*test)(const rf_instr *, const void *),
                  const void *context) {
    if (test(instr, context)) return true;
    for (int side = 0; side < 2 && instr->body[side]; side++)
        RF_EACH_INSTR (inner, instr->body[side])
            if (rf_holds_any(inner, test, context)) return true;
    return false;
}

bool rf_is_jump_out_of(const rf_instr *jump, const rf_instr *construct) {
    return rf_ops[jump->op].effect == RF_JUMPS &&
           (!jump->target || jump->target->id < construct->id);
}

static bool leaves(const rf_instr *instr, const void *construct) {
    return rf_is_jump_out_of(instr, construct);
}

bool rf_can_escape(const rf_instr *construct) { return rf_holds_any(construct, leaves, construct); }

void rf_mark_operands(const rf_instr *instr, void *used) {
    for (int i = 0; i < instr->arg_count; i++) ((bool *)used)[instr->args[i]->id] = true;
}
