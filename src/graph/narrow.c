// A CPU's accesses where rows are so short that most chunks hold the end of one (see stretches.c).
//
// Every lane's address is worked out at once, in a vector of 32 bits, and the elements are
// gathered. But most need only a blend of whole runs: two for a roll, or one for each row of a
// slice.
#include <stdlib.h>

#include "graph/generate.h"

enum {
    MOST_RUNS = 8,   // That cost less than a gather.
    LONG_IN_RUNS = 8 // Chunks. A row of fewer is better read in runs than in stretches.
};

// ---- What an address is like

static bool fits_32_bits(const rf_form *form) {
    for (int i = 0; i < form->count; i++) {
        const rf_variable *v = form->summands[i].variable;
        if (v->kind == RF_GATHERED) return false;
        if (v->kind == RF_QUOTIENT &&
            (v->most >= INT32_MAX / v->divisor || !fits_32_bits(v->dividend)))
            return false;
    }
    return true;
}

// The lanes for which a variable keeps each value, if it only rises or only falls; or else 0.
static int64_t period_of(const rf_variable *v, unsigned along) {
    if (v->kind == RF_AXIS) return 1;
    const rf_summand *moving = NULL;
    for (int i = 0; i < v->dividend->count; i++) {
        if (!(v->dividend->summands[i].variable->axes & along)) continue;
        if (moving) return 0;
        moving = &v->dividend->summands[i];
    }
    return moving && llabs(moving->scale) == 1 ? period_of(moving->variable, along) * v->divisor
                                               : 0;
}

static int64_t least_divisor(const rf_form *form, unsigned along) {
    int64_t least = INT64_MAX;
    for (int i = 0; i < form->count; i++) {
        const rf_variable *v = form->summands[i].variable;
        if (v->kind != RF_QUOTIENT || !(v->axes & along)) continue;
        int64_t within = least_divisor(v->dividend, along);
        if (within < least) least = within;
        if (v->divisor < least) least = v->divisor;
    }
    return least;
}

static int64_t long_row(const rf_generator *g) { return (int64_t)g->schedule.lanes * LONG_IN_RUNS; }

// An address whose quotients seldom change, but for one whose values each give a run.
typedef struct {
    int count;                // 0 for any other.
    const rf_summand *choice; // NULL if there is one run.
} runs;

static runs runs_of(const rf_generator *g, unsigned along, const rf_node *node,
                    const rf_form *address) {
    int64_t stride = rf_lane_stride(address, along), lanes = g->schedule.lanes;
    runs r = {stride == 0 || stride == 1, NULL};
    for (int i = 0; i < address->count && r.count; i++) {
        const rf_summand *s = &address->summands[i];
        int64_t period = s->variable->axes & along ? period_of(s->variable, along) : INT64_MAX;
        if (s->variable->kind == RF_AXIS || period >= long_row(g)) continue;
        int64_t count = s->variable->most == 1 ? 2 : period ? (lanes - 2) / period + 2 : 0;
        // Those of a row that is broadcast would stick out of it.
        bool exist = (count - 1) * llabs(s->scale) + stride * lanes <= node->size / 4;
        r = (runs){!r.choice && exist && count <= MOST_RUNS ? (int)count : 0, s};
    }
    return r;
}

static bool can_be_narrow(const rf_node *node, const rf_form *address) {
    return !rf_is_complex(node->type) && node->size <= INT32_MAX && fits_32_bits(address);
}

bool rf_is_short_in_runs(const rf_generator *g, unsigned along, const rf_term *term,
                         const rf_form *address) {
    return least_divisor(address, along) < long_row(g) && can_be_narrow(term->node, address) &&
           (term->kind != RF_TERM_LOAD || runs_of(g, along, term->node, address).count);
}

bool rf_is_narrow(const rf_generator *g, const rf_chunk *chunk, const rf_node *node,
                  const rf_form *address) {
    return !g->by_stretches && least_divisor(address, chunk->along) < long_row(g) &&
           can_be_narrow(node, address);
}

// ---- Addresses in vectors

static rf_instr *word(rf_generator *g, rf_instr *index) { return rf_ir_cast(&g->b, index, RF_U32); }

