// Applies pragmas to the statements that follow them.
//
// A region is run by a team of one, and each trip of its loops is then a thread of its own. So what
// belongs to a thread of the team must be shared out again among the trips.
#include "front/directive.h"
#include "front/typing.h"
#include "front/walk.h"

static int find_clause(const rf_clauses *clauses, const rf_variable *variable) {
    int i = clauses->count - 1;
    while (i >= 0 && clauses->at[i].name->variable != variable) i--;
    return i;
}

static void remove_clause(rf_clauses *clauses, int i) {
    if (i >= 0) clauses->at[i] = clauses->at[--clauses->count];
}

static bool has_clause(const rf_stmt *loop, const rf_variable *variable) {
    return find_clause(&loop->within, variable) >= 0 || find_clause(&loop->around, variable) >= 0;
}

// ---- Loops

static rf_stmt *last_item(const rf_stmt *block) { return block->items.at[block->items.count - 1]; }

// The `for` statement that is the loop's whole body, or NULL.
static rf_stmt *nested_for(const rf_stmt *loop) {
    for (rf_stmt *s = loop->body; s->kind == RF_STMT_BLOCK && s->items.count; s = last_item(s)) {
        const rf_stmt *last = last_item(s);
        if (last->kind == RF_STMT_LOOP && last->first == s->first && rf_token_is(s->first, "for"))
            return s;
        if (s->items.count > 1) break;
    }
    return NULL;
}

// Terms are taken in the innermost loop of a nest, so that nothing stands between its loops.
static void add_reduction(rf_parser *p, rf_stmt *loop, rf_clause term) {
    const rf_variable *variable = term.name->variable;
    rf_clause total = term;
    total.kind = RF_CLAUSE_TOTAL;
    RF_PUSH(p->arena, loop->around, total);
    for (const rf_stmt *inner; (inner = nested_for(loop)) && last_item(inner)->range;) {
        loop = last_item(inner);
        remove_clause(&loop->around, find_clause(&loop->around, variable));
        remove_clause(&loop->within, find_clause(&loop->within, variable));
    }
    RF_PUSH(p->arena, loop->within, term);
}

// A thread's copy of a number lasts from trip to trip, so it is copied only once: if the trips do
// depend on each other through it, that is then an error.
static void add_clause(rf_parser *p, rf_stmt *loop, rf_clause clause) {
    if (clause.kind == RF_CLAUSE_TERM) {
        add_reduction(p, loop, clause);
    } else if (clause.kind != RF_CLAUSE_COPY) {
        RF_PUSH(p->arena, loop->within, clause);
    } else if (clause.name->type->kind != RF_C_ARRAY) {
        RF_PUSH(p->arena, loop->around, clause);
    } else {
        rf_nodes body = rf_nodes_in(p->arena, loop->body);
        rf_uses uses = rf_uses_of(&body, clause.name->variable);
        if (uses.writes || uses.accesses < uses.mentions) RF_PUSH(p->arena, loop->within, clause);
    }
}

// Whether an element is chosen by the counter, through nothing that could map two trips to one.
static bool follows_counter(rf_parser *p, const rf_expr *element, const rf_variable *counter) {
    rf_nodes nodes = rf_nodes_of(p->arena, element);
    int others = 0, products = 0;
    for (int i = 0; i < nodes.expressions.count; i++) {
        const rf_expr *e = nodes.expressions.at[i];
        if (e->kind == RF_EXPR_DEREFERENCE && e->type->dtype && e != element) return false;
        if (e->kind == RF_EXPR_CALL || e->kind == RF_EXPR_CHOICE) return false;
        if (e->kind == RF_EXPR_OPERATION && e->op != RF_OP_ADD && e->op != RF_OP_SUB &&
            e->op != RF_OP_MUL)
            return false;
        others += e->kind == RF_EXPR_VARIABLE && e->type->dtype && e->variable != counter;
        products += e->kind == RF_EXPR_OPERATION && e->op == RF_OP_MUL;
    }
    return rf_uses_of(&nodes, counter).mentions == 1 && others <= 2 * (products - 1);
}

