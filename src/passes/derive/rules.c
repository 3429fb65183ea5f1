#include "passes/derive/rules.h"

#include <assert.h>
#include <math.h>

// An operation as the rules see it: y = op(x[0], ...).
typedef struct {
    rf_builder *b;
    rf_op op;
    rf_instr **x, *y;
} site;

#define OP(...) rf_ir_op(s->b, __VA_ARGS__)

static rf_instr *number(const site *s, double value) {
    return rf_ir_float(s->b, s->y->type, value);
}
static rf_instr *plus(const site *s, rf_instr *x, double y) { return OP(ADD, x, number(s, y)); }
static rf_instr *times(const site *s, rf_instr *x, double y) { return OP(MUL, x, number(s, y)); }
static rf_instr *over(const site *s, double x, rf_instr *y) { return OP(DIV, number(s, x), y); }

static bool is_zero(const rf_instr *x) {
    return !x || (rf_ir_is_const(x) && rf_scalar_to_double(x->type, x->bits) == 0);
}

static bool is_finite_constant(const rf_instr *x) {
    return rf_ir_is_const(x) && isfinite(rf_scalar_to_double(x->type, x->bits));
}

rf_instr *rf_add_derivatives(rf_builder *b, rf_instr *x, rf_instr *y) {
    return is_zero(x) ? y : is_zero(y) ? x : rf_ir_op(b, ADD, x, y);
}

rf_instr *rf_derivative_as(rf_builder *b, rf_instr *derivative, rf_dtype type) {
    return derivative ? rf_ir_cast(b, derivative, type) : rf_ir_const(b, type, 0);
}

// sum + x * y, where zero cancels anything. A finite constant has nothing to cancel, and the other
// factor cannot cancel it, so only then is the guard left out.
static rf_instr *chain(const site *s, rf_instr *x, rf_instr *y, rf_instr *sum) {
    if (is_zero(x) || is_zero(y)) return sum;
    if (!is_finite_constant(x) && !is_finite_constant(y))
        return OP(CHAIN, x, y, sum ? sum : number(s, 0));
    return is_zero(sum) ? OP(MUL, x, y) : OP(FMA, x, y, sum);
}

static rf_instr *product(const site *s, rf_instr *x, rf_instr *y) {
    return chain(s, x, y, number(s, 0));
}

static rf_instr *sign(const site *s, rf_instr *x) {
    return OP(SELECT, OP(EQ, x, number(s, 0)), number(s, 0), OP(COPYSIGN, number(s, 1), x));
}

static rf_instr *one_less_square(const site *s, rf_instr *x) {
    rf_instr *below = OP(SUB, number(s, 1), x);
    return OP(MUL, below, plus(s, x, 1));
}

// x / length, which is 0 at the origin.
static rf_instr *per_length(const site *s, rf_instr *x, rf_instr *length) {
    return OP(DIV, x, OP(SELECT, OP(EQ, length, number(s, 0)), number(s, 1), length));
}

// Reflection, recurrence and then Stirling's series. No step depends on a branch, so the
// derivatives of these same operations are the higher polygamma functions.
static rf_instr *digamma(const site *s, rf_instr *x) {
    enum { SHIFT = 12 };
    static const double series[] = {1 / 12.0,  -691 / 32760.0, 1 / 132.0, -1 / 240.0,
                                    1 / 252.0, -1 / 120.0,     1 / 12.0};
    rf_instr *reflects = OP(LT, x, number(s, 0));
    rf_instr *z = OP(SELECT, reflects, OP(SUB, number(s, 1), x), x);
    rf_instr *far = plus(s, z, SHIFT), *step = over(s, 1, far), *square = OP(MUL, step, step);
    rf_instr *less = number(s, series[0]);
    for (int i = 1; i < RF_LEN(series); i++) less = OP(FMA, less, square, number(s, series[i]));
    less = OP(FMA, less, square, times(s, step, 0.5));
    for (int i = SHIFT - 1; i >= 0; i--) less = OP(ADD, less, over(s, 1, plus(s, z, i)));
    rf_instr *direct = OP(SUB, OP(LOG, far), less);
    rf_instr *angle = times(s, OP(SUB, x, OP(RINT, x)), M_PI), *sine = OP(SIN, angle);
    rf_instr *pole = OP(DIV, times(s, OP(COS, angle), M_PI), sine);
    return OP(SELECT, reflects, OP(SUB, direct, pole), direct);
}

