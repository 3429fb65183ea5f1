// An optimiser's update of several parameters in one launch. Each block serves one of them.
//
// Defined beforehand: VALUE, GRADIENT and REAL, the types of the parameters, the gradients and the
// arithmetic; SLOTS(X), which is X(a, 0) X(b, 1) ... with a name for each parameter, and whether
// its gradient lies where its next value goes; ADAM; MOMENTS, the rows of a parameter's state that
// hold those; and MASTER, if the next row has all its digits.
#include <rafter/kernel.h>
#include <tgmath.h>

#ifndef SLOTS
#define VALUE float
#define GRADIENT float
#define REAL float
#define SLOTS(X) X(a, 0)
#define ADAM 1
#define MOMENTS 2
#define MASTER 0
#endif

enum { BLOCK = 256, UPDATES_EACH = 4, SQUARES_EACH = 32 }; // As in update.c.

// Runs `work` if this block is among those of a parameter, with `first` as the thread's element.
#define IF_MINE(size, each, work)                                      \
    {                                                                  \
        int64_t blocks = ((size) + BLOCK * (each)-1) / BLOCK / (each); \
        int64_t first = block * BLOCK * (each) + rf_thread_id(0);      \
        if (block < blocks) {                                          \
            work;                                                      \
            return;                                                    \
        }                                                              \
        block -= blocks;                                               \
    }

// ---- The length of the gradients

static REAL sum_of_squares(int64_t first, int64_t size, const GRADIENT *gradient) {
    REAL sum = 0;
    for (int k = 0; k < SQUARES_EACH; k++) {
        int64_t i = first + k * BLOCK;
        REAL g = i < size ? (REAL)gradient[i] : 0;
        sum += g * g;
    }
    return sum;
}

#define SQUARES_PARAMETERS(k, overwrites) , int64_t size##k, const GRADIENT *gradient##k
#define SQUARES_WORK(k, overwrites) \
    IF_MINE(size##k, SQUARES_EACH,  \
            sums[rf_global_id(0)] = sum_of_squares(first, size##k, gradient##k))

void squares(REAL *sums SLOTS(SQUARES_PARAMETERS)) {
    int64_t block = rf_block_id(0);
    SLOTS(SQUARES_WORK)
}

// ---- The update

typedef struct {
    REAL factor, limit;  // For the gradient.
    REAL decay, shrink;  // The parameter's share in the gradient, and in its own next value.
    REAL rate, momentum; // For Adam, the latter is 1 - beta1.
    REAL share2, epsilon, unbias2;
    _Bool nesterov, skips;
} rule;

static REAL direction(rule r, REAL g, REAL *first, REAL *second) {
    if (ADAM) {
        *first += r.momentum * (g - *first);
        *second = *second * (1 - r.share2) + r.share2 * g * g;
        return *first / (sqrt(*second) * r.unbias2 + r.epsilon);
    }
    if (!MOMENTS) return g;
    *first = r.momentum * *first + g;
    return r.nesterov ? g + r.momentum * *first : *first;
}

static void update_element(rule r, int64_t i, int64_t size, const VALUE *value,
                           const GRADIENT *gradient, REAL *state, VALUE *next) {
    REAL p = (REAL)value[i], g = (REAL)gradient[i] * r.factor;
    REAL first = MOMENTS > 0 ? state[i] : 0, second = MOMENTS > 1 ? state[size + i] : 0;
    REAL master = MASTER ? state[MOMENTS * size + i] : p;
    if ((REAL)(VALUE)master == p) p = master; // Otherwise the user has set the parameter since.
    g = g > r.limit ? r.limit : g < -r.limit ? -r.limit : g;
    if (r.decay) g += r.decay * p;
    if (!r.skips) {
        p = p * r.shrink - r.rate * direction(r, g, &first, &second);
        if (MOMENTS > 0) state[i] = first;
        if (MOMENTS > 1) state[size + i] = second;
    }
    if (MASTER) state[MOMENTS * size + i] = p;
    next[i] = (VALUE)p;
}

static void update_some(rule r, int64_t first, int64_t size, const VALUE *value,
                        const GRADIENT *gradient, REAL *state, VALUE *next) {
    for (int k = 0; k < UPDATES_EACH; k++)
        if (first + k * BLOCK < size)
            update_element(r, first + k * BLOCK, size, value, gradient, state, next);
}

#define UPDATE_PARAMETERS(k, overwrites)                                                   \
    , int64_t size##k, const VALUE *value##k, const GRADIENT *gradient##k, REAL *state##k, \
        VALUE *next##k
#define UPDATE_WORK(k, overwrites)                   \
    IF_MINE(size##k, UPDATES_EACH,                   \
            update_some(r, first, size##k, value##k, \
                        overwrites ? (const GRADIENT *)next##k : gradient##k, state##k, next##k))

// `step` counts from 1. For the findings, see update.h.
void update(REAL limit, REAL decay, REAL shrink, REAL rate, REAL momentum, REAL share2,
            REAL epsilon, _Bool nesterov, int64_t step, _Bool has_findings,
            const REAL *findings SLOTS(UPDATE_PARAMETERS)) {
    rule r = {1, limit, decay, shrink, rate, momentum, share2, epsilon, 1, nesterov, 0};
    if (has_findings) {
        r.factor = findings[0];
        r.skips = findings[1] != 0;
        step -= (int64_t)findings[2];
    }
    if (ADAM) {
        r.rate /= -expm1((REAL)step * log1p(-momentum));
        r.unbias2 /= sqrt(-expm1((REAL)step * log1p(-share2)));
    }
    int64_t block = rf_block_id(0);
    SLOTS(UPDATE_WORK)
}
