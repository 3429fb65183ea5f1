#include "base/dtype.h"

#include <math.h>
#include <string.h>

static const struct {
    const char *name;
    size_t size;
} types[RF_DTYPE_END] = {
    [RF_BOOL] = {"bool", 1},   [RF_I8] = {"int8", 1},       [RF_I16] = {"int16", 2},
    [RF_I32] = {"int32", 4},   [RF_I64] = {"int64", 8},     [RF_U8] = {"uint8", 1},
    [RF_U16] = {"uint16", 2},  [RF_U32] = {"uint32", 4},    [RF_U64] = {"uint64", 8},
    [RF_F16] = {"float16", 2}, [RF_BF16] = {"bfloat16", 2}, [RF_F32] = {"float32", 4},
    [RF_F64] = {"float64", 8}, [RF_C64] = {"complex64", 8}, [RF_C128] = {"complex128", 16},
};

const char *rf_dtype_name(rf_dtype type) { return rf_is_dtype(type) ? types[type].name : "none"; }

size_t rf_dtype_size(rf_dtype type) { return rf_is_dtype(type) ? types[type].size : 0; }

rf_dtype rf_integer_type(size_t bytes, bool is_signed) {
    return (rf_dtype)((is_signed ? RF_I8 : RF_U8) + __builtin_ctzll(bytes));
}

static int kind_of(rf_dtype t) {
    return rf_is_complex(t) ? 3 : rf_is_float(t) ? 2 : rf_is_integer(t) ? 1 : 0;
}

rf_dtype rf_inexact_type(rf_dtype t) {
    if (t >= RF_F16) return t;
    return types[t].size == 1 ? RF_F16 : types[t].size == 2 ? RF_F32 : RF_F64;
}

static rf_dtype complex_of(rf_dtype real) { return real == RF_F64 ? RF_C128 : RF_C64; }

rf_dtype rf_promote(rf_dtype a, rf_dtype b) {
    if (a > b) return rf_promote(b, a);
    if (a == b || a == RF_BOOL) return b;
    if (rf_is_complex(b)) return complex_of(rf_promote(rf_part_type(a), rf_part_type(b)));
    if (rf_is_float(b)) {
        if (types[a].size == 1) return b;
        a = rf_inexact_type(a);
        return a == RF_F64 || b == RF_F64 ? RF_F64 : RF_F32;
    }
    if (rf_is_signed(a) == rf_is_signed(b)) return b;
    if (types[a].size > types[b].size) return a;
    return b == RF_U64 ? RF_F64 : rf_integer_type(2 * types[b].size, true);
}

rf_operand_type rf_promote_operands(rf_operand_type a, rf_operand_type b) {
    if (a.weak && b.weak) return kind_of(a.type) >= kind_of(b.type) ? a : b;
    if (a.weak) return rf_promote_operands(b, a);
    if (!b.weak) return (rf_operand_type){rf_promote(a.type, b.type), false};
    if (kind_of(b.type) <= kind_of(a.type)) return a;
    return (rf_operand_type){rf_is_float(a.type) ? complex_of(a.type) : b.type, false};
}

// Promotion is not associative. Starting from the array of the highest kind gives NumPy's answer.
rf_operand_type rf_common_type(int count, const rf_operand_type *operands) {
    rf_operand_type common = operands[0];
    for (int i = 1; i < count; i++)
        if (!operands[i].weak && (common.weak || operands[i].type > common.type))
            common = operands[i];
    for (int i = 0; i < count; i++) common = rf_promote_operands(common, operands[i]);
    return common;
}

// Arrays of integers are converted one by one: int8 and uint8 meet in float16, not by way of int16.
rf_operand_type rf_math_type(int count, const rf_operand_type *operands) {
    rf_operand_type common = rf_common_type(count, operands);
    if (common.type >= RF_F16) return common;
    rf_dtype type = RF_F16;
    for (int i = 0; i < count; i++)
        type = rf_promote(type, rf_inexact_type(operands[i].weak ? common.type : operands[i].type));
    return (rf_operand_type){type, common.weak};
}

static int fraction_bits(rf_dtype half) { return half == RF_F16 ? 10 : 7; }

float rf_half_to_float(rf_dtype type, uint16_t bits) {
    int width = fraction_bits(type), top = (1 << (15 - width)) - 1;
    int exponent = (bits >> width) & top, fraction = bits & ((1 << width) - 1);
    float size = fraction ? NAN : INFINITY;
    if (exponent == 0)
        size = ldexpf((float)fraction, 1 - top / 2 - width);
    else if (exponent < top)
        size = ldexpf((float)(fraction + (1 << width)), exponent - top / 2 - width);
    return copysignf(size, bits >> 15 ? -1.0F : 1.0F);
}

uint16_t rf_half_from_double(rf_dtype type, double value) {
    int width = fraction_bits(type), top = (1 << (15 - width)) - 1, bias = top / 2;
    int sign = signbit(value) ? 0x8000 : 0, infinity = top << width;
    if (isnan(value)) return (uint16_t)(sign | infinity | 1 << (width - 1));
    int exponent = value == 0 ? -bias : ilogb(value);
    if (exponent > bias) return (uint16_t)(sign | infinity);
    if (exponent < 1 - bias) exponent = 1 - bias;
    // The leading one, and any carry out of rounding, add themselves to the exponent field.
    int digits = (int)nearbyint(ldexp(fabs(value), width - exponent));
    return (uint16_t)(sign | (((exponent + bias - 1) << width) + digits));
}
