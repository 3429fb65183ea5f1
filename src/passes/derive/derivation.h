// A derivative while it is being built: its function, and what its globals, params and results
// stand for. A scalar function is treated as a kernel that has no globals.
#ifndef RF_PASSES_DERIVE_DERIVATION_H
#define RF_PASSES_DERIVE_DERIVATION_H

#include "passes/derive/activity.h"

typedef RF_LIST(rf_role_binding) rf_role_list;

typedef struct {
    rf_builder b;
    const rf_grid_kernel *primal;
    int primal_globals;
    rf_role_list globals, params, results;
} rf_derivation;

// Begins the function with the primal's globals and params. `kind` ends its name.
rf_derivation *rf_derivation_new(rf_arena *arena, const rf_grid_kernel *primal, const char *kind);

// Copies into it from a pass's output whose params and first globals are the primal's.
rf_copier rf_derivation_copier(rf_derivation *f, const rf_func *source);

rf_object *rf_derivation_global(rf_derivation *f, rf_object object, rf_role_binding binding);

// Holds derivatives of the object's elements. A global one is bound in the given role.
rf_object *rf_derivation_shadow(rf_derivation *f, const rf_object *object, rf_role role);

// A new param for the derivative of the primal's param or result; it is given widened.
rf_instr *rf_derivation_seed(rf_derivation *f, rf_dtype type, int index);

void rf_derivation_result(rf_derivation *f, rf_role role, int index);

// Drops the writes to the primal's globals that nothing reads, and simplifies.
rf_bound_kernel rf_derivation_finish(rf_derivation *f, rf_op combine);

// Abandons the job unless each marked result is summed.
void rf_check_combines(const rf_grid_kernel *kernel, const bool *results);

// For an atomic operation whose old value a derivative would need.
_Noreturn void rf_refuse_order(const rf_instr *atomic);

#endif
