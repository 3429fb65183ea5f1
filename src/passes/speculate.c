// A CHAIN differs from a plain multiply-add only where that gives NaN. So if every NaN that one
// makes must reach a store, a kernel can run without the guards, and a warp or task that stores a
// NaN can run again with them.
#include "ir/copy.h"
#include "passes/flow.h"
#include "passes/passes.h"

typedef struct {
    bool *chained; // By id: it may hold a CHAIN's result.
    bool changed, found, unsafe, on_cpu;
    int returns;
    rf_object *doubt;
} survey;

static void mark(survey *s, const rf_instr *value) {
    s->changed |= !s->chained[value->id];
    s->chained[value->id] = true;
}

// A value handed to a loop may be carried, and a FOR gives what it carries.
static void mark_carried(survey *s, const rf_instr *loop, int index) {
    mark(s, loop->body[0]->params.at[index + (loop->op == RF_OP_FOR)]);
    if (loop->op == RF_OP_FOR) mark(s, loop->results[index]);
}

static void follow(survey *s, const rf_instr *user, int operand) {
    switch (user->op) {
    case RF_OP_ADD:
    case RF_OP_SUB:
    case RF_OP_MUL:
    case RF_OP_NEG:
    case RF_OP_FMA:
    case RF_OP_CHAIN:
    case RF_OP_SELECT:
    case RF_OP_PACK:
    case RF_OP_PICK:
    case RF_OP_SPLAT:
    case RF_OP_SHUFFLE_XOR: mark(s, user); break;
    case RF_OP_STORE: s->unsafe |= user->object->space == RF_SPACE_SHARED; break;
    case RF_OP_FOR: mark_carried(s, user, operand - RF_FOR_BOUNDS); break;
    case RF_OP_LOOP: mark_carried(s, user, operand); break;
    case RF_OP_NEXT: mark_carried(s, user->target, operand); break;
    case RF_OP_EXIT: mark(s, user->target->results[operand]); break;
    default: s->unsafe = true;
    }
}

static void look_at(const rf_instr *instr, void *context) {
    survey *s = context;
    bool has_effect = rf_ops[instr->op].effect == RF_WRITES && instr->op != RF_OP_STORE &&
                      instr->op != RF_OP_SHUFFLE_XOR;
    s->unsafe |= has_effect;
    s->returns += instr->op == RF_OP_EXIT && !instr->target;
    s->found |= instr->op == RF_OP_CHAIN;
    if (instr->op == RF_OP_CHAIN) mark(s, instr);
    for (int i = 0; i < instr->arg_count; i++)
        if (s->chained[instr->args[i]->id]) follow(s, instr, i);
}

static rf_instr *doubt_so_far(rf_builder *b, const survey *s) {
    return rf_ir_load(b, s->doubt, rf_ir_int(b, RF_I32, 0), 1, NULL);
}

static void set_doubt(rf_builder *b, const survey *s, rf_instr *doubt) {
    rf_ir_store(b, s->doubt, rf_ir_int(b, RF_I32, 0), doubt, NULL);
}

static void look_for_nan(rf_builder *b, const survey *s, rf_instr *stored) {
    int at_once = s->on_cpu ? stored->lanes : 1;
    for (int lane = 0; lane < stored->lanes; lane += at_once) {
        rf_instr *x = rf_ir_pick(b, stored, lane, 1, at_once);
        set_doubt(b, s, rf_ir_op(b, OR, doubt_so_far(b, s), rf_ir_any(b, rf_ir_op(b, NE, x, x))));
    }
}

static bool drop_guards(rf_copier *c, const rf_instr *instr) {
    const survey *s = c->context;
    rf_builder *b = c->b;
    if (instr->op == RF_OP_CHAIN)
        c->values[instr->id] = rf_ir_apply(b, RF_OP_FMA, rf_copied_args(c, instr));
    if (instr->op == RF_OP_STORE && s->chained[instr->args[1]->id])
        look_for_nan(b, s, rf_copied(c, instr->args[1]));
    return instr->op == RF_OP_CHAIN || (instr->op == RF_OP_EXIT && !instr->target);
}

