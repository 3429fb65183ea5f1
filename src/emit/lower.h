// Rewrites a kernel until each instruction is either spelled by the dialect or plain C.
//
// Plain C means that no operand makes the operator or conversion undefined; that a vector's CAST
// changes its width by one step at most; and that memory is reached with no mask and no gather.
// Where vectors have arithmetic, a vector of bools is never cast, compared, loaded or stored.
#ifndef RF_EMIT_LOWER_H
#define RF_EMIT_LOWER_H

#include "emit/emit.h"
#include "ir/copy.h"

rf_func *rf_lower(rf_arena *arena, const rf_dialect *dialect, const rf_func *kernel);

// The rest is shared by the files of this pass.

typedef enum { RF_STAGE_VALUE, RF_STAGE_INDEX, RF_STAGE_MASK, RF_STAGE_COUNT } rf_stage;

typedef struct {
    rf_builder *b;
    const rf_dialect *dialect;
    rf_object *staging[RF_STAGE_COUNT][RF_DTYPE_END]; // Vectors, to be taken lane by lane.
} rf_lowering;

const rf_func *rf_lower_atomics(rf_arena *arena, const rf_dialect *dialect, const rf_func *kernel);
rf_instr *rf_lower_cast(rf_lowering *l, rf_instr *x, rf_dtype to);

// A LOAD or STORE. Gives the value of a load.
rf_instr *rf_lower_access(rf_lowering *l, const rf_instr *like, rf_object *object,
                          rf_instr *const *args);

static inline rf_instr *rf_unsplat(rf_instr *x) { return x->op == RF_OP_SPLAT ? x->args[0] : x; }

#endif
