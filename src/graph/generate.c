// A stage as a kernel: its threads, its passes over the reduced axis, and its reductions.
//
// Each pass accumulates the reductions whose inputs are ready, then combines them among the threads
// of a row, so that the next pass can use them. The last pass also stores the outputs.
#include "graph/generate.h"

#include <assert.h>

enum { MOST_LOADS_AHEAD = 8 };

typedef struct {
    rf_generator g;
    int *passes_before; // By term: passes that must be over before it is known, plus 1.
    int pass_count;
    const rf_form *kept;
    rf_instr *reduced_end;     // Of the whole axis.
    rf_instr *first, *end;     // This thread's share of it.
    rf_instr *thread, *leader; // Its place in the block, and whether it stores for its row.
    rf_chunk *row, **on_chip;
} kernel;

// ---- What the stage needs

static int passes_before(kernel *k, const rf_term *term);

static int passes_before_form(kernel *k, const rf_form *form) {
    int most = 0;
    for (int i = 0; form && i < form->count; i++) {
        const rf_variable *v = form->summands[i].variable;
        int passes = v->term ? passes_before(k, v->term) : passes_before_form(k, v->dividend);
        if (passes > most) most = passes;
    }
    return most;
}

static int passes_before(kernel *k, const rf_term *term) {
    if (k->passes_before[term->id]) return k->passes_before[term->id] - 1;
    int most = passes_before_form(k, term->address);
    for (int i = 0; i < term->inputs.count; i++) {
        int passes = passes_before(k, term->inputs.at[i]);
        if (passes > most) most = passes;
    }
    most += term->kind == RF_TERM_REDUCE;
    k->passes_before[term->id] = most + 1;
    return most;
}

static bool is_for_row(const rf_stage *stage, const rf_output *output) {
    return stage->reduced && !(output->value->axes & stage->reduced);
}

static int count_passes(kernel *k) {
    const rf_stage *stage = k->g.stage;
    int count = 0;
    for (int i = 0; i < stage->terms.count; i++) {
        const rf_term *term = stage->terms.at[i];
        int passes = passes_before(k, term) + ((term->axes & stage->reduced) != 0);
        if (passes > count) count = passes;
    }
    return count;
}

static void note_element(rf_workload *work, const rf_node *node) {
    int size = (int)rf_dtype_size(node->type);
    if (size < work->narrowest) work->narrowest = size;
    if (size > work->widest) work->widest = size;
}

static rf_workload workload_of(const kernel *k) {
    const rf_stage *stage = k->g.stage;
    rf_workload work = {.cost = stage->cost, .narrowest = INT32_MAX, .revisits = k->pass_count > 1};
    work.scatters = stage->outputs.at[0].node->kind == RF_NODE_SCATTER;
    for (int i = 0; i < stage->outputs.count; i++) note_element(&work, stage->outputs.at[i].node);
    for (int i = 0; i < stage->terms.count; i++) {
        const rf_term *term = stage->terms.at[i];
        if (term->kind == RF_TERM_LOAD && term->axes) note_element(&work, term->node);
        work.complex |= rf_is_complex(term->node->type);
    }
    return work;
}

// 32 bits are faster on a GPU. They need room for a roll's doubled range and a last, ragged block.
static rf_dtype index_type_for(const rf_generator *g) {
    const int64_t limit = 1 << 30;
    bool small = !rf_on_cpu(g) && g->size.kept <= limit && g->size.reduced <= limit;
    for (int i = 0; i < g->stage->terms.count; i++)
        small &= g->stage->terms.at[i]->node->size <= limit;
    for (int i = 0; i < g->stage->outputs.count; i++)
        small &= g->stage->outputs.at[i].node->size <= limit;
    return small ? RF_U32 : RF_U64;
}

static const rf_form *flatten(rf_generator *g, unsigned axes, unsigned into) {
    int64_t extents[RF_MAX_AXES];
    const rf_form *index[RF_MAX_AXES];
    const rf_form *flat =
        rf_form_axis(g->algebra, __builtin_ctz(into), rf_stage_points(g->stage, axes));
    int rank = 0;
    for (unsigned rest = axes; rest; rest &= rest - 1)
        extents[rank++] = g->stage->extents[__builtin_ctz(rest)];
    rf_form_unravel(g->algebra, flat, rank, extents, index);
    rank = 0;
    for (unsigned rest = axes; rest; rest &= rest - 1) g->flat[__builtin_ctz(rest)] = index[rank++];
    return flat;
}

// ---- Chunks

static rf_instr *plus(rf_generator *g, rf_instr *x, int64_t constant) {
    return rf_ir_op(&g->b, ADD, x, rf_index_constant(g, constant));
}

