// The wording of findings.
#include "device/check/check.h"

#include <stdarg.h>
#include <stdio.h>

static void put_position(rf_text *text, int64_t place, const int64_t extents[3]) {
    int axes = extents[2] > 1 ? 3 : extents[1] > 1 ? 2 : 1;
    for (int axis = 0; axis < axes; place /= extents[axis++])
        rf_text_printf(text, "%s%lld",
                       axis       ? ", "
                       : axes > 1 ? "("
                                  : "",
                       (long long)(place % extents[axis]));
    if (axes > 1) rf_text_puts(text, ")");
}

const char *rf_check_thread_text(rf_check_run *run, int64_t block, int thread) {
    const int *threads = run->launch->threads;
    rf_text text = {.arena = &run->arena};
    rf_text_puts(&text, "thread ");
    put_position(&text, thread, (int64_t[]){threads[0], threads[1], threads[2]});
    rf_text_puts(&text, " of block ");
    put_position(&text, block, run->launch->blocks);
    return text.data;
}

const char *rf_check_place_text(rf_check_run *run, const rf_instr *instr) {
    rf_place place = instr->place ? *instr->place : (rf_place){0};
    rf_text text = {.arena = &run->arena};
    if (place.statement)
        rf_text_printf(&text, "`%s` (", place.statement);
    else
        rf_text_printf(&text, "%s %%%d (", rf_ops[instr->op].name, instr->id);
    if (place.file) rf_text_printf(&text, "%s:%d, ", place.file, place.line);
    rf_text_printf(&text, "in %s)", place.function ? place.function : run->func->name);
    return text.data;
}

_Noreturn void rf_check_report(rf_check_run *run, const rf_instr *instr, const char *format, ...) {
    char words[1024];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(words, sizeof words, format, args);
    va_end(args);
    rf_abandon(rf_fail(RF_ERR_KERNEL, "%s at %s", words, rf_check_place_text(run, instr)));
}
