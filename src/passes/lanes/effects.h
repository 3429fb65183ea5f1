// The operations that are more than arithmetic on each lane: memory, warps and printing.
#ifndef RF_PASSES_LANES_EFFECTS_H
#define RF_PASSES_LANES_EFFECTS_H

#include "ir/copy.h"
#include "passes/passes.h"

// Carries one out in the active lanes, of which there is at least one. Gives its value, if that is
// `used`.
rf_instr *rf_widen_effect(rf_copier *c, rf_lane_group group, const rf_instr *old, bool used);

#endif
