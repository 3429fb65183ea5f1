// Expressions.
#include <assert.h>

#include "front/lower.h"
#include "front/walk.h"

static rf_datum of_number(rf_number number) { return (rf_datum){.number = number}; }

static rf_datum of_instr(rf_instr *value) {
    assert(value);
    return of_number((rf_number){value->type, {value}});
}

rf_instr *rf_lower_real(rf_lowerer *l, const rf_expr *e) {
    return rf_lower_value(l, e).number.part[0];
}

rf_datum rf_lower_zero(rf_lowerer *l, const rf_ctype *type) {
    if (type->dtype) return of_number(rf_number_const(&l->b, type->dtype, 0));
    return (rf_datum){.address = {rf_ir_int(&l->b, RF_I32, 0), rf_ir_int(&l->b, RF_I64, 0), {0}}};
}

// ---- Objects

// A pointer's type can outlive the branch that names it, but sizeof is done with its own at once.
static void declare_extents(rf_lowerer *l, const rf_expr *e) {
    for (int i = 0; e->extents && i < e->extents->items.count; i++)
        rf_lower_declaration(l, e->extents->items.at[i]->variable, e->type->dtype != 0);
}

static rf_address address_of(rf_lowerer *l, const rf_expr *e) {
    switch (e->kind) {
    case RF_EXPR_COMPOUND:
        declare_extents(l, e);
        rf_lower_declaration(l, e->variable, false);
        return rf_lower_variable_address(l, e);
    case RF_EXPR_VARIABLE: return rf_lower_variable_address(l, e);
    case RF_EXPR_DEREFERENCE: return rf_lower_value(l, e->a).address;
    case RF_EXPR_MEMBER: return rf_memory_part(l, address_of(l, e->a), e->a->type, e->member);
    default: return rf_lower_value(l, e).address; // The value of an aggregate is its address.
    }
}

rf_lvalue rf_lower_object(rf_lowerer *l, const rf_expr *e) {
    return (rf_lvalue){e->token, e->type, e->member, address_of(l, e)};
}

static rf_datum load(rf_lowerer *l, const rf_expr *e) {
    if (e->kind == RF_EXPR_MEMBER && e->a->type->dtype)
        return of_instr(rf_lower_value(l, e->a).number.part[e->member->offset != 0]);
    rf_lvalue object = rf_lower_object(l, e);
    return rf_memory_load(l, &object);
}

// The b of `a op= b`, if it holds a call. That may change a, which C then reads afterwards.
static const rf_expr *early_operand(rf_arena *arena, const rf_expr *assignment) {
    const rf_expr *update = rf_uncast(assignment->b);
    const rf_expr *operand = update->kind == RF_EXPR_CALL ? update->arguments[1] : update->b;
    rf_nodes nodes = rf_nodes_of(arena, operand);
    for (int i = 0; i < nodes.expressions.count; i++) {
        const rf_expr *e = nodes.expressions.at[i];
        if (e->kind == RF_EXPR_CALL || e->kind == RF_EXPR_INTRINSIC ||
            e->kind == RF_EXPR_STATEMENTS)
            return operand;
    }
    return NULL;
}

static rf_assignment begin_update(rf_lowerer *l, const rf_expr *e, const rf_lvalue *object) {
    rf_assignment begun = {.operand = early_operand(l->b.arena, e)};
    if (begun.operand) begun.operand_value = rf_lower_value(l, begun.operand);
    begun.previous = rf_memory_load(l, object);
    return begun;
}

static rf_datum assign(rf_lowerer *l, const rf_expr *e) {
    rf_lvalue object = rf_lower_object(l, e->a);
    rf_assignment outer = l->assignment;
    if (e->reads_previous) l->assignment = begin_update(l, e, &object);
    rf_datum value = e->b ? rf_lower_value(l, e->b) : (rf_datum){0};
    rf_memory_store(l, &object, e->b ? &value : NULL);
    if (e->gives_previous)
        value = l->assignment.previous;
    else if (rf_ctype_is_aggregate(e->type) || (object.member && object.member->bit_count))
        value = rf_memory_load(l, &object);
    l->assignment = outer;
    return value;
}

// ---- Operators. Each takes the value of its first operand.

