// Where a map's threads work: along its points in order, in rows or in strips, unless it is turned
// in tiles (tiles.c) or is a sweep (sweeps.c).
#include "graph/maps.h"

static bool divides(const rf_generator *g, const rf_form *address) {
    return address && rf_form_substitute(g->algebra, address, g->flat)->complexity > 0;
}

unsigned rf_survey_map(rf_generator *g, rf_workload *work) {
    const rf_stage *stage = g->stage;
    if (stage->axis_count < 2) return 0;
    // A CPU's last tiles compute some points again, and an index there may have been overwritten.
    for (int i = 0; i < stage->terms.count && rf_on_cpu(g); i++)
        if (stage->terms.at[i]->kind == RF_TERM_INDEX) return 0;
    for (int i = 0; i < stage->outputs.count; i++) {
        work->divides |= divides(g, stage->outputs.at[i].address);
        work->overwrites |= stage->outputs.at[i].placement.reuses != RF_NO_STEP;
    }
    for (int i = 0; i < stage->terms.count; i++)
        work->divides |= divides(g, stage->terms.at[i]->address);
    int down = stage->axis_count - 2;
    work->turned_bytes = rf_find_turned(g, &down);
    work->diverges_along_rows = !work->turned_bytes && rf_is_sweep(g);
    unsigned columns = rf_axes_after(stage, down);
    work->row = rf_stage_points(stage, columns);
    return columns;
}

// ---- What layouts share

rf_chunk *rf_chunk_in_plane(rf_generator *g, rf_instr *row, rf_instr *column, unsigned along) {
    rf_chunk *chunk = RF_NEW(g->b.arena, rf_chunk, 1);
    *chunk = (rf_chunk){.kept = column, .reduced = row, .along = along};
    chunk->values = RF_NEW(g->b.arena, rf_pack *, (size_t)g->stage->terms.count);
    return chunk;
}

rf_chunk **rf_open_chunks(rf_generator *g, rf_chunk first, unsigned apart, int64_t spacing,
                          int64_t extent, rf_instr *inside) {
    rf_builder *b = &g->b;
    rf_instr *start = apart == RF_KEPT ? first.kept : first.reduced;
    rf_instr *end = rf_index_argument(g, extent), *starts = rf_ir_op(b, LT, start, end);
    rf_ir_if(b, inside ? rf_ir_op(b, AND, inside, starts) : starts);
    rf_chunk **chunks = RF_NEW(b->arena, rf_chunk *, (size_t)g->schedule.chunks);
    for (int c = 0; c < g->schedule.chunks; c++) {
        rf_chunk *chunk = chunks[c] = rf_chunk_in_plane(g, first.reduced, first.kept, first.along);
        rf_instr *at = rf_index_plus(g, start, c * spacing);
        if (c && extent % (spacing * g->schedule.chunks)) {
            chunk->valid = rf_ir_op(b, LT, at, end);
            at = rf_ir_op(b, SELECT, chunk->valid, at, start);
        }
        *(apart == RF_KEPT ? &chunk->kept : &chunk->reduced) = at;
    }
    return chunks;
}

// Where the thread starts, in a block whose threads lie end to end.
static rf_instr *place_in(rf_generator *g, rf_instr *block, int64_t block_length) {
    return rf_ir_op(&g->b, ADD, rf_index_times(g, block, block_length),
                    rf_index_times(g, rf_position(g, RF_OP_THREAD_ID, 0), g->schedule.lanes));
}

rf_instr *rf_remainder_of(rf_generator *g, rf_instr *x, rf_instr *quotient, int64_t divisor) {
    return rf_ir_op(&g->b, SUB, x, rf_ir_op(&g->b, MUL, quotient, rf_extent_value(g, divisor)));
}

rf_instr *rf_open_count(rf_generator *g, rf_instr *first, rf_instr *end) {
    return rf_ir_for(&g->b, first, end, rf_index_constant(g, 1), 0, NULL)->body[0]->params.at[0];
}

rf_instr *rf_open_task(rf_generator *g, int64_t count, int points) {
    rf_instr *each = rf_index_argument(g, g->schedule.grain / points);
    rf_instr *first = rf_ir_op(&g->b, MUL, rf_block_id(g), each);
    rf_instr *end = rf_ir_op(&g->b, ADD, first, each);
    return rf_open_count(g, first, rf_ir_op(&g->b, MIN, end, rf_index_argument(g, count)));
}

