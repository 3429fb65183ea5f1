// Runs a scalar function in many lanes at once.
//
// A construct that is not masked (see divergence.h) is copied, with wider values. A masked one is
// run for the `active` lanes, both sides of an IF in turn. Its jumps go nowhere: each adds its
// lanes and its values to the target's arrivals, which are taken up where the jump would have led.
//
// Lanes that are not active compute garbage, which is harmless since pure operations are total.
// Loops and memory are not, so they are reached only while some lane is active.
#include <string.h>

#include "passes/lanes/divergence.h"
#include "passes/lanes/effects.h"

// Operations. Fewer than this cost less to run for no lane than to branch around.
enum { WORTH_SKIPPING = 24 };

// A target's arrivals are a slot for the mask of the lanes, and then a slot for each value.
typedef struct {
    rf_instr *value; // NULL until a jump gives one.
    rf_dtype type;
    int lanes;
} slot;

typedef struct {
    rf_copier c;
    rf_builder *b;
    rf_divergence d;
    bool *used; // By id.
    int lanes;
    bool huge;
    rf_instr *active;
    bool some_active;    // Is certain.
    RF_LIST(slot) slots; // Of the masked constructs that are open.
    int *exits, *nexts;  // By such a construct's id, one more than the position of its first slot.
    const rf_instr
        *pair[2]; // The latest. Loads go together at the first, and stores at the second.
} widener;

static int lanes_of(const widener *w, const rf_instr *old) {
    return w->d.varying[old->id] ? w->lanes : 1;
}

// The copy of a value, with the lanes of what it is given to.
static rf_instr *given(widener *w, const rf_instr *value, const rf_instr *receiver) {
    return rf_ir_splat(w->b, rf_copied(&w->c, value), lanes_of(w, receiver));
}

// ---- Arrivals

static int open_slots(widener *w, int count, rf_instr *const *receivers) {
    int first = w->slots.count;
    RF_PUSH(w->b->arena, w->slots, (slot){.type = RF_BOOL, .lanes = w->lanes});
    for (int i = 0; i < count; i++)
        RF_PUSH(w->b->arena, w->slots,
                (slot){.type = receivers[i]->type, .lanes = lanes_of(w, receivers[i])});
    return first;
}

static rf_instr *value_in(widener *w, slot s) {
    return s.value ? s.value : rf_ir_splat(w->b, rf_ir_const(w->b, s.type, 0), s.lanes);
}

// The values are written in the lanes of `cover`: the arriving ones, and any that are yet to jump.
// So the first jump to a target needs no blend, and lanes that have left a loop keep nothing in it.
static void arrive(widener *w, int first, rf_instr *mask, rf_instr *cover, int count,
                   rf_instr *const *values) {
    slot *s = &w->slots.at[first];
    s->value = rf_ir_op(w->b, OR, value_in(w, *s), rf_ir_splat(w->b, mask, w->lanes));
    for (int i = 0; i < count; i++) {
        s++;
        rf_instr *value = rf_ir_splat(w->b, rf_copied(&w->c, values[i]), s->lanes);
        s->value =
            s->value && s->lanes > 1 ? rf_ir_op(w->b, SELECT, cover, value, s->value) : value;
    }
}

static int slots_of(const widener *w, const rf_instr *jump) {
    return (jump->op == RF_OP_EXIT ? w->exits : w->nexts)[jump->target->id] - 1;
}

// The slots that change inside a real construct, and so must be its results or be carried by it.
typedef struct {
    widener *w;
    bool *flags;
    int count; // Of flags.
} slot_set;

static slot_set new_slot_set(widener *w) {
    return (slot_set){w, RF_NEW(w->b->arena, bool, (size_t)w->slots.count), w->slots.count};
}

static void add_slots(slot_set *set, int first, int values) {
    for (int i = first; i <= first + values; i++) set->flags[i] = true;
}

static void add_target(const rf_instr *instr, void *context) {
    slot_set *set = context;
    if (rf_ops[instr->op].effect == RF_JUMPS && slots_of(set->w, instr) >= 0)
        add_slots(set, slots_of(set->w, instr), instr->arg_count);
}

typedef RF_LIST(rf_instr *) value_list;

static value_list append_slots(value_list list, slot_set set, const slot *slots) {
    for (int i = 0; i < set.count; i++)
        if (set.flags[i]) RF_PUSH(set.w->b->arena, list, value_in(set.w, slots[i]));
    return list;
}

static void exit_with(slot_set set, rf_instr *construct, const slot *slots) {
    value_list values = append_slots((value_list){0}, set, slots);
    rf_ir_exit(set.w->b, construct, values.count, values.at);
}

