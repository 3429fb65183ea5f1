// What the standard headers declare, for text that has not been through them.
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "front/lower.h"
#include "front/typing.h"

const rf_ctype *rf_predefined_type(const rf_token *name) {
    static const struct {
        const char *names;
        rf_ckind kind;
    } types[] = {
        {"bool", RF_C_BOOL},
        {"int8_t int_least8_t int_fast8_t", RF_C_SCHAR},
        {"uint8_t uint_least8_t uint_fast8_t", RF_C_UCHAR},
        {"int16_t int_least16_t", RF_C_SHORT},
        {"uint16_t uint_least16_t char16_t", RF_C_USHORT},
        {"int32_t int_least32_t", RF_C_INT},
        {"uint32_t uint_least32_t char32_t", RF_C_UINT},
        {"int64_t int_least64_t int_fast64_t intmax_t intptr_t ptrdiff_t ssize_t", RF_C_LONG},
        {"uint64_t uint_least64_t uint_fast64_t uintmax_t uintptr_t size_t", RF_C_ULONG},
        {"int_fast16_t int_fast32_t", sizeof(int_fast32_t) == 8 ? RF_C_LONG : RF_C_INT},
        {"uint_fast16_t uint_fast32_t", sizeof(int_fast32_t) == 8 ? RF_C_ULONG : RF_C_UINT},
        {"wchar_t", WCHAR_MIN < 0 ? RF_C_INT : RF_C_UINT},
        {"_Float16 __fp16 rf_half", RF_C_HALF},
        {"__bf16 rf_bfloat16", RF_C_BFLOAT},
        {"float_t", RF_C_FLOAT},
        {"double_t", RF_C_DOUBLE},
    };
    for (int i = 0; i < RF_LEN(types); i++)
        if (rf_token_among(name, types[i].names)) return rf_basic_type(types[i].kind);
    return NULL;
}

// Each has the value and the type that it has here.
#define KIND_OF(value)                        \
    _Generic((value), int                     \
             : RF_C_INT, unsigned             \
             : RF_C_UINT, long                \
             : RF_C_LONG, unsigned long       \
             : RF_C_ULONG, long long          \
             : RF_C_LLONG, unsigned long long \
             : RF_C_ULLONG, float             \
             : RF_C_FLOAT, double             \
             : RF_C_DOUBLE)
