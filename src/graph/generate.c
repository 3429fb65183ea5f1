// A stage as a kernel: its threads, its passes over the reduced axis, and its reductions.
//
// Each pass accumulates the reductions whose inputs are ready, then combines them among the threads
// of a row, so that the next pass can use them. The last pass also stores the outputs.
#include <assert.h>

#include "graph/worker.h"

enum {
    MOST_LOADS_AHEAD = 8,
    ALIGNED_ROW = 1024 // Long enough to pay for a second ragged chunk.
};

static bool is_for_row(const rf_stage *stage, const rf_output *output) {
    return stage->reduced && !(output->value->axes & stage->reduced);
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

static rf_instr *both(rf_generator *g, rf_instr *x, rf_instr *y) {
    return x && y ? rf_ir_op(&g->b, AND, x, y) : x ? x : y;
}

rf_chunk *rf_chunk_at(rf_generator *g, rf_chunk *row, rf_instr *at, rf_instr *end,
                      rf_instr *spare) {
    rf_builder *b = &g->b;
    rf_chunk *chunk = RF_NEW(b->arena, rf_chunk, 1);
    if (row) *chunk = *row;
    chunk->row = row;
    chunk->along = g->size.columns ? RF_KEPT : row ? RF_REDUCED : 0;
    chunk->values = RF_NEW(b->arena, rf_pack *, (size_t)g->stage->terms.count);
    rf_instr *moved = at;
    if (end && rf_on_cpu(g)) {
        moved = rf_ir_op(b, MIN, at, rf_index_plus(g, end, -g->schedule.lanes));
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
static void load_ahead(rf_worker *k, int pass, int count, rf_chunk *const *chunks) {
    int started = 0;
    for (int i = 0; i < k->g.stage->terms.count && !rf_on_cpu(&k->g); i++) {
        const rf_term *term = k->g.stage->terms.at[i];
        if (term->kind != RF_TERM_LOAD || rf_passes_before(&k->g, term) > pass ||
            started++ >= MOST_LOADS_AHEAD)
            continue;
        for (int c = 0; c < count; c++) rf_value(&k->g, chunks[c], term);
    }
}

// Everything is read before anything is written, since an output may replace an input.
static void store_outputs(rf_worker *k, int count, rf_chunk *const *chunks) {
    rf_generator *g = &k->g;
    for (int writing = 0; writing < 2; writing++)
        for (int i = 0; i < count * g->stage->outputs.count; i++) {
            const rf_output *output = &g->stage->outputs.at[i / count];
            if (is_for_row(g->stage, output) || output->value->kind == RF_TERM_CROSS) continue;
            const rf_pack *value = rf_value(g, chunks[i % count], output->value);
            if (writing && !rf_set_aside(g, chunks[i % count], output, value))
                rf_put(g, chunks[i % count], output->node,
                       rf_form_substitute(g->algebra, output->address, g->flat), NULL, value);
        }
}

static void store_row_outputs(rf_worker *k) {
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
        rf_instr *piece = g->schedule.run ? k->piece : rf_position(g, RF_OP_BLOCK_ID, 1);
        if (g->size.columns)
            piece = rf_ir_op(&g->b, MUL, piece, rf_index_argument(g, g->size.kept));
        int64_t stride = g->size.columns ? 1 : output->node->shape.dim[1];
        rf_put(g, &leader, output->node,
               rf_form_add(g->algebra, rf_form_constant(g->algebra, 0), stride, k->kept), piece,
               value);
    }
}

int64_t rf_reduced_step(const rf_generator *g) {
    return (int64_t)g->schedule.reduced_threads * (g->size.columns ? 1 : g->schedule.lanes);
}

// Down the columns of a piece that is dealt its rows. `first` is a place among those.
static rf_chunk **dealt_chunks(rf_worker *k, rf_instr *first) {
    rf_generator *g = &k->g;
    int count = g->schedule.chunks;
    bool ragged = g->schedule.run % count || g->size.reduced % count;
    rf_chunk **chunks = RF_NEW(g->b.arena, rf_chunk *, (size_t)count);
    for (int c = 0; c < count; c++)
        chunks[c] = rf_chunk_at(g, k->row, rf_row_of_piece(g, k->piece, rf_index_plus(g, first, c)),
                                ragged && c ? k->reduced_end : NULL, c ? chunks[0]->reduced : NULL);
    return chunks;
}

rf_chunk **rf_chunks_from(rf_worker *k, rf_instr *first) {
    rf_generator *g = &k->g;
    if (g->size.columns && g->schedule.run) return dealt_chunks(k, first);
    int count = g->schedule.chunks;
    bool ragged = g->size.reduced % (rf_reduced_step(g) * count) != 0;
    rf_chunk **chunks = RF_NEW(g->b.arena, rf_chunk *, (size_t)count);
    for (int c = 0; c < count; c++) {
        // A loop's own test covers its first chunk. On chip, only the last piece of a row can end
        // early.
        bool may_overrun =
            rf_on_cpu(g) || (g->schedule.on_chip ? g->stage->piece || c == count - 1 : c > 0);
        rf_instr *spare = g->schedule.on_chip ? rf_index_constant(g, 0) : first;
        chunks[c] = rf_chunk_at(g, k->row, rf_index_plus(g, first, c * rf_reduced_step(g)),
                                ragged && may_overrun ? k->reduced_end : NULL, spare);
    }
    return chunks;
}

// ---- Passes

static void visit_chunks(rf_worker *k, int pass, rf_chunk *const *chunks, rf_totals *t) {
    rf_generator *g = &k->g;
    rf_load_down_chunks(g, chunks);
    load_ahead(k, pass, g->schedule.chunks, chunks);
    for (int c = 0; c < g->schedule.chunks; c++) {
        rf_totals_accumulate(g, t, chunks[c]);
        if (g->stage->rows_walked && pass == k->pass_count - 1) rf_add_to_columns(k, c, chunks[c]);
    }
    if (pass == k->pass_count - 1) store_outputs(k, g->schedule.chunks, chunks);
}

static rf_totals start_totals(rf_worker *k, int pass) {
    rf_totals t = {0};
    for (int i = 0; i < k->g.stage->terms.count; i++) {
        const rf_term *term = k->g.stage->terms.at[i];
        if (term->kind == RF_TERM_REDUCE && rf_passes_before(&k->g, term) == pass + 1)
            rf_totals_add_term(&k->g, &t, term);
    }
    return t;
}

// A CPU's chunks in a map, or in a pass along a row: a plain loop over those that lie within a
// stretch, then any in which it ends, and so on.
static void visit_stretches(rf_worker *k, int pass, rf_instr *first, rf_instr *end, rf_totals *t) {
    rf_generator *g = &k->g;
    rf_builder *b = &g->b;
    int lanes = g->schedule.lanes;
    rf_instr *at = rf_totals_open_walk(g, t, first), *walk = b->region->owner;
    rf_chunk *start = rf_chunk_at(g, k->row, at, NULL, NULL);
    rf_instr *length = rf_stretch_of_stage(g, start, rf_ir_op(b, SUB, end, at));
    rf_instr *seam = rf_ir_op(b, ADD, at, rf_ir_op(b, AND, length, rf_index_constant(g, -lanes)));
    rf_chunk *chunk =
        rf_chunk_at(g, k->row, rf_totals_open_loop(g, t, at, seam, lanes), NULL, NULL);
    chunk->stretch = start;
    const rf_output *output = &g->stage->outputs.at[0];
    bool scatters = output->node->kind == RF_NODE_SCATTER;
    if (scatters)
        rf_ir_if(b, rf_task_owns(g, chunk, rf_form_substitute(g->algebra, output->address, g->flat),
                                 rf_index_constant(g, 0)));
    visit_chunks(k, pass, &chunk, t);
    if (scatters) rf_ir_close(b);
    rf_totals_close_loop(g, t);

    rf_ir_if(b, rf_ir_op(b, LE, end, seam));
    rf_ir_exit(b, walk, t->values.count, t->values.at);
    rf_ir_close(b);
    rf_ir_if(b, rf_ir_op(b, EQ, seam, rf_ir_op(b, ADD, at, length)));
    rf_totals_walk_on(g, t, walk, seam);
    rf_ir_close(b);
    bool ragged = (k->row ? g->size.reduced : g->size.kept) % lanes != 0;
    chunk = rf_chunk_at(g, k->row, seam, ragged ? end : NULL, NULL);
    visit_chunks(k, pass, &chunk, t);
    rf_totals_walk_on(g, t, walk, rf_ir_op(b, MIN, rf_index_plus(g, seam, lanes), end));
    rf_totals_close_loop(g, t);
}

// A large output whose rows start anywhere in a line of memory; or NULL.
static const rf_output *output_to_align(rf_generator *g) {
    if (!rf_on_cpu(g) || g->size.columns || g->stage->piece || g->size.reduced < ALIGNED_ROW ||
        g->size.reduced % g->schedule.lanes == 0)
        return NULL;
    for (int i = 0; i < g->stage->outputs.count; i++) {
        const rf_output *output = &g->stage->outputs.at[i];
        if (!is_for_row(g->stage, output) && rf_global(g, output->node, false)->passing)
            return output;
    }
    return NULL;
}

// A CPU's stores go past its caches only if they are aligned. So in a pass that has no order to
// keep, the second chunk moves back until it is, and the rest follow on.
static void visit_aligned(rf_worker *k, int pass, const rf_output *output) {
    rf_generator *g = &k->g;
    rf_builder *b = &g->b;
    rf_instr *zero = k->first, *lanes = rf_index_constant(g, g->schedule.lanes);
    rf_instr *start = rf_form_at(g, rf_chunk_at(g, k->row, zero, NULL, NULL),
                                 rf_form_substitute(g->algebra, output->address, g->flat), zero);
    rf_instr *skew = rf_ir_op(b, AND, start, rf_index_plus(g, lanes, -1));
    rf_totals none = {0};
    rf_instr *at =
        rf_totals_open_loop(g, &none, zero, rf_ir_op(b, ADD, k->end, skew), g->schedule.lanes);
    rf_instr *aligned = rf_ir_op(b, SUB, rf_ir_op(b, MAX, at, skew), skew);
    rf_chunk *chunk = rf_chunk_at(g, k->row, aligned, k->end, NULL);
    chunk->repeats = rf_ir_op(b, SELECT, rf_ir_op(b, EQ, at, lanes), skew, chunk->repeats);
    visit_chunks(k, pass, &chunk, &none);
    rf_totals_close_loop(g, &none);
}

static rf_totals visit_range(rf_worker *k, int pass, rf_instr *first, rf_instr *end) {
    rf_generator *g = &k->g;
    rf_totals t = start_totals(k, pass);
    if (g->by_stretches) {
        visit_stretches(k, pass, first, end, &t);
        return t;
    }
    const rf_output *output = t.terms.count ? NULL : output_to_align(g);
    if (output) {
        visit_aligned(k, pass, output);
        return t;
    }
    rf_instr *at = rf_totals_open_loop(g, &t, first, end, rf_reduced_step(g) * g->schedule.chunks);
    visit_chunks(k, pass, rf_chunks_from(k, at), &t);
    rf_totals_close_loop(g, &t);
    return t;
}

static rf_totals visit_in_runs(rf_worker *k, int pass) {
    rf_generator *g = &k->g;
    int64_t length = rf_reduced_step(g) * RF_CPU_RUN;
    rf_totals t = start_totals(k, pass);
    rf_instr *at = rf_totals_open_loop(g, &t, k->first, k->end, length);
    rf_totals run =
        visit_range(k, pass, at, rf_ir_op(&g->b, MIN, rf_index_plus(g, at, length), k->end));
    for (int i = 0; i < t.terms.count; i++) {
        rf_pack before = rf_total(g, &t, i), more = rf_total(g, &run, i),
                after = rf_combined(g, t.terms.at[i], &before, &more);
        rf_set_total(g, &t, i, &after);
    }
    rf_totals_close_loop(g, &t);
    return t;
}

static void note_uses(rf_worker *k) {
    const rf_stage *stage = k->g.stage;
    for (int pass = 0; pass < k->pass_count; pass++) {
        rf_totals t = start_totals(k, pass);
        for (int i = 0; i < t.terms.count; i++)
            rf_memo_note_use(&k->g, t.terms.at[i]->inputs.at[0], pass);
    }
    for (int i = 0; i < stage->outputs.count; i++)
        rf_memo_note_use(&k->g, stage->outputs.at[i].value, k->pass_count - 1);
}

static void run_pass(rf_worker *k, int pass) {
    rf_generator *g = &k->g;
    g->pass = pass;
    for (int i = 0; i < g->stage->terms.count; i++) {
        const rf_term *term = g->stage->terms.at[i];
        if (!(term->axes & g->stage->reduced) && rf_passes_before(&k->g, term) <= pass)
            rf_value(g, k->row, term);
    }
    rf_totals t = start_totals(k, pass);
    if (k->on_chip)
        visit_chunks(k, pass, k->on_chip, &t);
    else
        t = rf_on_cpu(g) && t.terms.count ? visit_in_runs(k, pass)
                                          : visit_range(k, pass, k->first, k->end);
    rf_totals_finish(g, &t, k->row);
}

// `offset` is where this thread starts, within the row or within its block's piece of it.
static void find_share(rf_worker *k, rf_instr *offset) {
    rf_generator *g = &k->g;
    k->first = offset;
    k->end = k->reduced_end = rf_index_argument(g, g->size.reduced);
    if (!g->stage->piece) return;
    rf_instr *piece = rf_index_argument(g, g->stage->piece);
    rf_instr *start = rf_ir_op(&g->b, MUL, rf_position(g, RF_OP_BLOCK_ID, 1), piece);
    k->first = rf_ir_op(&g->b, ADD, start, offset);
    k->end = rf_ir_op(&g->b, MIN, rf_ir_op(&g->b, ADD, start, piece), k->end);
}

void rf_enter_row(rf_worker *k, rf_chunk *row) {
    k->row = row;
    if (k->g.schedule.on_chip) k->on_chip = rf_chunks_from(k, k->first);
}

void rf_reduce_row(rf_worker *k) {
    if (k->g.schedule.short_rows) rf_read_short_rows(&k->g, k->row);
    note_uses(k);
    for (int pass = 0; pass < k->pass_count; pass++) run_pass(k, pass);
    if (k->g.schedule.short_rows) rf_write_short_rows(&k->g, k->row);
    store_row_outputs(k);
}

// ---- Blocks

// A task takes `grain` kept elements, and the last takes what is left over as well.
static void build_for_cpu(rf_worker *k) {
    rf_generator *g = &k->g;
    rf_builder *b = &g->b;
    int step = g->size.columns ? g->schedule.lanes : 1;
    if (g->stage->reduced) find_share(k, rf_index_constant(g, 0));
    if (g->stage->rows_walked) {
        rf_walk_rows(k, rf_index_constant(g, 0));
        return;
    }
    rf_instr *task = rf_position(g, RF_OP_BLOCK_ID, 0),
             *grain = rf_index_argument(g, g->schedule.grain);
    rf_instr *all = rf_index_argument(g, g->size.kept), *first = rf_ir_op(b, MUL, task, grain);
    rf_instr *is_last =
        rf_ir_op(b, EQ, rf_index_plus(g, task, 1), rf_position(g, RF_OP_BLOCK_COUNT, 0));
    rf_instr *end = rf_ir_op(b, SELECT, is_last, all, rf_ir_op(b, ADD, first, grain));
    if (g->schedule.strips) rf_find_strip(g, &first, &end);
    if (g->by_stretches && !g->stage->reduced) {
        visit_stretches(k, k->pass_count - 1, first, end, &(rf_totals){0});
        return;
    }
    rf_instr *at =
        rf_ir_for(b, first, end, rf_index_constant(g, step), 0, NULL)->body[0]->params.at[0];
    rf_chunk *chunk = rf_chunk_at(g, NULL, at, g->size.kept % step ? all : NULL, NULL);
    if (g->stage->reduced) {
        rf_enter_row(k, chunk);
        rf_reduce_row(k);
    } else {
        store_outputs(k, 1, &chunk);
    }
    rf_ir_close(b);
}

static void build_map(rf_worker *k) {
    rf_chunk **chunks = rf_open_map(&k->g);
    load_ahead(k, 0, k->g.schedule.chunks, chunks);
    store_outputs(k, k->g.schedule.chunks, chunks);
    while (k->g.b.region->owner) rf_ir_close(&k->g.b);
}

// Threads lie end to end over the partial results, so narrow pieces share a warp.
static void build_dealt_columns(rf_worker *k) {
    rf_generator *g = &k->g;
    rf_builder *b = &g->b;
    rf_instr *block =
        rf_index_times(g, rf_position(g, RF_OP_BLOCK_ID, 0), g->schedule.kept_threads);
    rf_instr *at = rf_index_times(g, rf_ir_op(b, ADD, block, k->thread), g->schedule.lanes);
    k->piece = rf_index_divide(g, at, g->size.kept);
    k->first = rf_index_constant(g, 0);
    k->end = rf_length_of_piece(g, k->piece);
    k->reduced_end = rf_extent_value(g, g->size.reduced);
    rf_ir_if(b, rf_ir_op(b, LT, k->piece, rf_extent_value(g, g->schedule.pieces)));
    at = rf_ir_op(b, SUB, at, rf_ir_op(b, MUL, k->piece, rf_extent_value(g, g->size.kept)));
    rf_enter_row(k, rf_chunk_at(g, NULL, at, NULL, NULL));
    rf_reduce_row(k);
    rf_ir_close(b);
}

// Neighbouring threads take neighbouring memory: along the row, or across the columns.
static void build_gpu_reduction(rf_worker *k) {
    rf_generator *g = &k->g;
    rf_builder *b = &g->b;
    rf_schedule s = g->schedule;
    bool columns = g->size.columns;
    int inner = columns ? s.kept_threads : s.reduced_threads;
    rf_instr *near =
        rf_index_times(g, rf_ir_op(b, AND, k->thread, rf_index_constant(g, inner - 1)), s.lanes);
    rf_instr *far =
        inner == s.kept_threads * s.reduced_threads
            ? rf_index_constant(g, 0)
            : rf_ir_op(b, SHR, k->thread, rf_index_constant(g, __builtin_ctz((unsigned)inner)));
    k->leader = rf_ir_op(b, EQ, columns ? far : near, rf_index_constant(g, 0));
    find_share(k, columns ? far : near);
    if (g->stage->rows_walked || s.bundles) {
        rf_walk_rows(k, far);
        return;
    }
    int64_t per_block = (int64_t)s.kept_threads * (columns ? s.lanes : 1);
    rf_instr *kept =
        rf_ir_op(b, ADD, rf_index_times(g, rf_position(g, RF_OP_BLOCK_ID, 0), per_block),
                 columns ? near : far);
    rf_instr *end = g->size.kept % per_block ? rf_index_argument(g, g->size.kept) : NULL;
    rf_enter_row(k, rf_chunk_at(g, NULL, kept, end, rf_index_constant(g, 0)));
    rf_reduce_row(k);
}

rf_func *rf_generate(rf_algebra *algebra, const rf_stage *stage, rf_arena *lasting,
                     rf_planned_launch *launch) {
    rf_worker k = {.g = {.b = rf_ir_begin(algebra->arena, stage->reduced ? "reduce" : "map"),
                         .algebra = algebra,
                         .stage = stage,
                         .target = &stage->outputs.at[0].node->device->target,
                         .lasting = lasting,
                         .launch = launch}};
    rf_generator *g = &k.g;
    unsigned kept = rf_stage_all(stage) & ~stage->reduced;
    k.pass_count = rf_count_passes(g);
    k.kept = flatten(g, kept, RF_KEPT);
    flatten(g, stage->reduced, RF_REDUCED);
    g->size =
        (rf_reduction_size){rf_stage_points(stage, kept), rf_stage_points(stage, stage->reduced),
                            stage->columns, stage->tiled};
    rf_workload work = rf_workload_of(g, k.pass_count);
    g->is_stencil = work.stencil_row != 0;
    unsigned columns = stage->reduced ? 0 : rf_survey_map(g, &work);
    if (!stage->columns) work.bundled_bytes = rf_survey_bundles(g);
    g->schedule = rf_schedule_for(g->target, g->size, stage->piece, work);
    g->size.columns |= g->schedule.short_rows;
    if (g->schedule.columns) {
        flatten(g, columns, RF_KEPT);
        flatten(g, kept & ~columns, RF_REDUCED);
    }
    g->index_type = rf_index_type_for(g);
    g->by_stretches = !g->schedule.columns && rf_has_long_stretches(g);
    assert(rf_on_cpu(g) || g->schedule.lanes <= RF_MAX_COPIES);

    launch->reverses = !rf_on_cpu(g) && !work.scatters;
    if (launch->reverses) g->backward = rf_ir_cast(&g->b, rf_index_argument(g, 0), RF_BOOL);
    k.thread = rf_position(g, RF_OP_THREAD_ID, 0);
    if (rf_on_cpu(g) && !g->schedule.columns)
        build_for_cpu(&k);
    else if (stage->columns && g->schedule.run)
        build_dealt_columns(&k);
    else
        (stage->reduced ? build_gpu_reduction : build_map)(&k);
    int threads = g->b.func->block_threads = g->schedule.kept_threads * g->schedule.reduced_threads;
    int64_t pieces =
        stage->piece && !g->schedule.run ? rf_divide_up(g->size.reduced, stage->piece) : 1;
    int owners = work.scatters && g->by_stretches ? rf_scatter_owners(g->target, g->size.kept) : 1;
    launch->shape =
        (rf_launch){.blocks = {g->schedule.blocks, pieces, owners}, .threads = {threads, 1, 1}};
    return rf_ir_finish(&g->b);
}