static rf_instr *times(rf_generator *g, rf_instr *x, int64_t constant) {
    return rf_ir_op(&g->b, MUL, x, rf_index_constant(g, constant));
}

static rf_instr *position(rf_generator *g, rf_op op, int axis) {
    return rf_ir_cast(&g->b, rf_ir_position(&g->b, op, axis), g->index_type);
}

static rf_instr *both(rf_generator *g, rf_instr *x, rf_instr *y) {
    return x && y ? rf_ir_op(&g->b, AND, x, y) : x ? x : y;
}

// A chunk at a position on the kept axis or, within a row, on the reduced one. If `end` is given
// the chunk may lie past it: a GPU's then moves to `spare`, and a CPU's back until it fits.
static rf_chunk *chunk_at(rf_generator *g, rf_chunk *row, rf_instr *at, rf_instr *end,
                          rf_instr *spare) {
    rf_builder *b = &g->b;
    rf_chunk *chunk = RF_NEW(b->arena, rf_chunk, 1);
    if (row) *chunk = *row;
    chunk->row = row;
    chunk->along = g->size.columns ? RF_KEPT : row ? RF_REDUCED : 0;
    chunk->values = RF_NEW(b->arena, rf_pack *, (size_t)g->stage->terms.count);
    rf_instr *moved = at;
    if (end && rf_on_cpu(g)) {
        moved = rf_ir_op(b, MIN, at, plus(g, end, -g->schedule.lanes));
        chunk->repeats = rf_ir_op(b, SUB, at, moved);
    } else if (end) {
        rf_instr *inside = rf_ir_op(b, LT, at, end);
        moved = rf_ir_op(b, SELECT, inside, at, spare);
        chunk->valid = both(g, chunk->valid, inside);
    }
    *(row ? &chunk->reduced : &chunk->kept) = moved;
    return chunk;
}

// A GPU's compiler does not move loads past the branches inside math functions.
static void load_ahead(kernel *k, int pass, int count, rf_chunk *const *chunks) {
    int started = 0;
    for (int i = 0; i < k->g.stage->terms.count && !rf_on_cpu(&k->g); i++) {
        const rf_term *term = k->g.stage->terms.at[i];
        if (term->kind != RF_TERM_LOAD || passes_before(k, term) > pass ||
            started++ >= MOST_LOADS_AHEAD)
            continue;
        for (int c = 0; c < count; c++) rf_value(&k->g, chunks[c], term);
    }
}

// Everything is read before anything is written, since an output may replace an input.
static void store_outputs(kernel *k, int count, rf_chunk *const *chunks) {
    rf_generator *g = &k->g;
    for (int writing = 0; writing < 2; writing++)
        for (int i = 0; i < count * g->stage->outputs.count; i++) {
            const rf_output *output = &g->stage->outputs.at[i / count];
            if (is_for_row(g->stage, output)) continue;
            const rf_pack *value = rf_value(g, chunks[i % count], output->value);
            if (writing)
                rf_put(g, chunks[i % count], output->node,
                       rf_form_substitute(g->algebra, output->address, g->flat), NULL, value);
        }
}

static void store_row_outputs(kernel *k) {
    rf_generator *g = &k->g;
    rf_chunk leader = *k->row;
    leader.valid = both(g, leader.valid, k->leader);
    for (int i = 0; i < g->stage->outputs.count; i++) {
        const rf_output *output = &g->stage->outputs.at[i];
        if (!is_for_row(g->stage, output)) continue;
        const rf_pack *value = rf_value(g, k->row, output->value);
        if (output->address) {
            rf_put(g, &leader, output->node,
                   rf_form_substitute(g->algebra, output->address, g->flat), NULL, value);
            continue;
        }
        rf_instr *piece = position(g, RF_OP_BLOCK_ID, 1);
        if (g->size.columns)
            piece = rf_ir_op(&g->b, MUL, piece, rf_index_argument(g, g->size.kept));
        int64_t stride = g->size.columns ? 1 : output->node->shape.dim[1];
        rf_put(g, &leader, output->node,
               rf_form_add(g->algebra, rf_form_constant(g->algebra, 0), stride, k->kept), piece,
               value);
    }
}

// ---- Reductions

// The running totals of one pass, as the values that its loop carries.
typedef struct {
    RF_LIST(const rf_term *) terms;
    RF_LIST(rf_instr *) values;
    int copies; // Of each total.
} totals;