static void refill(slot_set set, rf_instr *const *values) {
    for (int i = 0; i < set.count; i++)
        if (set.flags[i]) set.w->slots.at[i].value = *values++;
}

static slot *save_slots(widener *w) {
    return rf_clone(w->b->arena, w->slots.at, (size_t)w->slots.count, sizeof(slot));
}

// ---- Masked branches

typedef struct {
    int operations;
    bool needs_lane; // It loops or reaches memory.
} cost;

static void add_cost(const rf_instr *instr, void *sum) {
    rf_op op = instr->op;
    bool quick = op == RF_OP_FMA || op == RF_OP_FMIN || op == RF_OP_FMAX;
    bool slow = rf_ops[op].function ? !quick : op == RF_OP_DIV || op == RF_OP_REM;
    ((cost *)sum)->operations += slow ? WORTH_SKIPPING / 2 : 1;
    ((cost *)sum)->needs_lane |= instr->object || rf_is_loop(instr);
}

static cost cost_of(const rf_instr *instr) {
    cost sum = {0};
    rf_walk_instr(instr, add_cost, &sum);
    return sum;
}

static void exit_if_none(widener *w, rf_instr *mask, rf_instr *construct, slot_set set) {
    rf_ir_if(w->b, rf_ir_op(w->b, NOT, rf_ir_any(w->b, mask)));
    exit_with(set, construct, w->slots.at);
    rf_ir_close(w->b);
}

// Runs a region, leaving it early when no lane is left. The tests for that share one
// real block, so that a long ladder of exits does not nest, and are spaced to pay for themselves.
static void run_masked(widener *w, const rf_region *region) {
    int remaining = 0, until_test = 0;
    RF_EACH_INSTR (instr, region) remaining += cost_of(instr).operations;
    rf_instr *block = NULL;
    slot_set reached = {0};
    RF_EACH_INSTR (instr, region) {
        cost next = cost_of(instr);
        bool pays = remaining >= WORTH_SKIPPING && until_test <= 0;
        if (!w->some_active && (next.needs_lane || pays)) {
            if (!block) {
                reached = new_slot_set(w);
                for (const rf_instr *rest = instr; rest; rest = rest->next)
                    rf_walk_instr(rest, add_target, &reached);
                block = rf_ir_block(w->b);
            }
            exit_if_none(w, w->active, block, reached);
            w->some_active = true;
            until_test = 2 * WORTH_SKIPPING + reached.count;
        }
        rf_copy_or_rewrite(&w->c, instr);
        remaining -= next.operations;
        until_test -= next.operations;
    }
    if (!block) return;
    exit_with(reached, block, w->slots.at);
    rf_ir_close(w->b);
    refill(reached, block->results);
}

// Runs a region if a uniform condition holds.
static void run_if(widener *w, rf_instr *condition, const rf_region *region) {
    const slot *before = save_slots(w);
    rf_instr *branch = rf_ir_if(w->b, condition);
    run_masked(w, region);
    slot_set changed = new_slot_set(w);
    for (int i = 0; i < changed.count; i++)
        changed.flags[i] = w->slots.at[i].value != before[i].value;
    exit_with(changed, branch, w->slots.at);
    rf_ir_else(w->b);
    exit_with(changed, branch, before);
    rf_ir_close(w->b);
    refill(changed, branch->results);
}

static bool only_gives(const rf_region *region) {
    return rf_ops[region->first->op].effect == RF_JUMPS && region->first->arg_count;
}

static void run_branches(widener *w, const rf_instr *old) {
    rf_instr *entering = w->active, *condition = rf_copied(&w->c, old->args[0]);
    bool some_entering = w->some_active;
    int first_side = !only_gives(old->body[0]) && only_gives(old->body[1]);
    for (int i = 0; i < 2; i++) {
        const rf_region *body = old->body[i ^ first_side];
        rf_instr *taken = i ^ first_side ? rf_ir_op(w->b, NOT, condition) : condition;
        if (taken->lanes == 1) {
            w->active = entering;
            w->some_active = some_entering;
            run_if(w, taken, body);
            continue;
        }
        w->active = rf_ir_op(w->b, AND, entering, taken);
        w->some_active = false;
        // Often only the values matter, and then the narrower mask is never computed.
        if (i == 0 && only_gives(body))
            arrive(w, slots_of(w, body->first), w->active, entering, body->first->arg_count,
                   body->first->args);
        else
            run_masked(w, body);
    }
}

