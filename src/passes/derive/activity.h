// What takes part in a derivative: whatever both varies and matters.
#ifndef RF_PASSES_DERIVE_ACTIVITY_H
#define RF_PASSES_DERIVE_ACTIVITY_H

#include "passes/derive.h"
#include "passes/flow.h"

// By id. All that is active is floating.
typedef struct {
    bool *values, *objects;
} rf_activity;

// The marks cover the first `global_count` objects, which are globals. Abandons the job if
// something active has no derivative.
rf_activity rf_find_activity(rf_arena *arena, const rf_func *func, int global_count,
                             rf_kernel_activity marks);

static inline bool rf_marked(const bool *marks, int index) { return marks && marks[index]; }

// Whether it loads an active value, or writes to an active object.
bool rf_is_active_access(rf_activity active, const rf_instr *instr);

static inline bool rf_is_shuffle(const rf_instr *instr) {
    return instr->op == RF_OP_SHUFFLE || instr->op == RF_OP_SHUFFLE_XOR;
}

_Noreturn void rf_refuse_derivative(const rf_instr *instr, const char *what, const char *remedy);

#endif
