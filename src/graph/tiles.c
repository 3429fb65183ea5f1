// Maps of arrays that lie down the plane, as a transposed one does.
//
// Whatever comes from those alone is computed first, in chunks that run down a tile, and is turned
// in a GPU's shared memory or on a CPU's stack.
#include "graph/maps.h"

enum {
    MOST_TURNED_BYTES = 24 // Of a point. A tile of them fits any device's shared memory.
};

// ---- What lies down the plane

static int64_t distance(const rf_term *load, int axis) {
    int64_t stride = rf_lane_stride(load->address, 1U << axis);
    return stride < 0 ? -stride : stride;
}

static bool lies_along(const rf_term *term, int axis) {
    return term->kind == RF_TERM_LOAD && distance(term, axis) == 1 &&
           distance(term, term->stage->axis_count - 1) >= RF_TURNED_SIDE;
}

// The axis that some load lies along, if the plane that it makes holds a tile; or else -1.
static int axis_down(const rf_stage *stage) {
    for (int i = 0; i < stage->terms.count; i++)
        for (int axis = 0; axis < stage->axis_count - 1; axis++)
            if (lies_along(stage->terms.at[i], axis) && stage->extents[axis] >= RF_TURNED_SIDE &&
                rf_stage_points(stage, rf_axes_after(stage, axis)) >= RF_TURNED_SIDE)
                return axis;
    return -1;
}

enum { KNOWN = 1, DOWN = 2, ACROSS = 4 };

typedef struct {
    rf_generator *g;
    int axis;
    unsigned *ways; // By term: how the loads under it lie.
    bool *visited;
    int bytes;
} search;

// What is broadcast along the rows or the columns suits threads that run either way.
static unsigned ways_of(const search *s, const rf_term *term) {
    if (s->ways[term->id]) return s->ways[term->id];
    unsigned ways = KNOWN, columns = rf_axes_after(term->stage, s->axis);
    if (term->kind == RF_TERM_INDEX || rf_form_gathers(term->address))
        ways |= ACROSS;
    else if (lies_along(term, s->axis))
        ways |= DOWN;
    else if (term->kind == RF_TERM_LOAD && (term->axes & columns) && (term->axes >> s->axis & 1))
        ways |= ACROSS;
    for (int i = 0; i < term->inputs.count; i++) ways |= ways_of(s, term->inputs.at[i]);
    return s->ways[term->id] = ways;
}

// A product that is fused with a sum has no value of its own.
static bool fuses_with(const rf_term *term, int input) {
    int product = rf_fused_product(term->node);
    return term->inputs.at[input]->kind == RF_TERM_MAP &&
           (term->kind == RF_TERM_FOLD ? product != RF_NO_STEP
                                       : term->kind == RF_TERM_MAP && product == input);
}

static void find_turned(search *s, const rf_term *term, bool has_value) {
    if (s->visited[term->id] || !(ways_of(s, term) & DOWN)) return;
    s->visited[term->id] = true;
    int bytes = s->bytes + (int)rf_dtype_size(term->node->type);
    if (has_value && !(ways_of(s, term) & ACROSS) && bytes <= MOST_TURNED_BYTES) {
        RF_PUSH(s->g->b.arena, s->g->turned, term);
        s->bytes = bytes;
        return;
    }
    for (int i = 0; i < term->inputs.count; i++)
        find_turned(s, term->inputs.at[i], !fuses_with(term, i));
}

int rf_find_turned(rf_generator *g, int *axis) {
    const rf_stage *stage = g->stage;
    search s = {.g = g,
                .axis = axis_down(stage),
                .ways = RF_NEW(g->b.arena, unsigned, (size_t)stage->terms.count),
                .visited = RF_NEW(g->b.arena, bool, (size_t)stage->terms.count)};
    for (int i = 0; i < stage->outputs.count && s.axis >= 0; i++)
        find_turned(&s, stage->outputs.at[i].value, true);
    if (s.bytes) *axis = s.axis;
    return s.bytes;
}

typedef struct {
    rf_instr *row, *column; // Of its corner.
    rf_instr *near, *far;   // A GPU thread's place along its lanes, and across them.
    rf_object **turned;     // By turned term.
} tile;

// ---- A GPU's tiles

