// Reverse mode, on a function in the form of structure.h. These are the parts that call each other.
//
// A region is reversed by running it forward, which brings its own values into sight, and then
// going back through it. A construct inside it is opened again on the way back, and its regions are
// reversed in the same way, so interiors are recomputed and only loops record anything.
//
// Private arrays are treated as values: whatever runs a second time works on copies of those that
// are written. Copies that no needed load reads are pruned afterwards.
#ifndef RF_PASSES_DERIVE_REVERSE_H
#define RF_PASSES_DERIVE_REVERSE_H

#include "passes/derive/needs.h"

typedef RF_LIST(const rf_object *) rf_object_list;
typedef struct rf_tape rf_tape;
typedef struct rf_shadows rf_shadows;

// While `column` is set, a load is recorded in that row of it, or is read from there.
typedef struct {
    rf_object *column;
    rf_instr *row;
    bool reads;
} rf_taped_load;

typedef struct {
    rf_copier c; // Runs the primal. Its `objects` say which copy of each array is in use.
    rf_activity active;
    rf_analyst *analyst;
    const bool *stable; // By object: it can be loaded again (see log.h).
    const rf_shadows *shadows;
    rf_instr **cotangents; // By id; NULL for zero.
    rf_taped_load *taped;  // By id.
    int64_t tape_bytes;    // Given to loops so far.
    bool recomputing;      // The first run, which alone may FAIL, is over.
    bool is_for_show;      // See derive.h.
} rf_reverser;

// What the bodies of a construct touch outside themselves.
typedef struct {
    rf_instr_list values;  // The active ones.
    rf_object_list arrays; // The private ones.
    bool has_effects;      // Going back through it does more than give cotangents to values.
} rf_reach;

// A region that has been run forward.
typedef RF_LIST(struct rf_swept) rf_sweep;

// ---- reverse.c

bool rf_rerun(rf_copier *c, const rf_instr *instr); // The copier's `rewrite`.

// Both leave out the region's jump, and a loop's stop.
rf_sweep rf_sweep_forward(rf_reverser *r, const rf_region *region);
void rf_sweep_back(rf_reverser *r, rf_sweep sweep);

void rf_add_cotangent(rf_reverser *r, const rf_instr *value, rf_instr *cotangent);

// The cotangents of these values, with room for one more after them.
rf_instr **rf_get_cotangents(rf_reverser *r, rf_instr_list values);
void rf_set_cotangents(rf_reverser *r, rf_instr_list values, rf_instr *const *cotangents);

// Copies `count` elements between private arrays, each from the start of a row of that length.
// NULL is row 0, and a NULL source gives zeros.
void rf_copy_row(rf_builder *b, int64_t count, rf_object *to, rf_instr *to_row, rf_object *from,
                 rf_instr *from_row);

// ---- tape.c

rf_tape *rf_record_loop(rf_reverser *r, const rf_instr *loop, rf_reach reach);
void rf_reverse_loop(rf_reverser *r, const rf_tape *tape);

#endif
