// The check device interprets the GPU form of each kernel, and fails a launch with RF_ERR_KERNEL at
// the first thing that a GPU would let pass in silence.
#ifndef RF_DEVICE_CHECK_CHECK_H
#define RF_DEVICE_CHECK_CHECK_H

#include "device/backend.h"
#include "ir/interpret.h"

enum {
    RF_CHECK_WARP = 32,
    RF_CHECK_BLOCK_THREADS = 1024,
    RF_CHECK_POISON = 0xfb // Fills what has no value, and is far from zero in every type.
};

// A buffer's `address` points to its bytes, and after them to a flag for each: it has been set.
static inline unsigned char *rf_check_bytes(rf_span span) {
    return (unsigned char *)(uintptr_t)span.buffer->address + span.offset;
}
static inline unsigned char *rf_check_flags(rf_span span) {
    if (span.buffer->foreign) return (unsigned char *)span.buffer->shadow + span.offset;
    return rf_check_bytes(span) + span.buffer->capacity;
}

// One launch.
typedef struct {
    rf_arena arena;
    const rf_func *func;
    const rf_program *program;
    const rf_launch *launch;
    int thread_count;                // In a block.
    rf_thread *threads;              // Those of the present block.
    int64_t block;                   // Blocks run one after another.
    uint32_t phase;                  // Barriers that the present block has passed.
    struct rf_check_memory *objects; // By id.
} rf_check_run;

// ---- run.c

rf_status rf_check_launch(const rf_func *func, const rf_program *program, const rf_launch *launch);

// ---- memory.c, for jobs but for the last

void rf_check_bind_objects(rf_check_run *run);
void rf_check_unset_locals(rf_check_run *run); // Before each block.
rf_locate rf_check_locate;                     // A thread's context is the run.
void rf_check_overlaps(rf_check_run *run);     // After the last block.
void rf_check_unbind_objects(rf_check_run *run);

// ---- finding.c, for jobs

// "thread 3 of block (1, 2)", with as many axes as the launch uses; in a loop, "trip 7".
const char *rf_check_thread_text(rf_check_run *run, int64_t block, int thread);
const char *rf_check_place_text(rf_check_run *run, const rf_instr *instr);

static inline bool rf_check_is_loop(const rf_check_run *run) {
    return run->launch->origin && run->launch->origin->is_loop;
}

// A thread's place in the whole grid, in a launch that has an origin. Needs no job.
void rf_check_global_id(const rf_check_run *run, int64_t block, int thread, int64_t id[3]);

// Abandons the launch, with the words of `format` followed by the place.
_Noreturn void rf_check_report(rf_check_run *run, const rf_instr *instr, const char *format, ...)
    RF_PRINTF(3);

#endif
