// A sweep maps a loop of varying length over a long column of parameters and a short row of them.
//
// Lanes in step wait for the slowest, and points are far more alike down a column than along such a
// row. So lanes run down one column of a band of rows, and the next lanes down the next column.
#include "graph/maps.h"
#include "passes/lanes/divergence.h"

enum { FEWEST_ROWS = 1024, MOST_RESULT_BYTES = 8 };

static bool is_masked_loop(const rf_instr *instr, const void *masked) {
    return rf_is_loop(instr) && ((const bool *)masked)[instr->id];
}

static bool diverges_along(rf_arena *arena, const rf_term *term, unsigned axes) {
    if (term->kind != RF_TERM_MAP || rf_func_cost(term->node->as.map) < RF_LOOP_COST) return false;
    const rf_func *func = rf_return_once(arena, term->node->as.map);
    bool *varying = RF_NEW(arena, bool, (size_t)func->body.params.count), *param = varying;
    for (int i = 0; i < term->inputs.count; i++)
        for (int p = 0; p < rf_part_count(term->inputs.at[i]->node->type); p++)
            *param++ = term->inputs.at[i]->axes & axes;
    const bool *masked = rf_find_divergence(arena, func, varying).masked;
    RF_EACH_INSTR (instr, &func->body)
        if (rf_holds_any(instr, is_masked_loop, masked)) return true;
    return false;
}

// An array with an element for each point gives no hint of which neighbours are alike.
bool rf_is_sweep(rf_generator *g) {
    const rf_stage *stage = g->stage;
    unsigned columns = 1U << (stage->axis_count - 1);
    size_t bytes = 0;
    for (int i = 0; i < stage->outputs.count; i++)
        bytes += rf_dtype_size(stage->outputs.at[i].value->node->type);
    if (rf_stage_points(stage, columns) > RF_SWEEP_COLUMNS ||
        rf_stage_points(stage, columns - 1) < FEWEST_ROWS || bytes > MOST_RESULT_BYTES)
        return false;
    bool diverges = false;
    for (int i = 0; i < stage->terms.count; i++) {
        const rf_term *term = stage->terms.at[i];
        if (term->kind == RF_TERM_INDEX ||
            (term->kind == RF_TERM_LOAD && (term->axes & columns) && term->axes != columns))
            return false;
        diverges = diverges || diverges_along(g->b.arena, term, columns);
    }
    return diverges;
}

// A band is one chunk high. The last moves back until it fits.
static rf_chunk *open_on_cpu(rf_generator *g) {
    rf_schedule s = g->schedule;
    int64_t rows = g->size.kept / s.columns;
    rf_instr *piece = rf_open_task(g, rf_divide_up(rows, s.band) * s.columns, s.band);
    rf_instr *band = rf_index_divide(g, piece, s.columns), *top = rf_index_times(g, band, s.band);
    rf_instr *moved = rf_ir_op(&g->b, MIN, top, rf_index_argument(g, rows - s.band));
    rf_chunk *chunk =
        rf_chunk_in_plane(g, moved, rf_remainder_of(g, piece, band, s.columns), RF_REDUCED);
    chunk->repeats = rf_ir_op(&g->b, SUB, top, moved);
    return chunk;
}

// ---- A GPU's block takes a band. Its results pass through shared memory, to be stored in order.

typedef struct {
    rf_instr *top, *height;
    rf_object **results; // By turned term.
} band;

// Deals the places among the block's threads.
static rf_instr *open_places(rf_generator *g, rf_instr *height) {
    rf_instr *end = rf_ir_op(&g->b, MUL, height, rf_extent_value(g, g->schedule.columns));
    rf_instr *loop = rf_ir_for(&g->b, rf_position(g, RF_OP_THREAD_ID, 0), end,
                               rf_index_constant(g, g->schedule.kept_threads), 0, NULL);
    return loop->body[0]->params.at[0];
}

// Rows of odd length keep a column's slots in different banks.
static rf_instr *slot_of(rf_generator *g, rf_instr *row, rf_instr *column, int64_t part) {
    rf_builder *b = &g->b;
    rf_instr *length =
        rf_ir_op(b, OR, rf_extent_value(g, g->schedule.columns), rf_index_constant(g, 1));
    return rf_index_plus(g, rf_ir_op(b, ADD, rf_ir_op(b, MUL, row, length), column),
                         part * RF_SWEEP_SLOTS);
}

static void compute_band(rf_generator *g, const band *in) {
    rf_builder *b = &g->b;
    rf_instr *place = open_places(g, rf_index_constant(g, g->schedule.band));
    rf_instr *row = rf_ir_op(b, REM, place, rf_index_constant(g, g->schedule.band));
    rf_instr *column = rf_ir_op(b, DIV, place, rf_index_constant(g, g->schedule.band));
    rf_ir_if(b, rf_ir_op(b, LT, row, in->height));
    rf_chunk *chunk = rf_chunk_in_plane(g, rf_ir_op(b, ADD, in->top, row), column, RF_KEPT);
    for (int i = 0; i < g->turned.count; i++) {
        rf_number value = rf_value(g, chunk, g->turned.at[i])->at[0];
        for (int p = 0; p < rf_part_count(value.type); p++)
            rf_ir_store(b, in->results[i], slot_of(g, row, column, p), value.part[p], NULL);
    }
    rf_ir_close(b);
    rf_ir_close(b);
}

static rf_chunk *open_on_gpu(rf_generator *g) {
    rf_builder *b = &g->b;
    rf_schedule s = g->schedule;
    for (int i = 0; i < g->stage->outputs.count; i++)
        RF_PUSH(b->arena, g->turned, g->stage->outputs.at[i].value);
    band in = {.top = rf_index_times(g, rf_block_id(g), s.band),
               .results = rf_room_for_turned(g, RF_SPACE_SHARED, RF_SWEEP_SLOTS)};
    rf_instr *left = rf_ir_op(b, SUB, rf_index_argument(g, g->size.kept / s.columns), in.top);
    in.height = rf_ir_op(b, MIN, left, rf_index_constant(g, s.band));
    compute_band(g, &in);
    rf_ir_barrier(b);

    rf_instr *place = open_places(g, in.height), *row = rf_index_divide(g, place, s.columns);
    rf_instr *column = rf_remainder_of(g, place, row, s.columns);
    rf_chunk *chunk = rf_chunk_in_plane(g, rf_ir_op(b, ADD, in.top, row), column, RF_KEPT);
    for (int i = 0; i < g->turned.count; i++) {
        rf_pack value = {1, {{.type = g->turned.at[i]->node->type}}, NULL};
        for (int p = 0; p < rf_part_count(value.at[0].type); p++)
            value.at[0].part[p] = rf_ir_load(b, in.results[i], slot_of(g, row, column, p), 1, NULL);
        chunk->values[g->turned.at[i]->id] = rf_clone(b->arena, &value, 1, sizeof value);
    }
    return chunk;
}

rf_chunk **rf_open_sweep(rf_generator *g) {
    rf_chunk *chunk = (rf_on_cpu(g) ? open_on_cpu : open_on_gpu)(g);
    return rf_clone(g->b.arena, &chunk, 1, sizeof(rf_chunk *));
}
