// PRINT for the interpreter: printf, one conversion at a time, since the operands come at run time.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "ir/interpret.h"

typedef struct {
    const rf_thread *thread;
    rf_instr *const *next, *const *end;
} operands;

static uint64_t take(operands *o) { return *rf_thread_value(o->thread, *o->next++); }

// A width or precision given as * takes an operand of its own.
#define PRINT_CONVERSION(value)                         \
    (stars == 0   ? printf(conversion, value)           \
     : stars == 1 ? printf(conversion, sizes[0], value) \
                  : printf(conversion, sizes[0], sizes[1], value))

#pragma GCC diagnostic ignored "-Wformat-nonliteral"
static void print_conversion(const char *conversion, operands *o) {
    int sizes[2] = {0}, stars = 0;
    for (const char *c = conversion; *c && stars < RF_LEN(sizes) && o->next < o->end; c++)
        if (*c == '*') sizes[stars++] = (int)take(o);
    if (o->next == o->end) return;
    rf_dtype type = (*o->next)->type;
    uint64_t bits = take(o);
    if (type == RF_F64)
        PRINT_CONVERSION(rf_scalar_to_double(type, bits));
    else if (rf_dtype_size(type) == sizeof(int))
        PRINT_CONVERSION((unsigned)bits);
    else
        PRINT_CONVERSION(bits);
}

void rf_thread_print(const rf_thread *thread, const rf_instr *print) {
    operands o = {thread, print->args, print->args + print->arg_count};
    for (const char *at = print->text; *at; at++) {
        if (*at != '%' || at[1] == '%') {
            putchar(*at);
            at += *at == '%';
            continue;
        }
        size_t length = 2 + strspn(at + 1, "-+ #0123456789.*hljzt");
        char *conversion = strndup(at, length);
        if (!conversion) rf_abandon(rf_out_of_memory());
        print_conversion(conversion, &o);
        at += strlen(conversion) - 1;
        free(conversion);
    }
}