// ---- Masked loops

// Lanes whose counter has reached the end leave, with what they carry.
static void test_counter(widener *w, const rf_instr *old, rf_instr *loop, slot_set kept) {
    rf_builder *b = w->b;
    rf_instr *counter = rf_copied(&w->c, old->body[0]->params.at[0]);
    rf_instr *goes_on = rf_ir_op(b, LT, counter, rf_copied(&w->c, old->args[1]));
    rf_instr *stops = rf_ir_op(b, NOT, goes_on), *entering = w->active;
    rf_carried carried = rf_carried_by(old);
    int exits = w->exits[old->id] - 1;
    if (stops->lanes > 1) {
        arrive(w, exits, rf_ir_op(b, AND, entering, stops), entering, carried.count,
               carried.params);
        w->active = rf_ir_op(b, AND, entering, goes_on);
        w->some_active = false;
        return;
    }
    const slot *before = save_slots(w);
    rf_ir_if(b, stops);
    arrive(w, exits, entering, entering, carried.count, carried.params);
    exit_with(kept, loop, w->slots.at);
    rf_ir_close(b);
    for (int i = 0; i < kept.count; i++) w->slots.at[i] = before[i];
}

static void start_next_trip(widener *w, const rf_instr *old, rf_instr *loop, slot_set kept) {
    rf_builder *b = w->b;
    const slot *next = &w->slots.at[w->nexts[old->id] - 1];
    value_list values = {0};
    RF_PUSH(b->arena, values, value_in(w, *next));
    exit_if_none(w, values.at[0], loop, kept);
    if (old->op == RF_OP_FOR)
        RF_PUSH(b->arena, values,
                rf_ir_op(b, ADD, rf_copied(&w->c, old->body[0]->params.at[0]),
                         rf_copied(&w->c, old->args[2])));
    for (int i = 0; i < rf_carried_by(old).count; i++)
        RF_PUSH(b->arena, values, value_in(w, next[1 + i]));
    values = append_slots(values, kept, w->slots.at);
    rf_ir_next(b, loop, values.count, values.at);
}

// The real loop carries the active lanes, the old params, and the arrivals outside.
static void run_loop(widener *w, const rf_instr *old) {
    rf_builder *b = w->b;
    rf_carried carried = rf_carried_by(old);
    rf_instr *const *params = old->body[0]->params.at;
    slot_set kept = new_slot_set(w);
    add_slots(&kept, w->exits[old->id] - 1, old->result_count);
    rf_ir_walk(old->body[0], add_target, &kept);

    value_list initial = {0};
    RF_PUSH(b->arena, initial, rf_ir_splat(b, w->active, w->lanes));
    if (old->op == RF_OP_FOR) RF_PUSH(b->arena, initial, given(w, old->args[0], params[0]));
    for (int i = 0; i < carried.count; i++)
        RF_PUSH(b->arena, initial, given(w, carried.initial[i], carried.params[i]));
    int own = initial.count;
    initial = append_slots(initial, kept, w->slots.at);

    rf_instr *loop = rf_ir_loop(b, initial.count, initial.at), **state = loop->body[0]->params.at;
    w->active = state[0];
    rf_copy_bind(&w->c, own - 1, params, state + 1);
    refill(kept, state + own);
    if (old->op == RF_OP_FOR) test_counter(w, old, loop, kept);
    w->nexts[old->id] = 1 + open_slots(w, carried.count, carried.params);
    run_masked(w, old->body[0]);
    start_next_trip(w, old, loop, kept);
    rf_ir_close(b);
    refill(kept, loop->results);
}

static void run_construct(widener *w, const rf_instr *old) {
    rf_instr *entering = w->active;
    bool some_entering = w->some_active, escaped = w->d.escaped[old->id];
    int exits = open_slots(w, old->result_count, old->results);
    w->exits[old->id] = 1 + exits;
    if (old->op == RF_OP_IF)
        run_branches(w, old);
    else if (old->op == RF_OP_BLOCK)
        run_masked(w, old->body[0]);
    else
        run_loop(w, old);
    for (int i = 0; i < old->result_count; i++)
        w->c.values[old->results[i]->id] = value_in(w, w->slots.at[exits + 1 + i]);
    w->active = escaped ? value_in(w, w->slots.at[exits]) : entering;
    w->some_active = some_entering && !escaped;
    w->slots.count = exits;
}

// ---- Constructs that all lanes go through together

