// The way back through memory and between threads.
//
// An active object has a shadow, which holds the cotangent of what each element holds at that point
// of the primal. Barriers are mirrored, so threads that did not race going forward take turns going
// back; but loads of one element, which need no turns, become additions to one element.
#ifndef RF_PASSES_DERIVE_SHADOW_H
#define RF_PASSES_DERIVE_SHADOW_H

#include "passes/derive/derivation.h"
#include "passes/derive/reverse.h"

// Makes them, and zeroes those that are not global.
const rf_shadows *rf_shadows_new(rf_derivation *f, const rf_func *func, rf_activity active);

// Of an active access or shuffle, or a barrier.
void rf_reverse_effect(rf_reverser *r, const rf_instr *instr);

#endif
