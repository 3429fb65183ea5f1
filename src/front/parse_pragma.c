// Applies pragmas to the statements that follow them.
#include "front/directive.h"
#include "front/independence.h"
#include "front/walk.h"

static void share_loop(rf_parser *p, rf_stmt *whole, const rf_directive *d,
                       const rf_footprint *footprint) {
    if (d->serial_clause)
        rf_error_at(d->serial_clause, "a device cannot step this variable from trip to trip; "
                                      "compute it from the loop's counter");
    rf_stmt *loop = rf_parse_make_parallel(p, whole), *inner = loop;
    loop->is_openmp = !d->is_openacc;
    loop->range->is_for_team = !d->starts_team && (p->in_team || !d->is_openacc);
    p->function->is_for_team |= loop->range->is_for_team && !p->in_team;
    loop->range->footprint = footprint;
    for (int64_t i = 1; i < d->collapse && rf_nested_for(inner); i++) {
        if (footprint &&
            !(footprint = rf_find_footprint(p, rf_last_item(rf_nested_for(inner)), &d->clauses)))
            break;
        inner = rf_parse_make_parallel(p, rf_nested_for(inner));
        inner->range->footprint = footprint;
        inner->is_openmp = loop->is_openmp;
    }
    for (int i = 0; i < d->last_values.count; i++) {
        const rf_variable *variable = d->last_values.at[i]->variable;
        if (variable != loop->range->counter->variable)
            loop->serial_reason = "more than its counter is lastprivate; have the last trip store "
                                  "the value in an array";
        for (rf_stmt *s = inner; s != whole; s = s->parent)
            if (s->range && s->range->counter->variable == variable) s->range->keeps_counter = true;
    }
    for (int i = 0; i < d->clauses.count; i++) rf_parse_add_clause(p, loop, d->clauses.at[i]);
}

// A program that is written for both standards has two pragmas on a loop, and one is enough.
static void skip_pragmas(rf_parser *p) {
    while (rf_parse_at(p, "_Pragma")) p->token = rf_token_skip(p->token + 1);
}

static void loop_contents(rf_parser *p) {
    skip_pragmas(p);
    rf_parse_for(p);
}

static void region(rf_parser *p, const rf_directive *d) {
    bool in_team = p->in_team, in_kernels = p->in_kernels;
    p->in_team |= d->starts_team;
    p->in_kernels |= d->is_unproven;
    rf_stmt *s =
        rf_parse_construct(p, d->token, RF_STMT_REGION, d->shares_loop ? loop_contents : NULL);
    bool needs_proof = p->in_kernels && !d->is_independent && d->is_openacc;
    p->in_team = in_team, p->in_kernels = in_kernels;
    rf_stmt *whole = d->shares_loop && !d->is_serial ? rf_last_item(s->body) : NULL;
    const rf_footprint *footprint =
        whole && needs_proof ? rf_find_footprint(p, rf_last_item(whole), &d->clauses) : NULL;
    if (whole && (!needs_proof || footprint)) {
        share_loop(p, whole, d, footprint);
        s->kind = RF_STMT_BLOCK; // The loop has taken the clauses.
        s->items = s->body->items;
        s->body = NULL;
        return;
    }
    s->within = d->clauses;
    s->starts_team = d->starts_team;
    s->is_openmp = !d->is_openacc;
    if (d->has_sections) s->serial_reason = "sections take turns; use parallel loops inside them";
    if (d->starts_team) rf_parse_share_out(p, s);
}

// One thread that starts with a variable's value and leaves its last one there needs no copy.
static void drop_copies_of_last_values(rf_directive *d) {
    for (int i = 0; i < d->last_values.count; i++) {
        int at = rf_find_clause(&d->clauses, d->last_values.at[i]->variable);
        if (at >= 0) d->clauses.at[at] = d->clauses.at[--d->clauses.count];
    }
}

bool rf_parse_pragma(rf_parser *p) {
    rf_directive d = rf_parse_directive(p);
    if (!p->function) return false; // No statement follows.
    drop_copies_of_last_values(&d);
    if (d.excludes) {
        skip_pragmas(p);
        rf_parse_construct(p, d.token, RF_STMT_EXCLUSIVE, NULL)->exclusion = d.exclusion;
    } else if (d.starts_team || d.shares_loop || d.has_sections || d.is_unproven ||
               d.clauses.count) {
        region(p, &d);
    } else {
        return false;
    }
    return true;
}
