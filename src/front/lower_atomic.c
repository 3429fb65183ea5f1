// Atomic updates, and the statements that pragmas ask to be made of them.
#include <assert.h>
#include <math.h>

#include "front/fallback.h"
#include "front/storage.h"
#include "front/walk.h"

// ---- One number

static rf_instr *bits_of(rf_builder *b, rf_instr *x) {
    if (!rf_is_float(x->type)) return x;
    return rf_ir_bitcast(b, x, rf_integer_type(rf_dtype_size(x->type), false));
}

static rf_instr *have_same_bits(rf_builder *b, rf_instr *x, rf_instr *y) {
    return rf_ir_op(b, EQ, bits_of(b, x), bits_of(b, y));
}

static rf_instr *updated(rf_builder *b, const rf_update *u, rf_instr *old) {
    if (u->op == RF_OP_ATOMIC_EXCHANGE) return u->operand;
    assert(u->op != RF_OP_ATOMIC_CAS || u->expected);
    if (u->op == RF_OP_ATOMIC_CAS)
        return rf_ir_op(b, SELECT, have_same_bits(b, old, u->expected), u->operand, old);
    rf_dtype type = u->operand->type;
    rf_number both[2];
    both[u->is_reversed] = (rf_number){type, {rf_ir_cast(b, old, type)}};
    both[!u->is_reversed] = (rf_number){type, {u->operand}};
    return rf_ir_cast(b, rf_number_apply(b, u->op, both).part[0], old->type);
}

// Restates the update in the type of the memory, where that can only change its rounding.
static rf_update simplified(rf_builder *b, rf_update u, rf_dtype type) {
    if (u.op == RF_OP_SUB && !u.is_reversed && !rf_is_half(u.operand->type))
        u.op = RF_OP_ADD, u.operand = rf_ir_op(b, NEG, u.operand);
    bool wraps = u.op == RF_OP_ADD || u.op == RF_OP_MUL || rf_ops[u.op].takes == RF_CLASS_BITS;
    bool orders = u.op == RF_OP_FMIN || u.op == RF_OP_FMAX;
    if (type != RF_BOOL && rf_is_float(type) == rf_is_float(u.operand->type) && (wraps || orders))
        u.operand = rf_ir_cast(b, u.operand, type);
    return u;
}

static bool is_reduction(const rf_update *u, rf_dtype type) {
    rf_op op = u->op;
    return !u->is_captured && u->operand->type == type &&
           (op == RF_OP_ADD || op == RF_OP_MUL || op == RF_OP_MIN || op == RF_OP_MAX ||
            op == RF_OP_FMIN || op == RF_OP_FMAX || rf_ops[op].takes == RF_CLASS_BITS);
}

// A variable that trips only add to is better left to be found as a reduction.
static bool needs_atomics(rf_lowerer *l, rf_storage *s, const rf_update *u) {
    if (s->kind != RF_STORAGE_PRIVATE) return true;
    if (s->made_in.depth == l->threading.depth) return false;
    if (!s->is_contended && !is_reduction(u, s->type->dtype))
        s->is_contended = l->findings->is_stale = true;
    return s->is_contended;
}

// Guesses what memory holds until the guess is right, since a plain load would race.
static rf_instr *retry(rf_builder *b, rf_object *object, rf_instr *index, const rf_update *u,
                       rf_dtype type) {
    rf_instr *zero = rf_ir_const(b, object->type, 0), *loop = rf_ir_loop(b, 1, &zero);
    rf_instr *guess = loop->body[0]->params.at[0];
    rf_instr *value = rf_ir_cast(b, updated(b, u, rf_ir_cast(b, guess, type)), object->type);
    rf_instr *old = rf_ir_compare_swap(b, object, index, value, guess);
    rf_ir_if(b, have_same_bits(b, old, guess));
    rf_ir_exit(b, loop, 1, &old);
    rf_ir_close(b);
    rf_ir_next(b, loop, 1, &old);
    rf_ir_close(b);
    return loop->results[0];
}