static rf_number identity(rf_generator *g, const rf_node *node) {
    rf_dtype part = rf_part_type(node->type);
    uint64_t real = rf_reduction_identity(node->as.reduction.op, node->type);
    return (rf_number){node->type, {rf_ir_const(&g->b, part, real), rf_ir_const(&g->b, part, 0)}};
}

static totals start_totals(kernel *k, int pass) {
    rf_generator *g = &k->g;
    totals t = {.copies = rf_on_cpu(g) ? 1 : g->schedule.lanes};
    for (int i = 0; i < g->stage->terms.count; i++) {
        const rf_term *term = g->stage->terms.at[i];
        if (term->kind != RF_TERM_REDUCE || passes_before(k, term) != pass + 1) continue;
        RF_PUSH(g->b.arena, t.terms, term);
        int parts = rf_part_count(term->node->type);
        for (int v = 0; v < t.copies * parts; v++)
            RF_PUSH(g->b.arena, t.values,
                    rf_ir_splat(&g->b, identity(g, term->node).part[v % parts],
                                g->schedule.lanes / t.copies));
    }
    return t;
}

static rf_number number_from(rf_dtype type, rf_instr *const *values) {
    return (rf_number){type, {values[0], rf_is_complex(type) ? values[1] : NULL}};
}

// Which lanes of a chunk add to a total, or NULL for all.
static rf_instr *counted_lanes(rf_generator *g, const rf_chunk *chunk) {
    rf_builder *b = &g->b;
    if (chunk->valid != chunk->row->valid) return chunk->valid;
    if (chunk->repeats == chunk->row->repeats) return NULL;
    return rf_ir_op(b, LE, rf_ir_cast(b, chunk->repeats, RF_I32),
                    rf_ir_lane_id(b, RF_I32, g->schedule.lanes));
}

static void accumulate(rf_generator *g, rf_chunk *chunk, totals *t) {
    rf_instr *counted = counted_lanes(g, chunk), **total = t->values.at;
    for (int i = 0; i < t->terms.count * t->copies; i++) {
        const rf_term *term = t->terms.at[i / t->copies];
        const rf_node *node = term->node;
        rf_number before = number_from(node->type, total);
        rf_number x = rf_pack_at(rf_value(g, chunk, term->inputs.at[0]), i % t->copies);
        rf_number after = rf_number_apply(&g->b, node->as.reduction.op, (rf_number[]){before, x});
        if (counted) after = rf_number_op(&g->b, SELECT, {RF_BOOL, {counted}}, after, before);
        for (int p = 0; p < rf_part_count(node->type); p++) *total++ = after.part[p];
    }
}

// Every thread of the row gets the same result: by shuffles within a warp, then by shared memory.
static rf_number combine_threads(kernel *k, rf_op op, rf_number x) {
    rf_generator *g = &k->g;
    rf_builder *b = &g->b;
    int parts = rf_part_count(x.type),
        threads = g->schedule.kept_threads * g->schedule.reduced_threads;
    int apart = g->size.columns ? g->schedule.kept_threads : 1,
        span = apart * g->schedule.reduced_threads;
    for (; apart < span && apart < g->target->warp; apart *= 2) {
        rf_number other = x;
        for (int p = 0; p < parts; p++)
            other.part[p] = rf_ir_shuffle_xor(b, x.part[p], rf_ir_int(b, RF_I32, apart));
        x = rf_number_apply(b, op, (rf_number[]){x, other});
    }
    if (apart == span) return x;

    rf_object *shared = rf_ir_object(b, (rf_object){.space = RF_SPACE_SHARED,
                                                    .type = rf_part_type(x.type),
                                                    .count = (int64_t)threads * parts});
    for (int p = 0; p < parts; p++)
        rf_ir_store(b, shared, plus(g, k->thread, (int64_t)p * threads), x.part[p], NULL);
    rf_ir_barrier(b);
    rf_instr *first = rf_ir_op(b, AND, k->thread, rf_index_constant(g, ~(span - apart)));
    for (int offset = 0; offset < span; offset += apart) {
        rf_number other = x;
        for (int p = 0; p < parts; p++)
            other.part[p] = rf_ir_load(b, shared, plus(g, first, offset + p * threads), 1, NULL);
        x = offset ? rf_number_apply(b, op, (rf_number[]){x, other}) : other;
    }
    return x;
}

static void finish_totals(kernel *k, const totals *t) {
    rf_generator *g = &k->g;
    rf_instr *const *total = t->values.at;
    for (int i = 0; i < t->terms.count; i++) {
        const rf_node *node = t->terms.at[i]->node;
        rf_pack *pack = k->row->values[t->terms.at[i]->id] = RF_NEW(g->b.arena, rf_pack, 1);
        for (; pack->count < t->copies; total += rf_part_count(node->type))
            pack->at[pack->count++] = number_from(node->type, total);
        if (!g->size.columns)
            *pack = (rf_pack){1, {rf_fold_lanes(g, node->as.reduction.op, pack)}, NULL};
        for (int c = 0; c < pack->count; c++)
            pack->at[c] = combine_threads(k, node->as.reduction.op, pack->at[c]);
    }
}