const rf_func *rf_speculate(rf_arena *arena, const rf_func *kernel, bool on_cpu) {
    survey s = {.on_cpu = on_cpu,
                .chained = RF_NEW(arena, bool, (size_t)kernel->value_count),
                .changed = true};
    while (s.changed) {
        s.changed = false;
        s.returns = 0;
        rf_ir_walk(&kernel->body, look_at, &s);
    }
    if (!s.found || s.unsafe || s.returns > 1) return kernel;

    rf_builder b;
    rf_copier c = rf_copier_for_pass(&b, arena, kernel);
    s.doubt = rf_ir_object(&b, (rf_object){.space = RF_SPACE_PRIVATE, .type = RF_BOOL, .count = 1});
    set_doubt(&b, &s, rf_ir_int(&b, RF_BOOL, 0));
    c.rewrite = drop_guards;
    c.context = &s;
    rf_copy_region(&c, &kernel->body);
    rf_instr *doubt = doubt_so_far(&b, &s);
    rf_ir_if(&b, on_cpu ? doubt : rf_ir_cast(&b, rf_ir_poll(&b, RF_OP_BALLOT, doubt), RF_BOOL));
    c.rewrite = NULL;
    rf_copy_region(&c, &kernel->body);
    rf_ir_close(&b);
    return rf_ir_finish(&b);
}

// ---- Loops that only compute, which one thread can run again by itself

static bool is_seen_outside(const rf_instr *instr, const void *loop) {
    return rf_ops[instr->op].effect == RF_WRITES || rf_is_jump_out_of(instr, loop);
}

static bool can_run_again(survey *s, const rf_instr *loop) {
    if (rf_holds_any(loop, is_seen_outside, loop)) return false;
    do {
        s->changed = false;
        rf_ir_walk(loop->body[0], look_at, s);
    } while (s->changed);
    return s->found && !s->unsafe;
}

static bool speculate_in_loop(rf_copier *c, const rf_instr *loop) {
    rf_builder *b = c->b;
    if (loop->op != RF_OP_FOR) return false;
    survey s = {.chained = RF_NEW(b->arena, bool, (size_t)c->source->value_count)};
    if (!can_run_again(&s, loop)) return false;
    rf_copier inner = *c;
    inner.rewrite = drop_guards;
    inner.context = &s;
    rf_copy_instr(&inner, loop);
    rf_instr **hasty = c->values[loop->id]->results, *doubt = rf_ir_int(b, RF_BOOL, 0);
    for (int i = 0; i < loop->result_count; i++)
        if (s.chained[loop->results[i]->id])
            doubt = rf_ir_op(b, OR, doubt, rf_ir_any(b, rf_ir_op(b, NE, hasty[i], hasty[i])));
    if (rf_ir_is_const(doubt)) return true;

    rf_instr *branch = rf_ir_if(b, doubt);
    inner.rewrite = NULL;
    rf_copy_instr(&inner, loop);
    rf_ir_exit(b, branch, loop->result_count, c->values[loop->id]->results);
    rf_ir_else(b);
    rf_ir_exit(b, branch, loop->result_count, hasty);
    rf_ir_close(b);
    rf_copy_bind(c, loop->result_count, loop->results, branch->results);
    return true;
}

static void note_chain(const rf_instr *instr, void *found) {
    *(bool *)found |= instr->op == RF_OP_CHAIN && instr->region->owner;
}

const rf_func *rf_speculate_in_loops(rf_arena *arena, const rf_func *kernel) {
    bool found = false;
    rf_ir_walk(&kernel->body, note_chain, &found);
    return found ? rf_rewrite(arena, kernel, speculate_in_loop, NULL) : kernel;
}
