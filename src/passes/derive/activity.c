// Values and objects are the nodes of a graph of data flow, which is flooded from both ends.
//
// The bits of a float are followed through integers too. If they come back as a float that matters,
// its derivative would silently be zero, so that is an error.
#include "passes/derive/activity.h"

#include "passes/derive/rules.h"

typedef RF_LIST(int) node_list;

typedef struct {
    node_list *edges; // By node: values first, then objects.
    bool *reached;
    node_list pending;
} flood;

typedef struct {
    rf_arena *arena;
    const rf_func *func;
    const bool *results;
    flood varies, matters;
} survey;

void rf_refuse_derivative(const rf_instr *instr, const char *what, const char *remedy) {
    const rf_place *at = instr->place;
    if (!at) rf_abandon(rf_fail(RF_ERR_UNSUPPORTED, "cannot differentiate %s; %s", what, remedy));
    rf_abandon(rf_fail(RF_ERR_UNSUPPORTED, "%s:%d: in %s, `%s`: cannot differentiate %s; %s",
                       at->file, at->line, at->function, at->statement, what, remedy));
}

static void reach(survey *s, flood *f, int node) {
    if (f->reached[node]) return;
    f->reached[node] = true;
    RF_PUSH(s->arena, f->pending, node);
}

static void spread(survey *s, flood *f) {
    while (f->pending.count) {
        node_list edges = f->edges[f->pending.at[--f->pending.count]];
        for (int i = 0; i < edges.count; i++) reach(s, f, edges.at[i]);
    }
}

static void flows(survey *s, int from, int to) {
    RF_PUSH(s->arena, s->varies.edges[from], to);
    RF_PUSH(s->arena, s->matters.edges[to], from);
}

static void all_flow(survey *s, int count, rf_instr *const *from, rf_instr *const *to) {
    for (int i = 0; i < count; i++) flows(s, from[i]->id, to[i]->id);
}

static bool carries(const rf_instr *instr, int operand) {
    if (rf_ops[instr->op].arity) return rf_has_partial(instr->op, operand);
    if (instr->op == RF_OP_CAST)
        return rf_is_float(instr->type) ||
               (rf_is_integer(instr->type) && rf_is_integer(instr->args[0]->type));
    return instr->op == RF_OP_BITCAST || (rf_is_shuffle(instr) && operand == 0);
}

static void link_jump(survey *s, const rf_instr *jump) {
    const rf_instr *target = jump->target;
    if (target)
        all_flow(s, jump->arg_count, jump->args,
                 jump->op == RF_OP_EXIT ? target->results : rf_carried_by(target).params);
    for (int i = 0; !target && i < jump->arg_count; i++)
        if (rf_marked(s->results, i)) reach(s, &s->matters, jump->args[i]->id);
}

static void link_instr(const rf_instr *instr, void *context) {
    survey *s = context;
    if (rf_ops[instr->op].effect == RF_JUMPS) {
        link_jump(s, instr);
    } else if (rf_is_loop(instr)) {
        rf_carried carried = rf_carried_by(instr);
        all_flow(s, carried.count, carried.initial, carried.params);
        if (instr->op == RF_OP_FOR) all_flow(s, carried.count, carried.params, instr->results);
    } else if (instr->object) {
        int object = s->func->value_count + instr->object->id;
        if (instr->type) flows(s, object, instr->id);
        if (instr->op != RF_OP_LOAD) flows(s, instr->args[1]->id, object);
    } else {
        for (int i = 0; i < instr->arg_count; i++)
            if (carries(instr, i)) flows(s, instr->args[i]->id, instr->id);
    }
}

bool rf_is_active_access(rf_activity active, const rf_instr *instr) {
    if (instr->op == RF_OP_LOAD) return active.values[instr->id];
    return instr->object && active.objects[instr->object->id];
}

static void check(const rf_instr *instr, void *context) {
    const rf_activity *active = context;
    if (instr->op == RF_OP_BITCAST && active->values[instr->id])
        rf_refuse_derivative(instr, "a number that is rebuilt from the bits of another",
                             "use arithmetic, or functions such as frexp and copysign");
    if (!rf_is_atomic_op(instr->op) || !rf_is_active_access(*active, instr)) return;
    if (instr->op != RF_OP_ATOMIC_ADD)
        rf_refuse_derivative(instr, "an atomic operation other than addition",
                             "use a reduction, or store each thread's value");
    if (active->values[instr->id])
        rf_refuse_derivative(instr, "the old value that an atomic addition gives",
                             "it depends on the order of the threads, so use a scan");
}

rf_activity rf_find_activity(rf_arena *arena, const rf_func *func, int global_count,
                             rf_kernel_activity marks) {
    size_t count = (size_t)func->value_count + (size_t)func->objects.count;
    survey s = {.arena = arena, .func = func, .results = marks.results};
    s.varies = (flood){RF_NEW(arena, node_list, count), RF_NEW(arena, bool, count), {0}};
    s.matters = (flood){RF_NEW(arena, node_list, count), RF_NEW(arena, bool, count), {0}};
    rf_ir_walk(&func->body, link_instr, &s);
    for (int i = 0; i < func->body.params.count; i++)
        if (rf_marked(marks.params, i)) reach(&s, &s.varies, func->body.params.at[i]->id);
    for (int i = 0; i < global_count; i++) {
        if (rf_marked(marks.inputs, i)) reach(&s, &s.varies, func->value_count + i);
        if (rf_marked(marks.outputs, i)) reach(&s, &s.matters, func->value_count + i);
    }
    spread(&s, &s.varies);
    spread(&s, &s.matters);
    for (size_t i = 0; i < count; i++) s.varies.reached[i] &= s.matters.reached[i];
    rf_activity active = {s.varies.reached, s.varies.reached + func->value_count};
    rf_ir_walk(&func->body, check, &active);
    return active;
}