static rf_datum cast(rf_lowerer *l, const rf_expr *e, rf_datum a) {
    const rf_ctype *from = e->a->type, *to = e->type;
    if (from->dtype && to->dtype) return of_number(rf_number_cast(&l->b, a.number, to->dtype));
    if (to->kind == RF_C_BOOL) return of_instr(rf_ir_cast(&l->b, a.address.which, RF_BOOL));
    if (to->kind != RF_C_POINTER) return a;
    if (from->dtype) return rf_lower_zero(l, to);
    return (rf_datum){.address =
                          rf_memory_reinterpret(l, e->token, a.address, from->base, to->base)};
}

static rf_instr *compare_pointers(rf_builder *b, rf_op op, rf_address x, rf_address y) {
    rf_instr *offsets = rf_ir_apply(b, op, (rf_instr *[]){x.offset, y.offset});
    if (op == RF_OP_EQ) return rf_ir_op(b, AND, offsets, rf_ir_op(b, EQ, x.which, y.which));
    if (op == RF_OP_NE) return rf_ir_op(b, OR, offsets, rf_ir_op(b, NE, x.which, y.which));
    return offsets;
}

// One is an int64 and the other a uint64. Unless the first is negative, both fit a uint64.
static rf_instr *compare_mixed_signs(rf_builder *b, rf_op op, rf_instr *x, rf_instr *y) {
    bool first_is_signed = x->type == RF_I64;
    rf_instr *negative = rf_ir_op(b, LT, first_is_signed ? x : y, rf_ir_int(b, RF_I64, 0));
    bool if_negative = op == RF_OP_NE || (op != RF_OP_EQ && first_is_signed);
    rf_instr *both[] = {rf_ir_cast(b, x, RF_U64), rf_ir_cast(b, y, RF_U64)};
    return rf_ir_op(b, SELECT, negative, rf_ir_int(b, RF_BOOL, if_negative),
                    rf_ir_apply(b, op, both));
}

// One is complex and the other real.
static rf_number mix_domains(rf_builder *b, rf_op op, rf_number x, rf_number y) {
    bool first_is_complex = rf_is_complex(x.type);
    rf_number z = first_is_complex ? x : y;
    z.part[0] = rf_ir_apply(b, op, (rf_instr *[]){x.part[0], y.part[0]});
    if (op == RF_OP_MUL || op == RF_OP_DIV)
        z.part[1] =
            rf_ir_apply(b, op, (rf_instr *[]){z.part[1], (first_is_complex ? y : x).part[0]});
    else if (op == RF_OP_SUB && !first_is_complex)
        z.part[1] = rf_ir_op(b, NEG, z.part[1]);
    return z;
}

static rf_datum operation(rf_lowerer *l, const rf_expr *e, rf_datum a) {
    rf_builder *b = &l->b;
    rf_datum second = e->b ? rf_lower_value(l, e->b) : a;
    rf_number x = a.number, y = second.number, z = e->c ? rf_lower_value(l, e->c).number : y;
    if (e->a->type->kind == RF_C_POINTER)
        return of_instr(compare_pointers(b, e->op, a.address, second.address));
    if (rf_is_complex(x.type) != rf_is_complex(y.type))
        return of_number(mix_domains(b, e->op, x, y));
    if (x.type != y.type) return of_instr(compare_mixed_signs(b, e->op, x.part[0], y.part[0]));
    if (e->op == RF_OP_NOT && rf_is_complex(x.type))
        return of_number((rf_number){x.type, {x.part[0], rf_ir_op(b, NEG, x.part[1])}});
    return of_number(rf_number_apply(b, e->op, (rf_number[]){x, y, z}));
}

static rf_datum choose(rf_lowerer *l, const rf_expr *e, rf_instr *condition) {
    if (rf_ir_is_const(condition)) return rf_lower_value(l, condition->bits ? e->b : e->c);
    rf_join join = rf_join_new(l, e->token, e->type);
    join.construct = rf_ir_if(&l->b, condition);
    rf_join_bring(l, e->token, &join, rf_lower_value(l, e->b));
    rf_ir_else(&l->b);
    rf_join_bring(l, e->token, &join, rf_lower_value(l, e->c));
    return rf_join_close(l, &join);
}

static rf_instr *norm(rf_builder *b, rf_instr *const *parts) {
    rf_instr *first = rf_ir_op(b, MUL, parts[0], parts[0]);
    return rf_ir_op(b, ADD, first, rf_ir_op(b, MUL, parts[1], parts[1]));
}

