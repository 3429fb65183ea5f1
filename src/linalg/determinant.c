// Determinants, from the pivots of an LU factorisation.
#include <float.h>
#include <math.h>

#include "array/primitive.h"
#include "linalg/solve.h"

static rf_array sum_of_products(rf_array a, rf_array b) {
    return rf_sum(rf_mul(a, b), RF_AXES(-2, -1));
}

// The pivots, negated where rows were exchanged.
static rf_array signed_pivots(rf_factored f) {
    rf_array diagonal = rf_diagonal(f.packed, 0);
    rf_array stayed = rf_equal(rf_sub(f.pivots, 1), rf_counting_like(f.a, rf_row_count(f.a)));
    return rf_where(stayed, diagonal, rf_neg(diagonal));
}

static rf_slogdet_result in_logarithms(rf_array pivots) {
    return (rf_slogdet_result){rf_prod(rf_sign(pivots), -1), rf_sum(rf_log(rf_abs(pivots)), -1)};
}

// The plain product is the more accurate, unless it overflowed on the way, or lost digits among the
// subnormals. Then its logarithm is further from the sum of theirs than rounding explains. Adding 0
// drops the sign of a zero.
static rf_array determinant_of(rf_factored f) {
    rf_array pivots = signed_pivots(f), product = rf_prod(pivots, -1);
    rf_slogdet_result parts = in_logarithms(pivots);
    rf_array roundings = rf_sum(rf_add(rf_abs(rf_log(rf_abs(pivots))), 1), -1);
    rf_array gap = rf_abs(rf_sub(rf_log(rf_abs(product)), parts.log_abs));
    rf_array sound = rf_less(gap, rf_mul(roundings, 4 * rf_epsilon_of(f.a)));
    return rf_where(sound, product, rf_add(rf_mul(parts.sign, rf_exp(parts.log_abs)), 0));
}

static rf_factored factors_of(const rf_matrix_step *s) {
    return (rf_factored){s->in[0], s->factors[0], s->factors[1]};
}

static rf_matrix_step with_rule(const rf_matrix_rule *rule, rf_factored f, rf_array first,
                                rf_array second) {
    return rf_with_rule((rf_matrix_step){rule, 0, {f.a}, {first, second}, {f.packed, f.pivots}});
}

static rf_array inverse_transpose(const rf_matrix_step *s, const char *if_singular) {
    return rf_transpose(rf_checked_inverse_of(factors_of(s), if_singular));
}

// ---- Cofactors, which are the determinant's derivative

static rf_array change_of_cofactors(const rf_matrix_step *s, rf_array da) {
    rf_array c = s->out[0];
    rf_array w =
        inverse_transpose(s, "rf_det: only its first derivative is known at a singular matrix");
    return rf_sub(rf_mul(c, rf_as_scale(sum_of_products(w, da))),
                  rf_matmul(rf_matmul(c, rf_transpose(da)), w));
}

static void push_cofactors(const rf_matrix_step *s, const rf_array *in, rf_array *out) {
    out[0] = change_of_cofactors(s, in[0]);
}

// A second derivative is its own transpose.
static void pull_cofactors(const rf_matrix_step *s, const rf_array *out, rf_array *in) {
    in[0] = rf_conj(change_of_cofactors(s, rf_conj(out[0])));
}

// det(a) a^-T is accurate however small the pivots are, since their errors cancel (Stewart, "On the
// adjugate matrix", 1998). So a pivot of zero may be replaced by one the size of a rounding error.
static rf_array cofactors_of(rf_factored f) {
    static const rf_matrix_rule rule = {push_cofactors, pull_cofactors};
    double least = sqrt(rf_epsilon_of(f.a) == FLT_EPSILON ? FLT_MIN : DBL_MIN);
    rf_array peak = rf_peak(f.a, RF_KEEP(RF_AXES(-2, -1)));
    rf_array small = rf_where(rf_equal(peak, 0), least, rf_mul(peak, rf_epsilon_of(f.a)));
    rf_array zero_pivot =
        rf_logical_and(rf_equal(rf_diagonal_offsets(f.a), 0), rf_equal(f.packed, 0));
    rf_factored near = {rf_detach(f.a), rf_where(zero_pivot, small, f.packed), f.pivots};
    rf_array c = rf_mul(rf_as_scale(determinant_of(near)), rf_transpose(rf_inverse_of(near)));
    c = rf_unless(c, rf_logical_and(rf_isfinite(peak), rf_logical_not(rf_isfinite(c))),
                  RF_ERR_NUMERIC,
                  "rf_det: its derivative overflows; scale the matrix, or use rf_slogdet");
    return with_rule(&rule, f, c, (rf_array){0}).out[0];
}

// ---- rf_det

static void push_det(const rf_matrix_step *s, const rf_array *in, rf_array *out) {
    out[0] = sum_of_products(cofactors_of(factors_of(s)), in[0]);
}

static void pull_det(const rf_matrix_step *s, const rf_array *out, rf_array *in) {
    in[0] = rf_mul(rf_as_scale(out[0]), rf_conj(cofactors_of(factors_of(s))));
}

rf_array rf_det(rf_array a) {
    RF_ENTER();
    RF_TEMPORARIES;
    static const rf_matrix_rule rule = {push_det, pull_det};
    rf_factored f = rf_factor(rf_as_square_matrices(a));
    return rf_array_result(with_rule(&rule, f, determinant_of(f), (rf_array){0}).out[0]);
}

// ---- rf_slogdet. The real part of tr(a^-1 da) moves the logarithm, and the rest turns the sign.

static const char singular[] = "rf_slogdet: the matrix is singular, so there is no derivative";

static rf_array imaginary_part(rf_array z) { return rf_sub(z, rf_real(z)); }

static void push_slogdet(const rf_matrix_step *s, const rf_array *in, rf_array *out) {
    rf_array trace = sum_of_products(inverse_transpose(s, singular), in[0]);
    if (rf_is_complex(rf_dtype_of(trace))) out[0] = rf_mul(s->out[0], imaginary_part(trace));
    out[1] = rf_real(trace);
}

static void pull_slogdet(const rf_matrix_step *s, const rf_array *out, rf_array *in) {
    rf_array weight = out[1];
    if (out[0].id && rf_is_complex(rf_dtype_of(out[0])))
        weight = rf_plus(weight, imaginary_part(rf_mul(rf_conj(s->out[0]), out[0])));
    if (weight.id) in[0] = rf_mul(rf_as_scale(weight), rf_conj(inverse_transpose(s, singular)));
}

rf_slogdet_result rf_slogdet(rf_array a) {
    RF_ENTER();
    RF_TEMPORARIES;
    static const rf_matrix_rule rule = {push_slogdet, pull_slogdet};
    rf_factored f = rf_factor(rf_as_square_matrices(a));
    rf_slogdet_result parts = in_logarithms(signed_pivots(f));
    rf_matrix_step s = with_rule(&rule, f, parts.sign, parts.log_abs);
    return (rf_slogdet_result){rf_array_result(s.out[0]), rf_array_result(s.out[1])};
}
