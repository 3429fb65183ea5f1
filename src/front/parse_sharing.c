// Decides which variables the trips of a parallel loop share.
//
// A region is run by a team of one, and each trip of its loops is then a thread of its own. So what
// belongs to a thread of the team must be shared out again among the trips.
#include "front/typing.h"
#include "front/walk.h"

int rf_find_clause(const rf_clauses *clauses, const rf_variable *variable) {
    int i = clauses->count - 1;
    while (i >= 0 && clauses->at[i].name->variable != variable) i--;
    return i;
}

static void remove_clause(rf_clauses *clauses, int i) {
    if (i >= 0) clauses->at[i] = clauses->at[--clauses->count];
}

static bool has_clause(const rf_stmt *loop, const rf_variable *variable) {
    return rf_find_clause(&loop->within, variable) >= 0 ||
           rf_find_clause(&loop->around, variable) >= 0;
}

// ---- Loops

rf_stmt *rf_nested_for(const rf_stmt *loop) {
    for (rf_stmt *s = loop->body; s->kind == RF_STMT_BLOCK && s->items.count; s = rf_last_item(s)) {
        const rf_stmt *last = rf_last_item(s);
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
    for (const rf_stmt *inner; (inner = rf_nested_for(loop)) && rf_last_item(inner)->range;) {
        loop = rf_last_item(inner);
        remove_clause(&loop->around, rf_find_clause(&loop->around, variable));
        remove_clause(&loop->within, rf_find_clause(&loop->within, variable));
    }
    RF_PUSH(p->arena, loop->within, term);
}

// A thread's copy of a number lasts from trip to trip, so it is copied only once: if the trips do
// depend on each other through it, that is then an error.
void rf_parse_add_clause(rf_parser *p, rf_stmt *loop, rf_clause clause) {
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

// ---- Teams

typedef struct {
    rf_stmt *statement;
    rf_nodes nodes;
} team_loop;

typedef struct {
    rf_nodes all;
    RF_LIST(team_loop) loops;
} team;

// Whether no other parallel construct stands between them.
static bool is_directly_in(const rf_stmt *s, const rf_stmt *region) {
    do s = s->parent;
    while (s && s != region && !s->range && !s->starts_team);
    return s == region;
}

// The call to malloc or calloc that a pointer starts from, or NULL.
static const rf_expr *allocation_of(const rf_variable *variable) {
    if (variable->type->kind != RF_C_POINTER || !variable->initial.count) return NULL;
    const rf_expr *e =
        variable->initial.at[0].value ? rf_uncast(variable->initial.at[0].value) : NULL;
    return e && e->kind == RF_EXPR_INTRINSIC && e->intrinsic == RF_INTRINSIC_ALLOCATE ? e : NULL;
}

// Whether it frees a pointer or tests it for null.
static bool leaves_alone(const rf_expr *e, const rf_variable *pointer) {
    const rf_expr *operand = NULL;
    if (e->kind == RF_EXPR_INTRINSIC && e->intrinsic == RF_INTRINSIC_FREE)
        operand = e->arguments[0];
    if (e->type->kind == RF_C_BOOL && e->kind == RF_EXPR_CAST && e->a->type->base) operand = e->a;
    if (e->kind == RF_EXPR_OPERATION && e->a->type->base) operand = e->a;
    operand = operand ? rf_uncast(operand) : NULL;
    return operand && operand->kind == RF_EXPR_VARIABLE && operand->variable == pointer;
}

// A thread may keep an element for each of its trips, to use in a later loop.
static bool is_indexed_by_trip(rf_arena *arena, const team_loop *loop, const rf_variable *array) {
    for (int i = 0; i < loop->nodes.expressions.count; i++) {
        const rf_expr *e = loop->nodes.expressions.at[i];
        if (e->kind != RF_EXPR_DEREFERENCE || rf_root_of(e) != array) continue;
        rf_nodes index = rf_nodes_of(arena, e);
        if (rf_uses_of(&index, loop->statement->range->counter->variable).mentions) return true;
    }
    return false;
}

static bool is_scratch(rf_arena *arena, const team *t, const rf_variable *variable) {
    int outside = rf_uses_of(&t->all, variable).mentions;
    for (int i = 0; i < t->loops.count; i++) {
        if (variable->type->kind == RF_C_ARRAY || allocation_of(variable))
            if (is_indexed_by_trip(arena, &t->loops.at[i], variable)) return false;
        outside -= rf_uses_of(&t->loops.at[i].nodes, variable).mentions;
    }
    for (int i = 0; allocation_of(variable) && i < t->all.expressions.count; i++)
        outside -= leaves_alone(t->all.expressions.at[i], variable);
    return outside <= 0;
}

// What only the loops use is scratch, and an array that they only add to is a reduction.
static void share_variable(rf_parser *p, const team *t, rf_clause own) {
    const rf_variable *variable = own.name->variable;
    bool owns_array = variable->type->kind == RF_C_ARRAY || allocation_of(variable);
    bool is_fresh = (own.kind == RF_CLAUSE_PRIVATE || own.kind == RF_CLAUSE_SCRATCH) &&
                    is_scratch(p->arena, t, variable);
    for (int i = 0; i < t->loops.count; i++) {
        rf_stmt *loop = t->loops.at[i].statement;
        rf_uses uses = rf_uses_of(&t->loops.at[i].nodes, variable);
        if (!uses.mentions || has_clause(loop, variable)) continue;
        if (own.kind == RF_CLAUSE_TERM || is_fresh)
            rf_parse_add_clause(p, loop, own);
        else if (own.kind != RF_CLAUSE_SECTION && owns_array && uses.sums == uses.mentions)
            rf_parse_add_clause(p, loop,
                                (rf_clause){RF_CLAUSE_SECTION, own.name, RF_OP_ADD, false});
    }
}

void rf_parse_share_out(rf_parser *p, const rf_stmt *region) {
    team t = {.all = rf_nodes_in(p->arena, region)};
    for (int i = 0; i < t.all.statements.count; i++) {
        const rf_stmt *s = t.all.statements.at[i];
        if (s->range && s->range->is_for_team && is_directly_in(s, region))
            RF_PUSH(p->arena, t.loops, (team_loop){(rf_stmt *)s, rf_nodes_in(p->arena, s)});
    }
    if (!t.loops.count) return;
    for (int i = 0; i < region->within.count; i++) share_variable(p, &t, region->within.at[i]);
    for (int i = 0; i < t.all.statements.count; i++) {
        const rf_stmt *s = t.all.statements.at[i];
        if (s->kind != RF_STMT_DECLARATION || !is_directly_in(s, region)) continue;
        const rf_expr *block = allocation_of(s->variable);
        rf_clause own = {.name = rf_typed_variable(p, s->first, s->variable)};
        own.kind = s->variable->initial.count ? RF_CLAUSE_COPY : RF_CLAUSE_PRIVATE;
        if (block && block->argument_count == 1) own.kind = RF_CLAUSE_SCRATCH; // It starts unset.
        share_variable(p, &t, own);
    }
}
