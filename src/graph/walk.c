// A block that walks down rows, reduces each, and keeps totals for the columns as it goes.
//
// Short rows go several abreast. On a GPU, each place among those makes a piece of its own; a CPU's
// lanes are added up at the end. The totals stay in registers if the row is on chip, in the task's
// own memory if those are a CPU's lanes, and otherwise among the partial results.
#include "graph/worker.h"

typedef struct rf_walk {
    rf_instr *has_piece; // NULL if every thread has one.
    rf_instr *leading;   // The block's first piece, which is its longest.
    rf_instr *length;    // Of that.
    rf_totals empty;
    rf_totals *on_chip; // By chunk.
    rf_object **own;    // By total.
} walk;

// ---- Pieces

static int64_t row_count(const rf_generator *g) {
    return g->stage->columns ? g->size.reduced : g->size.kept;
}

rf_instr *rf_row_of_piece(rf_generator *g, rf_instr *piece, rf_instr *place) {
    rf_builder *b = &g->b;
    int run = g->schedule.run;
    if (!run)
        return rf_ir_op(b, ADD, rf_ir_op(b, MUL, piece, rf_extent_value(g, g->stage->rows_walked)),
                        place);
    rf_instr *within = rf_ir_op(b, AND, place, rf_index_constant(g, run - 1));
    rf_instr *dealt =
        rf_ir_op(b, MUL, rf_ir_op(b, SUB, place, within), rf_extent_value(g, g->schedule.pieces));
    return rf_ir_op(b, ADD, rf_ir_op(b, ADD, dealt, rf_index_times(g, piece, run)), within);
}

rf_instr *rf_length_of_piece(rf_generator *g, rf_instr *piece) {
    rf_builder *b = &g->b;
    int64_t run = g->schedule.run ? g->schedule.run : g->stage->rows_walked;
    int64_t round = run * g->schedule.pieces;
    if (!g->stage->piece && !g->stage->rows_walked) return rf_index_constant(g, run);
    rf_instr *rest = rf_index_argument(g, row_count(g) % round), *most = rf_extent_value(g, run);
    rf_instr *taken = rf_ir_op(b, MIN, rest, rf_ir_op(b, MUL, piece, most));
    return rf_ir_op(b, ADD, rf_index_argument(g, row_count(g) / round * run),
                    rf_ir_op(b, MIN, rf_ir_op(b, SUB, rest, taken), most));
}

static walk find_walk(rf_worker *k, rf_instr *place) {
    rf_generator *g = &k->g;
    int abreast = g->schedule.kept_threads;
    walk w = {.leading = rf_index_times(g, rf_position(g, RF_OP_BLOCK_ID, 0), abreast)};
    w.length = rf_length_of_piece(g, w.leading);
    k->piece = rf_ir_op(&g->b, ADD, w.leading, place);
    if (g->schedule.pieces % abreast)
        w.has_piece = rf_ir_op(&g->b, LT, k->piece, rf_extent_value(g, g->schedule.pieces));
    for (int i = 0; i < g->stage->outputs.count; i++)
        if (g->stage->outputs.at[i].value->kind == RF_TERM_CROSS)
            rf_totals_add_term(g, &w.empty, g->stage->outputs.at[i].value);
    return w;
}

// A thread that has no row at that place in its piece keeps in step by doing the leader's.
static rf_chunk *row_at(rf_worker *k, rf_instr *place) {
    rf_generator *g = &k->g;
    const walk *w = k->walk;
    rf_instr *row = rf_row_of_piece(g, k->piece, place), *end = NULL;
    if (g->schedule.short_rows ? g->size.kept % g->schedule.lanes : g->schedule.kept_threads > 1)
        end = rf_extent_value(g, g->size.kept);
    if (end && w->has_piece) row = rf_ir_op(&g->b, SELECT, w->has_piece, row, end);
    return rf_chunk_at(g, NULL, row, end, rf_row_of_piece(g, w->leading, place));
}

// ---- The totals of the columns

