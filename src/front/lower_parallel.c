// Parallel loops, and the copies of variables that their clauses ask for.
//
// Each trip counts as a thread. A parallel region is run by a team of one, outside its loops.
#include <math.h>

#include "front/fallback.h"
#include "front/independence.h"
#include "front/storage.h"

// ---- Clauses

rf_number rf_clause_identity(rf_builder *b, const rf_clause *clause, rf_dtype type) {
    rf_op op = clause->op;
    if (clause->is_logical) return rf_number_const(b, type, op == RF_OP_MIN);
    if (op != RF_OP_MIN && op != RF_OP_MAX && op != RF_OP_AND)
        return rf_number_const(b, type, op == RF_OP_MUL ? 1 : -0.0);
    rf_instr *value = op == RF_OP_AND || type == RF_BOOL
                          ? rf_ir_int(b, type, -(op != RF_OP_MAX))
                          : rf_ir_float(b, type, op == RF_OP_MIN ? INFINITY : -INFINITY);
    return (rf_number){type, {value}};
}

// A loop that compares with < or > passes over NaN.
rf_op rf_clause_op(const rf_clause *clause, rf_dtype type) {
    if (rf_is_float(type) && clause->op == RF_OP_MIN) return RF_OP_FMIN;
    return rf_is_float(type) && clause->op == RF_OP_MAX ? RF_OP_FMAX : clause->op;
}

static rf_storage *reduced(rf_lowerer *l, const rf_clause *clause, rf_storage *whole) {
    if (whole->kind == RF_STORAGE_REDUCED) return whole;
    const void *key[] = {whole, clause};
    rf_storage *view = rf_dict_get(&l->findings->statics, key, sizeof key);
    if (view) return view;
    view = rf_storage_new(l, (rf_storage){.kind = RF_STORAGE_REDUCED,
                                          .name = whole->name,
                                          .type = whole->type,
                                          .inner = whole,
                                          .reduction = clause});
    rf_dict_set(&l->findings->statics, l->findings->arena, key, sizeof key, view);
    return view;
}

static rf_address reduced_address(rf_lowerer *l, const rf_clause *clause, rf_address whole) {
    rf_address view = {rf_ir_int(&l->b, RF_I32, 0), whole.offset, {0}};
    for (int i = 0; i < whole.targets.count; i++)
        rf_memory_redirect(l, clause->name->token, &view, whole, i,
                           reduced(l, clause, whole.targets.at[i]));
    return view;
}

static rf_lvalue object_named(rf_lowerer *l, const rf_expr *name) {
    return (rf_lvalue){name->token, name->type, NULL, rf_lower_variable_address(l, name)};
}

// Gives the name a new storage, and gives its old meaning.
static const rf_meaning *replace(rf_lowerer *l, const rf_expr *name, const rf_datum *value) {
    rf_address fresh = rf_lower_allocate(l, name->variable, value == NULL);
    if (value) rf_memory_store(l, &(rf_lvalue){name->token, name->type, NULL, fresh}, value);
    return rf_lower_rebind(l, name->variable, &(rf_meaning){.datum.address = fresh});
}

static rf_storage *storage_named(rf_lowerer *l, const rf_expr *name) {
    return rf_lower_variable_address(l, name).targets.at[0];
}

// && and || turn a number into 0 or 1, but only if some trip assigns to it.
static bool needs_witness(const rf_clause *clause) {
    return clause->is_logical && clause->name->type->dtype != RF_BOOL;
}

static const rf_meaning *open_term(rf_lowerer *l, const rf_clause *clause) {
    const rf_expr *name = clause->name;
    const rf_meaning *outer = replace(
        l, name, &(rf_datum){.number = rf_clause_identity(&l->b, clause, name->type->dtype)});
    if (!needs_witness(clause)) return outer;
    const rf_ctype *type = rf_basic_type(RF_C_BOOL);
    rf_lvalue witness = {name->token, type, NULL,
                         rf_memory_automatic(l, name->token, name->variable->name, type, 1)};
    rf_memory_store(l, &witness, NULL);
    storage_named(l, name)->witness = rf_clone(l->b.arena, &witness, 1, sizeof witness);
    return outer;
}

// Gives whether the term has been assigned to. Atomics change it with no store.
static rf_instr *dismiss_witness(rf_lowerer *l, const rf_clause *clause, rf_number term) {
    rf_builder *b = &l->b;
    rf_storage *storage = storage_named(l, clause->name);
    rf_instr *stored = rf_memory_load(l, storage->witness).number.part[0];
    storage->witness = NULL;
    rf_instr *truth = rf_ir_cast(b, term.part[0], RF_BOOL);
    return rf_ir_op(b, OR, stored, clause->op == RF_OP_MAX ? truth : rf_ir_op(b, NOT, truth));
}

