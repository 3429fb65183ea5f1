// Builds a kernel, runs it both compiled for the CPU and interpreted, and compares its globals.
#ifndef RF_TEST_TRIAL_H
#define RF_TEST_TRIAL_H

#include "emit/cpu.h"
#include "ir/build.h"

typedef struct {
    const char *compiler;
    rf_isa isa; // If the machine lacks it, the kernel is only compiled.
    int lanes;
} setup;

typedef struct {
    rf_object *object;
    int count;
    void *initial;
    int ulps; // How far a floating element may be from the interpreter's; -1 for the same bits.
} trial_global;

typedef struct {
    rf_arena arena;
    rf_builder b;
    setup setup;
    RF_LIST(trial_global) globals;
    RF_LIST(uint64_t) params;
} trial;

// With no `values`, it starts with a pattern. NaNs are all alike, and so are zeros if `ulps` is not
// 0.
rf_object *add_global(trial *t, const char *name, rf_dtype type, int count, const uint64_t *values,
                      int ulps);
rf_instr *add_param(trial *t, rf_dtype type, uint64_t bits);

// Opens a loop over the multiples of the setup's lanes below `count`, and gives its counter.
rf_instr *open_vector_loop(trial *t, int count);

// Runs each of these as a test, for a few setups. An argument such as '*/clang/avx2/*' picks from
// all compilers, instruction sets and numbers of lanes instead.
typedef struct {
    const char *name;
    void (*build)(trial *t);
} trial_kind;
int run_trials(int argc, char **argv, int kind_count, const trial_kind *kinds);

// Edge values of the type, then seeded ones.
uint64_t sample(rf_dtype type, int index);
enum { EDGE_SAMPLES = 32 };

#endif