static bool is_declared_in(const rf_nodes *nodes, const rf_variable *variable) {
    for (int i = 0; i < nodes->statements.count; i++)
        if (nodes->statements.at[i]->variable == variable) return true;
    return false;
}

// Whether each trip keeps to its own element of the array that `target` is in.
static bool is_own_element(rf_parser *p, const rf_nodes *body, const rf_expr *target,
                           const rf_variable *counter) {
    const rf_variable *array = rf_root_of(target);
    if (!array) return false;
    if (is_declared_in(body, array)) return array->type->kind != RF_C_POINTER;
    int alike = 0;
    for (int i = 0; i < body->expressions.count; i++) {
        const rf_expr *e = body->expressions.at[i];
        alike += e->kind == RF_EXPR_DEREFERENCE && rf_same_expression(e, target);
    }
    return alike == rf_uses_of(body, array).mentions && follows_counter(p, target, counter);
}

// OpenACC's `kernels` does not promise that trips are independent.
static bool seems_independent(rf_parser *p, const rf_stmt *loop, const rf_directive *d) {
    if (!loop->step || loop->step->kind != RF_EXPR_ASSIGN) return false;
    rf_nodes body = rf_nodes_in(p->arena, loop->body);
    for (int i = 0; i < body.expressions.count; i++) {
        const rf_expr *e = body.expressions.at[i];
        for (int j = 0; e->kind == RF_EXPR_CALL && j < e->argument_count; j++)
            if (e->arguments[j]->type->base && !e->arguments[j]->type->base->is_const) return false;
        if (e->kind != RF_EXPR_ASSIGN) continue;
        for (e = e->a; e->kind == RF_EXPR_MEMBER;) e = e->a;
        if (e->kind == RF_EXPR_DEREFERENCE && find_clause(&d->clauses, rf_root_of(e)) < 0 &&
            !is_own_element(p, &body, e, rf_root_of(loop->step->a)))
            return false;
    }
    return true;
}

static void share_loop(rf_parser *p, rf_stmt *whole, const rf_directive *d) {
    if (d->serial_clause)
        rf_error_at(d->serial_clause, "a device cannot step this variable from trip to trip; "
                                      "compute it from the loop's counter");
    rf_stmt *loop = rf_parse_make_parallel(p, whole), *inner = loop;
    for (int64_t i = 1; i < d->collapse && nested_for(inner); i++)
        inner = rf_parse_make_parallel(p, nested_for(inner));
    for (int i = 0; i < d->last_values.count; i++) {
        const rf_expr *name = d->last_values.at[i];
        if (name->variable != loop->range->counter->variable)
            rf_error_at(name->token,
                        "on a device only a loop's counter can be lastprivate; have the "
                        "last trip store '%s' in an array",
                        name->variable->name);
        loop->range->keeps_counter = true;
    }
    for (int i = 0; i < d->clauses.count; i++) add_clause(p, loop, d->clauses.at[i]);
}

// ---- Regions

typedef struct {
    rf_nodes all;
    RF_LIST(rf_stmt *) loops; // The outermost parallel ones.
    rf_nodes *in_loop;        // For each of those.
} team;

static bool is_in_loop(const rf_stmt *s, const rf_stmt *region) {
    do s = s->parent;
    while (s && s != region && !s->range);
    return s != region;
}

static bool owns_memory(const rf_variable *variable) {
    const rf_expr *first = variable->initial.count ? variable->initial.at[0].value : NULL;
    return variable->type->kind == RF_C_ARRAY || (variable->type->kind == RF_C_POINTER && first &&
                                                  rf_uncast(first)->kind == RF_EXPR_INTRINSIC);
}

