// Recognises reductions, by following an accumulator forward through one trip.
//
// Each value that depends on the accumulator must play one of a few roles, and must end up only in
// the accumulator's new value. Then the trips can start from an identity, in any order.
#include <assert.h>
#include <math.h>

#include "passes/outline/parts.h"

typedef struct {
    enum {
        FREE,    // It does not depend on the accumulator.
        RUNNING, // It is the accumulator, so far.
        TRUTH,   // It is a bool, and the accumulator so far if that is a logical one.
        TEST     // It compares the accumulator with a candidate.
    } kind;

    // Of a TEST.
    const rf_instr *running, *candidate;
    bool candidate_is_greater;
    bool is_partial; // It may also be false for other reasons.
} role;

typedef struct {
    rf_arena *arena;
    const rf_jumps *jumps;
    role *roles; // By id.
    rf_accumulation found;
    int result;
    bool is_bitwise, is_logical, failed;
    const rf_place *blame, *last_change;
} follower;

static const role unrelated = {.kind = FREE};

static role role_of(const follower *f, const rf_instr *value) { return f->roles[value->id]; }

static role fail(follower *f) {
    f->failed = true;
    return unrelated;
}

static bool is_carrying(role r) { return r.kind == RUNNING || r.kind == TRUTH; }
static bool is_number(const rf_instr *value, uint64_t bits) {
    return rf_ir_is_const(value) && value->bits == bits;
}

// The type of the accumulator's size whose order its values have once they are converted.
static rf_dtype order_in(rf_dtype converted, rf_dtype own) {
    if (!rf_is_integer(own) || !rf_is_integer(converted)) return own;
    bool keeps_order = rf_is_signed(converted) && rf_dtype_size(converted) > rf_dtype_size(own);
    return keeps_order ? own : rf_integer_type(rf_dtype_size(own), rf_is_signed(converted));
}

static role changed_by(follower *f, rf_op op, rf_dtype type) {
    rf_dtype own = f->found.type,
             order = op == RF_OP_MIN || op == RF_OP_MAX ? order_in(type, own) : own;
    bool differs =
        f->found.kind != RF_BY_OPERATION || f->found.op != op || f->found.ordered_as != order;
    if (f->found.kind && differs) return fail(f);
    f->found.ordered_as = order;
    f->found.kind = RF_BY_OPERATION;
    f->found.op = op;
    f->is_bitwise |= type != RF_BOOL;
    return (role){.kind = type == RF_BOOL ? TRUTH : RUNNING};
}

static role set_to(follower *f, const rf_instr *constant) {
    if (constant->type == RF_BOOL)
        return changed_by(f, constant->bits ? RF_OP_OR : RF_OP_AND, RF_BOOL);
    bool differs = f->found.kind != RF_BY_CONSTANT || f->found.constant != constant->bits;
    if (constant->type != f->found.type || (f->found.kind && differs)) return fail(f);
    f->found.kind = RF_BY_CONSTANT, f->found.op = RF_OP_OR, f->found.constant = constant->bits;
    return (role){.kind = RUNNING};
}

// The role of a value that is one of several, picked without regard to the accumulator.
static role one_of(follower *f, int count, const rf_instr *const *values) {
    role some = unrelated;
    for (int i = 0; i < count; i++)
        if (role_of(f, values[i]).kind) some = role_of(f, values[i]);
    int tests = 0;
    for (int i = 0; some.kind && i < count; i++) {
        role r = role_of(f, values[i]);
        tests += r.kind == TEST;
        if (some.kind == TEST ? r.kind != TEST && !is_number(values[i], 0)
                              : !is_carrying(r) && !rf_ir_is_const(values[i]))
            return fail(f);
        if (some.kind != TEST && !r.kind) set_to(f, values[i]);
    }
    some.is_partial = true;
    return tests > 1 ? fail(f) : some;
}