// ---- Passes

// From one of a thread's chunks to its next, along the reduced axis.
static int64_t reduced_step(const rf_generator *g) {
    return (int64_t)g->schedule.reduced_threads * (g->size.columns ? 1 : g->schedule.lanes);
}

static rf_chunk **chunks_from(kernel *k, rf_instr *first) {
    rf_generator *g = &k->g;
    int count = g->schedule.chunks;
    bool ragged = g->size.reduced % (reduced_step(g) * count) != 0;
    rf_chunk **chunks = RF_NEW(g->b.arena, rf_chunk *, (size_t)count);
    for (int c = 0; c < count; c++) {
        bool may_overrun =
            ragged && (rf_on_cpu(g) || (g->schedule.on_chip ? c == count - 1 : c > 0));
        chunks[c] = chunk_at(g, k->row, plus(g, first, c * reduced_step(g)),
                             may_overrun ? k->reduced_end : NULL, rf_index_constant(g, 0));
    }
    return chunks;
}

static void visit_chunks(kernel *k, int pass, rf_chunk *const *chunks, totals *t) {
    load_ahead(k, pass, k->g.schedule.chunks, chunks);
    for (int c = 0; c < k->g.schedule.chunks; c++) accumulate(&k->g, chunks[c], t);
    if (pass == k->pass_count - 1) store_outputs(k, k->g.schedule.chunks, chunks);
}

static void run_pass(kernel *k, int pass) {
    rf_generator *g = &k->g;
    for (int i = 0; i < g->stage->terms.count; i++) {
        const rf_term *term = g->stage->terms.at[i];
        if (!(term->axes & g->stage->reduced) && passes_before(k, term) <= pass)
            rf_value(g, k->row, term);
    }
    totals t = start_totals(k, pass);
    if (k->on_chip) {
        visit_chunks(k, pass, k->on_chip, &t);
    } else {
        rf_instr *step = rf_index_constant(g, reduced_step(g) * g->schedule.chunks);
        rf_instr *loop = rf_ir_for(&g->b, k->first, k->end, step, t.values.count, t.values.at);
        rf_instr *const *params = loop->body[0]->params.at;
        for (int i = 0; i < t.values.count; i++) t.values.at[i] = params[1 + i];
        visit_chunks(k, pass, chunks_from(k, params[0]), &t);
        rf_ir_next(&g->b, loop, t.values.count, t.values.at);
        rf_ir_close(&g->b);
        t.values.at = loop->results;
    }
    finish_totals(k, &t);
}

// `offset` is where this thread starts, within the row or within its block's piece of it.
static void reduce_row(kernel *k, rf_chunk *row, rf_instr *offset) {
    rf_generator *g = &k->g;
    rf_builder *b = &g->b;
    k->row = row;
    k->first = offset;
    k->end = k->reduced_end = rf_index_argument(g, g->size.reduced);
    if (g->stage->piece) {
        rf_instr *piece = rf_index_argument(g, g->stage->piece);
        rf_instr *start = rf_ir_op(b, MUL, position(g, RF_OP_BLOCK_ID, 1), piece);
        k->first = rf_ir_op(b, ADD, start, offset);
        k->end = rf_ir_op(b, MIN, rf_ir_op(b, ADD, start, piece), k->end);
    }
    if (g->schedule.on_chip) k->on_chip = chunks_from(k, k->first);
    for (int pass = 0; pass < k->pass_count; pass++) run_pass(k, pass);
    store_row_outputs(k);
}

// ---- Blocks

// A task takes `grain` kept elements, and the last takes what is left over as well.
static void build_for_cpu(kernel *k) {
    rf_generator *g = &k->g;
    rf_builder *b = &g->b;
    int step = g->size.columns ? g->schedule.lanes : 1;
    rf_instr *task = position(g, RF_OP_BLOCK_ID, 0),
             *grain = rf_index_argument(g, g->schedule.grain);
    rf_instr *all = rf_index_argument(g, g->size.kept), *first = rf_ir_op(b, MUL, task, grain);
    rf_instr *is_last = rf_ir_op(b, EQ, plus(g, task, 1), position(g, RF_OP_BLOCK_COUNT, 0));
    rf_instr *end = rf_ir_op(b, SELECT, is_last, all, rf_ir_op(b, ADD, first, grain));
    rf_instr *at =
        rf_ir_for(b, first, end, rf_index_constant(g, step), 0, NULL)->body[0]->params.at[0];
    rf_chunk *chunk = chunk_at(g, NULL, at, g->size.kept % step ? all : NULL, NULL);
    if (g->stage->reduced)
        reduce_row(k, chunk, rf_index_constant(g, 0));
    else
        store_outputs(k, 1, &chunk);
    rf_ir_close(b);
}