// Stores them among the partial results; with `adds`, on top of what is there.
static void store_columns(rf_worker *k, const rf_chunk *chunk, const rf_totals *t, bool adds) {
    rf_generator *g = &k->g;
    rf_chunk place = *chunk;
    place.kept = k->piece;
    place.valid = NULL;
    if (chunk->valid) rf_ir_if(&g->b, chunk->valid);
    for (int i = 0, next = 0; i < g->stage->outputs.count; i++) {
        const rf_output *output = &g->stage->outputs.at[i];
        if (output->value->kind != RF_TERM_CROSS) continue;
        rf_pack total = rf_total(g, t, next++);
        if (adds) {
            rf_pack before = rf_fetch(
                g, &place,
                &(rf_term){.kind = RF_TERM_LOAD, .node = output->node, .address = output->address});
            total = rf_combined(g, output->value, &before, &total);
        }
        rf_put(g, &place, output->node, rf_form_substitute(g->algebra, output->address, g->flat),
               NULL, &total);
    }
    if (chunk->valid) rf_ir_close(&g->b);
}

static rf_totals new_totals(rf_worker *k) {
    rf_totals t = k->walk->empty;
    t.values.at = rf_clone(k->g.b.arena, t.values.at, (size_t)t.values.count, sizeof(rf_instr *));
    return t;
}

static rf_totals load_own(rf_worker *k, const rf_chunk *chunk) {
    rf_totals t = new_totals(k);
    for (int i = 0; i < t.terms.count; i++) {
        rf_pack total = rf_own_row_load(&k->g, k->walk->own[i], chunk, t.terms.at[i]->node->type);
        rf_set_total(&k->g, &t, i, &total);
    }
    return t;
}

static void store_own(rf_worker *k, const rf_chunk *chunk, const rf_totals *t) {
    for (int i = 0; i < t->terms.count; i++) {
        rf_pack total = rf_total(&k->g, t, i);
        rf_own_row_store(&k->g, k->walk->own[i], chunk, &total);
    }
}

void rf_add_to_columns(rf_worker *k, int index, rf_chunk *chunk) {
    rf_generator *g = &k->g;
    if (k->walk->on_chip) {
        rf_totals_accumulate(g, &k->walk->on_chip[index], chunk);
    } else if (k->walk->own) {
        rf_totals t = load_own(k, chunk);
        rf_totals_accumulate(g, &t, chunk);
        store_own(k, chunk, &t);
    } else {
        rf_totals t = new_totals(k);
        for (int i = 0; i < t.terms.count; i++)
            rf_set_total(g, &t, i, rf_value(g, chunk, t.terms.at[i]->inputs.at[0]));
        store_columns(k, chunk, &t, true);
    }
}

// The thread's chunks of columns, apart from any row. Unless they are on chip, they are in a loop.
static rf_chunk **open_columns(rf_worker *k) {
    rf_generator *g = &k->g;
    k->row = rf_chunk_at(g, NULL, rf_index_constant(g, 0), NULL, NULL);
    k->row->valid = k->walk->has_piece;
    if (g->schedule.on_chip) return rf_chunks_from(k, k->first);
    return rf_chunks_from(k, rf_totals_open_loop(g, &(rf_totals){0}, k->first, k->end,
                                                 rf_reduced_step(g) * g->schedule.chunks));
}

// Gives those that the loop over rows must carry.
static rf_totals start_columns(rf_worker *k) {
    rf_generator *g = &k->g;
    walk *w = k->walk;
    int count = w->empty.terms.count;
    rf_totals carried = {0};
    if (g->schedule.on_chip) {
        for (int i = 0; i < g->schedule.chunks * count; i++)
            rf_totals_add_term(g, &carried, w->empty.terms.at[i % count]);
        return carried;
    }
    if (g->schedule.short_rows) w->own = RF_NEW(g->b.arena, rf_object *, (size_t)count);
    for (int i = 0; i < count && w->own; i++)
        w->own[i] = rf_own_row(g, w->empty.terms.at[i]->node->type);
    rf_chunk **chunks = open_columns(k);
    for (int c = 0; c < g->schedule.chunks; c++)
        w->own ? store_own(k, chunks[c], &w->empty) : store_columns(k, chunks[c], &w->empty, false);
    rf_ir_close(&g->b);
    return carried;
}