// A column's elements are together, and a spare one after them keeps a row's in different banks.
static rf_instr *slot_of(rf_generator *g, const tile *t, const rf_chunk *chunk) {
    rf_builder *b = &g->b;
    return rf_ir_op(
        b, ADD, rf_index_times(g, rf_ir_op(b, SUB, chunk->kept, t->column), g->schedule.side + 1),
        rf_ir_op(b, SUB, chunk->reduced, t->row));
}

static int64_t tile_slots(const rf_generator *g) {
    return (int64_t)g->schedule.side * (g->schedule.side + 1);
}

static void write_turned(rf_generator *g, const tile *t, rf_chunk *chunk) {
    rf_instr *slot = slot_of(g, t, chunk);
    for (int i = 0; i < g->turned.count; i++) {
        const rf_pack *value = rf_value(g, chunk, g->turned.at[i]);
        if (chunk->valid) rf_ir_if(&g->b, chunk->valid);
        for (int p = 0; p < rf_part_count(value->at[0].type); p++)
            for (int lane = 0; lane < g->schedule.lanes; lane++)
                rf_ir_store(&g->b, t->turned[i], rf_index_plus(g, slot, p * tile_slots(g) + lane),
                            rf_pack_at(value, lane).part[p], NULL);
        if (chunk->valid) rf_ir_close(&g->b);
    }
}

static void read_turned(rf_generator *g, const tile *t, rf_chunk *chunk) {
    rf_instr *slot = slot_of(g, t, chunk);
    for (int i = 0; i < g->turned.count; i++) {
        rf_dtype type = g->turned.at[i]->node->type;
        rf_pack *value = chunk->values[g->turned.at[i]->id] = RF_NEW(g->b.arena, rf_pack, 1);
        value->count = g->schedule.lanes;
        for (int lane = 0; lane < value->count; lane++) {
            int64_t offset = (int64_t)lane * (g->schedule.side + 1);
            value->at[lane].type = type;
            for (int p = 0; p < rf_part_count(type); p++, offset += tile_slots(g))
                value->at[lane].part[p] =
                    rf_ir_load(&g->b, t->turned[i], rf_index_plus(g, slot, offset), 1, NULL);
        }
    }
}

// With the lanes along the plane's rows, or down its columns.
static rf_chunk **open_in_tile(rf_generator *g, const tile *t, unsigned along) {
    rf_builder *b = &g->b;
    rf_schedule s = g->schedule;
    bool down = along == RF_REDUCED;
    int64_t rows = g->size.kept / s.columns;
    rf_chunk first = {.kept = rf_ir_op(b, ADD, t->column, down ? t->far : t->near),
                      .reduced = rf_ir_op(b, ADD, t->row, down ? t->near : t->far),
                      .along = along};
    rf_instr *inside = rf_ir_op(b, LT, down ? first.reduced : first.kept,
                                rf_extent_value(g, down ? rows : s.columns));
    return rf_open_chunks(g, first, down ? RF_KEPT : RF_REDUCED, s.spacing, down ? s.columns : rows,
                          inside);
}

static void fill_tile(rf_generator *g, const tile *t) {
    rf_chunk **chunks = open_in_tile(g, t, RF_REDUCED);
    // All loads start before any branch. Those that nothing here needs are pruned.
    for (int i = 0; i < g->stage->terms.count; i++) {
        const rf_term *term = g->stage->terms.at[i];
        for (int c = 0; c < g->schedule.chunks; c++)
            if (term->kind == RF_TERM_LOAD && !rf_form_gathers(term->address))
                rf_value(g, chunks[c], term);
    }
    for (int c = 0; c < g->schedule.chunks; c++) write_turned(g, t, chunks[c]);
    rf_ir_close(&g->b);
}

static rf_chunk **open_gpu_tiles(rf_generator *g) {
    rf_builder *b = &g->b;
    rf_schedule s = g->schedule;
    int64_t width = rf_divide_up(s.columns, s.side) * s.side;
    rf_instr *place = rf_index_times(g, rf_block_id(g), s.side),
             *band = rf_index_divide(g, place, width);
    rf_instr *within = rf_index_times(g, rf_position(g, RF_OP_THREAD_ID, 0), s.lanes);
    tile t = {.row = rf_index_times(g, band, s.side),
              .column = rf_remainder_of(g, place, band, width),
              .near = rf_ir_op(b, AND, within, rf_index_constant(g, s.side - 1)),
              .far =
                  rf_ir_op(b, SHR, within, rf_index_constant(g, __builtin_ctz((unsigned)s.side))),
              .turned = rf_room_for_turned(g, RF_SPACE_SHARED, tile_slots(g))};
    fill_tile(g, &t);
    rf_ir_barrier(b);
    rf_chunk **chunks = open_in_tile(g, &t, RF_KEPT);
    for (int c = 0; c < s.chunks; c++) read_turned(g, &t, chunks[c]);
    return chunks;
}

