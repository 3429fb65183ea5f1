// What the parts of outlining share.
#ifndef RF_PASSES_OUTLINE_PARTS_H
#define RF_PASSES_OUTLINE_PARTS_H

#include "passes/outline.h"

// ---- facts.c

void rf_list_add_once(rf_arena *arena, rf_instr_list *list, const rf_instr *instr);

const rf_instr *rf_unwiden(const rf_instr *value);        // Without the casts that keep its order.
bool rf_same_value(const rf_instr *a, const rf_instr *b); // They are worked out in the same way.

// ---- tags.c

// A set of the numbers below 64, a bit for each. The full set also stands for any other number.
typedef uint64_t rf_tags;
#define RF_ANY_TAG UINT64_MAX

rf_tags rf_tag_of(const rf_instr *value);                          // If it is a constant.
const rf_tags *rf_find_tags(rf_arena *arena, const rf_func *func); // By id.

// ---- nest.c

// Fills in a section's loops, cells, choices and prelude, and gives the prelude to the host.
void rf_study_section(rf_arena *arena, rf_outline *outline, rf_section *section);

const rf_cell *rf_cell_of(const rf_section *section, const rf_instr *access); // Or NULL.

// ---- reduction.c

typedef struct {
    enum {
        RF_UNTOUCHED,
        RF_BY_OPERATION,
        RF_BY_LOGIC,   // && or ||, for `op` AND or OR.
        RF_BY_CONSTANT // Some trips set it to `constant`.
    } kind;
    rf_op op; // Combines the trips' shares.
    rf_dtype type;
    rf_dtype ordered_as; // For MIN or MAX: C may compare an int as unsigned.
    uint64_t constant;
    RF_LIST(const rf_instr *) truths; // Where the trip takes its truth, unless it is a bool.
} rf_accumulation;

// How a function turns one of its params into one of its results. If that is not by a reduction, or
// anything else depends on the param, gives false, and perhaps a place to blame.
bool rf_recognise_reduction(rf_arena *arena, const rf_func *trip, int param, int result,
                            rf_accumulation *out, const rf_place **blame);

// A trip's share is what it makes of the start, passed through rf_share_of. Its `truths` must be
// found by rf_truth_so_far.
uint64_t rf_accumulation_start(const rf_accumulation *a);
rf_instr *rf_truth_so_far(rf_builder *b, const rf_accumulation *a, rf_instr *running);
rf_instr *rf_share_of(rf_builder *b, const rf_accumulation *a, rf_instr *made);
rf_instr *rf_merge_total(rf_builder *b, const rf_accumulation *a, rf_instr *initial,
                         rf_instr *total);

#endif
