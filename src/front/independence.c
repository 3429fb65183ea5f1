// Finds what the trips of a loop write, as sums of counters times strides.
#include "front/independence.h"

#include "front/typing.h"
#include "front/walk.h"

enum { MAX_INDEX_NODES = 256 }; // Bounds the recursion.

typedef struct {
    rf_arena *arena;
    const rf_variable *counter;
    rf_nodes body;
    const rf_expr *element;
    bool has_counter; // That element has been found to.
} survey;

static bool is_declared_in(const rf_nodes *nodes, const rf_variable *variable) {
    for (int i = 0; i < nodes->statements.count; i++)
        if (nodes->statements.at[i]->variable == variable) return true;
    return false;
}

static bool changes(const survey *s, const rf_variable *variable) {
    for (int i = 0; i < s->body.expressions.count; i++) {
        const rf_expr *e = s->body.expressions.at[i];
        if (e->kind != RF_EXPR_ASSIGN) continue;
        for (e = e->a; e->kind == RF_EXPR_MEMBER;) e = e->a;
        if (e->kind == RF_EXPR_VARIABLE && e->variable == variable) return true;
    }
    return variable == s->counter || is_declared_in(&s->body, variable);
}

// Whether every trip finds the same value, and finding it early is harmless.
static bool is_steady(const survey *s, const rf_expr *e) {
    rf_nodes nodes = rf_nodes_of(s->arena, e);
    for (int i = 0; i < nodes.expressions.count; i++) {
        e = nodes.expressions.at[i];
        bool only_computes = e->kind == RF_EXPR_LITERAL || e->kind == RF_EXPR_MEMBER ||
                             e->kind == RF_EXPR_ADDRESS || e->kind >= RF_EXPR_CAST;
        if (e->kind == RF_EXPR_VARIABLE ? changes(s, e->variable) : !only_computes) return false;
    }
    return true;
}

// ---- The counters of inner loops

static bool names(const rf_expr *e, const rf_variable *variable) {
    e = rf_uncast(e);
    return e->kind == RF_EXPR_VARIABLE && e->variable == variable;
}

static const rf_expr *first_value(const rf_stmt *loop, const rf_variable *counter) {
    if (loop->range && !names(loop->range->first, counter)) return loop->range->first;
    const rf_stmt *whole = loop->parent;
    if (whole->first != loop->first || whole->items.count != 2) return NULL;
    const rf_stmt *start = whole->items.at[0];
    if (start->variable == counter)
        return counter->initial.count ? counter->initial.at[0].value : NULL;
    const rf_expr *e = start->kind == RF_STMT_EXPRESSION ? start->value : NULL;
    return e && e->kind == RF_EXPR_ASSIGN && names(e->a, counter) ? e->b : NULL;
}

static bool contains(const rf_nodes *nodes, const rf_expr *e) {
    for (int i = 0; i < nodes->expressions.count; i++)
        if (nodes->expressions.at[i] == e) return true;
    return false;
}

// Elements that are spelt alike still differ if two loops run one of their counters differently.
static bool has_same_loops(const survey *s, const rf_expr *a, const rf_expr *b) {
    rf_nodes parts = rf_nodes_of(s->arena, b);
    for (int i = 0; i < s->body.statements.count; i++) {
        const rf_stmt *loop = s->body.statements.at[i];
        if (!loop->step || loop->step->kind != RF_EXPR_ASSIGN ||
            !rf_uses_of(&parts, rf_root_of(loop->step->a)).mentions)
            continue;
        rf_nodes inside = rf_nodes_in(s->arena, loop->body);
        if (contains(&inside, a) != contains(&inside, b)) return false;
    }
    return true;
}

// for (counter = first; counter < bound; counter += constant), around the element.
static bool bounds_counter(const survey *s, const rf_stmt *loop, const rf_variable *counter,
                           rf_index_term *term) {
    rf_advance step;
    double stride;
    if (loop->kind != RF_STMT_LOOP || !loop->value || !loop->step ||
        !rf_find_step(loop->step, &step) || !names(loop->step->a, counter) ||
        step.op != RF_OP_ADD || !rf_constant_real(step.operand, &stride) || stride <= 0)
        return false;
    const rf_expr *test = rf_uncast(loop->value);
    if (test->kind != RF_EXPR_OPERATION || (test->op != RF_OP_LT && test->op != RF_OP_LE) ||
        !names(test->a, counter) || !rf_ctype_is_integer(test->b->type))
        return false;
    term->first = first_value(loop, counter);
    term->bound = test->b, term->includes_bound = test->op == RF_OP_LE;
    rf_nodes inside = rf_nodes_in(s->arena, loop->body);
    return term->first && is_steady(s, term->first) && is_steady(s, term->bound) &&
           contains(&inside, s->element) && !rf_uses_of(&inside, counter).assignments;
}

// ---- Subscripts

static bool add_counter(survey *s, const rf_variable *counter, rf_exprs factors,
                        rf_subscript *out) {
    rf_index_term term = {.factors = factors};
    bool is_known = counter == s->counter;
    s->has_counter |= is_known;
    for (int i = 0; !is_known && i < s->body.statements.count; i++)
        is_known = bounds_counter(s, s->body.statements.at[i], counter, &term);
    RF_PUSH(s->arena, *out, term);
    return is_known;
}