// ---- A CPU's tiles, which are squares of one chunk on a side. The last on each axis moves back
// until it fits.

enum { SIDE = RF_TURNED_SIDE, AREA = SIDE * SIDE, FIRST_DEAL = 8 };

// A square of one part of a term, whose lines are `pitch` apart.
typedef struct {
    rf_object *object;
    rf_instr *first;
    int64_t pitch;
} square;

static square square_of(rf_generator *g, rf_object *object, int64_t part, int squares) {
    return (square){object, rf_index_constant(g, part * AREA * squares), (int64_t)SIDE * squares};
}

static rf_instr *line_of(rf_generator *g, square s, rf_instr *line) {
    return rf_ir_op(&g->b, ADD, s.first, rf_index_times(g, line, s.pitch));
}

static rf_instr *open_up_to(rf_generator *g, int end) {
    return rf_open_count(g, rf_index_constant(g, 0), rf_index_constant(g, end));
}

// Takes `count` lines at a time. Counts that multiply to a side make a transposition.
static void interleave(rf_generator *g, square from, square to, int count) {
    rf_builder *b = &g->b;
    rf_instr *group = open_up_to(g, SIDE / count), *lines[SIDE];
    rf_instr *source = line_of(g, from, group);
    for (int64_t i = 0; i < count; i++)
        lines[i] = rf_ir_load(b, from.object,
                              rf_index_plus(g, source, i * SIDE / count * from.pitch), SIDE, NULL);
    rf_interleave(b, count, lines);
    rf_instr *target = line_of(g, to, rf_index_times(g, group, count));
    for (int64_t i = 0; i < count; i++)
        rf_ir_store(b, to.object, rf_index_plus(g, target, i * to.pitch), lines[i], NULL);
    rf_ir_close(b);
}

// So many squares side by side. Every column of one is read before any is turned, so that their
// misses in the cache overlap.
static void fill_cpu_tile(rf_generator *g, tile *t, int squares) {
    rf_builder *b = &g->b;
    rf_object **staged = rf_room_for_turned(g, RF_SPACE_PRIVATE, AREA);
    rf_object **dealt = rf_room_for_turned(g, RF_SPACE_PRIVATE, AREA);
    t->turned = rf_room_for_turned(g, RF_SPACE_PRIVATE, (int64_t)AREA * squares);
    rf_instr *within = rf_index_times(g, open_up_to(g, squares), SIDE);
    rf_instr *left = rf_ir_op(b, ADD, t->column, within), *column = open_up_to(g, SIDE);
    rf_chunk *chunk = rf_chunk_in_plane(g, t->row, rf_ir_op(b, ADD, left, column), RF_REDUCED);
    for (int i = 0; i < g->turned.count; i++) {
        rf_number value = rf_value(g, chunk, g->turned.at[i])->at[0];
        for (int p = 0; p < rf_part_count(value.type); p++)
            rf_ir_store(b, staged[i], line_of(g, square_of(g, staged[i], p, 1), column),
                        rf_ir_splat(b, value.part[p], SIDE), NULL);
    }
    rf_ir_close(b);
    for (int i = 0; i < g->turned.count; i++)
        for (int p = 0; p < rf_part_count(g->turned.at[i]->node->type); p++) {
            square between = square_of(g, dealt[i], p, 1);
            square last = square_of(g, t->turned[i], p, squares);
            last.first = rf_ir_op(b, ADD, last.first, within);
            interleave(g, square_of(g, staged[i], p, 1), between, FIRST_DEAL);
            interleave(g, between, last, SIDE / FIRST_DEAL);
        }
    rf_ir_close(b);
}

