#include "base/text.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static char *reserve(rf_text *text, size_t length) {
    if (length >= text->room - text->length) {
        text->room = 2 * (text->length + length) + 64;
        char *grown = rf_alloc(text->arena, text->room, 1);
        text->data = text->length ? memcpy(grown, text->data, text->length) : grown;
    }
    return text->data + text->length;
}

void rf_text_put(rf_text *text, const char *bytes, size_t length) {
    memcpy(reserve(text, length), bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void rf_text_puts(rf_text *text, const char *string) { rf_text_put(text, string, strlen(string)); }

void rf_text_vprintf(rf_text *text, const char *format, va_list args) {
    va_list again;
    va_copy(again, args);
    size_t length = (size_t)vsnprintf(NULL, 0, format, again);
    va_end(again);
    (void)vsnprintf(reserve(text, length), length + 1, format, args);
    text->length += length;
}

void rf_text_printf(rf_text *text, const char *format, ...) {
    va_list args;
    va_start(args, format);
    rf_text_vprintf(text, format, args);
    va_end(args);
}

void *rf_locale_enter(void) { return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0)); }

void rf_locale_leave(void *previous) {
    locale_t plain = uselocale(previous);
    if (plain != previous && plain != LC_GLOBAL_LOCALE) freelocale(plain);
}
