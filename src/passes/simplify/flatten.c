// Gives control flow its plainest shape.
//
// A block is copied in line up to the first construct that exits it early. That construct then
// takes the block's place if it can:
//
//     BLOCK { IF c { a; EXIT }; b }     becomes    IF c { a } else { b }
//     BLOCK { LOOP { ... EXIT ... } }   becomes    LOOP { ... EXIT ... }
//
// Any other branch with a side that never rejoins becomes a guard: IF c { a; jump }; b.
#include "passes/simplify/steps.h"

// Each early exit that becomes an `else` nests the rest one deeper.
enum { MOST_NESTED_EXITS = 16 };

typedef struct {
    const rf_jumps *jumps;
    bool *exits_owner; // By id: it is, or holds, an exit of the construct directly around it.
    bool *threaded;    // By id: exits of this construct take the jump that follows it.
    bool changed;
} flattener;

static void note_exit(const rf_instr *instr, void *context) {
    const rf_instr *target = instr->target;
    if (instr->op != RF_OP_EXIT || !target) return;
    while (instr->region->owner != target) instr = instr->region->owner;
    ((flattener *)context)->exits_owner[instr->id] = true;
}

static bool rejoins(const flattener *f, const rf_instr *branch, int side) {
    rf_instr_list exits = f->jumps[branch->id].exits;
    if (!exits.count) return false;
    int middle = branch->body[0]->last->id;
    return side ? exits.at[exits.count - 1]->id > middle : exits.at[0]->id <= middle;
}

static bool ends_region(const rf_instr *instr) { return instr->next == instr->region->last; }

static void copy_from(rf_copier *c, const rf_instr *instr) {
    for (; instr && !rf_ir_jumped(c->b); instr = instr->next) rf_copy_or_rewrite(c, instr);
}

static void flatten(rf_copier *c, const rf_instr *first, rf_instr *home);

static void flatten_side(rf_copier *c, const rf_instr *construct, int side) {
    flatten(c, construct->body[side]->first, NULL);
}

static bool can_absorb_rest(const flattener *f, const rf_instr *instr) {
    if (instr->op == RF_OP_FOR) return false;
    if (ends_region(instr) || !f->jumps[instr->id].exits.count) return true;
    return instr->op == RF_OP_IF && !(rejoins(f, instr, 0) && rejoins(f, instr, 1)) &&
           f->jumps[instr->region->owner->id].exits.count <= MOST_NESTED_EXITS;
}

// Builds a construct that holds both `instr` and the rest of its region, and stands for the owner.
static rf_instr *absorb_rest(rf_copier *c, const rf_instr *instr) {
    flattener *f = c->context;
    rf_instr **owner = &c->values[instr->region->owner->id];
    const rf_place *outer = c->b->place;
    c->b->place = instr->place;
    rf_instr *copy = *owner = rf_copy_open(c, instr, instr->arg_count, rf_copied_args(c, instr));
    c->b->place = outer;
    if (instr->op == RF_OP_IF) {
        for (int side = 0; side < 2; side++) {
            if (side) rf_ir_else(c->b);
            *owner = copy;
            flatten_side(c, instr, side);
            if (!rf_ir_jumped(c->b)) flatten(c, instr->next, copy);
        }
    } else {
        rf_copy_bind(c, instr->arg_count, instr->body[0]->params.at, copy->body[0]->params.at);
        f->threaded[instr->id] = true;
        copy_from(c, instr->body[0]->first);
    }
    rf_ir_close(c->b);
    return copy;
}

// Copies the rest of a region of a BLOCK or IF. Its exits lead out of `home`; with none, they lead
// to whatever is built next, and the owner's results are bound.
static void flatten(rf_copier *c, const rf_instr *first, rf_instr *home) {
    flattener *f = c->context;
    const rf_instr *owner = first->region->owner, *instr = first;
    for (; instr && !f->exits_owner[instr->id] && !rf_ir_jumped(c->b); instr = instr->next)
        rf_copy_or_rewrite(c, instr);
    f->changed |= !home && owner->op == RF_OP_BLOCK && instr != first;

    rf_instr **results = NULL;
    if (!instr || rf_ir_jumped(c->b)) {
        f->changed |= instr != NULL;
    } else if (instr->op == RF_OP_EXIT) {
        f->changed |= owner->op == RF_OP_BLOCK;
        results = rf_copied_args(c, instr);
    } else if (can_absorb_rest(f, instr)) {
        f->changed = true;
        results = absorb_rest(c, instr)->results;
    } else {
        rf_instr *exited = c->values[owner->id] = home ? home : rf_ir_block(c->b);
        copy_from(c, instr);
        if (home) return;
        rf_ir_close(c->b);
        results = exited->results;
    }
    rf_copy_bind(c, owner->result_count, owner->results, results);
    if (!home || rf_ir_jumped(c->b)) return;
    results = RF_NEW(c->b->arena, rf_instr *, (size_t)owner->result_count);
    for (int i = 0; i < owner->result_count; i++) results[i] = rf_copied(c, owner->results[i]);
    rf_ir_exit(c->b, home, owner->result_count, results);
}

static void copy_guard(rf_copier *c, const rf_instr *branch, rf_instr *condition, int leaving) {
    const rf_instr *staying = branch->body[!leaving]->first;
    ((flattener *)c->context)->changed |=
        leaving || !rf_is_exit_of(staying, branch) || branch->result_count;
    rf_ir_if(c->b, leaving ? rf_ir_op(c->b, NOT, condition) : condition);
    copy_from(c, branch->body[leaving]->first);
    rf_ir_close(c->b);
    flatten_side(c, branch, !leaving);
}

static void copy_branch(rf_copier *c, const rf_instr *branch) {
    flattener *f = c->context;
    rf_instr *condition = rf_copied(c, branch->args[0]);
    if (rf_ir_is_const(condition)) {
        f->changed = true;
        flatten_side(c, branch, !condition->bits);
    } else if (!rejoins(f, branch, 0) || !rejoins(f, branch, 1)) {
        copy_guard(c, branch, condition, rejoins(f, branch, 0));
    } else {
        rf_instr *copy = rf_ir_if(c->b, condition);
        flatten(c, branch->body[0]->first, copy);
        rf_ir_else(c->b);
        flatten(c, branch->body[1]->first, copy);
        rf_ir_close(c->b);
        rf_copy_bind(c, branch->result_count, branch->results, copy->results);
    }
}

static bool reshape(rf_copier *c, const rf_instr *instr) {
    const flattener *f = c->context;
    const rf_instr *target = instr->target;
    if (rf_ir_jumped(c->b)) return true;
    if (instr->op == RF_OP_BLOCK) {
        flatten_side(c, instr, 0);
    } else if (instr->op == RF_OP_IF) {
        copy_branch(c, instr);
    } else if (instr->op == RF_OP_EXIT && target && f->threaded[target->id]) {
        rf_copy_bind(c, target->result_count, target->results, rf_copied_args(c, instr));
        rf_copy_or_rewrite(c, target->next);
    } else {
        return false;
    }
    return true;
}

rf_func *rf_flatten_blocks(rf_arena *arena, const rf_func *func) {
    flattener f = {.jumps = rf_find_jumps(arena, func),
                   .exits_owner = RF_NEW(arena, bool, (size_t)func->value_count),
                   .threaded = RF_NEW(arena, bool, (size_t)func->value_count)};
    rf_ir_walk(&func->body, note_exit, &f);
    rf_func *flat = rf_rewrite(arena, func, reshape, &f);
    return f.changed ? flat : NULL;
}