static void finish_columns(rf_worker *k) {
    rf_generator *g = &k->g;
    if (k->walk->on_chip) {
        rf_chunk **chunks = open_columns(k);
        for (int c = 0; c < g->schedule.chunks; c++)
            store_columns(k, chunks[c], &k->walk->on_chip[c], false);
    } else if (k->walk->own) {
        rf_chunk *column = *open_columns(k);
        rf_totals t = load_own(k, column);
        for (int i = 0; i < t.terms.count; i++) {
            rf_pack lanes = rf_total(g, &t, i);
            rf_number total = rf_fold_lanes(g, t.terms.at[i]->node->as.reduction.op, &lanes);
            rf_set_total(g, &t, i, &(rf_pack){1, {total}, NULL});
        }
        column->along = 0;
        store_columns(k, column, &t, false);
        rf_ir_close(&g->b);
    }
}

// ---- The rows

static void load_row_early(rf_worker *k, rf_ahead *ahead, rf_instr *place) {
    if (!ahead->terms.count) return;
    rf_chunk *present = k->row;
    k->row = row_at(k, place);
    rf_load_ahead(&k->g, ahead, rf_chunks_from(k, k->first));
    k->row = present;
}

// Opens the loop over them. After the totals, it carries what has been loaded for later rows.
static void open_rows(rf_worker *k, rf_totals *carried) {
    rf_generator *g = &k->g;
    rf_builder *b = &g->b;
    rf_instr *zero = rf_index_constant(g, 0), *length = k->walk->length;
    rf_bundle bundle = rf_bundle_new(g);
    rf_ahead ahead =
        g->schedule.bundles ? (rf_ahead){0} : rf_choose_ahead(g, rf_stage_all(g->stage));
    rf_ahead shared = rf_choose_ahead(g, g->stage->reduced);
    int totals = carried->values.count;
    load_row_early(k, &shared, zero);
    load_row_early(k, &ahead, zero);
    for (int i = 0; i < ahead.values.count; i++)
        RF_PUSH(b->arena, carried->values, ahead.values.at[i]);
    for (int i = 0; i < bundle.later.count; i++)
        RF_PUSH(b->arena, carried->values, bundle.later.at[i]);
    rf_instr *place = rf_totals_open_loop(g, carried, zero, length,
                                          g->schedule.short_rows ? g->schedule.lanes : 1);
    rf_enter_row(k, row_at(k, place));
    rf_take_ahead(g, &shared, shared.values.at, k->on_chip);
    if (bundle.terms.count) {
        rf_instr *within = rf_ir_op(b, AND, place, rf_index_constant(g, RF_BUNDLE - 1));
        rf_take_from_bundle(g, &bundle, rf_ir_op(b, EQ, within, zero), carried->values.at + totals,
                            k->on_chip);
    }
    if (!ahead.terms.count) return;
    rf_vacate(g, ahead.values.count, carried->values.at + totals);
    rf_take_ahead(g, &ahead, carried->values.at + totals, k->on_chip);
    load_row_early(k, &ahead,
                   rf_ir_op(b, MIN, rf_index_plus(g, place, 1), rf_index_plus(g, length, -1)));
    for (int i = 0; i < ahead.values.count; i++)
        carried->values.at[totals + i] = ahead.values.at[i];
}

void rf_walk_rows(rf_worker *k, rf_instr *place) {
    rf_generator *g = &k->g;
    walk w = find_walk(k, place);
    k->walk = &w;
    rf_totals carried = start_columns(k);
    open_rows(k, &carried);
    if (g->schedule.on_chip && w.empty.terms.count)
        w.on_chip = RF_NEW(g->b.arena, rf_totals, (size_t)g->schedule.chunks);
    for (int c = 0; c < g->schedule.chunks && w.on_chip; c++) {
        w.on_chip[c] = w.empty;
        w.on_chip[c].values.at = carried.values.at + (ptrdiff_t)c * w.empty.values.count;
    }
    rf_reduce_row(k);
    // Two barriers already keep one row's use of shared memory apart from the next's.
    if (g->barriers == 1) rf_ir_barrier(&g->b);
    rf_totals_close_loop(g, &carried);
    finish_columns(k);
    k->walk = NULL;
}