static void copy_construct(widener *w, const rf_instr *old) {
    rf_carried carried = rf_carried_by(old);
    rf_instr **args = rf_copied_args(&w->c, old);
    for (int i = 0; i < carried.count; i++)
        args[old->arg_count - carried.count + i] = given(w, carried.initial[i], carried.params[i]);
    rf_instr *copy = rf_copy_open(&w->c, old, old->arg_count, args);
    rf_copy_bind(&w->c, old->body[0]->params.count, old->body[0]->params.at,
                 copy->body[0]->params.at);
    for (int i = 0; i < 2 && old->body[i]; i++) {
        if (i) rf_ir_else(w->b);
        rf_copy_region(&w->c, old->body[i]);
    }
    rf_ir_close(w->b);
    rf_copy_bind(&w->c, old->result_count, old->results, copy->results);
}

static void run_jump(widener *w, const rf_instr *jump) {
    const rf_instr *target = jump->target;
    if (w->d.masked[target->id]) {
        arrive(w, slots_of(w, jump), w->active, w->active, jump->arg_count, jump->args);
        return;
    }
    bool exits = jump->op == RF_OP_EXIT;
    rf_instr **args = rf_copied_args(&w->c, jump);
    for (int i = 0; i < jump->arg_count; i++)
        args[i] =
            given(w, jump->args[i], (exits ? target->results : rf_carried_by(target).params)[i]);
    (exits ? rf_ir_exit : rf_ir_next)(w->b, w->c.values[target->id], jump->arg_count, args);
}

// ---- The whole

static rf_lane_group group_of(const widener *w) {
    return (rf_lane_group){.lanes = w->lanes, .active = w->active, .huge = w->huge};
}

static void run_alone(widener *w, const rf_instr *old) {
    rf_instr *value = rf_widen_effect(&w->c, group_of(w), old, w->used[old->id]);
    if (w->used[old->id]) w->c.values[old->id] = rf_ir_splat(w->b, value, lanes_of(w, old));
}

static void run_effect(widener *w, const rf_instr *old) {
    bool stores = old->op == RF_OP_STORE;
    if (old == w->pair[1]) {
        w->pair[1] = NULL;
        if (!stores || rf_widen_pair(&w->c, group_of(w), (const rf_instr *[]){w->pair[0], old}))
            return;
        run_alone(w, w->pair[0]);
    } else {
        w->pair[0] = old;
        w->pair[1] = rf_second_of_pair(old);
        if (w->pair[1] && (stores || rf_widen_pair(&w->c, group_of(w), w->pair))) return;
        w->pair[1] = NULL;
    }
    run_alone(w, old);
}

// The builder widens pure operations to the lanes of their operands.
static bool rewrite(rf_copier *c, const rf_instr *instr) {
    widener *w = c->context;
    switch (rf_ops[instr->op].effect) {
    case RF_PURE: return false;
    case RF_NESTS: (w->d.masked[instr->id] ? run_construct : copy_construct)(w, instr); break;
    case RF_JUMPS: run_jump(w, instr); break;
    default: run_effect(w, instr);
    }
    return true;
}

void rf_inline_group(rf_builder *b, const rf_func *func, rf_lane_group group, rf_instr *const *args,
                     rf_instr **results) {
    if (group.lanes > 1) func = rf_return_once(b->arena, func);
    widener w = {.c = rf_copier_new(b, func),
                 .b = b,
                 .lanes = group.lanes,
                 .huge = group.huge,
                 .active = group.active,
                 .some_active = true};
    if (group.objects)
        memcpy(w.c.objects, group.objects, (size_t)func->objects.count * sizeof(rf_object *));
    if (group.lanes > 1) {
        bool *varying = RF_NEW(b->arena, bool, (size_t)func->body.params.count);
        for (int i = 0; i < func->body.params.count; i++) varying[i] = args[i]->lanes > 1;
        w.d = rf_find_divergence(b->arena, func, varying);
        w.exits = RF_NEW(b->arena, int, (size_t)func->value_count);
        w.nexts = RF_NEW(b->arena, int, (size_t)func->value_count);
        w.used = RF_NEW(b->arena, bool, (size_t)func->value_count);
        rf_ir_walk(&func->body, rf_mark_operands, w.used);
        w.c.rewrite = rewrite;
        w.c.context = &w;
    }
    rf_copy_inline(&w.c, args, results);
}

void rf_inline_lanes(rf_builder *b, const rf_func *func, int lanes, rf_instr *const *args,
                     rf_instr **results) {
    rf_inline_group(b, func, (rf_lane_group){.lanes = lanes, .active = rf_ir_int(b, RF_BOOL, true)},
                    args, results);
}