static rf_instr *update_object(rf_builder *b, rf_object *object, rf_instr *index, rf_update u,
                               rf_dtype type) {
    if (u.operand->type != type) return retry(b, object, index, &u, type);
    rf_instr *x = rf_ir_cast(b, u.operand, object->type);
    bool is_least = u.op == RF_OP_MIN || u.op == RF_OP_FMIN;
    switch (u.op) {
    case RF_OP_ADD: return rf_ir_atomic(b, RF_OP_ATOMIC_ADD, object, index, x);
    case RF_OP_ATOMIC_EXCHANGE: return rf_ir_atomic(b, u.op, object, index, x);
    case RF_OP_ATOMIC_CAS:
        return rf_ir_compare_swap(b, object, index, x, rf_ir_cast(b, u.expected, object->type));
    case RF_OP_FMIN:
    case RF_OP_FMAX:
        x = rf_number_apply(
                b, u.op,
                (rf_number[]){{type, {x}},
                              rf_number_const(b, type, is_least ? INFINITY : -INFINITY)})
                .part[0];
        break;
    case RF_OP_MIN:
    case RF_OP_MAX:
        if (type == object->type) break;
        // fallthrough
    default: return retry(b, object, index, &u, type);
    }
    return rf_ir_atomic(b, is_least ? RF_OP_ATOMIC_MIN : RF_OP_ATOMIC_MAX, object, index, x);
}

rf_instr *rf_spot_update(rf_lowerer *l, const rf_spot *spot, const rf_update *update) {
    rf_builder *b = &l->b;
    rf_storage *s = spot->storage;
    rf_dtype type = rf_slot_type(spot->slot);
    rf_update u = simplified(b, *update, type);
    bool is_fixed = s->kind == RF_STORAGE_CONSTANT || s->binding.is_const;
    if (u.only_reads && is_fixed) return rf_spot_load(l, spot);
    rf_spot_require_writable(spot);
    if (s->kind == RF_STORAGE_REDUCED || !needs_atomics(l, s, &u)) {
        rf_instr *old = rf_spot_load(l, spot);
        if (!u.only_reads) rf_spot_store(l, spot, updated(b, &u, old));
        return old;
    }
    if (type == RF_BOOL || s->is_packed)
        rf_error_at(spot->token, "devices have no atomics on a bool or in a union; use an int");
    return rf_ir_cast(
        b, update_object(b, rf_storage_object(l, s, spot->slot), spot->index, u, type), type);
}

static rf_instr *update_spot(rf_lowerer *l, const rf_spot *spot, const void *update) {
    return rf_spot_update(l, spot, update);
}

rf_number rf_atomic_update(rf_lowerer *l, rf_lvalue object, rf_update update, rf_number operand) {
    rf_number old = {.type = object.type->dtype};
    bool by_parts = (update.op == RF_OP_ADD || (update.op == RF_OP_SUB && !update.is_reversed));
    if (!old.type || (object.member && object.member->bit_count) ||
        ((rf_is_complex(old.type) || rf_is_complex(operand.type)) && !by_parts))
        rf_error_at(object.token, "this cannot be changed atomically; use an integer or a real "
                                  "number");
    if (rf_is_complex(old.type)) operand = rf_number_cast(&l->b, operand, old.type);
    for (int i = 0; i < rf_part_count(old.type); i++) {
        update.operand = operand.part[i];
        old.part[i] = rf_memory_access(l, &object, rf_part_type(old.type), !update.only_reads,
                                       update_spot, &update);
        object.address.offset =
            rf_ir_op(&l->b, ADD, object.address.offset, rf_ir_int(&l->b, RF_I64, 1));
    }
    return old;
}

// ---- Statements

// An atomic statement, in whichever form it was written.
typedef struct {
    const rf_expr *object;
    rf_advance step;        // With no operand, it only reads.
    const rf_expr *capture; // The assignment that takes a value of the object, or NULL.
    bool captures_old;
} atomic_form;

static bool is_assignment(const rf_expr *e) { return e->kind == RF_EXPR_ASSIGN && e->b; }

static const rf_expr *assignment_in(const rf_stmt *s) {
    s = rf_sole_statement(s);
    return s->kind == RF_STMT_EXPRESSION && is_assignment(s->value) ? s->value : NULL;
}