static rf_instr *bell(const site *s, rf_instr *x, double height) {
    return times(s, OP(EXP, OP(NEG, OP(MUL, x, x))), height);
}

static rf_instr *unary_partial(const site *s) {
    rf_instr *x = s->x[0], *y = s->y;
    switch (s->op) {
    case RF_OP_ABS: return sign(s, x);
    case RF_OP_SQRT: return over(s, 0.5, y);
    case RF_OP_RSQRT: return OP(MUL, OP(MUL, times(s, y, -0.5), y), y);
    case RF_OP_CBRT: return over(s, 1 / 3.0, OP(MUL, y, y));
    case RF_OP_EXP: return y;
    case RF_OP_EXP2: return times(s, y, M_LN2);
    case RF_OP_EXPM1: return OP(EXP, x);
    case RF_OP_LOG: return over(s, 1, x);
    case RF_OP_LOG2: return over(s, M_LOG2E, x);
    case RF_OP_LOG10: return over(s, M_LOG10E, x);
    case RF_OP_LOG1P: return over(s, 1, plus(s, x, 1));
    case RF_OP_SIN: return OP(COS, x);
    case RF_OP_COS: return OP(NEG, OP(SIN, x));
    case RF_OP_TAN: return OP(FMA, y, y, number(s, 1));
    case RF_OP_ASIN: return OP(RSQRT, one_less_square(s, x));
    case RF_OP_ACOS: return OP(NEG, OP(RSQRT, one_less_square(s, x)));
    case RF_OP_ATAN: return over(s, 1, OP(FMA, x, x, number(s, 1)));
    case RF_OP_SINH: return OP(COSH, x);
    case RF_OP_COSH: return OP(SINH, x);
    case RF_OP_TANH: return OP(FMA, OP(NEG, y), y, number(s, 1));
    case RF_OP_ASINH: return over(s, 1, OP(HYPOT, x, number(s, 1)));
    case RF_OP_ACOSH: {
        rf_instr *below = OP(RSQRT, plus(s, x, -1));
        return OP(MUL, below, OP(RSQRT, plus(s, x, 1)));
    }
    case RF_OP_ATANH: return over(s, 1, one_less_square(s, x));
    case RF_OP_ERF: return bell(s, x, M_2_SQRTPI);
    case RF_OP_ERFC: return bell(s, x, -M_2_SQRTPI);
    case RF_OP_LGAMMA: return digamma(s, x);
    default: assert(s->op == RF_OP_TGAMMA); return OP(MUL, y, digamma(s, x));
    }
}

// An operand's share in a minimum or maximum, given whether it loses outright.
static rf_instr *share(const site *s, rf_instr *loses) {
    rf_instr *otherwise = OP(SELECT, OP(EQ, s->x[0], s->x[1]), number(s, 0.5), number(s, 1));
    return OP(SELECT, loses, number(s, 0), otherwise);
}

static rf_instr *partial(const site *s, int operand) {
    if (rf_ops[s->op].arity == 1) return unary_partial(s);
    rf_instr *own = s->x[operand], *other = s->x[!operand], *y = s->y;
    switch (s->op) {
    case RF_OP_MUL:
    case RF_OP_FMA:
    case RF_OP_CHAIN: return other;
    case RF_OP_DIV: return operand ? OP(NEG, product(s, y, over(s, 1, own))) : over(s, 1, other);
    case RF_OP_MIN: return share(s, OP(LT, other, own));
    case RF_OP_MAX: return share(s, OP(LT, own, other));
    case RF_OP_FMIN:
    case RF_OP_FMAX: return share(s, OP(NE, own, y));
    case RF_OP_POW:
        return operand ? product(s, y, OP(LOG, other))
                       : product(s, other, OP(POW, own, plus(s, other, -1)));
    case RF_OP_ATAN2: {
        rf_instr *length = OP(HYPOT, s->x[0], s->x[1]);
        return per_length(s, per_length(s, operand ? OP(NEG, other) : other, length), length);
    }
    case RF_OP_HYPOT: return per_length(s, own, y);
    case RF_OP_COPYSIGN: {
        rf_instr *before = sign(s, own);
        return OP(MUL, before, OP(COPYSIGN, number(s, 1), other));
    }
    default:
        assert(s->op == RF_OP_FMOD || s->op == RF_OP_REMAINDER);
        return OP(RINT, OP(DIV, OP(SUB, y, other), own));
    }
}

