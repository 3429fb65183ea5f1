// Every thread of a block must reach each barrier, but devices forgive one that has returned. On
// the way back it could not wait for the others, which matters if it had shared anything with them.
#ifndef RF_PASSES_DERIVE_RETURNS_H
#define RF_PASSES_DERIVE_RETURNS_H

#include "ir/ir.h"

// For a kernel in the form of structure.h. Abandons the job if a thread's position can keep it from
// a barrier after such sharing.
void rf_check_returns(rf_arena *arena, const rf_func *kernel);

#endif
