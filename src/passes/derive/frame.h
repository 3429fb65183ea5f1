// A derivative while it is being built: its function, and what its globals, params and results
// stand for. A scalar function is treated as a kernel that has no globals.
#ifndef RF_PASSES_DERIVE_FRAME_H
#define RF_PASSES_DERIVE_FRAME_H

#include "passes/derive/activity.h"

typedef RF_LIST(rf_binding) rf_bindings;

typedef struct {
    rf_builder b;
    const rf_grid_kernel *primal;
    int primal_globals;
    rf_bindings globals, params, results;
} rf_frame;

int rf_count_globals(const rf_func *func);

// Begins the function with the primal's globals and params. `kind` ends its name.
rf_frame *rf_frame_new(rf_arena *arena, const rf_grid_kernel *primal, const char *kind);

// Copies into the frame from a pass's output whose params and first globals are the primal's.
rf_copier rf_frame_copier(rf_frame *f, const rf_func *source);

rf_object *rf_frame_global(rf_frame *f, rf_object object, rf_binding binding);

// Holds derivatives of the object's elements. A global one is bound in the given role.
rf_object *rf_frame_shadow(rf_frame *f, const rf_object *object, rf_role role);

// A new param for the derivative of the primal's param or result; it is given widened.
rf_instr *rf_frame_seed(rf_frame *f, rf_dtype type, int index);

void rf_frame_result(rf_frame *f, rf_role role, int index);

// Drops the writes to the primal's globals that nothing reads, and simplifies.
rf_bound_kernel rf_frame_finish(rf_frame *f, rf_op combine);

// Abandons the job unless each marked result is summed.
void rf_check_combines(const rf_grid_kernel *kernel, const bool *results);

// For an atomic operation whose old value a derivative would need.
_Noreturn void rf_refuse_order(const rf_instr *atomic);

#endif
