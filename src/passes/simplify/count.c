// Recognises counted loops:
//
//     LOOP (i) { head; IF !(i < end) { leave }; rest; NEXT i + step }
//
// becomes FOR (i) { head; rest }; head; leave. The test may be one of several that are joined by
// &&. A falling counter is the complement of a rising one, which cannot overflow as negation can.
#include "passes/simplify/steps.h"

enum { DEEPEST_SEARCH = 4 };

typedef struct {
    const rf_instr *loop, *guard;
    const rf_instr *test, *counter, *bound;
    bool stays_if; // The test's value while the loop goes on.
    bool rising, inclusive;
    uint64_t step;
} counted_loop;

typedef struct {
    rf_arena *arena;
    const rf_jumps *jumps;
    bool *invariant;      // By id, in the head of a loop.
    counted_loop **loops; // By id.
    rf_instr **repeats;   // By the id of a counted loop: its FOR.
    bool found;
} recogniser;

static uint64_t all_ones(rf_dtype type) { return rf_scalar_from_int(type, -1); }
static uint64_t greatest_of(rf_dtype type) { return all_ones(type) >> rf_is_signed(type); }

// How far an integer surely is from the greatest value of its type, or from the least.
static uint64_t room(const rf_instr *value, bool above, int depth) {
    uint64_t ones = all_ones(value->type);
    if (rf_ir_is_const(value)) {
        uint64_t rank = rf_is_signed(value->type) ? value->bits ^ (ones / 2 + 1) : value->bits;
        return above ? ones - rank : rank;
    }
    if (depth == DEEPEST_SEARCH) return 0;
    const rf_instr *owner = value->region->owner;
    if (value->op == RF_OP_PARAM && value->bits == 0 && owner && owner->op == RF_OP_FOR)
        return room(owner->args[above], above, depth + 1) + above;
    if (value->op == RF_OP_NOT) return room(value->args[0], !above, depth + 1);
    if (value->op == RF_OP_ADD && rf_ir_is_const(value->args[1])) {
        uint64_t added = value->args[1]->bits, left = room(value->args[0], true, depth + 1);
        return left < added ? 0 : above ? left - added : added;
    }
    return 0;
}

static bool is_invariant(const recogniser *r, const rf_instr *value, const rf_instr *loop) {
    return rf_precedes(value, loop) || r->invariant[value->id];
}

// What every trip adds to a carried value, or 0 if that is not one constant.
static uint64_t increment_of(const recogniser *r, const rf_instr *param) {
    rf_instr_list nexts = r->jumps[param->region->owner->id].nexts;
    uint64_t increment = 0;
    for (int i = 0; i < nexts.count; i++) {
        const rf_instr *next = nexts.at[i]->args[param->bits];
        if (next->op != RF_OP_ADD && next->op != RF_OP_SUB) return 0;
        bool swapped = next->op == RF_OP_ADD && next->args[1] == param;
        const rf_instr *amount = next->args[!swapped];
        if (next->args[swapped] != param || !rf_ir_is_const(amount)) return 0;
        uint64_t added = next->op == RF_OP_ADD ? amount->bits : -amount->bits;
        added &= all_ones(param->type);
        if (i && added != increment) return 0;
        increment = added;
    }
    return increment;
}

// C widens an int to compare it with a size_t. That changes nothing for a counter that rises from
// one constant to another, neither of them negative.
static void see_through_cast(const recogniser *r, counted_loop *l) {
    const rf_instr *counter = l->counter->args[0];
    rf_dtype type = counter->type;
    if (!l->rising || counter->op != RF_OP_PARAM || counter->region != l->loop->body[0] ||
        !rf_is_integer(type))
        return;
    const rf_instr *first = l->loop->args[counter->bits];
    uint64_t greatest = greatest_of(type);
    if (greatest > greatest_of(l->bound->type) || !rf_ir_is_const(first) ||
        first->bits > greatest || !rf_ir_is_const(l->bound) || l->bound->bits > greatest)
        return;
    rf_instr *bound = rf_clone(r->arena, l->bound, 1, sizeof *bound);
    bound->type = type;
    l->bound = bound;
    l->counter = counter;
}

static bool counts(const recogniser *r, counted_loop *l, bool rising) {
    bool on_right = rising != l->stays_if;
    l->rising = rising;
    l->counter = l->test->args[on_right];
    l->bound = l->test->args[!on_right];
    if (l->counter->op == RF_OP_CAST) see_through_cast(r, l);
    if (l->counter->op != RF_OP_PARAM || l->counter->region != l->loop->body[0] ||
        !is_invariant(r, l->bound, l->loop))
        return false;
    uint64_t increment = increment_of(r, l->counter), ones = all_ones(l->counter->type);
    l->step = (rising ? increment : -increment) & ones;
    return l->step && l->step <= ones / 2 &&
           room(l->bound, rising, 0) >= l->step - 1 + l->inclusive;
}

// Looks for the counter's test within a condition that has the given value while the loop goes on.
static bool find_test(const recogniser *r, counted_loop *l, const rf_instr *condition, bool truth,
                      int depth) {
    rf_instr *const *args = condition->args;
    if (depth > DEEPEST_SEARCH) return false;
    if (condition->op == RF_OP_NOT) return find_test(r, l, args[0], !truth, depth);
    if (condition->op == (truth ? RF_OP_AND : RF_OP_OR)) // The guard stays too, so keep it short.
        return !l->guard->body[0]->first->next && (find_test(r, l, args[0], truth, depth + 1) ||
                                                   find_test(r, l, args[1], truth, depth + 1));
    if ((condition->op != RF_OP_LT && condition->op != RF_OP_LE) || !rf_is_integer(args[0]->type))
        return false;
    l->test = condition;
    l->stays_if = truth;
    l->inclusive = (condition->op == RF_OP_LE) == truth;
    return counts(r, l, true) || counts(r, l, false);
}