// False unless `e` is a sum of counters with steady factors. Signs do not matter.
static bool add_terms(survey *s, const rf_expr *e, rf_exprs factors, rf_subscript *out) {
    if (!rf_ctype_is_integer(e->type)) return false;
    if (is_steady(s, e)) return true;
    if (e->kind == RF_EXPR_VARIABLE) return add_counter(s, e->variable, factors, out);
    if (e->kind == RF_EXPR_CAST)
        return rf_size_in_bytes(e->type) >= (int64_t)sizeof(int) &&
               add_terms(s, e->a, factors, out);
    if (e->kind != RF_EXPR_OPERATION) return false;
    if (e->op == RF_OP_NEG) return add_terms(s, e->a, factors, out);
    if (e->op == RF_OP_ADD || e->op == RF_OP_SUB)
        return add_terms(s, e->a, factors, out) && add_terms(s, e->b, factors, out);
    if (e->op != RF_OP_MUL) return false;
    bool is_first = is_steady(s, e->a);
    factors.room = factors.count; // So that it is copied, since other terms share it.
    RF_PUSH(s->arena, factors, is_first ? e->a : e->b);
    return (is_first || is_steady(s, e->b)) && add_terms(s, is_first ? e->b : e->a, factors, out);
}

// A pointer moves by an index times the size of what it points to, or by the negative of that.
static const rf_expr *index_of(const rf_expr *advance) {
    return (advance->b->op == RF_OP_NEG ? advance->b->a : advance->b)->a;
}

// C keeps each subscript of a[i][j] within its own row, so they are taken one by one.
static bool add_subscripts(survey *s, rf_written *out) {
    const rf_expr *e = s->element;
    if (rf_nodes_of(s->arena, e).expressions.count > MAX_INDEX_NODES) return false;
    while (e->kind == RF_EXPR_DEREFERENCE) {
        rf_subscript subscript = {0};
        for (e = e->a; e->kind == RF_EXPR_ADVANCE; e = e->a)
            if (!add_terms(s, index_of(e), (rf_exprs){0}, &subscript)) return false;
        RF_PUSH(s->arena, out->subscripts, subscript);
        if (e->kind == RF_EXPR_ADDRESS && e->a->type->kind == RF_C_ARRAY) e = e->a;
        while (e->kind == RF_EXPR_MEMBER) e = e->a;
    }
    return s->has_counter && is_steady(s, e);
}

// ---- Loops

// Whether it is reached from its variable through no pointer.
static bool lies_in_variable(const rf_expr *e) {
    while (e->kind == RF_EXPR_DEREFERENCE) {
        for (e = e->a; e->kind == RF_EXPR_ADVANCE;) e = e->a;
        if (e->kind != RF_EXPR_ADDRESS) return false;
        for (e = e->a; e->kind == RF_EXPR_MEMBER;) e = e->a;
    }
    return true;
}

static bool add_written(survey *s, const rf_expr *element, rf_footprint *out) {
    const rf_variable *array = rf_root_of(element);
    if (!array) return false;
    if (is_declared_in(&s->body, array)) return lies_in_variable(element);
    rf_written written = {.element = element};
    int alike = 0;
    for (int i = 0; i < s->body.expressions.count; i++) {
        const rf_expr *e = s->body.expressions.at[i];
        alike += e->kind == RF_EXPR_DEREFERENCE && rf_same_expression(e, element) &&
                 (e == element || has_same_loops(s, e, element));
    }
    s->element = element, s->has_counter = false;
    if (alike != rf_uses_of(&s->body, array).mentions || !add_subscripts(s, &written)) return false;
    RF_PUSH(s->arena, out->written, written);
    return true;
}

static bool may_write_through_argument(const rf_expr *e) {
    bool is_call = e->kind == RF_EXPR_CALL ||
                   (e->kind == RF_EXPR_INTRINSIC && e->intrinsic == RF_INTRINSIC_MOVE);
    for (int i = 0; is_call && i < e->argument_count; i++)
        if (e->arguments[i]->type->base && !e->arguments[i]->type->base->is_const) return true;
    return false;
}

static bool is_shared_array(const survey *s, const rf_expr *e, const rf_clauses *clauses) {
    return e->kind == RF_EXPR_VARIABLE && e->type->base && !e->variable->bytes &&
           !is_declared_in(&s->body, e->variable) && rf_find_clause(clauses, e->variable) < 0;
}

static void add_array(rf_arena *arena, rf_exprs *arrays, const rf_expr *name) {
    for (int i = 0; i < arrays->count; i++)
        if (arrays->at[i]->variable == name->variable) return;
    RF_PUSH(arena, *arrays, name);
}

const rf_footprint *rf_find_footprint(rf_parser *p, const rf_stmt *loop,
                                      const rf_clauses *clauses) {
    if (!loop->step || loop->step->kind != RF_EXPR_ASSIGN) return NULL;
    survey s = {p->arena, rf_root_of(loop->step->a), rf_nodes_in(p->arena, loop->body), NULL,
                false};
    rf_footprint *out = RF_NEW(p->arena, rf_footprint, 1);
    for (int i = 0; i < s.body.expressions.count; i++) {
        const rf_expr *e = s.body.expressions.at[i];
        if (may_write_through_argument(e)) return NULL;
        if (e->kind == RF_EXPR_CALL) RF_PUSH(p->arena, out->calls, e);
        if (is_shared_array(&s, e, clauses)) add_array(p->arena, &out->arrays, e);
        if (e->kind != RF_EXPR_ASSIGN) continue;
        for (e = e->a; e->kind == RF_EXPR_MEMBER;) e = e->a;
        if (e->kind == RF_EXPR_DEREFERENCE && rf_find_clause(clauses, rf_root_of(e)) < 0 &&
            !add_written(&s, e, out))
            return NULL;
    }
    return out;
}
