// rf_print: an array as NumPy's print lays it out, with NumPy's default options.
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "array/array.h"
#include "base/decimal.h"
#include "base/dtype.h"
#include "base/text.h"

enum { LINE_WIDTH = 75, PRECISION = 8, MOST_SHOWN_WHOLE = 1000, EDGE = 3 };

// How the real or the imaginary parts are written. Widths are of what comes before the point and
// of all that comes after it.
typedef struct {
    bool scientific, plus;
    int decimals, exponent_digits; // If scientific.
    int left, right;
} style;

typedef struct {
    rf_array array;
    rf_arena arena;
    rf_text out;
    rf_dtype type;
    rf_shape shape, shown; // They differ where "..." stands for the middle of an axis.
    void *values;          // Those shown, in the widest type of their kind.
    int64_t count, next;
    style parts[2];
} printer;

static int wider(int a, int b) { return a > b ? a : b; }

static rf_dtype widest_of_kind(rf_dtype type) {
    if (rf_is_complex(type)) return RF_C128;
    return rf_is_float(type) ? RF_F64 : type == RF_U64 ? RF_U64 : RF_I64;
}

static rf_array without_middle(rf_array x, int axis) {
    static const char whole_axes[] = ":,:,:,:,:,:,:,";
    rf_array edges[] = {rf_slice(x, "%.*s:%d", 2 * axis, whole_axes, EDGE),
                        rf_slice(x, "%.*s%d:", 2 * axis, whole_axes, -EDGE)};
    return rf_concat(2, edges, axis);
}

static void read_shown(printer *p) {
    rf_array x = p->array;
    for (int axis = 0; axis < p->shape.rank; axis++) {
        if (rf_shape_size(&p->shape) <= MOST_SHOWN_WHOLE || p->shape.dim[axis] <= 2L * EDGE)
            continue;
        x = without_middle(x, axis);
        p->shown.dim[axis] = 2L * EDGE;
    }
    p->count = rf_shape_size(&p->shown);
    rf_dtype wide = widest_of_kind(p->type);
    p->values = rf_alloc(&p->arena, (size_t)p->count, rf_dtype_size(wide));
    rf_status status = rf_read(x, p->values, wide, p->count);
    if (status != RF_OK) rf_abandon(status);
}

static double part_at(const printer *p, int64_t i, int part) {
    return ((const double *)p->values)[i * rf_part_count(p->type) + part];
}

static rf_number_words whole_text(const printer *p, int64_t i) {
    rf_number_words words;
    int64_t value = ((const int64_t *)p->values)[i];
    if (p->type == RF_BOOL)
        (void)snprintf(words.text, sizeof words.text, "%s", value ? "True" : "False");
    else if (p->type == RF_U64)
        (void)snprintf(words.text, sizeof words.text, "%" PRIu64, (uint64_t)value);
    else
        (void)snprintf(words.text, sizeof words.text, "%" PRId64, value);
    return words;
}

static const char *sign_text(double value, bool plus) {
    return signbit(value) && !isnan(value) ? "-" : plus ? "+" : "";
}

// All digits before the point; after it, the fewest that identify the value, up to PRECISION.
static rf_decimal digits_of(double value, rf_dtype type, bool scientific) {
    rf_decimal decimal = rf_decimal_shortest(value, type);
    int most = 1 + PRECISION + (scientific ? 0 : decimal.exponent);
    int count = (int)strlen(decimal.digits);
    if (!scientific && count <= decimal.exponent)
        return rf_decimal_rounded(value, 1 + decimal.exponent);
    if (count <= most) return decimal;
    decimal = rf_decimal_rounded(value, most);
    while (most > 1 && decimal.digits[most - 1] == '0') decimal.digits[--most] = '\0';
    return decimal;
}

// What follows the sign. A finite number always has a point.
static rf_number_words magnitude_text(double value, rf_dtype type, const style *s) {
    if (!isfinite(value)) return rf_float_text(fabs(value), type);
    rf_decimal decimal = digits_of(value, type, s->scientific);
    rf_number_words words;
    if (s->scientific) {
        if ((int)strlen(decimal.digits) <= s->decimals)
            decimal = rf_decimal_rounded(value, 1 + s->decimals);
        (void)snprintf(words.text, sizeof words.text, "%c.%se%+0*d", decimal.digits[0],
                       decimal.digits + 1, 1 + s->exponent_digits, decimal.exponent);
    } else {
        words = rf_decimal_positional(&decimal);
        if (!strchr(words.text, '.')) words.text[strlen(words.text)] = '.';
    }
    return words;
}

static bool needs_exponents(const printer *p, int part) {
    double least = INFINITY, most = 0;
    for (int64_t i = 0; i < p->count; i++) {
        double magnitude = fabs(part_at(p, i, part));
        if (!isfinite(magnitude) || magnitude == 0) continue;
        least = fmin(least, magnitude);
        most = fmax(most, magnitude);
    }
    return most >= 1e8 || least < 1e-4 || rf_round_to(rf_part_type(p->type), most / least) > 1000;
}