// if (x > m) m = x, and its mirror images.
static role pick_by_test(follower *f, role test, const rf_instr *yes, const rf_instr *no) {
    if (yes->type == RF_BOOL && !role_of(f, yes).kind && is_number(no, 0)) {
        test.is_partial = true;
        return test;
    }
    bool takes = rf_unwiden(no) == test.running;
    const rf_instr *kept = takes ? no : yes, *taken = takes ? yes : no;
    if (rf_unwiden(kept) != test.running || (!takes && test.is_partial) ||
        !rf_same_value(rf_unwiden(taken), test.candidate))
        return fail(f);
    return changed_by(f, takes == test.candidate_is_greater ? RF_OP_MAX : RF_OP_MIN, yes->type);
}

// all && x, and any || x.
static role pick_by_truth(follower *f, const rf_instr *yes, const rf_instr *no) {
    bool is_and = is_number(no, 0);
    const rf_instr *other = is_and ? yes : no;
    if (other->op == RF_OP_CAST && other->args[0]->type == RF_BOOL) other = other->args[0];
    if (other->type != RF_BOOL || role_of(f, other).kind || !(is_and || is_number(yes, 1)))
        return fail(f);
    changed_by(f, is_and ? RF_OP_AND : RF_OP_OR, RF_BOOL);
    return (role){.kind = yes->type == RF_BOOL ? TRUTH : RUNNING};
}

static role pick(follower *f, const rf_instr *condition, const rf_instr *yes, const rf_instr *no) {
    role r = role_of(f, condition);
    if (!r.kind) return one_of(f, 2, (const rf_instr *[]){yes, no});
    return r.kind == TEST ? pick_by_test(f, r, yes, no) : pick_by_truth(f, yes, no);
}

static role convert(follower *f, role r, const rf_instr *instr, rf_dtype from) {
    rf_dtype own = f->found.type, to = instr->type;
    if (to == RF_BOOL && from != RF_BOOL && own != RF_BOOL)
        RF_PUSH(f->arena, f->found.truths, instr);
    f->is_logical |= to == RF_BOOL;
    if (to == RF_BOOL) return (role){.kind = TRUTH};
    bool keeps = rf_is_float(to) == rf_is_float(own) && rf_dtype_size(to) >= rf_dtype_size(own);
    return r.kind != TEST && (keeps || from == RF_BOOL) ? (role){.kind = RUNNING} : fail(f);
}

// One operand, at `side`, depends on the accumulator.
static role operate(follower *f, const rf_instr *instr, int side) {
    const rf_instr *operand = instr->args[side];
    role r = role_of(f, operand);
    if (r.kind == TEST) {
        r.is_partial = true;
        return instr->op == RF_OP_AND ? r : fail(f);
    }
    switch (instr->op) {
    case RF_OP_CAST: return convert(f, r, instr, operand->type);
    case RF_OP_NE:
        return is_number(instr->args[!side], 0) ? convert(f, r, instr, operand->type) : fail(f);
    case RF_OP_LT:
    case RF_OP_LE:
        return (role){TEST, rf_unwiden(operand), rf_unwiden(instr->args[!side]), side == 0, false};
    case RF_OP_SUB: return side == 0 ? changed_by(f, RF_OP_ADD, instr->type) : fail(f);
    case RF_OP_FMA: return side == 2 ? changed_by(f, RF_OP_ADD, instr->type) : fail(f);
    case RF_OP_ADD:
    case RF_OP_MUL:
    case RF_OP_MIN:
    case RF_OP_MAX:
    case RF_OP_FMIN:
    case RF_OP_FMAX:
    case RF_OP_AND:
    case RF_OP_OR:
    case RF_OP_XOR: return changed_by(f, instr->op, instr->type);
    default: return fail(f);
    }
}

static role follow_operation(follower *f, const rf_instr *instr) {
    rf_instr *const *args = instr->args;
    if (instr->op == RF_OP_SELECT) return pick(f, args[0], args[1], args[2]);
    int side = 0, related = 0;
    for (int i = 0; i < instr->arg_count - rf_carried_by(instr).count; i++)
        if (role_of(f, args[i]).kind) side = i, related++;
    return related == 0 ? unrelated : related == 1 ? operate(f, instr, side) : fail(f);
}