// As rf_index_divide.
static rf_instr *divide(rf_generator *g, rf_instr *x, int64_t divisor) {
    int64_t key[] = {divisor, 0, 0}; // Longer than any other.
    rf_instr **by = rf_dict_get(&g->sizes, key, sizeof key);
    if (!by) {
        rf_reciprocal reciprocal = rf_reciprocal_of(divisor, RF_U32);
        by = RF_NEW(g->b.arena, rf_instr *, 2);
        by[0] = rf_argument(g, RF_U32, (uint64_t)reciprocal.multiplier);
        by[1] = rf_argument(g, RF_U32, (uint64_t)reciprocal.shift);
        rf_dict_set(&g->sizes, g->b.arena, key, sizeof key, by);
    }
    return rf_ir_op(&g->b, SHR, rf_ir_op(&g->b, MULHI, x, by[0]), by[1]);
}

static rf_instr *form_in_lanes(rf_generator *g, rf_chunk *chunk, const rf_form *form);

// For a quotient that is 0 or 1.
static rf_instr *is_one(rf_generator *g, rf_chunk *chunk, const rf_variable *v) {
    return rf_ir_op(&g->b, LE, word(g, rf_extent_value(g, v->divisor)),
                    form_in_lanes(g, chunk, v->dividend));
}

static rf_instr *variable_in_lanes(rf_generator *g, rf_chunk *chunk, const rf_variable *v) {
    rf_builder *b = &g->b;
    if (v->kind == RF_QUOTIENT && (v->axes & chunk->along))
        return v->most == 1 ? rf_ir_cast(b, is_one(g, chunk, v), RF_U32)
                            : divide(g, form_in_lanes(g, chunk, v->dividend), v->divisor);
    rf_instr *first = word(g, rf_variable_at(g, chunk, v, rf_index_constant(g, 0)));
    if (!(v->axes & chunk->along)) return first;
    return rf_ir_op(b, ADD, first, rf_ir_lane_id(b, RF_U32, g->schedule.lanes));
}

static rf_instr *form_in_lanes(rf_generator *g, rf_chunk *chunk, const rf_form *form) {
    rf_builder *b = &g->b;
    rf_instr *sum = rf_ir_int(b, RF_U32, 0);
    for (int i = 0; i < form->count; i++) {
        rf_summand s = form->summands[i];
        rf_instr *value = variable_in_lanes(g, chunk, s.variable);
        rf_instr *product = rf_ir_op(b, MUL, value, word(g, rf_extent_value(g, llabs(s.scale))));
        sum = rf_ir_apply(b, s.scale < 0 ? RF_OP_SUB : RF_OP_ADD, (rf_instr *[]){sum, product});
    }
    const rf_form *constant = rf_form_constant(g->algebra, form->constant);
    return rf_ir_op(b, ADD, sum, word(g, rf_form_at(g, chunk, constant, NULL)));
}

static rf_instr *addresses(rf_generator *g, rf_chunk *chunk, const rf_form *address) {
    return rf_ir_cast(&g->b, form_in_lanes(g, chunk, address), RF_I32);
}

// ---- Accesses

static rf_instr *in_lane(rf_generator *g, rf_chunk *chunk, const rf_variable *v, int lane) {
    return rf_variable_at(g, chunk, v, rf_index_constant(g, lane));
}

// Whether the quotients that seldom change do not in this chunk.
static rf_instr *others_hold(rf_generator *g, rf_chunk *chunk, const rf_form *address, runs r) {
    rf_builder *b = &g->b;
    rf_instr *hold = rf_ir_int(b, RF_BOOL, true);
    for (int i = 0; i < address->count; i++) {
        const rf_variable *v = address->summands[i].variable;
        if (v->kind == RF_AXIS || !(v->axes & chunk->along) || &address->summands[i] == r.choice)
            continue;
        rf_instr *last = in_lane(g, chunk, v, g->schedule.lanes - 1);
        hold = rf_ir_op(b, AND, hold, rf_ir_op(b, EQ, in_lane(g, chunk, v, 0), last));
    }
    return hold;
}

// The runs are for consecutive values of the choice.
typedef struct {
    rf_instr *least, *start, *jump; // The first value, where its run starts, and how far the next.
    rf_instr *exist;                // They are read whole.
} placement;