static rf_chunk *chunk_of_tile(rf_generator *g, const tile *t, int squares, rf_instr *row,
                               rf_instr *column) {
    rf_builder *b = &g->b;
    rf_chunk *chunk = rf_chunk_in_plane(g, row, column, RF_KEPT);
    rf_instr *line = rf_ir_op(b, SUB, row, t->row), *within = rf_ir_op(b, SUB, column, t->column);
    for (int i = 0; i < g->turned.count; i++) {
        rf_pack value = {1, {{.type = g->turned.at[i]->node->type}}, NULL};
        for (int p = 0; p < rf_part_count(value.at[0].type); p++) {
            rf_instr *start = line_of(g, square_of(g, t->turned[i], p, squares), line);
            value.at[0].part[p] =
                rf_ir_load(b, t->turned[i], rf_ir_op(b, ADD, start, within), SIDE, NULL);
        }
        chunk->values[g->turned.at[i]->id] = rf_clone(b->arena, &value, 1, sizeof value);
    }
    return chunk;
}

// Back by a chunk, but not out of the row, and so far that so many chunks fit in it.
static rf_instr *moved_back(rf_generator *g, rf_instr *column, int64_t chunks) {
    rf_builder *b = &g->b;
    rf_instr *back = rf_index_plus(g, rf_ir_op(b, MAX, column, rf_index_constant(g, SIDE)), -SIDE);
    return rf_ir_op(b, MIN, back, rf_index_argument(g, g->schedule.columns - chunks * SIDE));
}

// Stores go past the caches only where they are aligned, so each ragged row takes the chunks that
// are. A spare square gives room for that. Chunks overlap at the ends of rows.
static rf_chunk *open_skewed_tile(rf_generator *g, rf_instr *row, rf_instr *column, tile *t) {
    rf_builder *b = &g->b;
    int chunks = g->schedule.skewed;
    t->column = moved_back(g, column, chunks + 1);
    fill_cpu_tile(g, t, chunks + 1);
    row = rf_open_count(g, row, rf_index_plus(g, t->row, SIDE));
    rf_instr *start = rf_ir_op(b, MUL, row, rf_extent_value(g, g->schedule.columns));
    rf_instr *skew = rf_ir_op(b, AND, rf_ir_op(b, NEG, start), rf_index_constant(g, SIDE - 1));
    rf_instr *first = rf_ir_op(b, ADD, column, skew);
    rf_instr *at = rf_ir_op(b, ADD, first, rf_index_times(g, open_up_to(g, chunks), SIDE));
    return chunk_of_tile(g, t, chunks + 1, row, moved_back(g, at, 1));
}

static rf_chunk *open_square_tile(rf_generator *g, rf_instr *row, rf_instr *column, tile *t) {
    t->column = rf_ir_op(&g->b, MIN, column, rf_index_argument(g, g->schedule.columns - SIDE));
    fill_cpu_tile(g, t, 1);
    row = rf_open_count(g, row, rf_index_plus(g, t->row, SIDE));
    rf_chunk *chunk = chunk_of_tile(g, t, 1, row, t->column);
    if (g->schedule.columns % SIDE) chunk->repeats = rf_ir_op(&g->b, SUB, column, t->column);
    return chunk;
}

static rf_chunk **open_cpu_tiles(rf_generator *g) {
    rf_schedule s = g->schedule;
    int64_t rows = g->size.kept / s.columns, down = rf_divide_up(rows, SIDE);
    int64_t across = rf_tiles_across(s), length = (s.strips ? down : across) * SIDE;
    rf_instr *place = rf_index_times(g, rf_open_task(g, down * across, AREA), SIDE);
    rf_instr *strip = rf_index_divide(g, place, length), *far = rf_index_times(g, strip, SIDE);
    rf_instr *near = rf_remainder_of(g, place, strip, length);
    rf_instr *row = s.strips ? near : far, *column = s.strips ? far : near;
    tile t = {.row = rf_ir_op(&g->b, MIN, row, rf_index_argument(g, rows - SIDE))};
    rf_chunk *chunk = s.skewed ? open_skewed_tile(g, row, rf_index_times(g, column, s.skewed), &t)
                               : open_square_tile(g, row, column, &t);
    return rf_clone(g->b.arena, &chunk, 1, sizeof(rf_chunk *));
}

rf_chunk **rf_open_tiles(rf_generator *g) {
    return (rf_on_cpu(g) ? open_cpu_tiles : open_gpu_tiles)(g);
}