#define INTEGER(name) \
    { #name, KIND_OF(name), (int64_t)(name), 0 }
#define FLOATING(name) \
    { #name, KIND_OF(name), 0, name }

typedef struct {
    const char *name;
    rf_ckind kind;
    int64_t integer;
    double floating;
} constant;

static const constant of_math[] = {
    FLOATING(M_PI),        FLOATING(M_PI_2),     FLOATING(M_PI_4),     FLOATING(M_1_PI),
    FLOATING(M_2_PI),      FLOATING(M_2_SQRTPI), FLOATING(M_E),        FLOATING(M_LOG2E),
    FLOATING(M_LOG10E),    FLOATING(M_LN2),      FLOATING(M_LN10),     FLOATING(M_SQRT2),
    FLOATING(M_SQRT1_2),   FLOATING(NAN),        FLOATING(INFINITY),   FLOATING(HUGE_VAL),
    FLOATING(HUGE_VALF),   INTEGER(FP_NAN),      INTEGER(FP_INFINITE), INTEGER(FP_ZERO),
    INTEGER(FP_SUBNORMAL), INTEGER(FP_NORMAL),   INTEGER(FP_ILOGB0),   INTEGER(FP_ILOGBNAN),
};
static const constant of_float[] = {
    FLOATING(FLT_MAX),    FLOATING(FLT_MIN),     FLOATING(FLT_TRUE_MIN), FLOATING(FLT_EPSILON),
    FLOATING(DBL_MAX),    FLOATING(DBL_MIN),     FLOATING(DBL_TRUE_MIN), FLOATING(DBL_EPSILON),
    INTEGER(FLT_RADIX),   INTEGER(FLT_MANT_DIG), INTEGER(DBL_MANT_DIG),  INTEGER(FLT_DIG),
    INTEGER(DBL_DIG),     INTEGER(FLT_MIN_EXP),  INTEGER(FLT_MAX_EXP),   INTEGER(DBL_MIN_EXP),
    INTEGER(DBL_MAX_EXP),
};
static const constant of_limits[] = {
    INTEGER(CHAR_BIT),  INTEGER(CHAR_MIN),   INTEGER(CHAR_MAX),  INTEGER(SCHAR_MIN),
    INTEGER(SCHAR_MAX), INTEGER(UCHAR_MAX),  INTEGER(SHRT_MIN),  INTEGER(SHRT_MAX),
    INTEGER(USHRT_MAX), INTEGER(INT_MIN),    INTEGER(INT_MAX),   INTEGER(UINT_MAX),
    INTEGER(LONG_MIN),  INTEGER(LONG_MAX),   INTEGER(ULONG_MAX), INTEGER(LLONG_MIN),
    INTEGER(LLONG_MAX), INTEGER(ULLONG_MAX),
};
static const constant of_stdint[] = {
    INTEGER(INT8_MIN),   INTEGER(INT8_MAX),    INTEGER(UINT8_MAX),   INTEGER(INT16_MIN),
    INTEGER(INT16_MAX),  INTEGER(UINT16_MAX),  INTEGER(INT32_MIN),   INTEGER(INT32_MAX),
    INTEGER(UINT32_MAX), INTEGER(INT64_MIN),   INTEGER(INT64_MAX),   INTEGER(UINT64_MAX),
    INTEGER(INTPTR_MIN), INTEGER(INTPTR_MAX),  INTEGER(UINTPTR_MAX), INTEGER(INTMAX_MIN),
    INTEGER(INTMAX_MAX), INTEGER(UINTMAX_MAX), INTEGER(PTRDIFF_MIN), INTEGER(PTRDIFF_MAX),
    INTEGER(SIZE_MAX),
};
static const constant of_stdlib[] = {INTEGER(RAND_MAX), INTEGER(EXIT_SUCCESS),
                                     INTEGER(EXIT_FAILURE)};

// A set of headers has a bit for each of these.
static const struct {
    const char *names;
    const constant *constants;
    int count;
    const char *other_macros;
} headers[] = {
    {"math.h tgmath.h", of_math, RF_LEN(of_math), ""},
    {"float.h", of_float, RF_LEN(of_float), ""},
    {"limits.h sys/param.h", of_limits, RF_LEN(of_limits), ""},
    {"stdint.h inttypes.h", of_stdint, RF_LEN(of_stdint), ""},
    {"stdlib.h", of_stdlib, RF_LEN(of_stdlib), "NULL"},
    {"stddef.h stdio.h string.h time.h locale.h wchar.h unistd.h", NULL, 0, "NULL"},
    {"stdbool.h", NULL, 0, "true false"},
};

rf_headers rf_predefined_header(const char *name) {
    for (int i = 0; i < RF_LEN(headers); i++)
        if (rf_word_among(name, headers[i].names)) return 1U << i;
    return 0;
}

static const constant *find_in(rf_headers included, const rf_token *name) {
    for (int i = 0; i < RF_LEN(headers); i++)
        for (int j = 0; included >> i & 1 && j < headers[i].count; j++)
            if (rf_token_is(name, headers[i].constants[j].name)) return &headers[i].constants[j];
    return NULL;
}

bool rf_predefined_is_macro(rf_headers included, const rf_token *name) {
    for (int i = 0; i < RF_LEN(headers); i++)
        if (included >> i & 1 && rf_token_among(name, headers[i].other_macros)) return true;
    return find_in(included, name) != NULL;
}

static rf_expr *find_constant(rf_parser *p, const rf_token *name) {
    if (rf_token_among(name, "true false"))
        return rf_typed_integer(p, name, p->in_map ? RF_C_BOOL : RF_C_INT,
                                rf_token_is(name, "true"));
    if (rf_token_among(name, "rf_on_device_ rf_shared_"))
        return rf_typed_integer(p, name, RF_C_INT, 1);
    if (rf_token_is(name, "RF_TILE_SIDE")) return rf_typed_integer(p, name, RF_C_INT, RF_TILE_SIDE);
    if (rf_token_is(name, "RF_TILE_SHARE"))
        return rf_typed_integer(p, name, RF_C_INT, RF_THREAD_TILE_SHARE);
    if (rf_token_among(name, "NULL __null stdout stderr"))
        return rf_typed_cast(p, rf_typed_integer(p, name, RF_C_INT, 0),
                             rf_pointer_type(p->arena, name, rf_basic_type(RF_C_VOID)));
    if (rf_token_among(name, "I _Complex_I")) {
        rf_expr *unit = rf_typed_float(p, name, RF_C_COMPLEX_FLOAT, 0);
        unit->bits[1] = rf_scalar_from_double(RF_F32, 1);
        return unit;
    }
    const constant *c = find_in(RF_ALL_HEADERS, name);
    if (!c) return NULL;
    return c->kind < RF_C_FLOAT ? rf_typed_integer(p, name, c->kind, c->integer)
                                : rf_typed_float(p, name, c->kind, c->floating);
}

rf_expr *rf_predefined_constant(rf_parser *p, const rf_token *name) {
    rf_expr *e = find_constant(p, name);
    return e ? rf_typed_weak(p, e) : NULL;
}