static void build_gpu_map(kernel *k) {
    rf_generator *g = &k->g;
    int count = g->schedule.chunks;
    int64_t step = (int64_t)g->schedule.kept_threads * g->schedule.lanes;
    rf_instr *end = rf_index_argument(g, g->size.kept);
    rf_instr *first = rf_ir_op(&g->b, ADD, times(g, position(g, RF_OP_BLOCK_ID, 0), step * count),
                               times(g, k->thread, g->schedule.lanes));
    rf_ir_if(&g->b, rf_ir_op(&g->b, LT, first, end));
    rf_chunk **chunks = RF_NEW(g->b.arena, rf_chunk *, (size_t)count);
    for (int c = 0; c < count; c++)
        chunks[c] = chunk_at(g, NULL, plus(g, first, c * step), c ? end : NULL, first);
    load_ahead(k, 0, count, chunks);
    store_outputs(k, count, chunks);
    rf_ir_close(&g->b);
}

// Neighbouring threads take neighbouring memory: along the row, or across the columns.
static void build_gpu_reduction(kernel *k) {
    rf_generator *g = &k->g;
    rf_builder *b = &g->b;
    rf_schedule s = g->schedule;
    bool columns = g->size.columns;
    int inner = columns ? s.kept_threads : s.reduced_threads;
    rf_instr *near =
        times(g, rf_ir_op(b, AND, k->thread, rf_index_constant(g, inner - 1)), s.lanes);
    rf_instr *far =
        inner == s.kept_threads * s.reduced_threads
            ? rf_index_constant(g, 0)
            : rf_ir_op(b, SHR, k->thread, rf_index_constant(g, __builtin_ctz((unsigned)inner)));
    int64_t per_block = (int64_t)s.kept_threads * (columns ? s.lanes : 1);
    rf_instr *kept =
        rf_ir_op(b, ADD, times(g, position(g, RF_OP_BLOCK_ID, 0), per_block), columns ? near : far);
    rf_instr *end = g->size.kept % per_block ? rf_index_argument(g, g->size.kept) : NULL;
    k->leader = rf_ir_op(b, EQ, columns ? far : near, rf_index_constant(g, 0));
    reduce_row(k, chunk_at(g, NULL, kept, end, rf_index_constant(g, 0)), columns ? far : near);
}

rf_func *rf_generate(rf_algebra *algebra, const rf_stage *stage, rf_arena *lasting,
                     rf_planned_launch *launch) {
    kernel k = {.g = {.b = rf_ir_begin(algebra->arena, stage->reduced ? "reduce" : "map"),
                      .algebra = algebra,
                      .stage = stage,
                      .target = &stage->outputs.at[0].node->device->target,
                      .lasting = lasting,
                      .launch = launch}};
    rf_generator *g = &k.g;
    unsigned kept = rf_stage_all(stage) & ~stage->reduced;
    k.passes_before = RF_NEW(algebra->arena, int, (size_t)stage->terms.count);
    k.pass_count = count_passes(&k);
    k.kept = flatten(g, kept, RF_KEPT);
    flatten(g, stage->reduced, RF_REDUCED);
    g->size = (rf_reduction_size){rf_stage_points(stage, kept),
                                  rf_stage_points(stage, stage->reduced), stage->columns};
    g->schedule = rf_schedule_for(g->target, g->size, stage->piece, workload_of(&k));
    g->index_type = index_type_for(g);
    assert(rf_on_cpu(g) || g->schedule.lanes <= RF_MAX_COPIES);

    k.thread = position(g, RF_OP_THREAD_ID, 0);
    (rf_on_cpu(g) ? build_for_cpu : stage->reduced ? build_gpu_reduction : build_gpu_map)(&k);
    int threads = g->b.func->block_threads = g->schedule.kept_threads * g->schedule.reduced_threads;
    int64_t pieces = stage->piece ? rf_divide_up(g->size.reduced, stage->piece) : 1;
    launch->shape =
        (rf_launch){.blocks = {g->schedule.blocks, pieces, 1}, .threads = {threads, 1, 1}};
    return rf_ir_finish(&g->b);
}
