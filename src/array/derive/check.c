// Checks a gradient against central differences.
//
// The function is seen as one between vectors of float64, in which a complex number is two
// elements. A long vector is probed in a few random directions, one for each piece of it, and the
// worst piece is divided in turn. So one wrong element among millions is found in a few probes.
#include <complex.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "array/array.h"

enum {
    MOST_SINGLES = 32, // A range of up to this many is probed element by element.
    PIECES = 8,        // A longer one, in this many pieces.
    ROUNDINGS = 4,     // The function's result is taken to be right to this many epsilons.
    SAFETY = 4         // The tolerance, in estimated errors of the difference.
};

typedef struct {
    rf_array (*f)(rf_array x, void *context);
    void *context;
    rf_node *x;
    rf_array point, weights, gradient;
    rf_array direction; // At least 1/2 in size, and in proportion to the larger elements of x.
    double epsilon, typical_slope;
} problem;

// ---- Vectors

static rf_array flattened(rf_array x) {
    if (rf_is_complex(rf_dtype_of(x))) {
        x = rf_reshape(x, RF_SHAPE(rf_size(x)));
        x = rf_stack(2, (rf_array[]){rf_real(x), rf_imag(x)}, 1);
    }
    return rf_cast(rf_reshape(x, RF_SHAPE(rf_size(x))), RF_F64);
}

static rf_array shaped_like(const rf_node *x, rf_array vector) {
    if (rf_is_complex(x->type))
        vector = rf_add(rf_slice(vector, "::2"), rf_mul(rf_slice(vector, "1::2"), I));
    return rf_cast(rf_reshape(vector, x->shape), x->type);
}

// Between 1/2 and 1 in size, and of either sign: SplitMix64 of each position.
static rf_array random_vector(rf_device *device, int64_t count, uint64_t seed) {
    rf_array z = rf_cast(rf_array_counting(device, count), RF_U64);
    z = rf_mul(rf_add(z, seed), UINT64_C(0x9e3779b97f4a7c15));
    z = rf_mul(rf_bitwise_xor(z, rf_bitwise_right_shift(z, 30)), UINT64_C(0xbf58476d1ce4e5b9));
    z = rf_mul(rf_bitwise_xor(z, rf_bitwise_right_shift(z, 27)), UINT64_C(0x94d049bb133111eb));
    rf_array centred = rf_sub(rf_mul(rf_cast(z, RF_F64), 0x1p-64), 0.5);
    return rf_add(centred, rf_copysign(0.5, centred));
}

static rf_array norm(rf_array vector) { return rf_sqrt(rf_dot(vector, vector)); }

// ---- The gradient

static rf_status note_precision(problem *p, rf_dtype type, const char *name) {
    if (type < RF_F32)
        return rf_fail(RF_ERR_TYPE, "%s is %s; finite differences need float32 or, better, float64",
                       name, rf_dtype_name(type));
    p->epsilon = fmax(p->epsilon, rf_part_type(type) == RF_F32 ? FLT_EPSILON : DBL_EPSILON);
    return RF_OK;
}

static rf_status differentiate(problem *p) {
    RF_SCOPE;
    rf_array point = rf_copy(p->point);
    RF_TRY(rf_watch(point));
    rf_node *y;
    rf_array result = p->f(shaped_like(p->x, point), p->context);
    RF_TRY(rf_node_of(result, &y));
    RF_TRY(note_precision(p, y->type, "the function's result"));
    int64_t count = y->size * rf_part_count(y->type);
    p->weights = rf_keep(count == 1 ? rf_array_filled(y->device, RF_F64, RF_SHAPE(1), 1)
                                    : random_vector(y->device, count, UINT32_MAX));
    p->gradient = rf_keep(rf_detach(rf_vjp(flattened(result), point, p->weights)));
    RF_TRY(rf_eval(p->gradient));
    rf_array finite = rf_where(rf_isfinite(p->gradient), p->gradient, 0);
    RF_TRY(rf_read(norm(finite), &p->typical_slope, RF_F64, 1));
    p->typical_slope /= sqrt((double)rf_size(point));
    return RF_OK;
}