static rf_datum apply(rf_lowerer *l, const rf_expr *e, rf_datum a) {
    rf_builder *b = &l->b;
    switch (e->kind) {
    case RF_EXPR_CAST: return cast(l, e, a);
    case RF_EXPR_OPERATION: return operation(l, e, a);
    case RF_EXPR_COMPLEX:
        return of_number((rf_number){e->type->dtype, {a.number.part[0], rf_lower_real(l, e->b)}});
    case RF_EXPR_MODULUS: return of_instr(rf_ir_apply(b, RF_OP_HYPOT, a.number.part));
    case RF_EXPR_NORM: return of_instr(norm(b, a.number.part));
    case RF_EXPR_ADVANCE:
        a.address.offset = rf_ir_op(b, ADD, a.address.offset, rf_lower_real(l, e->b));
        return a;
    case RF_EXPR_DISTANCE:
        return of_instr(rf_ir_op(b, SUB, a.address.offset, rf_lower_value(l, e->b).address.offset));
    case RF_EXPR_CHOICE: return choose(l, e, a.number.part[0]);
    default: assert(e->kind == RF_EXPR_COMMA); return rf_lower_value(l, e->b);
    }
}

// ---- Operands

static rf_datum literal(rf_builder *b, const rf_expr *e) {
    rf_number number = {.type = e->type->dtype};
    for (int i = 0; i < rf_part_count(number.type); i++)
        number.part[i] = rf_ir_const(b, rf_part_type(number.type), e->bits[i]);
    return of_number(number);
}

static rf_datum operand(rf_lowerer *l, const rf_expr *e) {
    bool runs_user_code = e->kind == RF_EXPR_STATEMENTS || e->kind == RF_EXPR_INTRINSIC ||
                          (e->kind == RF_EXPR_CALL && !e->function->is_shipped);
    if (l->wants_constant && runs_user_code)
        return rf_memory_load(l, &(rf_lvalue){e->token, e->type, NULL, rf_memory_unknown(l)});
    switch (e->kind) {
    case RF_EXPR_LITERAL: return literal(&l->b, e);
    case RF_EXPR_VARIABLE: return rf_lower_variable(l, e);
    case RF_EXPR_ADDRESS: return (rf_datum){.address = address_of(l, e->a)};
    case RF_EXPR_ASSIGN: return assign(l, e);
    case RF_EXPR_PREVIOUS: // A constant may be sought in a part of the assignment alone.
        if (!l->wants_constant) return l->assignment.previous;
        return rf_memory_load(l, &(rf_lvalue){e->token, e->type, NULL, rf_memory_unknown(l)});
    case RF_EXPR_CALL: return rf_lower_call(l, e);
    case RF_EXPR_INTRINSIC: return rf_lower_intrinsic(l, e);
    case RF_EXPR_STATEMENTS:
        rf_lower_statement(l, e->body);
        return e->a ? rf_lower_value(l, e->a) : (rf_datum){0};
    default: return load(l, e);
    }
}

// The type that the host may convert a C number to, if `user` is its only use.
static rf_dtype type_of_use(const rf_expr *number, const rf_expr *user) {
    rf_dtype own = number->type->dtype;
    if (!user || user->kind != RF_EXPR_CAST) return own;
    rf_dtype to = user->type->dtype;
    if (rf_is_complex(own)) return rf_is_complex(to) ? to : own;
    // The host refuses an integer that does not fit, where a cast in C wraps it.
    return rf_is_float(rf_part_type(to)) || (to && user->adopts) ? rf_part_type(to) : own;
}

// A long sum is a deep tree, so the chain of first operands is followed without recursion.
rf_datum rf_lower_value(rf_lowerer *l, const rf_expr *e) {
    if (e == l->assignment.operand) return l->assignment.operand_value;
    rf_lower_descend(l, e->token);
    RF_LIST(const rf_expr *) chain = {0};
    for (; e->kind >= RF_EXPR_CAST; e = e->a) {
        declare_extents(l, e);
        RF_PUSH(l->b.arena, chain, e);
    }
    if (e->kind == RF_EXPR_VARIABLE && e->variable->is_operand)
        rf_lower_note_use(l, e->variable,
                          type_of_use(e, chain.count ? chain.at[chain.count - 1] : NULL));
    rf_datum value = operand(l, e);
    while (chain.count--) {
        rf_lower_spend(l, e->token, 1);
        value = apply(l, chain.at[chain.count], value);
    }
    l->findings->depth--;
    return value;
}