static bool passes_unchanged(rf_op op, int operand) {
    switch (op) {
    case RF_OP_ADD: return true;
    case RF_OP_SUB:
    case RF_OP_NEXTAFTER:
    case RF_OP_FMOD:
    case RF_OP_REMAINDER: return operand == 0;
    case RF_OP_FMA:
    case RF_OP_CHAIN: return operand == 2;
    default: return false;
    }
}

static rf_instr *add_term(const site *s, int operand, rf_instr *seed, rf_instr *sum) {
    if (passes_unchanged(s->op, operand)) return rf_add_derivatives(s->b, sum, seed);
    if (s->op == RF_OP_SUB || s->op == RF_OP_NEG)
        return is_zero(sum) ? OP(NEG, seed) : OP(SUB, sum, seed);
    if (s->op != RF_OP_SELECT) return chain(s, seed, partial(s, operand), sum);
    rf_instr *without = rf_derivative_as(s->b, sum, seed->type);
    rf_instr *with = rf_add_derivatives(s->b, sum, seed);
    return operand == 1 ? OP(SELECT, s->x[0], with, without) : OP(SELECT, s->x[0], without, with);
}

bool rf_has_partial(rf_op op, int operand) {
    switch (op) {
    case RF_OP_FLOOR:
    case RF_OP_CEIL:
    case RF_OP_TRUNC:
    case RF_OP_RINT:
    case RF_OP_ROUND:
    case RF_OP_LOGB: return false;
    case RF_OP_COPYSIGN:
    case RF_OP_NEXTAFTER: return operand == 0;
    case RF_OP_SELECT: return operand > 0;
    default: return rf_ops[op].takes != RF_CLASS_COMPARED;
    }
}

static bool is_square(const rf_instr *instr) {
    bool multiplies = instr->op == RF_OP_MUL || instr->op == RF_OP_FMA;
    return multiplies && instr->args[0] == instr->args[1];
}

rf_instr *rf_add_partial(rf_copier *c, const rf_instr *instr, int operand, rf_instr *seed,
                         rf_instr *sum) {
    if (is_zero(seed) || !rf_has_partial(instr->op, operand)) return sum;
    if (instr->op == RF_OP_CAST) return rf_add_derivatives(c->b, sum, seed);
    const site *s = &(site){c->b, instr->op, rf_copied_args(c, instr), rf_copied(c, instr)};
    if (is_square(instr) && operand < 2)
        return operand ? sum : chain(s, times(s, seed, 2), s->x[0], sum);
    return add_term(s, operand, seed, sum);
}

static void note_params(const rf_instr *instr, void *reads) {
    for (int i = 0; i < instr->arg_count; i++)
        if (instr->args[i]->op == RF_OP_PARAM) *(unsigned *)reads |= 1U << instr->args[i]->bits;
}

// Builds the rule and looks, so that nothing has to be kept in step with it.
unsigned rf_partial_reads(rf_arena *arena, rf_op op, int operand) {
    rf_builder b = rf_ir_begin(arena, "rule");
    int arity = rf_ops[op].arity;
    rf_instr *x[4] = {0};
    for (int i = 0; i <= arity; i++)
        x[i] = rf_ir_param(&b, op == RF_OP_SELECT && i == 0 ? RF_BOOL : RF_F64);
    add_term(&(site){&b, op, x, x[arity]}, operand, rf_ir_param(&b, RF_F64), NULL);
    unsigned reads = 0;
    rf_ir_walk(&b.func->body, note_params, &reads);
    return reads & ((2U << arity) - 1);
}
