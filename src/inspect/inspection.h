// What the files behind rf_inspect share. All are for jobs (see arena.h).
#ifndef RF_INSPECT_INSPECTION_H
#define RF_INSPECT_INSPECTION_H

#include "front/program.h"
#include "ir/kernel.h"

// A kernel of the function or, if that is a scalar function, the function itself.
typedef struct {
    rf_grid_kernel kernel;
    const char *title;        // "The parallel loop at heat.c:12"
    const char **param_names; // The user's, or NULL for a value that the host works out.
} rf_exhibit;

static inline bool rf_is_position(const rf_instr *instr) {
    return instr->op >= RF_OP_THREAD_ID && instr->op <= RF_OP_GLOBAL_COUNT;
}

int rf_axes_used(const rf_func *kernel); // One more than the last axis that it asks about.

// Warns of each statement that computes in double, if the program's data is narrower.
void rf_warn_of_doubles(rf_arena *arena, const rf_program_info *program, int count,
                        const rf_exhibit *exhibits);

// Appends the primal trace, its tangent and its adjoint.
void rf_print_lesson(rf_text *text, const rf_exhibit *exhibit);

#endif
