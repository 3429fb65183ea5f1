// OpenACC's `kernels` does not promise that a loop's trips are independent, so it is parallel only
// where they provably are. The parser finds what they write, and the program tests the rest.
#ifndef RF_FRONT_INDEPENDENCE_H
#define RF_FRONT_INDEPENDENCE_H

#include "front/lower.h"
#include "front/parse.h"

typedef RF_LIST(const rf_expr *) rf_exprs;

// A counter, times factors that no trip changes. It runs from `first` up to `bound`; the parallel
// loop's own has neither.
typedef struct {
    rf_exprs factors;
    const rf_expr *first, *bound;
    bool includes_bound;
} rf_index_term;

typedef RF_LIST(rf_index_term) rf_subscript; // Their sum, less what is the same in every trip.

// The one element through which the trips use an array that they write.
typedef struct {
    const rf_expr *element;
    RF_LIST(rf_subscript) subscripts;
} rf_written;

struct rf_footprint {
    RF_LIST(rf_written) written;
    rf_exprs arrays; // The arrays and pointers from outside the loop that it names.
    rf_exprs calls;
};

// NULL if no test could show that the trips are independent.
const rf_footprint *rf_find_footprint(rf_parser *p, const rf_stmt *loop, const rf_clauses *clauses);

// A bool: whether they are, given how far the counter goes.
rf_instr *rf_lower_independence(rf_lowerer *l, const rf_footprint *footprint, rf_instr *distance);

#endif
