#include "passes/derive/needs.h"

#include "passes/derive/rules.h"
#include "passes/derive/structure.h"

enum { KNOWN = 0x80 }; // In `reads`.

struct rf_analyst {
    rf_arena *arena;
    const rf_func *func;
    rf_activity active;
    const rf_jumps *jumps;
    rf_instr_list *writes;         // By object, in order.
    uint8_t reads[RF_OP_COUNT][3]; // What rf_partial_reads has said.

    const rf_instr *loop;
    int search, *found_in; // By id: the last search that needed it.
    rf_instr_list found;
};

static void note_write(const rf_instr *instr, void *context) {
    rf_analyst *a = context;
    if (instr->object && instr->op != RF_OP_LOAD)
        RF_PUSH(a->arena, a->writes[instr->object->id], instr);
}

rf_analyst *rf_analyst_new(rf_arena *arena, const rf_func *func, rf_activity active) {
    rf_analyst *a = RF_NEW(arena, rf_analyst, 1);
    *a = (rf_analyst){.arena = arena,
                      .func = func,
                      .active = active,
                      .jumps = rf_find_jumps(arena, func),
                      .writes = RF_NEW(arena, rf_instr_list, (size_t)func->objects.count),
                      .found_in = RF_NEW(arena, int, (size_t)func->value_count)};
    rf_ir_walk(&func->body, note_write, a);
    return a;
}

rf_instr_list rf_writes_between(const rf_analyst *a, const rf_object *object, int after, int last) {
    rf_instr_list writes = a->writes[object->id];
    while (writes.count && writes.at[0]->id <= after) writes.at++, writes.count--;
    while (writes.count && writes.at[writes.count - 1]->id > last) writes.count--;
    return writes;
}

bool rf_has_adjoint(rf_activity active, const rf_instr *instr) {
    return active.values[instr->id] || rf_is_active_access(active, instr) ||
           instr->op == RF_OP_BARRIER;
}

// Needing a construct is needing to know how it runs. That of the loop itself is counted
// beforehand.
static void need(rf_analyst *a, const rf_instr *instr) {
    if (!instr || rf_ir_is_const(instr) || a->found_in[instr->id] == a->search) return;
    if (a->loop && instr->id <= a->loop->id) return;
    a->found_in[instr->id] = a->search;
    RF_PUSH(a->arena, a->found, instr);
}

static void need_operands_of_rule(rf_analyst *a, const rf_instr *instr, int operand) {
    uint8_t *reads = &a->reads[instr->op][operand];
    if (!*reads) *reads = (uint8_t)(KNOWN | rf_partial_reads(a->arena, instr->op, operand));
    for (int i = 0; i <= instr->arg_count; i++)
        if (*reads >> i & 1) need(a, i < instr->arg_count ? instr->args[i] : instr);
}

static void seed(const rf_instr *instr, void *context) {
    rf_analyst *a = context;
    const bool *active = a->active.values;
    for (int i = 0; i < instr->result_count; i++)
        if (active[instr->results[i]->id]) need(a, instr);
    rf_carried carried = rf_carried_by(instr);
    for (int i = 0; i < carried.count; i++)
        if (active[carried.params[i]->id]) need(a, instr);
    if (instr->op == RF_OP_FAIL && !a->loop) need(a, instr);
    if (!rf_has_adjoint(a->active, instr)) return;
    need(a, instr->region->owner);
    if (instr->object) need(a, instr->args[0]);
    if (rf_is_shuffle(instr)) need(a, instr->args[1]);
    for (int i = 0; i < rf_ops[instr->op].arity; i++)
        if (active[instr->args[i]->id] && rf_has_partial(instr->op, i))
            need_operands_of_rule(a, instr, i);
}

static void follow_param(rf_analyst *a, const rf_instr *param) {
    const rf_instr *loop = param->region->owner;
    int position = loop ? (int)param->bits - (loop->op == RF_OP_FOR) : -1;
    if (position < 0) return;
    need(a, rf_carried_by(loop).initial[position]);
    need(a, loop->body[0]->last->args[position]);
    // Pruning keeps these two together, and what it keeps must not run on stand-ins.
    if (loop->op == RF_OP_FOR && loop != a->loop) need(a, loop->results[position]);
}

static void follow_result(rf_analyst *a, const rf_instr *result) {
    const rf_instr *construct = result->target;
    rf_instr_list exits = a->jumps[construct->id].exits;
    need(a, construct);
    for (int i = 0; i < exits.count; i++) need(a, exits.at[i]->args[result->bits]);
    if (construct->op == RF_OP_FOR) need(a, rf_carried_by(construct).params[result->bits]);
}

static void follow_load(rf_analyst *a, const rf_instr *load) {
    rf_instr_list stores = a->loop
                               ? rf_writes_between(a, load->object, a->loop->id, rf_end_of(a->loop))
                               : a->writes[load->object->id];
    for (int i = 0; i < stores.count; i++) need(a, stores.at[i]);
}

static void follow(rf_analyst *a, const rf_instr *instr) {
    need(a, instr->region->owner);
    if (instr->op == RF_OP_PARAM) follow_param(a, instr);
    if (instr->op == RF_OP_RESULT) follow_result(a, instr);
    if (rf_is_loop(instr)) need(a, rf_stop_of(instr));
    if (instr->op == RF_OP_LOAD && instr->object->space == RF_SPACE_PRIVATE) follow_load(a, instr);
    // What another thread gives is logged, not recomputed.
    if (rf_ops[instr->op].effect == RF_WRITES && instr->type) return;
    for (int i = 0; i < instr->arg_count - rf_carried_by(instr).count; i++) need(a, instr->args[i]);
}

rf_instr_list rf_find_needs(rf_analyst *a, const rf_instr *loop) {
    a->loop = loop;
    a->search++;
    a->found.count = 0;
    rf_ir_walk(loop ? loop->body[0] : &a->func->body, seed, a);
    for (int i = 0; i < a->found.count; i++) follow(a, a->found.at[i]);
    return a->found;
}
