// Identities that the builder applies. Each holds for every input, NaN and signed zero included.
#ifndef RF_IR_FOLD_H
#define RF_IR_FOLD_H

#include "ir/build.h"

// A simpler value equal to that basic or math operation, or NULL.
rf_instr *rf_ir_fold(rf_builder *b, rf_op op, rf_instr *const *args);

#endif