static placement place_runs(rf_generator *g, rf_chunk *chunk, const rf_node *node,
                            const rf_form *address, runs r) {
    rf_builder *b = &g->b;
    int lanes = g->schedule.lanes;
    placement p = {.start = rf_form_at(g, chunk, address, rf_index_constant(g, 0)),
                   .exist = rf_ir_int(b, RF_BOOL, true)};
    if (!r.choice) return p;
    const rf_variable *v = r.choice->variable;
    rf_instr *first = in_lane(g, chunk, v, 0);
    p.least = v->most == 1 ? rf_index_constant(g, 0)
                           : rf_ir_op(b, MIN, first, in_lane(g, chunk, v, lanes - 1));
    p.jump = rf_extent_value(g, llabs(r.choice->scale));
    if (r.choice->scale < 0) p.jump = rf_ir_op(b, NEG, p.jump);
    p.start = rf_ir_op(b, ADD, p.start, rf_ir_op(b, MUL, rf_ir_op(b, SUB, p.least, first), p.jump));
    rf_instr *last = rf_ir_op(b, ADD, p.start, rf_index_times(g, p.jump, r.count - 1));
    rf_instr *end =
        rf_extent_value(g, node->size - rf_lane_stride(address, chunk->along) * (lanes - 1));
    p.exist = rf_ir_op(b, LT, rf_ir_op(b, MAX, p.start, last), end); // Indices are unsigned.
    return p;
}

static rf_instr *blend_runs(rf_generator *g, rf_chunk *chunk, rf_object *object, int lanes, runs r,
                            placement p) {
    rf_builder *b = &g->b;
    rf_instr *blend = rf_ir_load(b, object, p.start, lanes, NULL);
    for (int i = 1; i < r.count; i++) {
        const rf_variable *v = r.choice->variable;
        rf_instr *start = rf_ir_op(b, ADD, p.start, rf_index_times(g, p.jump, i));
        rf_instr *takes =
            v->most == 1
                ? is_one(g, chunk, v)
                : rf_ir_op(b, EQ,
                           rf_ir_op(b, SUB, variable_in_lanes(g, chunk, v), word(g, p.least)),
                           rf_ir_int(b, RF_U32, i));
        blend = rf_ir_op(b, SELECT, takes, rf_ir_load(b, object, start, lanes, NULL), blend);
    }
    return rf_ir_splat(b, blend, g->schedule.lanes);
}

rf_instr *rf_fetch_narrow(rf_generator *g, rf_chunk *chunk, const rf_term *term,
                          const rf_form *address) {
    rf_builder *b = &g->b;
    int lanes = g->schedule.lanes;
    if (term->kind != RF_TERM_LOAD) return rf_ir_cast(b, addresses(g, chunk, address), RF_I64);
    rf_object *object = rf_global(g, term->node, false);
    runs r = runs_of(g, chunk->along, term->node, address);
    if (!r.count) return rf_ir_load(b, object, addresses(g, chunk, address), lanes, NULL);

    placement p = place_runs(g, chunk, term->node, address, r);
    rf_instr *branch = rf_ir_if(b, rf_ir_op(b, AND, p.exist, others_hold(g, chunk, address, r)));
    rf_instr *run =
        blend_runs(g, chunk, object, rf_lane_stride(address, chunk->along) ? lanes : 1, r, p);
    rf_ir_exit(b, branch, 1, &run);
    rf_ir_else(b);
    run = rf_ir_load(b, object, addresses(g, chunk, address), lanes, NULL);
    rf_ir_exit(b, branch, 1, &run);
    rf_ir_close(b);
    return branch->results[0];
}

void rf_put_narrow(rf_generator *g, rf_chunk *chunk, const rf_node *node, const rf_form *address,
                   rf_instr *run) {
    rf_builder *b = &g->b;
    rf_instr *id = rf_ir_lane_id(b, RF_U32, g->schedule.lanes);
    rf_instr *own = chunk->repeats ? rf_ir_op(b, LE, word(g, chunk->repeats), id) : NULL;
    rf_ir_store(b, rf_global(g, node, false), addresses(g, chunk, address), run, own);
}
