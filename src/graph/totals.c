// The running totals of reductions, and how lanes and threads combine them.
#include "graph/generate.h"

static rf_number identity(rf_generator *g, const rf_node *node) {
    rf_dtype part = rf_part_type(node->type);
    uint64_t real = rf_reduction_identity(node->as.reduction.op, node->type);
    return (rf_number){node->type, {rf_ir_const(&g->b, part, real), rf_ir_const(&g->b, part, 0)}};
}

static int copies(const rf_generator *g) { return rf_on_cpu(g) ? 1 : g->schedule.lanes; }

void rf_totals_add_term(rf_generator *g, rf_totals *t, const rf_term *term) {
    int parts = rf_part_count(term->node->type);
    RF_PUSH(g->b.arena, t->terms, term);
    for (int v = 0; v < copies(g) * parts; v++)
        RF_PUSH(g->b.arena, t->values,
                rf_ir_splat(&g->b, identity(g, term->node).part[v % parts],
                            g->schedule.lanes / copies(g)));
}

static rf_instr **values_of(const rf_generator *g, const rf_totals *t, int index) {
    rf_instr **values = t->values.at;
    for (int i = 0; i < index; i++)
        values += (ptrdiff_t)copies(g) * rf_part_count(t->terms.at[i]->node->type);
    return values;
}

rf_pack rf_total(const rf_generator *g, const rf_totals *t, int index) {
    rf_dtype type = t->terms.at[index]->node->type;
    rf_instr *const *values = values_of(g, t, index);
    rf_pack pack = {.count = copies(g)};
    for (int c = 0; c < pack.count; c++, values += rf_part_count(type))
        pack.at[c] = (rf_number){type, {values[0], rf_is_complex(type) ? values[1] : NULL}};
    return pack;
}

void rf_set_total(const rf_generator *g, rf_totals *t, int index, const rf_pack *pack) {
    rf_instr **values = values_of(g, t, index);
    for (int c = 0; c < copies(g); c++)
        for (int p = 0; p < rf_part_count(pack->at[0].type); p++)
            *values++ = rf_pack_at(pack, c).part[p];
}

rf_pack rf_combined(rf_generator *g, const rf_term *term, const rf_pack *x, const rf_pack *y) {
    rf_pack pack = {.count = copies(g)};
    for (int c = 0; c < pack.count; c++)
        pack.at[c] = rf_number_apply(&g->b, term->node->as.reduction.op,
                                     (rf_number[]){rf_pack_at(x, c), rf_pack_at(y, c)});
    return pack;
}

// Which lanes of a chunk count, or NULL for all. What holds for the whole row does not matter.
static rf_instr *counted_lanes(rf_generator *g, const rf_chunk *chunk) {
    rf_builder *b = &g->b;
    const rf_chunk *row = chunk->row ? chunk->row : &(rf_chunk){0};
    if (chunk->valid != row->valid) return chunk->valid;
    if (chunk->repeats == row->repeats) return NULL;
    return rf_ir_op(b, LE, rf_ir_cast(b, chunk->repeats, RF_I32),
                    rf_ir_lane_id(b, RF_I32, g->schedule.lanes));
}

// x + y. If y is the last link of a chain rule, or its negative, x takes the place of its zero.
static rf_instr *linked_sum(rf_builder *b, rf_instr *x, rf_instr *y) {
    const rf_instr *link = y->op == RF_OP_NEG ? y->args[0] : y;
    const rf_instr *rest = link->op == RF_OP_CHAIN ? link->args[2] : NULL;
    if (rest && rest->op == RF_OP_SPLAT) rest = rest->args[0];
    if (!rest || !rf_ir_is_const(rest) || rest->bits) return rf_ir_op(b, ADD, x, y);
    return rf_ir_op(b, CHAIN, link == y ? link->args[0] : rf_ir_op(b, NEG, link->args[0]),
                    link->args[1], x);
}

