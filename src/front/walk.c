#include "front/walk.h"

enum { DEEPEST_COMPARISON = 64 };

static void add_expression(rf_arena *arena, rf_nodes *nodes, const rf_expr *e) {
    if (e) RF_PUSH(arena, nodes->expressions, e);
}

static void add_statement(rf_arena *arena, rf_nodes *nodes, const rf_stmt *s) {
    if (s) RF_PUSH(arena, nodes->statements, s);
}

static void add_initializer(rf_arena *arena, rf_nodes *nodes, const rf_variable *variable) {
    for (int i = 0; i < variable->initial.count; i++)
        add_expression(arena, nodes, variable->initial.at[i].value);
}

static void open_statement(rf_arena *arena, rf_nodes *nodes, const rf_stmt *s) {
    if (s->kind == RF_STMT_DECLARATION)
        add_initializer(arena, nodes, s->variable);
    else
        add_expression(arena, nodes, s->value);
    add_expression(arena, nodes, s->step);
    if (s->range) add_expression(arena, nodes, s->range->first);
    add_statement(arena, nodes, s->body);
    add_statement(arena, nodes, s->otherwise);
    for (int i = 0; i < s->items.count; i++) add_statement(arena, nodes, s->items.at[i]);
}

static void open_expression(rf_arena *arena, rf_nodes *nodes, const rf_expr *e) {
    add_expression(arena, nodes, e->a);
    add_expression(arena, nodes, e->b);
    add_expression(arena, nodes, e->c);
    add_statement(arena, nodes, e->extents);
    if (e->kind == RF_EXPR_COMPOUND) add_initializer(arena, nodes, e->variable);
    if (e->kind == RF_EXPR_STATEMENTS) add_statement(arena, nodes, e->body);
    if (e->kind == RF_EXPR_CALL || e->kind == RF_EXPR_INTRINSIC)
        for (int i = 0; i < e->argument_count; i++) add_expression(arena, nodes, e->arguments[i]);
}

static rf_nodes gather(rf_arena *arena, const rf_stmt *s, const rf_expr *e) {
    rf_nodes nodes = {0};
    add_statement(arena, &nodes, s);
    add_expression(arena, &nodes, e);
    for (int i = 0, j = 0;;) {
        if (i < nodes.statements.count)
            open_statement(arena, &nodes, nodes.statements.at[i++]);
        else if (j < nodes.expressions.count)
            open_expression(arena, &nodes, nodes.expressions.at[j++]);
        else
            return nodes;
    }
}

rf_nodes rf_nodes_in(rf_arena *arena, const rf_stmt *s) { return gather(arena, s, NULL); }
rf_nodes rf_nodes_of(rf_arena *arena, const rf_expr *e) { return gather(arena, NULL, e); }

bool rf_may_act(rf_arena *arena, const rf_expr *e, bool counts_calls) {
    rf_nodes nodes = rf_nodes_of(arena, e);
    for (int i = 0; i < nodes.expressions.count; i++) {
        e = nodes.expressions.at[i];
        bool acts = e->intrinsic == RF_INTRINSIC_SAY || e->intrinsic == RF_INTRINSIC_ATOMIC ||
                    e->intrinsic == RF_INTRINSIC_MOVE;
        if (e->kind == RF_EXPR_ASSIGN || (e->kind == RF_EXPR_INTRINSIC && acts) ||
            (counts_calls && e->kind == RF_EXPR_CALL && !e->function->is_shipped))
            return true;
    }
    return false;
}

const rf_expr *rf_uncast(const rf_expr *e) {
    while (e->kind == RF_EXPR_CAST) e = e->a;
    return e;
}

static bool is_written_to_narrow(const rf_expr *cast) {
    rf_dtype from = cast->a->type->dtype, to = cast->type->dtype;
    return cast->is_written && from && to && rf_promote(from, to) != to;
}

// Whether the cast keeps all that a later conversion to the type would.
static bool is_harmless(const rf_expr *cast, rf_dtype type) {
    rf_dtype to = cast->type->dtype;
    return to == type ||
           (rf_is_integer(type) && rf_is_integer(to) && rf_is_integer(cast->a->type->dtype) &&
            rf_dtype_size(to) >= rf_dtype_size(type));
}

// Stops at a cast that is there to change the value, unless that is to end in the given type.
static const rf_expr *unconverted(const rf_expr *e, rf_dtype type) {
    while (e->kind == RF_EXPR_CAST && (!is_written_to_narrow(e) || is_harmless(e, type))) e = e->a;
    return e;
}

