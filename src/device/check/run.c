// Runs a launch: one block at a time, and within it one warp at a time from barrier to barrier.
#include "device/check/check.h"

#include <string.h>

enum { THREAD_ID, BLOCK_ID, BLOCK_DIM, BLOCK_COUNT }; // Rows of a thread's position.
enum { MOST_BLOCKS_BEYOND_X = 65535 };

static bool returns(const rf_instr *stop) { return stop->op == RF_OP_EXIT; }

// `waiting` has stopped at an operation that `other` should have reached too.
static void check_together(rf_check_run *run, const rf_instr *const *stops, int waiting,
                           int other) {
    if (stops[other] == stops[waiting]) return;
    bool returned = returns(stops[other]), barrier = stops[waiting]->op == RF_OP_BARRIER;
    rf_check_report(run, stops[waiting], "%s that not all threads reach: %s %s%s, while %s waits",
                    barrier ? "a barrier" : "a warp operation",
                    rf_check_thread_text(run, run->block, other),
                    returned ? "has returned" : "waits at ",
                    returned ? "" : rf_check_place_text(run, stops[other]),
                    rf_check_thread_text(run, run->block, waiting));
}

// On a GPU, what comes from a thread that has returned, or does not exist, is undefined.
static uint64_t shuffled(const rf_check_run *run, const rf_instr *const *stops, int t, int end) {
    const rf_instr *instr = stops[t];
    int lane = (int)(*rf_thread_value(&run->threads[t], instr->args[1]) % RF_CHECK_WARP);
    int partner = instr->op == RF_OP_SHUFFLE_XOR ? t ^ lane : t - t % RF_CHECK_WARP + lane;
    uint64_t value = 0;
    if (partner < end && !returns(stops[partner]))
        value = *rf_thread_value(&run->threads[partner], instr->args[0]);
    else if (instr->type != RF_BOOL)
        memset(&value, RF_CHECK_POISON, rf_dtype_size(instr->type));
    return value;
}

static uint64_t polled(const rf_check_run *run, const rf_instr *const *stops, int t, int end) {
    const rf_instr *asked = stops[t]->args[0];
    uint64_t sought =
        stops[t]->op == RF_OP_BALLOT ? true : *rf_thread_value(&run->threads[t], asked);
    uint64_t found = 0;
    for (int other = t - t % RF_CHECK_WARP; other < end; other++)
        if (!returns(stops[other]) && *rf_thread_value(&run->threads[other], asked) == sought)
            found |= UINT64_C(1) << other % RF_CHECK_WARP;
    return found;
}

static const rf_instr *run_thread(rf_check_run *run, int t) {
    const rf_instr *stop = rf_thread_run(&run->threads[t]);
    if (stop->op == RF_OP_FAIL)
        rf_check_report(run, stop, "%s, in %s,", stop->text,
                        rf_check_thread_text(run, run->block, t));
    return stop;
}

// Until each of its threads has returned or waits at a barrier.
static void run_warp(rf_check_run *run, const rf_instr **stops, int first, int end) {
    for (;;) {
        int waiting = -1;
        for (int t = first; t < end; t++) {
            if (!stops[t] || !returns(stops[t])) stops[t] = run_thread(run, t);
            if (waiting < 0 && rf_is_warp_op(stops[t]->op)) waiting = t;
        }
        if (waiting < 0) return;
        for (int t = first; t < end; t++)
            if (!returns(stops[t])) check_together(run, stops, waiting, t);
        bool polls = stops[waiting]->op == RF_OP_BALLOT || stops[waiting]->op == RF_OP_MATCH;
        for (int t = first; t < end; t++)
            if (!returns(stops[t]))
                *rf_thread_value(&run->threads[t], stops[t]) =
                    (polls ? polled : shuffled)(run, stops, t, end);
    }
}

// It only fills up a block, so its author does not know of it.
static bool is_filler(const rf_check_run *run, int thread) {
    if (!run->launch->origin) return false;
    const int64_t *extents = run->launch->origin->threads;
    int64_t id[3];
    rf_check_global_id(run, run->block, thread, id);
    return id[0] >= extents[0] || id[1] >= extents[1] || id[2] >= extents[2];
}