static rf_number combined(rf_builder *b, const rf_clause *clause, rf_number total, rf_number term,
                          rf_instr *is_assigned) {
    if (!is_assigned)
        return rf_number_apply(b, rf_clause_op(clause, total.type), (rf_number[]){total, term});
    rf_instr *both[] = {rf_ir_cast(b, total.part[0], RF_BOOL),
                        rf_ir_cast(b, term.part[0], RF_BOOL)};
    rf_instr *truth = rf_ir_apply(b, clause->op == RF_OP_MAX ? RF_OP_OR : RF_OP_AND, both);
    total.part[0] =
        rf_ir_op(b, SELECT, is_assigned, rf_ir_cast(b, truth, total.type), total.part[0]);
    return total;
}

static const rf_meaning *open_total(rf_lowerer *l, const rf_expr *name) {
    const rf_lvalue *witness = storage_named(l, name)->witness;
    rf_datum value = rf_lower_value(l, name);
    const rf_meaning *outer = replace(l, name, &value);
    storage_named(l, name)->witness = witness;
    return outer;
}

static const rf_meaning *open_clause(rf_lowerer *l, const rf_clause *clause) {
    const rf_expr *name = clause->name;
    if (clause->kind == RF_CLAUSE_PRIVATE) return replace(l, name, NULL);
    if (clause->kind == RF_CLAUSE_TERM) return open_term(l, clause);
    if (clause->kind == RF_CLAUSE_TOTAL) return open_total(l, name);
    rf_datum value = rf_lower_value(
        l, clause->kind == RF_CLAUSE_SCRATCH ? name->variable->initial.at[0].value : name);
    if (clause->kind != RF_CLAUSE_SECTION) return replace(l, name, &value);
    value.address = reduced_address(l, clause, value.address);
    return name->type->kind == RF_C_POINTER
               ? replace(l, name, &value)
               : rf_lower_rebind(l, name->variable, &(rf_meaning){.datum = value});
}

// The total may be a copy for an outer clause, whose witness hears only of the user's assignments.
static void close_total(rf_lowerer *l, const rf_clause *clause, const rf_meaning *outer) {
    rf_builder *b = &l->b;
    bool is_term = clause->kind == RF_CLAUSE_TERM;
    rf_datum value = rf_lower_value(l, clause->name);
    rf_instr *is_assigned =
        is_term && needs_witness(clause) ? dismiss_witness(l, clause, value.number) : NULL;
    rf_lower_rebind(l, clause->name->variable, outer);
    rf_lvalue total = object_named(l, clause->name);
    if (is_term)
        value.number =
            combined(b, clause, rf_memory_load(l, &total).number, value.number, is_assigned);
    rf_storage *storage = total.address.targets.at[0];
    const rf_lvalue *witness = storage->witness;
    storage->witness = NULL;
    rf_memory_store(l, &total, &value);
    storage->witness = witness;
    if (!witness || !is_assigned) return;
    rf_datum heard = rf_memory_load(l, witness);
    heard.number.part[0] = rf_ir_op(b, OR, heard.number.part[0], is_assigned);
    rf_memory_store(l, witness, &heard);
}

static void close_clause(rf_lowerer *l, const rf_clause *clause, const rf_meaning *outer) {
    if (clause->kind == RF_CLAUSE_TERM || clause->kind == RF_CLAUSE_TOTAL)
        close_total(l, clause, outer);
    else
        rf_lower_rebind(l, clause->name->variable, outer);
}

static const rf_meaning **open_clauses(rf_lowerer *l, const rf_clauses *clauses) {
    const rf_meaning **outer = RF_NEW(l->b.arena, const rf_meaning *, (size_t)clauses->count);
    for (int i = 0; i < clauses->count; i++) outer[i] = open_clause(l, &clauses->at[i]);
    return outer;
}

static void close_clauses(rf_lowerer *l, const rf_clauses *clauses, const rf_meaning **outer) {
    for (int i = clauses->count - 1; i >= 0; i--) close_clause(l, &clauses->at[i], outer[i]);
}

void rf_lower_region(rf_lowerer *l, const rf_stmt *s) {
    rf_threading around = l->threading;
    l->threading.in_team |= s->starts_team;
    rf_fallback_enter(l, s);
    const rf_meaning **outer = open_clauses(l, &s->within);
    rf_lower_statement(l, s->body);
    l->threading = around;
    close_clauses(l, &s->within, outer);
}

// ---- Loops