const rf_expr *rf_stored_value(const rf_expr *assignment) {
    return unconverted(assignment->b, assignment->type->dtype);
}

const rf_variable *rf_root_of(const rf_expr *e) {
    while (e->kind == RF_EXPR_MEMBER || e->kind == RF_EXPR_DEREFERENCE ||
           e->kind == RF_EXPR_ADVANCE || e->kind == RF_EXPR_ADDRESS || e->kind == RF_EXPR_CAST)
        e = e->a;
    return e->kind == RF_EXPR_VARIABLE ? e->variable : NULL;
}

static bool is_access(const rf_expr *e, const rf_variable *variable) {
    while (e->kind == RF_EXPR_MEMBER) e = e->a;
    return e->kind == RF_EXPR_DEREFERENCE && !e->type->base && rf_root_of(e) == variable;
}

rf_uses rf_uses_of(const rf_nodes *nodes, const rf_variable *variable) {
    rf_uses uses = {0};
    for (int i = 0; i < nodes->expressions.count; i++) {
        const rf_expr *e = nodes->expressions.at[i];
        if (e->kind == RF_EXPR_VARIABLE) uses.mentions += e->variable == variable;
        if (e->kind == RF_EXPR_DEREFERENCE) uses.accesses += is_access(e, variable);
        if (e->kind == RF_EXPR_ADDRESS) uses.accesses -= is_access(e->a, variable);
        if (e->kind != RF_EXPR_ASSIGN) continue;
        uses.writes += is_access(e->a, variable);
        uses.assignments += e->a->kind == RF_EXPR_VARIABLE && e->a->variable == variable;
    }
    for (int i = 0; i < nodes->statements.count; i++) {
        const rf_stmt *s = nodes->statements.at[i];
        rf_advance step;
        uses.sums += s->kind == RF_STMT_EXPRESSION && s->value->reads_previous &&
                     is_access(s->value->a, variable) && rf_find_step(s->value, &step) &&
                     (step.op == RF_OP_ADD || step.op == RF_OP_SUB);
    }
    return uses;
}

static bool same(const rf_expr *a, const rf_expr *b, int depth) {
    if (!a || !b) return a == b;
    if (depth > DEEPEST_COMPARISON || a->kind != b->kind || a->op != b->op ||
        a->type->kind != b->type->kind || !a->member != !b->member ||
        (a->member && a->member->offset != b->member->offset))
        return false;
    switch (a->kind) {
    case RF_EXPR_LITERAL: return a->bits[0] == b->bits[0] && a->bits[1] == b->bits[1];
    case RF_EXPR_VARIABLE: return a->variable == b->variable;
    case RF_EXPR_DEREFERENCE:
    case RF_EXPR_MEMBER:
    case RF_EXPR_ADDRESS: break;
    default:
        if (a->kind < RF_EXPR_CAST) return false;
    }
    return same(a->a, b->a, depth + 1) && same(a->b, b->b, depth + 1) &&
           same(a->c, b->c, depth + 1);
}

bool rf_same_expression(const rf_expr *a, const rf_expr *b) {
    return same(unconverted(a, 0), unconverted(b, 0), 0);
}

const rf_stmt *rf_sole_statement(const rf_stmt *s) {
    while (s->kind == RF_STMT_BLOCK && s->items.count == 1) s = s->items.at[0];
    return s;
}

bool rf_find_step(const rf_expr *e, rf_advance *out) {
    if (e->kind != RF_EXPR_ASSIGN || !e->b) return false;
    const rf_expr *value = rf_stored_value(e);
    bool advances = value->kind == RF_EXPR_ADVANCE;
    if (!advances && (value->kind != RF_EXPR_OPERATION || !value->b || value->c ||
                      rf_ops[value->op].takes == RF_CLASS_COMPARED))
        return false;
    // The low bits of these depend only on those of their operands.
    bool wraps = rf_is_integer(value->type->dtype) &&
                 (value->op == RF_OP_ADD || value->op == RF_OP_SUB || value->op == RF_OP_MUL ||
                  value->op == RF_OP_AND || value->op == RF_OP_OR || value->op == RF_OP_XOR);
    rf_dtype kept = wraps ? e->type->dtype : 0;
    bool is_first = e->reads_previous || rf_same_expression(unconverted(value->a, kept), e->a);
    *out =
        (rf_advance){advances ? RF_OP_ADD : value->op, is_first ? value->b : value->a, !is_first};
    return is_first || rf_same_expression(unconverted(value->b, kept), e->a);
}