// ---- Differences

typedef struct {
    double miss;  // The difference, less the derivative.
    double noise; // What rounding may have added to that.
} estimate;

static rf_array weighted_result(const problem *p, rf_array x) {
    rf_array y = flattened(p->f(x, p->context));
    if (rf_status_of(y) == RF_OK && rf_size(y) != rf_size(p->weights))
        return rf_array_failed(
            rf_fail(RF_ERR_SHAPE, "the size of the function's result changes with x"));
    return rf_to(rf_mul(y, p->weights), rf_device_of(p->point));
}

// `gradient` is finite, and zero wherever the direction is.
static rf_status difference(const problem *p, rf_array gradient, rf_array direction, double step,
                            estimate *out) {
    RF_SCOPE;
    rf_array above = shaped_like(p->x, rf_add(p->point, rf_mul(step, direction)));
    rf_array below = shaped_like(p->x, rf_sub(p->point, rf_mul(step, direction)));
    RF_TRY(rf_eval_all(2, (rf_array[]){above, below}));
    // The step that was taken is the rounded one.
    rf_array expected = rf_dot(gradient, rf_sub(flattened(above), flattened(below)));
    rf_array high = weighted_result(p, above), low = weighted_result(p, below);
    RF_TRY(rf_eval_all(2, (rf_array[]){high, low}));
    rf_array changed = rf_not_equal(high, low);
    rf_array rise = rf_sum(rf_where(changed, rf_sub(high, low), 0), 0);
    // A result may also be unchanged because its change was rounded away.
    rf_array largest = rf_max(rf_where(rf_isfinite(high), rf_abs(high), 0), 0);
    rf_array size = rf_add(norm(rf_where(changed, high, 0)), largest);
    double sums[2];
    RF_TRY(rf_read(rf_stack(2, (rf_array[]){rf_sub(rise, expected), size}, 0), sums, RF_F64, 2));
    *out = (estimate){sums[0] / (2 * step), ROUNDINGS * p->epsilon * sums[1] / (2 * step)};
    return RF_OK;
}

// Shrinks the step until the derivative is confirmed or rounding takes over, judging each step by
// how far its result is from the one before.
static rf_status best_difference(const problem *p, rf_array gradient, rf_array direction,
                                 double slack, estimate *best) {
    estimate coarse = {NAN, 0}, fine = coarse;
    *best = (estimate){NAN, INFINITY};
    for (double step = 16 * cbrt(p->epsilon); step > 16 * p->epsilon; coarse = fine) {
        RF_TRY(difference(p, gradient, direction, step, &fine));
        double error = fabs(fine.miss - coarse.miss) / 8 + fine.noise;
        // Long steps across an oscillation can agree with each other by chance.
        bool refutes = fabs(fine.miss - best->miss) > SAFETY * (error + best->noise);
        if (error < best->noise || refutes) *best = (estimate){fine.miss, error};
        bool confirmed = fabs(best->miss) + SAFETY * best->noise <= slack;
        if (confirmed || (isfinite(best->noise) && fine.noise >= best->noise / 2)) break;
        step /= 4;
    }
    return RF_OK;
}

// The slope is for a step of length 1.
static rf_status probe(const problem *p, rf_slope *s) {
    RF_SCOPE;
    rf_array place = rf_array_counting(p->x->device, rf_size(p->point));
    rf_array inside =
        rf_logical_and(rf_greater_equal(place, s->first), rf_less(place, s->first + s->count));
    rf_array direction = rf_where(inside, s->count == 1 ? rf_abs(p->direction) : p->direction, 0);
    rf_array gradient = rf_where(inside, p->gradient, 0), terms = rf_mul(gradient, direction);
    rf_array finite = rf_where(rf_isfinite(gradient), gradient, 0);
    RF_TRY(rf_eval_all(2, (rf_array[]){direction, finite}));
    struct {
        double length, slope, finite_slope, size;
    } along;
    rf_array sums[] = {norm(direction), rf_sum(terms, 0), rf_dot(finite, direction),
                       norm(rf_mul(finite, direction))};
    RF_TRY(rf_read(rf_stack(4, sums, 0), &along, RF_F64, 4));
    double slack = cbrt(p->epsilon) / 4 * (along.size + p->typical_slope * along.length / 16);
    estimate best;
    RF_TRY(best_difference(p, finite, direction, slack, &best));
    s->derivative = along.slope / along.length;
    s->difference = (along.finite_slope + best.miss) / along.length;
    s->tolerance = (slack + SAFETY * best.noise) / along.length;
    return RF_OK;
}

