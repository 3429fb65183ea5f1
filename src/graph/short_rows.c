// A CPU would spend most of its time on a short row in combining lanes. So each lane takes a row of
// its own, and the rows are turned on their way in and out, a square of registers at a time.
#include "graph/generate.h"

enum { MOST_SIDE = 16 };

// Of a chunk's rows. A complex element makes two columns.
typedef struct {
    int side;
    rf_instr *row, *column; // Of its corner.
    rf_instr *mask;         // The columns that exist, or NULL for all.
    rf_instr *lines[MOST_SIDE];
} square;

// Whether each row has elements of its own, which lie together.
static bool lies_in_rows(const rf_form *address) {
    for (int i = 0; i < address->count; i++) {
        const rf_variable *v = address->summands[i].variable;
        if (v->kind != RF_AXIS && (v->axes & RF_REDUCED)) return false;
    }
    return (address->axes & RF_KEPT) && rf_lane_stride(address, RF_REDUCED) == 1 &&
           !rf_form_gathers(address);
}

static rf_instr *start_of_row(rf_generator *g, const rf_chunk *rows, const rf_node *node,
                              const rf_form *address, rf_instr *row) {
    rf_chunk first = *rows;
    first.reduced = rf_index_constant(g, 0);
    return rf_index_times(g, rf_form_at(g, &first, address, row), rf_part_count(node->type));
}

static rf_instr *row_length(rf_generator *g, const rf_node *node) {
    return rf_index_times(g, rf_extent_value(g, g->size.reduced), rf_part_count(node->type));
}

void rf_interleave(rf_builder *b, int count, rf_instr **lines) {
    int lanes = lines[0]->lanes;
    for (int dealt = 1; dealt < count; dealt *= 2) {
        rf_instr *zipped[MOST_SIDE / 2] = {0};
        for (int i = 0; i < count / 2; i++)
            zipped[i] = rf_ir_zip(b, lines[i], lines[i + count / 2]);
        for (int i = 0; i < count; i++)
            lines[i] = rf_ir_pick(b, zipped[i / 2], i % 2 * lanes, 1, lanes);
    }
}

static rf_instr *open_steps(rf_generator *g, rf_instr *first, rf_instr *end, int step) {
    return rf_totals_open_loop(g, &(rf_totals){0}, first, end, step);
}

// Two loops. The last square along a row moves back until it fits, if it can.
static square open_squares(rf_generator *g, const rf_node *node) {
    rf_builder *b = &g->b;
    int lanes = g->schedule.lanes, words = g->target->vector_bytes / 4;
    square s = {.side = lanes < words ? lanes : words};
    rf_instr *zero = rf_index_constant(g, 0), *length = row_length(g, node);
    if (g->size.reduced * rf_part_count(node->type) < s.side)
        s.mask = rf_ir_op(b, LT, rf_ir_lane_id(b, RF_I32, s.side), rf_ir_cast(b, length, RF_I32));
    s.row = open_steps(g, zero, rf_index_constant(g, lanes), s.side);
    s.column = open_steps(g, zero, length, s.side);
    if (!s.mask) s.column = rf_ir_op(b, MIN, s.column, rf_index_plus(g, length, -s.side));
    return s;
}

static void close_squares(rf_generator *g) {
    rf_ir_close(&g->b);
    rf_ir_close(&g->b);
}

// Of one of the square's columns, in a row of the task's own.
static rf_instr *slot_of(rf_generator *g, const square *s, int64_t column) {
    rf_instr *corner =
        rf_ir_op(&g->b, ADD, rf_index_times(g, s->column, g->schedule.lanes), s->row);
    return rf_index_plus(g, corner, column * g->schedule.lanes);
}

// ---- In

static void read_rows(rf_generator *g, rf_chunk *rows, const rf_term *term,
                      const rf_form *address) {
    rf_builder *b = &g->b;
    rf_object *turned = rf_own_row(g, term->node->type);
    square s = open_squares(g, term->node);
    for (int i = 0; i < s.side; i++) {
        rf_instr *start = start_of_row(g, rows, term->node, address, rf_index_plus(g, s.row, i));
        s.lines[i] = rf_ir_load(b, rf_global(g, term->node, false),
                                rf_ir_op(b, ADD, start, s.column), s.side, s.mask);
    }
    rf_interleave(b, s.side, s.lines);
    for (int i = 0; i < s.side; i++) rf_ir_store(b, turned, slot_of(g, &s, i), s.lines[i], NULL);
    close_squares(g);
    rf_memo_give(g, term, turned);
}

