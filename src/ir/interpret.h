// Runs IR directly, with rf_scalar_apply and rf_scalar_cast as its arithmetic: the reference for
// what a function means.
//
// A thread keeps its whole state in an rf_thread, so any number can be run in turns. Scalars are
// held as their bits (see ops.h).
#ifndef RF_IR_INTERPRET_H
#define RF_IR_INTERPRET_H

#include "ir/ir.h"

// Calls a function as a lone thread. `globals` holds the address of each global object, in order,
// and may be NULL if there are none; only the indices of other objects are checked. Local memory
// starts as zeros. Fails with RF_ERR_KERNEL for a bad index, a warp operation or a FAIL. Needs no
// job.
rf_status rf_interpret(const rf_func *func, void *const *globals, const uint64_t *args,
                       uint64_t *results);

// A function, laid out for running. It points into the function.
typedef struct rf_program rf_program;

typedef struct rf_thread rf_thread;

// Gives the address of the element for one lane of a LOAD, STORE or atomic, which then happens.
// To refuse it, abandon the job.
typedef void *rf_locate(rf_thread *thread, const rf_instr *access, int64_t index, int lane);

struct rf_thread {
    // For the caller to set.
    rf_locate *locate;
    void *context;
    int32_t position[4][3]; // By operation, from THREAD_ID to BLOCK_COUNT, and then by axis.

    const rf_program *program;
    const struct rf_step *next;
    uint64_t *registers;
};

// These are for jobs (see arena.h).
const rf_program *rf_program_new(rf_arena *arena, const rf_func *func);
rf_thread rf_thread_new(rf_arena *arena, const rf_program *program);
void rf_thread_start(rf_thread *thread, const uint64_t *args); // Also starts it afresh.

// Runs up to a BARRIER, a warp operation, a FAIL or the EXIT that returns, and gives that
// instruction. The caller carries out either of the first two, and runs the thread again.
const rf_instr *rf_thread_run(rf_thread *thread);
void rf_thread_print(const rf_thread *thread, const rf_instr *print); // For the above.

// The lanes of a value.
uint64_t *rf_thread_value(const rf_thread *thread, const rf_instr *value);

#endif
