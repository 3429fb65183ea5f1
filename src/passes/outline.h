// Divides a function with parallel loops between the host and a device. For jobs (see arena.h).
//
// The host walks the function. Its control flow around parallel loops, and its scalar code, run as
// they are; the rest belongs to sections, each of which is one launch. The host keeps values in
// numbered slots: a value's id is its slot, and some more follow those.
#ifndef RF_PASSES_OUTLINE_H
#define RF_PASSES_OUTLINE_H

#include "ir/kernel.h"
#include "passes/flow.h"

enum { RF_MOST_LEVELS = 8, RF_MOST_CHOICES = 32 };

// How the host treats a global.
typedef enum {
    RF_HELD_IN_MEMORY,
    RF_HELD_AS_VALUE, // It has one element. The host itself loads and stores it.
    RF_HELD_AS_LENGTH // The host stores it, which allocates the next global.
} rf_holding;

// What a kernel's global or param stands for: an object, or else a slot. A slot behind a global is
// set by the kernel.
typedef struct {
    const rf_object *object;
    int slot;
} rf_operand;

typedef struct {
    rf_grid_kernel kernel;
    int global_count;
    RF_LIST(rf_operand) operands; // The globals, and then the params.
    RF_LIST(int) totals;          // The slot for each result.
} rf_task;

// A value that a parallel loop carries is merge(its initial value, the total).
typedef struct {
    const rf_func *merge; // NULL if the loop leaves it alone.
    int total;
    bool has_identity;
    uint64_t identity; // An initial value that gives just the total.
} rf_merger;

// A section, built for one outcome of its choices.
typedef struct {
    rf_task main;
    rf_task finish;     // One thread adds totals into fixed elements. Its func may be NULL.
    rf_merger *mergers; // For each value that the outermost loop carries.
} rf_variant;

// An element that every trip of a parallel loop can reach at the same index.
typedef struct {
    const rf_object *object;
    const rf_instr *index;
} rf_cell;

// A nest of parallel loops, with a thread for each innermost trip; or serial code, for one thread.
typedef struct {
    rf_instr_list members; // Of one region, in order. Launch on reaching the last.
    rf_instr_list prelude; // Pure values in the loops that the host works out before the launch.
    rf_instr_list inputs;  // Values from the host.

    int depth;                             // 0 for serial code.
    const rf_instr *loops[RF_MOST_LEVELS]; // The last is axis 0; any beyond three share axis 2.
    RF_LIST(rf_cell) cells;

    // Serial code.
    bool is_optional;      // It has no effects, so the host may run it if it knows the inputs.
    rf_instr_list outputs; // Values that are used later.
    rf_instr_list escapes; // Jumps out of it, which the host must then take.

    // Serial code sets this slot to an int32: 0, or the position of the escape taken, plus one. For
    // loops, the slots of totals start here.
    int own_slot;

    rf_instr_list
        choices; // Bools among the inputs that pick between objects, as swapped pointers do.
    rf_dict variants;
    const char *unreduced; // The variable that rf_variant_of has failed on, if known.
} rf_section;

typedef struct {
    const rf_func *func;     // Its params, results and globals are the source's.
    const rf_holding *held;  // By object.
    bool *is_shared;         // By object: it is a global, or a private one that the host must hold.
    rf_section **section_of; // By id; NULL for the host's.
    RF_LIST(rf_section *) sections;
    int slot_count;
} rf_outline;

// Abandons the job with a failure about a statement, whose place may be NULL.
_Noreturn void rf_stop_at(const rf_place *place, rf_status status, const char *format, ...)
    RF_PRINTF(3);

// The first use of threads, blocks or warps, or NULL.
const rf_instr *rf_needs_grid(const rf_func *func);

// `held` has an entry for each global. Fails if the function needs a grid.
rf_outline *rf_outline_of(rf_arena *arena, const rf_func *func, const rf_holding *held);

// `known` has two bits for each choice: RF_CHOICE_KNOWN, plus its value. Fails, naming the
// variable, if a loop changes one of its outer scalars or cells other than by a reduction. The
// result is kept in section->variants, under `known`.
enum { RF_CHOICE_KNOWN = 2 };
const rf_variant *rf_variant_of(rf_arena *arena, const rf_outline *outline, rf_section *section,
                                uint64_t known);

#endif