static void start_block(rf_check_run *run) {
    const int64_t *blocks = run->launch->blocks;
    int32_t id[3] = {(int32_t)(run->block % blocks[0]),
                     (int32_t)(run->block / blocks[0] % blocks[1]),
                     (int32_t)(run->block / blocks[0] / blocks[1])};
    for (int t = 0; t < run->thread_count; t++) {
        memcpy(run->threads[t].position[BLOCK_ID], id, sizeof id);
        rf_thread_start(&run->threads[t], run->launch->params);
    }
    rf_check_unset_locals(run);
}

static void run_block(rf_check_run *run) {
    const rf_instr *stops[RF_CHECK_BLOCK_THREADS] = {0};
    int count = run->thread_count;
    start_block(run);
    for (run->phase = 0;; run->phase++) {
        for (int t = 0; t < count; t += RF_CHECK_WARP)
            run_warp(run, stops, t, t + RF_CHECK_WARP < count ? t + RF_CHECK_WARP : count);
        int waiting = 0;
        while (waiting < count && returns(stops[waiting])) waiting++;
        if (waiting == count) return;
        for (int t = 0; t < count; t++)
            if (stops[t] != stops[waiting] && !is_filler(run, t))
                check_together(run, stops, waiting, t);
    }
}

static void make_threads(rf_check_run *run) {
    const rf_launch *launch = run->launch;
    run->threads = RF_NEW(&run->arena, rf_thread, (size_t)run->thread_count);
    for (int t = 0; t < run->thread_count; t++) {
        rf_thread *thread = &run->threads[t];
        *thread = rf_thread_new(&run->arena, run->program);
        thread->locate = rf_check_locate;
        thread->context = run;
        for (int axis = 0, rest = t; axis < 3; rest /= launch->threads[axis++]) {
            thread->position[THREAD_ID][axis] = rest % launch->threads[axis];
            thread->position[BLOCK_DIM][axis] = launch->threads[axis];
            thread->position[BLOCK_COUNT][axis] = (int32_t)launch->blocks[axis];
        }
    }
}

static void run_blocks(void *context) {
    rf_check_run *run = context;
    const int64_t *blocks = run->launch->blocks;
    make_threads(run);
    rf_check_bind_objects(run);
    for (; run->block < blocks[0] * blocks[1] * blocks[2]; run->block++) run_block(run);
    rf_check_overlaps(run);
}

static rf_status check_grid(const rf_func *func, const rf_launch *launch, int *thread_count) {
    int most_threads = RF_CHECK_BLOCK_THREADS;
    if (func->block_threads && func->block_threads < most_threads)
        most_threads = func->block_threads;
    *thread_count = 1;
    for (int axis = 0; axis < 3; axis++) {
        int most_blocks = axis ? MOST_BLOCKS_BEYOND_X : INT32_MAX;
        if (launch->blocks[axis] < 1 || launch->blocks[axis] > most_blocks)
            return rf_fail(RF_ERR_KERNEL, "%s is launched with %lld blocks along %c, not 1 to %d",
                           func->name, (long long)launch->blocks[axis], "xyz"[axis], most_blocks);
        const int *threads = launch->threads;
        if (threads[axis] < 1 || threads[axis] > most_threads / *thread_count)
            return rf_fail(RF_ERR_KERNEL,
                           "%s is launched with %d x %d x %d threads in a block, not 1 to %d",
                           func->name, threads[0], threads[1], threads[2], most_threads);
        *thread_count *= threads[axis];
    }
    return RF_OK;
}

rf_status rf_check_launch(const rf_func *func, const rf_program *program, const rf_launch *launch) {
    rf_check_run run = {.func = func, .program = program, .launch = launch};
    RF_TRY(check_grid(func, launch, &run.thread_count));
    rf_status status = rf_attempt(run_blocks, &run);
    rf_check_unbind_objects(&run);
    rf_arena_free(&run.arena);
    return status;
}