// What only the loops use is scratch, and an array that they only add to is a reduction.
static void share_out(rf_parser *p, const team *t, rf_clause own) {
    const rf_variable *variable = own.name->variable;
    int outside = rf_uses_of(&t->all, variable).mentions;
    for (int i = 0; i < t->loops.count; i++)
        outside -= rf_uses_of(&t->in_loop[i], variable).mentions;
    for (int i = 0; i < t->loops.count; i++) {
        rf_stmt *loop = t->loops.at[i];
        rf_uses uses = rf_uses_of(&t->in_loop[i], variable);
        if (!uses.mentions || has_clause(loop, variable)) continue;
        if (own.kind == RF_CLAUSE_TERM || (own.kind == RF_CLAUSE_PRIVATE && !outside))
            add_clause(p, loop, own);
        else if (own.kind != RF_CLAUSE_SECTION && uses.sums == uses.mentions &&
                 owns_memory(variable))
            add_clause(p, loop, (rf_clause){RF_CLAUSE_SECTION, own.name, RF_OP_ADD, false});
    }
}

static void share_region(rf_parser *p, const rf_stmt *region) {
    team t = {.all = rf_nodes_in(p->arena, region)};
    for (int i = 0; i < t.all.statements.count; i++) {
        const rf_stmt *s = t.all.statements.at[i];
        if (s->range && !is_in_loop(s, region)) RF_PUSH(p->arena, t.loops, (rf_stmt *)s);
    }
    t.in_loop = RF_NEW(p->arena, rf_nodes, (size_t)t.loops.count);
    for (int i = 0; i < t.loops.count; i++) t.in_loop[i] = rf_nodes_in(p->arena, t.loops.at[i]);
    for (int i = 0; i < region->within.count; i++) share_out(p, &t, region->within.at[i]);
    for (int i = 0; i < t.all.statements.count; i++) {
        const rf_stmt *s = t.all.statements.at[i];
        if (s->kind != RF_STMT_DECLARATION || is_in_loop(s, region)) continue;
        rf_clause own = {s->variable->initial.count ? RF_CLAUSE_COPY : RF_CLAUSE_PRIVATE,
                         rf_typed_variable(p, s->first, s->variable), 0, false};
        share_out(p, &t, own);
    }
}

// ---- Statements

// A program that is written for both standards has two pragmas on a loop, and one is enough.
static void skip_pragmas(rf_parser *p) {
    while (rf_parse_at(p, "_Pragma")) p->token = rf_token_skip(p->token + 1);
}

static void loop_contents(rf_parser *p) {
    skip_pragmas(p);
    rf_parse_for(p);
}

static void region(rf_parser *p, const rf_directive *d) {
    bool in_kernels = p->in_kernels;
    p->in_kernels |= d->is_unproven;
    rf_stmt *s =
        rf_parse_construct(p, d->token, RF_STMT_REGION, d->shares_loop ? loop_contents : NULL);
    bool needs_proof = p->in_kernels && !d->is_independent && d->is_openacc;
    p->in_kernels = in_kernels;
    rf_stmt *whole = d->shares_loop && !d->is_serial ? last_item(s->body) : NULL;
    if (whole && (!needs_proof || seems_independent(p, last_item(whole), d))) {
        share_loop(p, whole, d);
        s->kind = RF_STMT_BLOCK; // The loop has taken the clauses.
        s->items = s->body->items;
        s->body = NULL;
        return;
    }
    s->within = d->clauses;
    s->starts_team = d->starts_team;
    if (d->starts_team) share_region(p, s);
}

bool rf_parse_pragma(rf_parser *p) {
    rf_directive d = rf_parse_directive(p);
    if (d.excludes) {
        skip_pragmas(p);
        rf_parse_construct(p, d.token, RF_STMT_EXCLUSIVE, NULL)->exclusion = d.exclusion;
    } else if (d.starts_team || d.shares_loop || d.is_unproven || d.clauses.count) {
        region(p, &d);
    } else {
        return false;
    }
    return true;
}
