// A string builder in an arena, for jobs (see arena.h).
#ifndef RF_BASE_TEXT_H
#define RF_BASE_TEXT_H

#include <stdarg.h>

#include "base/arena.h"

// Start with {.arena = arena}. data ends in a NUL once anything has been put.
typedef struct {
    rf_arena *arena;
    char *data;
    size_t length, room;
} rf_text;

void rf_text_put(rf_text *text, const char *bytes, size_t length);
void rf_text_puts(rf_text *text, const char *string);

// Floating conversions follow the caller's locale: bracket them with rf_locale_enter and leave.
void rf_text_printf(rf_text *text, const char *format, ...) RF_PRINTF(2);
void rf_text_vprintf(rf_text *text, const char *format, va_list args)
    __attribute__((format(printf, 2, 0)));

// Between these two, this thread's printf and strtod use the C locale.
void *rf_locale_enter(void);
void rf_locale_leave(void *previous);

#endif