static const rf_form *flat_address(rf_generator *g, const rf_form *address) {
    return rf_form_substitute(g->algebra, address, g->flat);
}

static bool lies_end_to_end(rf_generator *g, const rf_output *output) {
    if (!output->address || output->value->kind == RF_TERM_CROSS) return false;
    const rf_form *address = flat_address(g, output->address);
    return address->count == 2 && rf_lane_stride(address, RF_REDUCED) == 1 &&
           rf_lane_stride(address, RF_KEPT) == g->size.reduced;
}

void rf_read_short_rows(rf_generator *g, rf_chunk *rows) {
    const rf_stage *stage = g->stage;
    g->set_aside = RF_NEW(g->b.arena, rf_object *, (size_t)stage->outputs.count);
    if (g->schedule.lanes == 1) return;
    for (int i = 0; i < stage->terms.count; i++) {
        const rf_term *term = stage->terms.at[i];
        if (term->kind == RF_TERM_LOAD && lies_in_rows(flat_address(g, term->address)))
            read_rows(g, rows, term, flat_address(g, term->address));
    }
    for (int i = 0; i < stage->outputs.count; i++)
        if (lies_end_to_end(g, &stage->outputs.at[i]))
            g->set_aside[i] = rf_own_row(g, stage->outputs.at[i].node->type);
}

// ---- Out

bool rf_set_aside(rf_generator *g, const rf_chunk *chunk, const rf_output *output,
                  const rf_pack *value) {
    rf_object *row = g->set_aside ? g->set_aside[output - g->stage->outputs.at] : NULL;
    if (row) rf_own_row_store(g, row, chunk, value);
    return row != NULL;
}

// Puts the rows end to end, so that they can go to memory in whole lines.
static rf_object *turn_back(rf_generator *g, const rf_node *node, rf_object *turned) {
    rf_builder *b = &g->b;
    rf_object *straight = rf_own_row(g, node->type);
    square s = open_squares(g, node);
    for (int i = 0; i < s.side; i++)
        s.lines[i] = rf_ir_load(b, turned, slot_of(g, &s, i), s.side, NULL);
    rf_interleave(b, s.side, s.lines);
    // What sticks out of a row is overwritten by the next.
    for (int i = 0; i < s.side; i++) {
        rf_instr *start = rf_ir_op(b, MUL, rf_index_plus(g, s.row, i), row_length(g, node));
        rf_ir_store(b, straight, rf_ir_op(b, ADD, start, s.column), s.lines[i], NULL);
    }
    close_squares(g);
    return straight;
}

static void copy_out(rf_generator *g, const rf_chunk *rows, const rf_output *output,
                     rf_object *straight, rf_instr *first_row, int lanes) {
    rf_builder *b = &g->b;
    rf_instr *length = row_length(g, output->node);
    rf_instr *start = start_of_row(g, rows, output->node, flat_address(g, output->address),
                                   rf_index_constant(g, 0));
    rf_instr *at = open_steps(g, rf_ir_op(b, MUL, first_row, length),
                              rf_index_times(g, length, g->schedule.lanes), lanes);
    rf_ir_store(b, rf_global(g, output->node, false), rf_ir_op(b, ADD, start, at),
                rf_ir_load(b, straight, at, lanes, NULL), NULL);
    rf_ir_close(b);
}

void rf_write_short_rows(rf_generator *g, rf_chunk *rows) {
    rf_builder *b = &g->b;
    rf_instr *zero = rf_index_constant(g, 0);
    for (int i = 0; i < g->stage->outputs.count; i++) {
        const rf_output *output = &g->stage->outputs.at[i];
        if (!g->set_aside[i]) continue;
        rf_object *straight = turn_back(g, output->node, g->set_aside[i]);
        if (rows->repeats) {
            rf_ir_if(b, rf_ir_op(b, NE, rows->repeats, zero));
            copy_out(g, rows, output, straight, rows->repeats, 1);
            rf_ir_else(b);
        }
        copy_out(g, rows, output, straight, zero, g->schedule.lanes);
        if (rows->repeats) rf_ir_close(b);
    }
}
