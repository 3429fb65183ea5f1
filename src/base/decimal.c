#include "base/decimal.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"

double rf_round_to(rf_dtype type, double value) {
    if (rf_is_half(type)) return rf_half_to_float(type, rf_half_from_double(type, value));
    return type == RF_F32 ? (float)value : value;
}

rf_decimal rf_decimal_rounded(double value, int count) {
    char text[48];
    (void)snprintf(text, sizeof text, "%.*e", count - 1, fabs(value));
    const char *mark = strrchr(text, 'e');
    rf_decimal decimal = {{text[0]}, (int)strtol(mark + 1, NULL, 10)};
    memcpy(decimal.digits + 1, mark - (count - 1), (size_t)count - 1);
    return decimal;
}

static bool reads_back(const rf_decimal *decimal, double magnitude, rf_dtype type) {
    char text[48];
    (void)snprintf(text, sizeof text, "%se%d", decimal->digits,
                   decimal->exponent + 1 - (int)strlen(decimal->digits));
    return (type == RF_F32 ? strtof(text, NULL) : rf_round_to(type, strtod(text, NULL))) ==
           magnitude;
}

static rf_decimal next_up(const rf_decimal *decimal) {
    rf_decimal next = {0};
    int count = snprintf(next.digits, sizeof next.digits, "%" PRIu64,
                         (uint64_t)strtoull(decimal->digits, NULL, 10) + 1);
    next.exponent = decimal->exponent + count - (int)strlen(decimal->digits);
    return next;
}

// Any shorter form of a normal number is this many digits with zeros at the end.
static int sure_digits(double magnitude, rf_dtype type) {
    if (type == RF_F64 && magnitude >= DBL_MIN) return DBL_DIG;
    return type == RF_F32 && magnitude >= FLT_MIN ? FLT_DIG : 1;
}

rf_decimal rf_decimal_shortest(double value, rf_dtype type) {
    double magnitude = fabs(value);
    // The gap above a power of two is twice that below, so digits that are not the nearest may do.
    int exponent;
    bool lopsided = frexp(magnitude, &exponent) == 0.5;
    rf_decimal decimal;
    for (int count = sure_digits(magnitude, type);; count++) {
        decimal = rf_decimal_rounded(magnitude, count);
        if (count == DBL_DECIMAL_DIG || reads_back(&decimal, magnitude, type)) break;
        if (!lopsided) continue;
        decimal = next_up(&decimal);
        if (reads_back(&decimal, magnitude, type)) break;
    }
    for (size_t end = strlen(decimal.digits) - 1; end > 0 && decimal.digits[end] == '0'; end--)
        decimal.digits[end] = '\0';
    return decimal;
}

rf_number_words rf_decimal_positional(const rf_decimal *decimal) {
    rf_number_words words = {""};
    char *out = words.text;
    int first = decimal->exponent, last = first + 1 - (int)strlen(decimal->digits);
    for (int place = first > 0 ? first : 0; place >= last || place >= 0; place--) {
        if (place == -1) *out++ = '.';
        *out++ = (char)(place <= first && place >= last ? decimal->digits[first - place] : '0');
    }
    return words;
}

rf_number_words rf_decimal_scientific(const rf_decimal *decimal) {
    rf_number_words words;
    (void)snprintf(words.text, sizeof words.text, "%c%s%se%+03d", decimal->digits[0],
                   decimal->digits[1] ? "." : "", decimal->digits + 1, decimal->exponent);
    return words;
}

rf_number_words rf_float_text(double value, rf_dtype type) {
    if (isnan(value)) return (rf_number_words){"nan"};
    rf_number_words words = {"inf"};
    if (isfinite(value)) {
        rf_decimal decimal = rf_decimal_shortest(value, type);
        bool plain = value == 0 || (fabs(value) >= 1e-4 && fabs(value) < 1e16);
        words = plain ? rf_decimal_positional(&decimal) : rf_decimal_scientific(&decimal);
    }
    if (signbit(value)) {
        memmove(words.text + 1, words.text, strlen(words.text) + 1);
        words.text[0] = '-';
    }
    return words;
}