// Whether choosing `value` for the object when the test holds keeps the least or the most.
static bool find_extreme(const rf_expr *test, const rf_expr *object, const rf_expr *value,
                         bool holds, rf_advance *out) {
    test = rf_uncast(test);
    if (test->kind != RF_EXPR_OPERATION || (test->op != RF_OP_LT && test->op != RF_OP_LE))
        return false;
    bool is_left = rf_same_expression(test->a, object);
    const rf_expr *own = is_left ? test->a : test->b, *other = is_left ? test->b : test->a;
    rf_clause extreme = {.op = is_left == holds ? RF_OP_MAX : RF_OP_MIN};
    *out = (rf_advance){rf_clause_op(&extreme, other->type->dtype), other, false};
    return rf_same_expression(own, object) && rf_same_expression(other, value);
}

static bool find_update(const rf_expr *e, atomic_form *out) {
    if (!is_assignment(e)) return false;
    out->object = e->a;
    const rf_expr *value = rf_stored_value(e);
    if (value->kind != RF_EXPR_CHOICE) return rf_find_step(e, &out->step);
    bool keeps = rf_same_expression(value->b, e->a);
    return (keeps || rf_same_expression(value->c, e->a)) &&
           find_extreme(value->a, e->a, keeps ? value->c : value->b, !keeps, &out->step);
}

// `v = x; update`, `update; v = x` or `v = x; x = value`.
static bool find_pair(const rf_stmt *s, atomic_form *out) {
    if (s->kind != RF_STMT_BLOCK || s->items.count != 2) return false;
    const rf_expr *both[] = {assignment_in(s->items.at[0]), assignment_in(s->items.at[1])};
    for (int i = 0; i < 2 && both[0] && both[1]; i++) {
        const rf_expr *read = both[i], *write = both[!i];
        if (!rf_same_expression(rf_uncast(read->b), write->a)) continue;
        if (!find_update(write, out)) {
            if (i == 1) return false;
            out->step = (rf_advance){RF_OP_ATOMIC_EXCHANGE, write->b, false};
        }
        out->capture = read, out->captures_old = i == 0;
        return true;
    }
    return false;
}

static bool find_form(const rf_stmt *s, atomic_form *out) {
    s = rf_sole_statement(s);
    *out = (atomic_form){0};
    const rf_expr *e = assignment_in(s->kind == RF_STMT_IF && !s->otherwise ? s->body : s);
    if (!e) return find_pair(s, out);
    out->object = e->a;
    if (s->kind == RF_STMT_IF)
        return find_extreme(s->value, e->a, e->b, true, &out->step) ||
               find_extreme(s->value, e->a, rf_stored_value(e), true, &out->step);
    if (find_update(e, out)) return true;
    const rf_expr *inner = rf_uncast(e->b);
    out->capture = e, out->captures_old = inner->gives_previous;
    return !e->reads_previous && find_update(inner, out);
}

// Applies the casts that `e` starts with.
static rf_number cast_as(rf_builder *b, const rf_expr *e, rf_number x) {
    if (e->kind != RF_EXPR_CAST) return x;
    return rf_number_cast(b, cast_as(b, e->a, x), e->type->dtype);
}

static void lower_form(rf_lowerer *l, const atomic_form *form) {
    rf_builder *b = &l->b;
    rf_lvalue object = rf_lower_object(l, form->object);
    rf_update u = {.op = form->step.op,
                   .is_reversed = form->step.is_reversed,
                   .is_captured = form->capture != NULL};
    rf_number operand = rf_number_const(b, object.type->dtype ? object.type->dtype : RF_I32, 0);
    if (form->step.operand)
        operand = rf_lower_value(l, form->step.operand).number;
    else
        u.op = RF_OP_ATOMIC_CAS, u.expected = operand.part[0], u.only_reads = true;
    rf_number seen = rf_atomic_update(l, object, u, operand);
    if (!form->capture) return;
    rf_lvalue to = rf_lower_object(l, form->capture->a);
    if (!to.type->dtype || rf_is_complex(seen.type))
        rf_error_at(to.token, "only an integer or a real number can be captured");
    u.operand = operand.part[0];
    if (!form->captures_old) seen.part[0] = updated(b, &u, seen.part[0]);
    rf_memory_store(l, &to, &(rf_datum){.number = cast_as(b, form->capture->b, seen)});
}

