// One call of a user's function: its arguments as nodes and numbers, and the ways to run it.
#ifndef RF_ARRAY_CALL_FRAME_H
#define RF_ARRAY_CALL_FRAME_H

#include "array/array.h"
#include "front/program.h"
#include "graph/kernel.h"
#include "ir/interpret.h"
#include "passes/outline.h"

// A scalar: a reference to a one-element node or, with none, a number that the host knows. A
// floating node never becomes a number, so that derivatives can pass through it.
typedef struct {
    rf_node *node;
    uint64_t bits;
} rf_scalar;

// What is kept about a program, for as long as the process lives.
typedef struct {
    const rf_program_info *info;
    rf_dtype elem;
    rf_arena arena;
    int global_count;
    bool *written;  // By global.
    bool *measures; // By param: the extents depend on it.
    rf_thread extents;
    rf_grid_kernel whole; // For RF_LAUNCH.
    rf_outline *outline;  // For RF_CALL; NULL until it is needed.
} rf_routine;

// Elements in the host's memory: in runs of `run` bytes, `stride` apart; with no stride, all in
// one.
typedef struct {
    char *data;
    int64_t run, stride;
} rf_host_layout;

typedef struct {
    rf_routine *routine;
    const rf_arg_ *args;
    int count;
    rf_device *device;
    rf_scalar *params;
    rf_node **memory;       // A reference, or NULL, for each global.
    rf_host_layout *unsent; // For each global: host memory that no kernel has needed yet.
} rf_frame;

// ---- routine.c

rf_status rf_routine_of(rf_unit *unit, const char *name, rf_dtype elem, rf_routine **out);
rf_status rf_routine_outline(rf_routine *routine);
rf_status rf_routine_variant(rf_routine *routine, rf_section *section, uint64_t known,
                             const rf_variant **out);

// ---- inject.c

// The routine as a whole, with any code that has been injected for it.
rf_status rf_kernel_to_launch(const rf_unit *unit, const rf_routine *routine,
                              const rf_thread_grid *grid, const rf_grid_kernel **out);

// ---- scalar.c

rf_scalar rf_scalar_of(rf_node *node);                // Takes over the reference.
void rf_scalar_set(rf_scalar *slot, rf_scalar value); // Likewise.
rf_scalar rf_scalar_copy(rf_scalar value);
rf_status rf_scalar_node(rf_scalar value, rf_device *device, rf_dtype type, rf_node **out);
rf_status rf_scalar_read(rf_scalar *value, uint64_t *bits); // Waits for the device if need be.

// A scalar function with one result, or a pure instruction, of operands of which some are nodes.
rf_status rf_scalar_map(rf_device *device, const rf_func *func, const rf_scalar *operands,
                        rf_scalar *out);
rf_status rf_scalar_operation(rf_device *device, const rf_instr *instr, const rf_scalar *operands,
                              rf_scalar *out);

rf_status rf_scalar_complex(rf_device *device, rf_dtype type, const rf_scalar parts[2],
                            rf_node **out);

// ---- bind.c

// What rf_elem would have to be for the arguments to fit; 0 if they ask for no change.
rf_dtype rf_elem_wanted(const rf_routine *routine, int count, const rf_arg_ *args);

// Checks the arguments, and fills in the frame, whose lists start zeroed. What is written is taken
// from where it was, so that kernels can work in place.
rf_status rf_frame_bind(rf_frame *frame);

// Puts back what was written or, after a failure, leaves it failed. Empties the frame.
rf_status rf_frame_commit(rf_frame *frame, rf_status status);

// ---- memory.c

rf_status rf_memory_new(rf_device *device, rf_dtype type, const rf_shape *shape, rf_node **out);

// Gives a new node its value, unless *unsent has no data; leaves it with none.
rf_status rf_memory_upload(const rf_node *node, rf_host_layout *unsent);
rf_status rf_memory_download(rf_node *node, rf_host_layout to);
rf_status rf_memory_of_static(rf_device *device, const rf_binding *binding, rf_node **out);

// Starts a kernel now. Uses up the references in `inputs`, so that it can overwrite those that
// nothing else sees, and gives references only if it succeeds.
rf_status rf_start_kernel(const rf_grid_kernel *kernel, const rf_thread_grid *grid,
                          rf_device *device, int count, rf_node **inputs, rf_node **outputs);

// ---- cover.c

// Whether the launch surely stores to all `count` elements of one of its globals, and reads none.
bool rf_task_covers(const rf_task *task, const rf_thread_grid *grid, const rf_scalar *slots,
                    int global, int64_t count);

// ---- run.c

// Runs the routine's outline. `results` has room for the function's.
rf_status rf_frame_run(rf_frame *frame, rf_scalar *results);

#endif