static rf_pack accumulated(rf_generator *g, const rf_term *term, const rf_pack *total,
                           const rf_pack *value) {
    if (term->node->as.reduction.op != RF_OP_ADD || !rf_is_float(term->node->type) ||
        !rf_stage_reduces_pairs(g->stage))
        return rf_combined(g, term, total, value);
    rf_pack sum = *total;
    for (int c = 0; c < sum.count; c++)
        sum.at[c].part[0] = linked_sum(&g->b, total->at[c].part[0], rf_pack_at(value, c).part[0]);
    return sum;
}

void rf_totals_accumulate(rf_generator *g, rf_totals *t, rf_chunk *chunk) {
    for (int i = 0; i < t->terms.count; i++) {
        const rf_term *term = t->terms.at[i];
        rf_instr *counted = counted_lanes(g, term->kind == RF_TERM_CROSS ? chunk->row : chunk);
        rf_pack before = rf_total(g, t, i),
                after = accumulated(g, term, &before, rf_value(g, chunk, term->inputs.at[0]));
        for (int c = 0; c < after.count && counted; c++)
            after.at[c] =
                rf_number_op(&g->b, SELECT, {RF_BOOL, {counted}}, after.at[c], before.at[c]);
        rf_set_total(g, t, i, &after);
    }
}

static rf_instr *enter(rf_totals *t, const rf_instr *loop) {
    for (int i = 0; i < t->values.count; i++) t->values.at[i] = loop->body[0]->params.at[1 + i];
    return loop->body[0]->params.at[0];
}

rf_instr *rf_totals_open_loop(rf_generator *g, rf_totals *t, rf_instr *first, rf_instr *end,
                              int64_t step) {
    return enter(
        t, rf_ir_for(&g->b, first, end, rf_index_constant(g, step), t->values.count, t->values.at));
}

void rf_totals_close_loop(rf_generator *g, rf_totals *t) {
    rf_instr *loop = g->b.region->owner;
    if (!rf_ir_jumped(&g->b)) rf_ir_next(&g->b, loop, t->values.count, t->values.at);
    rf_ir_close(&g->b);
    for (int i = 0; i < t->values.count; i++) t->values.at[i] = loop->results[i];
}

static rf_instr **after_position(rf_generator *g, const rf_totals *t, rf_instr *position) {
    rf_instr **carried = RF_NEW(g->b.arena, rf_instr *, 1 + (size_t)t->values.count);
    carried[0] = position;
    for (int i = 0; i < t->values.count; i++) carried[1 + i] = t->values.at[i];
    return carried;
}

rf_instr *rf_totals_open_walk(rf_generator *g, rf_totals *t, rf_instr *first) {
    return enter(t, rf_ir_loop(&g->b, 1 + t->values.count, after_position(g, t, first)));
}

void rf_totals_walk_on(rf_generator *g, const rf_totals *t, rf_instr *walk, rf_instr *next) {
    rf_ir_next(&g->b, walk, 1 + t->values.count, after_position(g, t, next));
}

// ---- Among the threads of a row: by shuffles within a warp, then by shared memory

// How far apart in the block a row's threads are, and the span that they cover.
static int row_spacing(const rf_generator *g) {
    return g->size.columns ? g->schedule.kept_threads : 1;
}
static int row_span(const rf_generator *g) { return row_spacing(g) * g->schedule.reduced_threads; }

static int warp_spacing(const rf_generator *g) {
    int apart = row_spacing(g);
    while (apart < row_span(g) && apart < g->target->warp) apart *= 2;
    return apart;
}

static rf_number combine_warp(rf_generator *g, rf_op op, rf_number x) {
    for (int apart = row_spacing(g); apart < warp_spacing(g); apart *= 2) {
        rf_number other = x;
        for (int p = 0; p < rf_part_count(x.type); p++)
            other.part[p] = rf_ir_shuffle_xor(&g->b, x.part[p], rf_ir_int(&g->b, RF_I32, apart));
        x = rf_number_apply(&g->b, op, (rf_number[]){x, other});
    }
    return x;
}

