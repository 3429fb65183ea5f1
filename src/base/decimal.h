// Floating numbers as the fewest digits that read back exactly. None of this depends on the locale.
#ifndef RF_BASE_DECIMAL_H
#define RF_BASE_DECIMAL_H

#include <rafter/core.h>

// The magnitude d.ddd times ten to the exponent.
typedef struct {
    char digits[24];
    int exponent;
} rf_decimal;

// Of a finite value. Rounding keeps zeros at the end, to give `count` digits, from 1 to 17.
rf_decimal rf_decimal_rounded(double value, int count);
rf_decimal rf_decimal_shortest(double value, rf_dtype type);

typedef struct {
    char text[48];
} rf_number_words;

// Both leave out a point that no digit follows. The first needs an exponent within 20 of zero.
rf_number_words rf_decimal_positional(const rf_decimal *decimal); // "0.0015"
rf_number_words rf_decimal_scientific(const rf_decimal *decimal); // "1.5e-03"

// As Python writes it, but for the ".0" of a whole number: "-2", "0.1", "1e+16", "inf", "nan".
rf_number_words rf_float_text(double value, rf_dtype type);

double rf_round_to(rf_dtype type, double value); // To the nearest value of a floating type.

#endif