// A loop's values, in its counter's promoted type. A pointer counts by its offset.
typedef struct {
    rf_datum start;
    rf_instr *first, *end; // The counter stops short of the end.
    rf_instr *step;        // Positive.
    rf_instr *runs;        // There is at least one trip.
    bool rises;
} course;

static rf_instr *position_of(rf_datum value) {
    return value.number.type ? value.number.part[0] : value.address.offset;
}

static rf_dtype with_sign(rf_dtype type, bool is_signed) {
    return rf_integer_type(rf_dtype_size(type), is_signed);
}

static void find_step(rf_lowerer *l, const rf_stmt *s, course *c) {
    rf_builder *b = &l->b;
    const rf_range *range = s->range;
    rf_dtype type = with_sign(c->first->type, true);
    rf_instr *step = rf_ir_cast(b, rf_lower_real(l, range->stride), type);
    if (range->subtracts) step = rf_ir_op(b, NEG, step);
    c->rises = range->rises;
    if (range->test == RF_OP_NE) {
        if (!rf_ir_is_const(step))
            rf_error_at(s->step->token, "with != the step must be a constant; test with < or >");
        c->rises = rf_scalar_to_int(type, step->bits) > 0;
    }
    c->step = c->rises ? step : rf_ir_op(b, NEG, step);
    if (rf_ir_is_const(step) && rf_scalar_to_int(type, c->step->bits) <= 0)
        rf_error_at(s->step->token, "this step never brings the counter to its bound");
}

static course find_course(rf_lowerer *l, const rf_stmt *s) {
    rf_builder *b = &l->b;
    const rf_range *range = s->range;
    const rf_ctype *own = range->counter->type;
    rf_dtype type = own->dtype ? rf_integer_promotion(own)->dtype : RF_I64;
    course c = {.start = rf_lower_value(l, range->first)};
    c.first = rf_ir_cast(b, position_of(c.start), type);
    rf_instr *bound = position_of(rf_lower_value(l, range->bound));
    find_step(l, s, &c);

    bool includes = range->test == RF_OP_LE;
    rf_instr *order[] = {rf_ir_cast(b, c.first, bound->type), bound, NULL};
    order[2] = order[0];
    c.runs = rf_ir_apply(b, includes ? RF_OP_LE : RF_OP_LT, order + !c.rises);
    c.end = rf_ir_cast(b, bound, type);
    rf_instr *one = rf_ir_int(b, c.step->type, 1);
    if (!l->threading.depth) { // A check between nested loops would keep them from collapsing.
        rf_instr *wraps = rf_ir_op(b, NE, rf_ir_cast(b, c.end, bound->type), bound);
        if (bound->type != type)
            rf_lower_fail_if(l, rf_ir_op(b, AND, c.runs, wraps),
                             "the bound is too large for the loop's counter; use int64_t");
        rf_lower_fail_if(l, rf_ir_op(b, AND, c.runs, rf_ir_op(b, LT, c.step, one)),
                         "the step never brings the counter to its bound");
    }
    c.step = rf_ir_cast(b, rf_ir_op(b, MAX, c.step, one), type);
    if (includes) c.end = rf_ir_op(b, ADD, c.end, rf_ir_int(b, type, c.rises ? 1 : -1));
    if (bound->type != type) c.end = rf_ir_op(b, SELECT, c.runs, c.end, c.first);
    return c;
}

// How far the counter is from the end at first. A signed type might not hold that.
static rf_instr *distance_of(rf_builder *b, const course *c) {
    rf_instr *gap = rf_ir_op(b, SUB, c->rises ? c->end : c->first, c->rises ? c->first : c->end);
    rf_dtype type = with_sign(gap->type, false);
    return rf_ir_op(b, SELECT, c->runs, rf_ir_cast(b, gap, type), rf_ir_int(b, type, 0));
}

static rf_instr *counter_after(rf_builder *b, const course *c, rf_instr *distance) {
    rf_instr *both[] = {c->first, rf_ir_cast(b, distance, c->first->type)};
    return rf_ir_apply(b, c->rises ? RF_OP_ADD : RF_OP_SUB, both);
}

static rf_instr *last_counter(rf_builder *b, const course *c) {
    rf_instr *distance = distance_of(b, c), *step = rf_ir_cast(b, c->step, distance->type);
    rf_instr *short_by = rf_ir_op(b, SUB, step, rf_ir_op(b, REM, distance, step));
    return counter_after(b, c, rf_ir_op(b, ADD, distance, rf_ir_op(b, REM, short_by, step)));
}

static rf_instr *open_for(rf_builder *b, rf_instr *first, rf_instr *end, rf_instr *step) {
    return rf_ir_for(b, first, end, step, 0, NULL)->body[0]->params.at[0];
}