// Each thread has a slot for each part of each copy. Along a row, a warp's first lane writes for
// it.
typedef struct {
    rf_object *object;
    int slots, apart;
    rf_instr *first; // The slot of the row's first warp.
} exchange;

static exchange publish(rf_generator *g, const rf_pack *pack) {
    rf_builder *b = &g->b;
    int threads = g->schedule.kept_threads * g->schedule.reduced_threads,
        parts = rf_part_count(pack->at[0].type);
    int sharing = g->size.columns ? 1 : g->target->warp;
    rf_instr *thread = rf_position(g, RF_OP_THREAD_ID, 0),
             *shift = rf_index_constant(g, __builtin_ctz((unsigned)sharing));
    exchange e = {.slots = threads / sharing, .apart = warp_spacing(g) / sharing};
    e.first = rf_ir_op(
        b, SHR, rf_ir_op(b, AND, thread, rf_index_constant(g, ~(row_span(g) - warp_spacing(g)))),
        shift);
    e.object = rf_ir_object(b, (rf_object){.space = RF_SPACE_SHARED,
                                           .type = rf_part_type(pack->at[0].type),
                                           .count = (int64_t)e.slots * parts * pack->count});
    if (sharing > 1)
        rf_ir_if(b, rf_ir_op(b, EQ, rf_ir_op(b, AND, thread, rf_index_constant(g, sharing - 1)),
                             rf_index_constant(g, 0)));
    for (int i = 0; i < pack->count * parts; i++)
        rf_ir_store(b, e.object,
                    rf_index_plus(g, rf_ir_op(b, SHR, thread, shift), (int64_t)i * e.slots),
                    pack->at[i / parts].part[i % parts], NULL);
    if (sharing > 1) rf_ir_close(b);
    return e;
}

static rf_number collect(rf_generator *g, exchange e, const rf_node *node, int copy) {
    int parts = rf_part_count(node->type);
    rf_number x = {0};
    for (int warp = 0; warp < row_span(g) / warp_spacing(g); warp++) {
        rf_number other = {.type = node->type};
        for (int p = 0; p < parts; p++)
            other.part[p] = rf_ir_load(
                &g->b, e.object,
                rf_index_plus(g, e.first, warp * e.apart + (copy * parts + p) * e.slots), 1, NULL);
        x = warp ? rf_number_apply(&g->b, node->as.reduction.op, (rf_number[]){x, other}) : other;
    }
    return x;
}

void rf_totals_finish(rf_generator *g, const rf_totals *t, rf_chunk *row) {
    bool crosses_warps = t->terms.count && warp_spacing(g) < row_span(g);
    exchange *exchanges = RF_NEW(g->b.arena, exchange, (size_t)t->terms.count);
    for (int i = 0; i < t->terms.count; i++) {
        rf_op op = t->terms.at[i]->node->as.reduction.op;
        rf_pack *pack = row->values[t->terms.at[i]->id] = RF_NEW(g->b.arena, rf_pack, 1);
        *pack = rf_total(g, t, i);
        if (!g->size.columns) *pack = (rf_pack){1, {rf_fold_lanes(g, op, pack)}, NULL};
        for (int c = 0; c < pack->count; c++) pack->at[c] = combine_warp(g, op, pack->at[c]);
        if (crosses_warps) exchanges[i] = publish(g, pack);
    }
    if (!crosses_warps) return;
    rf_ir_barrier(&g->b);
    g->barriers++;
    for (int i = 0; i < t->terms.count; i++) {
        rf_pack *pack = row->values[t->terms.at[i]->id];
        for (int c = 0; c < pack->count; c++)
            pack->at[c] = collect(g, exchanges[i], t->terms.at[i]->node, c);
    }
}