// The role of what some jumps pass in one position, or of `also`, which may be NULL.
static role passed_by(follower *f, rf_instr_list jumps, int position, const rf_instr *also) {
    const rf_instr *values[jumps.count + 1];
    for (int i = 0; i < jumps.count; i++) values[i] = jumps.at[i]->args[position];
    values[jumps.count] = also;
    return one_of(f, jumps.count + (also != NULL), values);
}

static bool has_effect(const rf_instr *instr, const void *context) {
    (void)context;
    return rf_ops[instr->op].effect == RF_WRITES;
}

static void follow_region(follower *f, const rf_region *region);

static void follow_dependent_branch(follower *f, const rf_instr *branch) {
    assert(branch->body[0] && branch->body[1]);
    const rf_instr *yes = branch->body[0]->last, *no = branch->body[1]->last;
    if (rf_holds_any(branch, has_effect, NULL) || rf_can_escape(branch) ||
        f->jumps[branch->id].exits.count != 2)
        fail(f);
    for (int i = 0; i < branch->result_count && !f->failed; i++)
        f->roles[branch->results[i]->id] = pick(f, branch->args[0], yes->args[i], no->args[i]);
}

static void follow_construct(follower *f, const rf_instr *construct) {
    rf_carried carried = rf_carried_by(construct);
    rf_jumps jumps = f->jumps[construct->id];
    if (construct->op != RF_OP_IF) follow_operation(f, construct);
    for (int i = 0; i < carried.count; i++)
        f->roles[carried.params[i]->id] = role_of(f, carried.initial[i]);
    for (int side = 0; side < 2 && construct->body[side]; side++)
        follow_region(f, construct->body[side]);
    for (int i = 0; i < carried.count; i++) {
        role next = passed_by(f, jumps.nexts, i, carried.params[i]);
        if (next.kind == TEST || next.kind != role_of(f, carried.params[i]).kind) fail(f);
    }
    if (construct->op == RF_OP_IF && role_of(f, construct->args[0]).kind) {
        follow_dependent_branch(f, construct);
        return;
    }
    for (int i = 0; i < construct->result_count; i++)
        f->roles[construct->results[i]->id] =
            passed_by(f, jumps.exits, i, construct->op == RF_OP_FOR ? carried.params[i] : NULL);
}

static void follow_return(follower *f, const rf_instr *exit) {
    for (int i = 0; i < exit->arg_count; i++) {
        const rf_instr *value = exit->args[i];
        if (i == f->result && rf_ir_is_const(value))
            set_to(f, value);
        else if (i == f->result ? !is_carrying(role_of(f, value)) : role_of(f, value).kind != FREE)
            fail(f);
    }
    if (f->failed) f->blame = f->last_change ? f->last_change : exit->args[f->result]->place;
}

static void follow_region(follower *f, const rf_region *region) {
    RF_EACH_INSTR (instr, region) {
        if (f->failed) return;
        if (instr->body[0])
            follow_construct(f, instr);
        else if (rf_is_exit_of(instr, NULL))
            follow_return(f, instr);
        else if (!instr->target)
            f->roles[instr->id] = follow_operation(f, instr);
        if (role_of(f, instr).kind) f->last_change = instr->place;
        if (f->failed && !f->blame) f->blame = instr->place;
    }
}

bool rf_recognise_reduction(rf_arena *arena, const rf_func *trip, int param, int result,
                            rf_accumulation *out, const rf_place **blame) {
    const rf_instr *accumulator = trip->body.params.at[param];
    bool is_bool = accumulator->type == RF_BOOL;
    follower f = {.arena = arena,
                  .jumps = rf_find_jumps(arena, trip),
                  .roles = RF_NEW(arena, role, (size_t)trip->value_count),
                  .found.type = accumulator->type,
                  .result = result};
    f.roles[accumulator->id].kind = is_bool ? TRUTH : RUNNING;
    follow_region(&f, &trip->body);
    *out = f.found;
    *blame = f.blame;
    if (f.failed || (!f.is_logical && !is_bool)) return !f.failed;
    if (is_bool && !out->kind) return true;
    out->kind = RF_BY_LOGIC;
    if (!f.found.kind) { // m = m || 0, once it is simplified.
        out->op = RF_OP_OR;
        return true;
    }
    return f.found.kind == RF_BY_OPERATION && (out->op == RF_OP_AND || out->op == RF_OP_OR) &&
           (is_bool || !f.is_bitwise);
}