// ---- The search

// Above 1 if they disagree.
static double badness(rf_slope s) {
    double gap = fabs(s.derivative - s.difference);
    return !isfinite(gap) ? INFINITY : gap == 0 ? 0 : gap / s.tolerance;
}

static rf_status worst_piece(const problem *p, rf_slope range, rf_slope *worst) {
    int64_t each = range.count <= MOST_SINGLES ? 1 : (range.count + PIECES - 1) / PIECES;
    for (int64_t done = 0; done < range.count; done += each) {
        rf_slope piece = {.first = range.first + done,
                          .count = range.count - done < each ? range.count - done : each};
        RF_TRY(probe(p, &piece));
        if (done == 0 || badness(piece) > badness(*worst)) *worst = piece;
    }
    return RF_OK;
}

// Rounding can hide in each element an error that shows in their sum; the range is then the answer.
static rf_status find_worst(const problem *p, rf_slope *worst) {
    rf_slope range = {.count = rf_size(p->point)};
    do {
        RF_TRY(worst_piece(p, range, &range));
        if (badness(range) > 1 || badness(*worst) <= 1) *worst = range;
    } while (range.count > 1);
    return RF_OK;
}

static rf_status disagreement(const problem *p, rf_slope s) {
    int parts = rf_part_count(p->x->type);
    if (s.count > 1)
        return rf_fail(RF_ERR_NUMERIC,
                       "in a random direction among elements %" PRId64 " to %" PRId64
                       " of x, the derivative is %.9g, but differences give %.9g, to within %.2g",
                       s.first / parts, (s.first + s.count - 1) / parts, s.derivative, s.difference,
                       s.tolerance);
    const char *part = parts == 1    ? ""
                       : s.first % 2 ? "the imaginary part of "
                                     : "the real part of ";
    return rf_fail(RF_ERR_NUMERIC,
                   "by %selement %" PRId64
                   " of x, the derivative is %.9g, but differences give %.9g, to within %.2g",
                   part, s.first / parts, s.derivative, s.difference, s.tolerance);
}

static rf_status check(problem *p, rf_array x, rf_slope *worst) {
    RF_TEMPORARIES;
    if (!p->f) return rf_fail(RF_ERR_ARGUMENT, "the function is NULL");
    RF_TRY(rf_node_of(rf_detach(x), &p->x));
    RF_TRY(note_precision(p, p->x->type, "x"));
    if (p->x->size == 0) return RF_OK;
    p->point = flattened(rf_array_of(p->x));
    p->direction =
        rf_mul(random_vector(p->x->device, rf_size(p->point), 1), rf_maximum(rf_abs(p->point), 1));
    RF_TRY(rf_eval_all(2, (rf_array[]){p->point, p->direction}));
    double finite;
    RF_TRY(rf_read(rf_all(rf_isfinite(p->point), 0), &finite, RF_F64, 1));
    if (!finite) return rf_fail(RF_ERR_ARGUMENT, "x has an element that is infinite or NaN");
    RF_TRY(differentiate(p));
    if (rf_size(p->weights) == 0) return RF_OK;
    RF_TRY(find_worst(p, worst));
    return badness(*worst) <= 1 ? RF_OK : disagreement(p, *worst);
}

rf_status rf_check_grad(rf_array (*f)(rf_array x, void *context), rf_array x, void *context,
                        rf_slope *worst) {
    RF_ENTER();
    rf_slope found = {0};
    rf_status status = check(&(problem){.f = f, .context = context}, x, &found);
    if (worst) *worst = found;
    return status;
}
