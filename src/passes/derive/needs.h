// Which primal values the way back reads, with all that it takes to recompute them. Nothing else
// is worth recording: a sum, for one, needs none of its running totals.
#ifndef RF_PASSES_DERIVE_NEEDS_H
#define RF_PASSES_DERIVE_NEEDS_H

#include "passes/derive/activity.h"

// For one function in the form of structure.h.
typedef struct rf_analyst rf_analyst;
rf_analyst *rf_analyst_new(rf_arena *arena, const rf_func *func, rf_activity active);

// The needed values, each once, of a loop's body, or of the whole function if `loop` is NULL.
// The search goes through private memory only. The list lasts until the next call.
rf_instr_list rf_find_needs(rf_analyst *a, const rf_instr *loop);

// Whether an instruction that is no construct or jump has a counterpart on the way back.
bool rf_has_adjoint(rf_activity active, const rf_instr *instr);

// The writes to an object that lie after one position, and up to another.
rf_instr_list rf_writes_between(const rf_analyst *a, const rf_object *object, int after, int last);

#endif