rf_object **rf_room_for_turned(rf_generator *g, rf_space space, int64_t slots) {
    rf_object **objects = RF_NEW(g->b.arena, rf_object *, (size_t)g->turned.count);
    for (int i = 0; i < g->turned.count; i++) {
        rf_dtype type = g->turned.at[i]->node->type;
        objects[i] = rf_ir_object(&g->b, (rf_object){.space = space,
                                                     .type = rf_part_type(type),
                                                     .count = slots * rf_part_count(type)});
    }
    return objects;
}

// ---- Lines, rows and strips

static rf_chunk **open_line(rf_generator *g) {
    rf_schedule s = g->schedule;
    rf_chunk first = {.kept = place_in(g, rf_block_id(g), s.spacing * s.chunks), .along = RF_KEPT};
    return rf_open_chunks(g, first, RF_KEPT, s.spacing, g->size.kept, NULL);
}

// Threads cover `spacing` rows end to end, and each has a chunk in several such bands.
static rf_chunk **open_rows(rf_generator *g) {
    rf_builder *b = &g->b;
    rf_schedule s = g->schedule;
    rf_instr *place = place_in(g, rf_block_id(g), (int64_t)s.kept_threads * s.lanes);
    rf_instr *row = rf_index_divide(g, place, s.columns);
    rf_instr *band = rf_ir_op(b, AND, row, rf_index_constant(g, -s.spacing));
    rf_chunk first = {.kept = rf_remainder_of(g, place, row, s.columns),
                      .reduced = rf_ir_op(b, ADD, row, rf_index_times(g, band, s.chunks - 1)),
                      .along = RF_KEPT};
    return rf_open_chunks(g, first, RF_REDUCED, s.spacing, g->size.kept / s.columns, NULL);
}

// Successive blocks go down a strip, so that a row is still in the cache when the next needs it.
static rf_chunk **open_strips(rf_generator *g) {
    rf_schedule s = g->schedule;
    int64_t rows = g->size.kept / s.columns, height = rf_divide_up(rows, s.chunks) * s.chunks;
    rf_instr *place = rf_index_times(g, rf_block_id(g), s.chunks);
    rf_instr *strip = rf_index_divide(g, place, height);
    rf_chunk first = {.kept = place_in(g, strip, (int64_t)s.kept_threads * s.lanes),
                      .reduced = rf_remainder_of(g, place, strip, height),
                      .along = RF_KEPT};
    return rf_open_chunks(g, first, RF_REDUCED, 1, rows,
                          rf_ir_op(&g->b, LT, first.kept, rf_extent_value(g, s.columns)));
}

// Likewise for a CPU's tasks. Rows are taken to start at whole chunks, and the last strip has what
// is left over.
void rf_find_strip(rf_generator *g, rf_instr **first, rf_instr **end) {
    rf_builder *b = &g->b;
    int64_t width = g->stage->extents[g->stage->axis_count - 1], rows = g->size.kept / width;
    rf_instr *strip = rf_index_divide(g, rf_block_id(g), rows), *starts[2];
    rf_instr *row = rf_remainder_of(g, rf_block_id(g), strip, rows),
             *all = rf_extent_value(g, g->size.kept);
    for (int i = 0; i < 2; i++) {
        rf_instr *start = rf_ir_op(b, MUL, rf_index_plus(g, row, i), rf_extent_value(g, width));
        rf_instr *whole = rf_ir_op(b, AND, start, rf_index_constant(g, -RF_MAX_LANES));
        starts[i] = rf_ir_op(b, SELECT, rf_ir_op(b, EQ, start, all), all, whole);
    }
    rf_instr *grain = rf_index_argument(g, g->schedule.grain);
    rf_instr *is_last = rf_ir_op(b, EQ, strip, rf_index_argument(g, width / g->schedule.grain - 1));
    *first = rf_ir_op(b, ADD, starts[0], rf_ir_op(b, MUL, strip, grain));
    *end = rf_ir_op(b, SELECT, is_last, starts[1], rf_ir_op(b, ADD, *first, grain));
}

rf_chunk **rf_open_map(rf_generator *g) {
    rf_schedule s = g->schedule;
    if (s.side) return rf_open_tiles(g);
    if (s.band) return rf_open_sweep(g);
    return (s.strips ? open_strips : s.columns ? open_rows : open_line)(g);
}
