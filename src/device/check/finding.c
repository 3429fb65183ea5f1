// The wording of findings.
#include "device/check/check.h"

#include <stdarg.h>
#include <stdio.h>

static int rank_of(const int64_t extents[3]) { return extents[2] > 1 ? 3 : extents[1] > 1 ? 2 : 1; }

static void put_tuple(rf_text *text, int rank, const int64_t *numbers) {
    if (rank > 1) rf_text_puts(text, "(");
    for (int i = 0; i < rank; i++)
        rf_text_printf(text, i ? ", %lld" : "%lld", (long long)numbers[i]);
    if (rank > 1) rf_text_puts(text, ")");
}

static void put_position(rf_text *text, int64_t place, const int64_t extents[3]) {
    int64_t position[3];
    for (int axis = 0; axis < 3; place /= extents[axis++]) position[axis] = place % extents[axis];
    put_tuple(text, rank_of(extents), position);
}

void rf_check_global_id(const rf_check_run *run, int64_t block, int thread, int64_t id[3]) {
    const int64_t *blocks = run->launch->origin->blocks;
    const int *threads = run->launch->threads;
    for (int axis = 0; axis < 3; block /= blocks[axis], thread /= threads[axis], axis++)
        id[axis] = block % blocks[axis] * threads[axis] + thread % threads[axis];
}

const char *rf_check_thread_text(rf_check_run *run, int64_t block, int thread) {
    const rf_launch *launch = run->launch;
    rf_text text = {.arena = &run->arena};
    if (rf_check_is_loop(run)) { // The outermost loop's trip first, as they are written.
        int64_t id[3];
        rf_check_global_id(run, block, thread, id);
        int rank = rank_of(launch->origin->threads);
        rf_text_puts(&text, "trip ");
        put_tuple(&text, rank, (int64_t[]){id[2], id[1], id[0]} + 3 - rank);
        return text.data;
    }
    const int *threads = launch->threads;
    rf_text_puts(&text, "thread ");
    put_position(&text, thread, (int64_t[]){threads[0], threads[1], threads[2]});
    rf_text_puts(&text, " of block ");
    put_position(&text, block, launch->origin ? launch->origin->blocks : launch->blocks);
    return text.data;
}

const char *rf_check_place_text(rf_check_run *run, const rf_instr *instr) {
    return rf_ir_place_text(&run->arena, run->func, instr);
}

_Noreturn void rf_check_report(rf_check_run *run, const rf_instr *instr, const char *format, ...) {
    char words[1024];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(words, sizeof words, format, args);
    va_end(args);
    rf_abandon(rf_fail(RF_ERR_KERNEL, "%s at %s", words, rf_check_place_text(run, instr)));
}