// Marks the invariant values of the loop's head, and gives the instruction that ends it.
static const rf_instr *scan_head(recogniser *r, const rf_instr *loop) {
    const rf_instr *instr = loop->body[0]->first;
    for (; instr->next && !instr->body[0]; instr = instr->next) {
        bool invariant = rf_ops[instr->op].effect == RF_PURE ||
                         (instr->op == RF_OP_LOAD && !instr->object->written);
        for (int i = 0; i < instr->arg_count; i++)
            invariant &= is_invariant(r, instr->args[i], loop);
        r->invariant[instr->id] = invariant;
    }
    return instr;
}

static void recognise(const rf_instr *loop, void *context) {
    recogniser *r = context;
    rf_instr_list nexts = r->jumps[loop->id].nexts;
    if (loop->op != RF_OP_LOOP || !nexts.count) return;
    counted_loop l = {.loop = loop, .guard = scan_head(r, loop)};
    if (l.guard->op != RF_OP_IF || l.guard->result_count) return;
    rf_instr_list rejoins = r->jumps[l.guard->id].exits;
    if (rejoins.count != 1 || rejoins.at[0] != l.guard->body[1]->first ||
        nexts.at[0]->id < rf_end_of(l.guard) || !find_test(r, &l, l.guard->args[0], false, 0))
        return;
    r->loops[loop->id] = rf_clone(r->arena, &l, 1, sizeof l);
    r->found = true;
}

static void copy_head(rf_copier *c, const counted_loop *l, bool staying) {
    const recogniser *r = c->context;
    for (const rf_instr *instr = l->loop->body[0]->first; instr != l->guard; instr = instr->next)
        if (instr == l->test)
            c->values[instr->id] = rf_ir_int(c->b, RF_BOOL, staying == l->stays_if);
        else if (!r->invariant[instr->id])
            rf_copy_or_rewrite(c, instr);
}

static rf_instr *oriented(rf_builder *b, const counted_loop *l, rf_instr *value) {
    return l->rising ? value : rf_ir_op(b, NOT, value);
}

// The counter is carried too, for whatever reads it after the last trip.
static void build_for(rf_copier *c, const counted_loop *l) {
    recogniser *r = c->context;
    rf_builder *b = c->b;
    const rf_instr *loop = l->loop;
    rf_carried carried = rf_carried_by(loop);
    rf_dtype type = l->counter->type;
    for (const rf_instr *instr = loop->body[0]->first; instr != l->guard; instr = instr->next)
        if (r->invariant[instr->id]) rf_copy_or_rewrite(c, instr);
    rf_instr **initial = rf_copied_args(c, loop);
    rf_instr *first = oriented(b, l, initial[l->counter->bits]);
    rf_instr *end = oriented(b, l, rf_copied(c, l->bound));
    end = rf_ir_op(b, ADD, end, rf_ir_int(b, type, l->inclusive));

    rf_instr *block = c->values[loop->id] = rf_ir_block(b);
    rf_instr *repeat = r->repeats[loop->id] =
        rf_ir_for(b, first, end, rf_ir_const(b, type, l->step), carried.count, initial);
    rf_copy_bind(c, carried.count, carried.params, rf_carried_by(repeat).params);
    c->values[l->counter->id] = oriented(b, l, repeat->body[0]->params.at[0]);
    copy_head(c, l, true);
    const rf_instr *leaves = rf_copied(c, l->guard->args[0]);
    bool never_leaves = rf_ir_is_const(leaves) && !leaves->bits;
    for (const rf_instr *instr = never_leaves ? l->guard->next : l->guard; instr;
         instr = instr->next)
        rf_copy_or_rewrite(c, instr);
    rf_ir_close(b);

    rf_copy_bind(c, carried.count, carried.params, repeat->results);
    copy_head(c, l, false);
    rf_copy_region(c, l->guard->body[0]);
    rf_ir_close(b);
    rf_copy_bind(c, loop->result_count, loop->results, block->results);
}

static bool convert(rf_copier *c, const rf_instr *instr) {
    const recogniser *r = c->context;
    if (r->loops[instr->id])
        build_for(c, r->loops[instr->id]);
    else if (instr->op == RF_OP_NEXT && r->loops[instr->target->id])
        rf_ir_next(c->b, r->repeats[instr->target->id], instr->arg_count, rf_copied_args(c, instr));
    else
        return false;
    return true;
}

rf_func *rf_count_loops(rf_arena *arena, const rf_func *func) {
    size_t count = (size_t)func->value_count;
    recogniser r = {.arena = arena,
                    .jumps = rf_find_jumps(arena, func),
                    .invariant = RF_NEW(arena, bool, count),
                    .loops = RF_NEW(arena, counted_loop *, count),
                    .repeats = RF_NEW(arena, rf_instr *, count)};
    rf_ir_walk(&func->body, recognise, &r);
    return r.found ? rf_rewrite(arena, func, convert, &r) : NULL;
}
