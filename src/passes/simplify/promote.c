// Turns the elements of private objects into values.
//
// A construct passes on only the variables that it writes and that may be read later, so the work
// grows with the text and not with the product of variables and constructs.
#include "passes/simplify/steps.h"

enum { MOST_ELEMENTS = 4096 };

// One element of an object.
typedef struct {
    const rf_object *object;
    const rf_instr *first_access, *last_access, *last_load;
    int begins, ends; // Outside these positions its value does not matter.
    int last_store;   // Among those seen so far.
    rf_instr *value;  // While copying; NULL if unset.
} variable;

typedef RF_LIST(variable *) variable_list;

typedef struct {
    variable_list carried, results;
} passed;

typedef struct {
    variable *changed;
    rf_instr *before;
} assignment;

typedef struct {
    rf_arena *arena;
    bool *stays;         // By object: it must remain in memory.
    variable **elements; // By object.
    variable_list all;
    passed *passes;            // By construct.
    RF_LIST(assignment) trail; // To undo on leaving a region.
} promoter;

static void check_access(const rf_instr *instr, void *context) {
    const rf_object *object = instr->object;
    if (!object) return;
    bool plain = (instr->op == RF_OP_LOAD && instr->arg_count == 1) ||
                 (instr->op == RF_OP_STORE && instr->arg_count == 2);
    ((promoter *)context)->stays[object->id] |=
        !plain || instr->lanes > 1 || object->space != RF_SPACE_PRIVATE ||
        object->count > MOST_ELEMENTS || !rf_ir_is_const(instr->args[0]) ||
        instr->args[0]->bits >= (uint64_t)object->count;
}

static variable *variable_of(promoter *p, const rf_instr *instr) {
    const rf_object *object = instr->object;
    if (!object || p->stays[object->id]) return NULL;
    if (!p->elements[object->id])
        p->elements[object->id] = RF_NEW(p->arena, variable, (size_t)object->count);
    return &p->elements[object->id][instr->args[0]->bits];
}

static void note_access(const rf_instr *instr, void *context) {
    promoter *p = context;
    variable *v = variable_of(p, instr);
    if (!v) return;
    if (!v->first_access) {
        *v = (variable){.object = instr->object, .first_access = instr};
        RF_PUSH(p->arena, p->all, v);
    }
    v->last_access = instr;
    if (instr->op == RF_OP_LOAD) v->last_load = instr;
}

static void find_lifetime(variable *v) {
    const rf_instr *first = v->first_access;
    bool store_dominates = first->op == RF_OP_STORE && v->last_access->id < first->region->last->id;
    v->last_store = v->begins = store_dominates ? first->id : -1;
    v->ends = v->last_load ? v->last_load->id : -1;
    if (!v->last_load) return;
    for (const rf_instr *around = v->last_load->region->owner; around && around->id > v->begins;
         around = around->region->owner)
        if (rf_is_loop(around)) v->ends = rf_end_of(around);
}

// Tells the constructs around a store, up to those that an earlier store has told.
static void note_store(const rf_instr *instr, void *context) {
    promoter *p = context;
    variable *v = instr->op == RF_OP_STORE ? variable_of(p, instr) : NULL;
    if (!v) return;
    for (const rf_instr *around = instr->region->owner; around && around->id > v->last_store;
         around = around->region->owner) {
        passed *passes = &p->passes[around->id];
        bool carried = rf_is_loop(around) && v->ends > around->id;
        if (carried) RF_PUSH(p->arena, passes->carried, v);
        if (around->op == RF_OP_FOR ? carried : v->ends > rf_end_of(around))
            RF_PUSH(p->arena, passes->results, v);
    }
    v->last_store = instr->id;
}

static rf_instr *value_of(rf_builder *b, const variable *v) {
    return v->value ? v->value : rf_ir_const(b, v->object->type, 0);
}

static void assign(promoter *p, variable *v, rf_instr *value) {
    RF_PUSH(p->arena, p->trail, (assignment){v, v->value});
    v->value = value;
}

static rf_instr **args_with(rf_copier *c, const rf_instr *instr, variable_list added) {
    rf_instr **args = RF_NEW(c->b->arena, rf_instr *, (size_t)(instr->arg_count + added.count));
    for (int i = 0; i < instr->arg_count; i++) args[i] = rf_copied(c, instr->args[i]);
    for (int i = 0; i < added.count; i++) args[instr->arg_count + i] = value_of(c->b, added.at[i]);
    return args;
}

// The first values stand for the old params or results, and the rest for the added variables.
static void receive(rf_copier *c, int count, rf_instr *const *old, variable_list added,
                    rf_instr *const *values) {
    rf_copy_bind(c, count, old, values);
    for (int i = 0; values && i < added.count; i++) {
        assign(c->context, added.at[i], values[count + i]);
        rf_ir_name(c->b, values[count + i], added.at[i]->object->name);
    }
}

static void copy_construct(rf_copier *c, const rf_instr *old) {
    promoter *p = c->context;
    passed passes = p->passes[old->id];
    rf_instr *copy = rf_copy_open(c, old, old->arg_count + passes.carried.count,
                                  args_with(c, old, passes.carried));
    for (int side = 0; side < 2 && old->body[side]; side++) {
        if (side) rf_ir_else(c->b);
        const rf_region *body = old->body[side];
        int mark = p->trail.count;
        receive(c, body->params.count, body->params.at, passes.carried, c->b->region->params.at);
        rf_copy_region(c, body);
        while (p->trail.count > mark) {
            assignment undone = p->trail.at[--p->trail.count];
            undone.changed->value = undone.before;
        }
    }
    rf_ir_close(c->b);
    receive(c, old->result_count, old->results, passes.results, copy->results);
}

static void copy_jump(rf_copier *c, const rf_instr *jump) {
    passed passes = ((promoter *)c->context)->passes[jump->target->id];
    bool exits = jump->op == RF_OP_EXIT;
    variable_list added = exits ? passes.results : passes.carried;
    (exits ? rf_ir_exit : rf_ir_next)(c->b, c->values[jump->target->id],
                                      jump->arg_count + added.count, args_with(c, jump, added));
}

static bool promote(rf_copier *c, const rf_instr *instr) {
    variable *v = variable_of(c->context, instr);
    if (v && instr->op == RF_OP_LOAD)
        c->values[instr->id] = value_of(c->b, v);
    else if (v)
        assign(c->context, v, rf_copied(c, instr->args[1]));
    else if (instr->body[0])
        copy_construct(c, instr);
    else if (instr->target)
        copy_jump(c, instr);
    else
        return false;
    return true;
}

rf_func *rf_promote_objects(rf_arena *arena, const rf_func *func) {
    promoter p = {.arena = arena,
                  .stays = RF_NEW(arena, bool, (size_t)func->objects.count),
                  .elements = RF_NEW(arena, variable *, (size_t)func->objects.count)};
    rf_ir_walk(&func->body, check_access, &p);
    rf_ir_walk(&func->body, note_access, &p);
    if (!p.all.count) return NULL;
    for (int i = 0; i < p.all.count; i++) find_lifetime(p.all.at[i]);
    p.passes = RF_NEW(arena, passed, (size_t)func->value_count);
    rf_ir_walk(&func->body, note_store, &p);
    return rf_rewrite(arena, func, promote, &p);
}
