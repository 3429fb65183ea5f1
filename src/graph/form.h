// Index arithmetic as linear forms, so that any chain of views comes down to one address.
//
// A remainder is written e - n * (e / n). Then a reshape followed by its inverse, or a walk over
// axes that lie one after another in memory, cancels by plain addition. For jobs (see arena.h).
#ifndef RF_GRAPH_FORM_H
#define RF_GRAPH_FORM_H

#include "base/dict.h"

typedef struct rf_form rf_form;

// A whole number from 0 to `most`.
typedef struct {
    enum { RF_AXIS, RF_QUOTIENT, RF_GATHERED } kind;
    int id;
    int64_t most;
    unsigned axes;           // A bit for each axis that it varies along.
    int complexity;          // Quotients and gathers that it takes to compute.
    const rf_form *dividend; // Of a quotient; never negative.
    int64_t divisor;
    struct rf_term *term; // What gives a gathered index.
} rf_variable;

typedef struct {
    const rf_variable *variable;
    int64_t scale;
} rf_summand;

// Equal forms are the same object.
struct rf_form {
    int64_t constant;
    unsigned axes;
    int complexity;
    int count;
    rf_summand summands[];
};

typedef struct {
    rf_arena *arena;
    rf_dict forms, quotients;
    int variable_count;
} rf_algebra;

const rf_form *rf_form_constant(rf_algebra *a, int64_t value);
const rf_form *rf_form_axis(rf_algebra *a, int axis, int64_t extent); // A new variable.
const rf_form *rf_form_gathered(rf_algebra *a, struct rf_term *term, unsigned axes, int complexity,
                                int64_t extent);

// x + scale * y
const rf_form *rf_form_add(rf_algebra *a, const rf_form *x, int64_t scale, const rf_form *y);

// x lies in [0, end).
const rf_form *rf_form_divide(rf_algebra *a, const rf_form *x, int64_t end, int64_t divisor);

// Between an index on each axis and the position in row-major order.
const rf_form *rf_form_ravel(rf_algebra *a, int rank, const int64_t *extents,
                             const rf_form *const *index);
void rf_form_unravel(rf_algebra *a, const rf_form *position, int rank, const int64_t *extents,
                     const rf_form **index);

const rf_variable *rf_gathered_in(const rf_form *x); // The first among its summands, or NULL.
bool rf_form_gathers(const rf_form *x);              // At any depth. x may be NULL.

// x with each axis replaced by the form that `axes` has for it.
const rf_form *rf_form_substitute(rf_algebra *a, const rf_form *x, const rf_form *const *axes);

#endif