static style style_of(const printer *p, int part) {
    rf_dtype type = rf_part_type(p->type);
    style s = {.scientific = needs_exponents(p, part), .plus = part == 1, .exponent_digits = 2};
    for (int64_t i = 0; s.scientific && i < p->count; i++) {
        if (!isfinite(part_at(p, i, part))) continue;
        rf_decimal decimal = digits_of(part_at(p, i, part), type, true);
        s.decimals = wider(s.decimals, (int)strlen(decimal.digits) - 1);
        if (abs(decimal.exponent) >= 100) s.exponent_digits = 3;
    }
    int widest_word = 0; // nan or inf
    for (int64_t i = 0; i < p->count; i++) {
        double value = part_at(p, i, part);
        rf_number_words words = magnitude_text(value, type, &s);
        int before = (int)strcspn(words.text, "."), sign = (int)strlen(sign_text(value, s.plus));
        if (isfinite(value)) {
            s.left = wider(s.left, sign + before);
            s.right = wider(s.right, (int)strlen(words.text) - before - 1);
        } else {
            widest_word = wider(widest_word, sign + before);
        }
    }
    s.left = wider(s.left, widest_word - s.right - 1);
    return s;
}

static void choose_styles(printer *p) {
    if (rf_is_float(rf_part_type(p->type))) {
        for (int part = 0; part < rf_part_count(p->type); part++)
            p->parts[part] = style_of(p, part);
        return;
    }
    int width = p->type == RF_BOOL ? (int)strlen("False") : 0;
    for (int64_t i = 0; i < p->count; i++) width = wider(width, (int)strlen(whole_text(p, i).text));
    p->parts[0].left = width;
}

static void put_part(const printer *p, rf_text *word, int64_t i, int part) {
    const style *s = &p->parts[part];
    double value = part_at(p, i, part);
    rf_number_words words = magnitude_text(value, rf_part_type(p->type), s);
    const char *sign = sign_text(value, s->plus), *point = strchr(words.text, '.');
    int after = point ? s->right - (int)strlen(point + 1) : 0;
    int before = s->left + 1 + s->right - after - (int)(strlen(sign) + strlen(words.text));
    rf_text_printf(word, "%*s%s%s%s%*s", before, "", sign, words.text, part ? "j" : "", after, "");
}

static const char *next_word(printer *p) {
    rf_text word = {.arena = &p->arena};
    int64_t i = p->next++;
    if (rf_is_float(rf_part_type(p->type)))
        for (int part = 0; part < rf_part_count(p->type); part++) put_part(p, &word, i, part);
    else
        rf_text_printf(&word, "%*s", p->parts[0].left, whole_text(p, i).text);
    return word.data;
}

// Adds to a row of the last axis, on a new line if this one has no room left for every bracket.
static void put_word(printer *p, const char *word, bool first, size_t *column) {
    size_t indent = (size_t)p->shape.rank;
    if (!first && *column + 1 + strlen(word) > LINE_WIDTH - indent) {
        while (p->out.data[p->out.length - 1] == ' ') p->out.length--;
        rf_text_printf(&p->out, "\n%*s", (int)indent, "");
        *column = indent;
    } else if (!first) {
        rf_text_puts(&p->out, " ");
        ++*column;
    }
    rf_text_puts(&p->out, word);
    *column += strlen(word);
}

static void put_axis(printer *p, int axis) {
    int inner_axes = p->shape.rank - 1 - axis;
    bool summarised = p->shown.dim[axis] != p->shape.dim[axis];
    size_t column = (size_t)p->shape.rank;
    rf_text_puts(&p->out, "[");
    for (int64_t i = 0; i < p->shown.dim[axis] + summarised; i++) {
        bool gap = summarised && i == EDGE;
        if (inner_axes == 0) {
            put_word(p, gap ? "..." : next_word(p), i == 0, &column);
            continue;
        }
        if (i > 0) rf_text_printf(&p->out, "%.*s%*s", inner_axes, "\n\n\n\n\n\n\n", axis + 1, "");
        if (gap)
            rf_text_puts(&p->out, "...");
        else
            put_axis(p, axis + 1);
    }
    rf_text_puts(&p->out, "]");
}

// With all its digits, as Python writes it.
static void put_scalar(printer *p) {
    rf_dtype type = rf_part_type(p->type);
    if (!rf_is_float(type)) {
        rf_text_puts(&p->out, whole_text(p, 0).text);
        return;
    }
    rf_number_words real = rf_float_text(part_at(p, 0, 0), type);
    if (!rf_is_complex(p->type)) {
        rf_text_printf(&p->out, "%s%s", real.text, strpbrk(real.text, ".en") ? "" : ".0");
        return;
    }
    rf_number_words imaginary = rf_float_text(part_at(p, 0, 1), type);
    if (strcmp(real.text, "0") == 0)
        rf_text_printf(&p->out, "%sj", imaginary.text);
    else
        rf_text_printf(&p->out, "(%s%s%sj)", real.text, imaginary.text[0] == '-' ? "" : "+",
                       imaginary.text);
}

static void lay_out(void *context) {
    printer *p = context;
    read_shown(p);
    if (p->shape.rank == 0) {
        put_scalar(p);
    } else if (p->count == 0) {
        rf_text_puts(&p->out, "[]");
    } else {
        choose_styles(p);
        put_axis(p, 0);
    }
}

rf_status rf_print(rf_array x) {
    RF_ENTER();
    RF_TRY(rf_status_of(x));
    RF_TEMPORARIES;
    printer p = {.array = x, .type = rf_dtype_of(x), .shape = rf_shape_of(x)};
    p.shown = p.shape;
    p.out.arena = &p.arena;
    rf_status status = rf_attempt(lay_out, &p);
    if (status == RF_OK && puts(p.out.data) == EOF)
        status = rf_fail(RF_ERR_FILE, "cannot write to standard output");
    rf_arena_free(&p.arena);
    return status;
}