static void lower_atomic(rf_lowerer *l, const rf_stmt *s) {
    const rf_expr *e = assignment_in(s->body);
    atomic_form form;
    if (e && s->exclusion == RF_EXCLUDES_WRITE) {
        form = (atomic_form){.object = e->a, .step = {RF_OP_ATOMIC_EXCHANGE, e->b, false}};
    } else if (e && s->exclusion == RF_EXCLUDES_READ) {
        form = (atomic_form){.object = rf_uncast(e->b), .capture = e, .captures_old = true};
        if (!rf_root_of(form.object)) rf_error_at(e->token, "an atomic read needs `v = x`");
        if (form.object->kind == RF_EXPR_VARIABLE && !form.object->variable->needs_storage) {
            rf_lower_value(l, e);
            return;
        }
    } else if (!find_form(s->body, &form)) {
        rf_error_at(s->body->first, "this is no form of atomic update; write `x += value`, or "
                                    "`v = x++` to capture");
    }
    lower_form(l, &form);
}

// ---- Critical sections

typedef struct {
    RF_LIST(atomic_form) updates;
    RF_LIST(const rf_expr *) read;
    bool captures;
} section;

// Notes what a statement changes and reads, if it is made only of updates, loops and branches.
static bool survey(rf_arena *arena, const rf_stmt *s, section *out) {
    atomic_form form;
    if (find_form(s, &form)) {
        RF_PUSH(arena, out->updates, form);
        RF_PUSH(arena, out->read, form.step.operand);
        out->captures |= form.capture != NULL;
        return rf_root_of(form.object) != NULL;
    }
    switch (s->kind) {
    case RF_STMT_BLOCK:
        for (int i = 0; i < s->items.count; i++)
            if (!survey(arena, s->items.at[i], out)) return false;
        return true;
    case RF_STMT_DECLARATION:
        for (int i = 0; i < s->variable->initial.count; i++)
            RF_PUSH(arena, out->read, s->variable->initial.at[i].value);
        return true;
    case RF_STMT_IF:
    case RF_STMT_LOOP:
        RF_PUSH(arena, out->read, s->value);
        return survey(arena, s->body, out) && (!s->otherwise || survey(arena, s->otherwise, out));
    default: return false;
    }
}

static rf_op kind_of(const atomic_form *form) {
    return form->step.op == RF_OP_SUB && !form->step.is_reversed ? RF_OP_ADD : form->step.op;
}

static bool all_commute(const section *all) {
    for (int i = 0; i < all->updates.count; i++)
        for (const atomic_form *a = &all->updates.at[i], *b = all->updates.at; b < a; b++)
            if (kind_of(a) != kind_of(b) && rf_same_expression(a->object, b->object)) return false;
    return true;
}

// Updates that commute, and that no part of the section looks at, may as well be made one by one.
static bool is_divisible(rf_arena *arena, const rf_stmt *body) {
    section all = {0};
    if (!survey(arena, body, &all) || (all.captures && all.updates.count > 1) || !all_commute(&all))
        return false;
    for (int i = 0; i < all.read.count; i++) {
        rf_nodes nodes = rf_nodes_of(arena, all.read.at[i]);
        for (int j = 0; j < nodes.expressions.count; j++) {
            const rf_expr *e = nodes.expressions.at[j];
            if (e->kind == RF_EXPR_ASSIGN || (e->kind == RF_EXPR_CALL && !e->function->is_shipped))
                return false;
        }
        for (int j = 0; j < all.updates.count; j++)
            if (rf_uses_of(&nodes, rf_root_of(all.updates.at[j].object)).mentions) return false;
    }
    return true;
}

bool rf_lower_update(rf_lowerer *l, const rf_stmt *s) {
    atomic_form form;
    if (!find_form(s, &form)) return false;
    if (rf_sole_statement(s)->place) l->b.place = rf_sole_statement(s)->place;
    lower_form(l, &form);
    return true;
}

void rf_lower_exclusive(rf_lowerer *l, const rf_stmt *s) {
    if (l->threading.in_team && !l->threading.depth) { // Of one thread.
        rf_lower_statement(l, s->body);
    } else if (s->exclusion != RF_EXCLUDES_SECTION) {
        lower_atomic(l, s);
    } else if (is_divisible(l->b.arena, s->body)) {
        bool outer = l->frame->in_section;
        l->frame->in_section = true;
        rf_lower_statement(l, s->body);
        l->frame->in_section = outer;
    } else {
        rf_fallback_for_section(l);
        rf_error_at(s->first, "devices have no locks, and this section is more than updates such "
                              "as `x += a` and `if (a < x) x = a`; keep the values in an array, "
                              "and choose among them after the loop");
    }
}
