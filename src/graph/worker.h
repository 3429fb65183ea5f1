// Where one thread of a kernel has got to, as its passes over a row (generate.c) and the loops over
// rows around those (walk.c) are built.
#ifndef RF_GRAPH_WORKER_H
#define RF_GRAPH_WORKER_H

#include "graph/generate.h"

typedef struct {
    rf_generator g;
    int pass_count;
    const rf_form *kept;
    rf_instr *reduced_end;     // Of the whole axis.
    rf_instr *first, *end;     // This thread's share of it.
    rf_instr *thread, *leader; // Its place in the block, and whether it stores for its row.
    rf_instr *piece;           // Of the columns, if they suit a walk.
    rf_chunk *row, **on_chip;
    struct rf_walk *walk; // If it takes several rows in turn.
} rf_worker;

// ---- generate.c

// A chunk at a position on the kept axis or, within a row, on the reduced one. If `end` is given
// the chunk may lie past it: a GPU's then moves to `spare`, and a CPU's back until it fits.
rf_chunk *rf_chunk_at(rf_generator *g, rf_chunk *row, rf_instr *at, rf_instr *end, rf_instr *spare);

// From one of a thread's chunks to its next, along the reduced axis.
int64_t rf_reduced_step(const rf_generator *g);

rf_chunk **rf_chunks_from(rf_worker *k, rf_instr *first); // That it takes at once, in its row.
void rf_enter_row(rf_worker *k, rf_chunk *row);
void rf_reduce_row(rf_worker *k);

// ---- walk.c

// For columns whose pieces suit a walk, whichever way the stage is laid.
rf_instr *rf_row_of_piece(rf_generator *g, rf_instr *piece, rf_instr *place);
rf_instr *rf_length_of_piece(rf_generator *g, rf_instr *piece);

// `place` is the thread's among the rows that its block takes abreast.
void rf_walk_rows(rf_worker *k, rf_instr *place);
void rf_add_to_columns(rf_worker *k, int index, rf_chunk *chunk);

#endif