// Gives the counter. If the order of trips is free, a loop that falls by ones is run upwards.
static rf_instr *open_course(rf_builder *b, const course *c, bool is_ordered) {
    if (c->rises) return open_for(b, c->first, c->end, c->step);
    if (!is_ordered && rf_ir_is_const(c->step) && c->step->bits == 1)
        return rf_ir_op(b, ADD, open_for(b, c->end, c->first, c->step), c->step);
    rf_instr *distance = distance_of(b, c);
    rf_instr *zero = rf_ir_int(b, distance->type, 0);
    return counter_after(b, c, open_for(b, zero, distance, rf_ir_cast(b, c->step, zero->type)));
}

static rf_datum as_counter(rf_builder *b, const course *c, rf_instr *position) {
    rf_datum value = c->start;
    if (value.number.type)
        value.number.part[0] = rf_ir_cast(b, position, value.number.type);
    else
        value.address.offset = position;
    return value;
}

static void lower_trip_at(rf_lowerer *l, const rf_stmt *s, const rf_datum *position) {
    const rf_expr *counter = s->range->counter;
    const rf_meaning *outer = replace(l, counter, position);
    rf_lower_trip(l, s, l->b.region->owner);
    rf_lower_rebind(l, counter->variable, outer);
}

static void lower_as_threads(rf_lowerer *l, const rf_stmt *s, const course *c) {
    rf_builder *b = &l->b;
    const rf_threading outside = l->threading;
    l->threading =
        (rf_threading){.depth = outside.depth + 1,
                       .team = outside.team,
                       .loop = outside.loop ? outside.loop : s,
                       .proved = s->range->footprint ? s->range->footprint : outside.proved,
                       .stays_parallel = outside.stays_parallel || !s->is_openmp};
    rf_datum position = as_counter(b, c, open_course(b, c, false));
    b->region->owner->bits = RF_FOR_PARALLEL;
    const rf_meaning **within = open_clauses(l, &s->within);
    lower_trip_at(l, s, &position);
    close_clauses(l, &s->within, within);
    rf_ir_close(b);
}

// The thread keeps its copies for the whole loop, and already has its scratch.
static void lower_in_one_thread(rf_lowerer *l, const rf_stmt *s, const course *c) {
    rf_builder *b = &l->b;
    rf_clauses copies = {0};
    for (int i = 0; i < s->within.count; i++)
        if (s->within.at[i].kind != RF_CLAUSE_SCRATCH) RF_PUSH(b->arena, copies, s->within.at[i]);
    if (!s->is_openmp) l->threading.in_team = false; // Its variables are no team's to share out.
    const rf_meaning **outer = open_clauses(l, &copies);
    l->threading.repeats = true;
    rf_datum position = as_counter(b, c, open_course(b, c, true));
    lower_trip_at(l, s, &position);
    rf_ir_close(b);
    close_clauses(l, &copies, outer);
}

// Within a thread, a test would cost more than the loop could gain.
static void lower_as_proved(rf_lowerer *l, const rf_stmt *s, const course *c) {
    rf_builder *b = &l->b;
    rf_instr *holds = rf_lower_independence(l, s->range->footprint, distance_of(b, c));
    if (rf_ir_is_const(holds) || l->threading.depth) {
        (rf_ir_is_const(holds) && holds->bits ? lower_as_threads : lower_in_one_thread)(l, s, c);
        return;
    }
    const rf_threading outside = l->threading;
    rf_ir_if(b, holds);
    lower_as_threads(l, s, c);
    l->threading = outside;
    rf_ir_else(b);
    lower_in_one_thread(l, s, c);
    rf_ir_close(b);
}

void rf_lower_parallel(rf_lowerer *l, const rf_stmt *s) {
    rf_builder *b = &l->b;
    const rf_expr *counter = s->range->counter;
    if (!l->interface)
        rf_error_at(s->first, "RF_MAP runs a function for each element, so this loop cannot be "
                              "parallel as well; run it with RF_CALL");
    course c = find_course(l, s);
    rf_threading outside = l->threading;
    l->threading.in_team = true;
    const rf_meaning **around = open_clauses(l, &s->around);
    rf_fallback_enter(l, s);
    if (s->range->footprint)
        lower_as_proved(l, s, &c);
    else
        (s->is_openmp && l->threading.is_serial ? lower_in_one_thread : lower_as_threads)(l, s, &c);
    l->threading = outside;
    close_clauses(l, &s->around, around);
    if (!s->range->keeps_counter) return;
    rf_lvalue kept = object_named(l, counter);
    rf_datum value = as_counter(b, &c, last_counter(b, &c));
    rf_memory_store(l, &kept, &value);
}