// && and || leave 0 or 1, but a number that they never reach keeps its value. So a trip starts it
// at UNREACHED, which counts as the identity, and its share has a second bit to tell if it did.
enum { UNREACHED = 2, REACHED_BIT = 2 };

static bool is_logical_number(const rf_accumulation *a) {
    return a->kind == RF_BY_LOGIC && a->type != RF_BOOL;
}

static rf_instr *unreached_share(rf_builder *b, const rf_accumulation *a) {
    return rf_ir_int(b, RF_I32, a->op == RF_OP_AND ? -1 : 0);
}

uint64_t rf_accumulation_start(const rf_accumulation *a) {
    if (a->kind == RF_BY_CONSTANT)
        return rf_scalar_from_int(a->type, rf_scalar_to_double(a->type, a->constant) == 0);
    if (is_logical_number(a)) return rf_scalar_from_int(a->type, UNREACHED);
    if (a->kind == RF_BY_LOGIC) return rf_scalar_from_int(a->type, a->op == RF_OP_AND);
    switch (a->op) {
    case RF_OP_MUL: return rf_scalar_from_int(a->type, 1);
    case RF_OP_AND: return rf_scalar_from_int(a->type, -1);
    case RF_OP_MIN: return rf_scalar_from_double(a->ordered_as, INFINITY);
    case RF_OP_MAX: return rf_scalar_from_double(a->ordered_as, -INFINITY);
    case RF_OP_FMIN:
    case RF_OP_FMAX: return rf_scalar_from_double(a->type, NAN);
    default: return 0;
    }
}

// Halves have no arithmetic.
static rf_instr *widen(rf_builder *b, rf_instr *x) {
    return rf_is_half(x->type) ? rf_ir_cast(b, x, RF_F32) : x;
}

rf_instr *rf_truth_so_far(rf_builder *b, const rf_accumulation *a, rf_instr *running) {
    rf_instr *number = rf_ir_cast(b, running, RF_I32);
    if (a->op == RF_OP_AND) return rf_ir_cast(b, number, RF_BOOL);
    return rf_ir_op(b, EQ, number, rf_ir_int(b, RF_I32, 1));
}

rf_instr *rf_share_of(rf_builder *b, const rf_accumulation *a, rf_instr *made) {
    if (is_logical_number(a)) {
        made = rf_ir_cast(b, made, RF_I32);
        return rf_ir_op(b, SELECT, rf_ir_op(b, EQ, made, rf_ir_int(b, RF_I32, UNREACHED)),
                        unreached_share(b, a),
                        rf_ir_op(b, OR, made, rf_ir_int(b, RF_I32, REACHED_BIT)));
    }
    if (a->kind == RF_BY_LOGIC) return made;
    if (a->kind != RF_BY_CONSTANT) return widen(b, rf_ir_cast(b, made, a->ordered_as));
    rf_instr *start = rf_ir_const(b, a->type, rf_accumulation_start(a));
    return rf_ir_op(b, NE, widen(b, made), widen(b, start));
}

rf_instr *rf_merge_total(rf_builder *b, const rf_accumulation *a, rf_instr *initial,
                         rf_instr *total) {
    if (a->kind == RF_BY_CONSTANT)
        return rf_ir_op(b, SELECT, total, rf_ir_const(b, a->type, a->constant), initial);
    if (is_logical_number(a)) {
        rf_instr *truth = rf_ir_op(b, AND, total, rf_ir_int(b, RF_I32, 1));
        rf_instr *both[] = {rf_ir_cast(b, initial, RF_BOOL), rf_ir_cast(b, truth, RF_BOOL)};
        return rf_ir_op(b, SELECT, rf_ir_op(b, EQ, total, unreached_share(b, a)), initial,
                        rf_ir_cast(b, rf_ir_apply(b, a->op, both), a->type));
    }
    rf_instr *both[] = {rf_ir_cast(b, initial, total->type), total};
    return rf_ir_cast(b, rf_ir_apply(b, a->op, both), a->type);
}
