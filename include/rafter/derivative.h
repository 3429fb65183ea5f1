// Derivatives of anything computed from an array: by array calls, C functions, loops or kernels.
//
// A complex number counts as its two real parts, so a gradient is d/d(real) + i d/d(imaginary).
#ifndef RAFTER_DERIVATIVE_H
#define RAFTER_DERIVATIVE_H

#include "core.h"

RF_BEGIN_PUBLIC_

// Records what is computed from x's present value, until the current scope ends and the record is
// dropped. Derivatives are taken at that value, even if x is written later, and are arrays like any
// other. Watching again starts afresh. An x that is not watched is an error; one that y does not
// depend on gives zeros. An ordinary C loop of any length can be differentiated: beyond the budget,
// saved values give way to checkpoints and recomputation.
rf_status rf_watch(rf_array x);
rf_status rf_set_tape_budget(int64_t bytes); // 0 for the default: half of the device's free memory.

rf_array rf_grad(rf_array y, rf_array x); // y is real and has one element.
rf_status rf_grads(rf_array y, int count, const rf_array *xs, rf_array *grads); // In one pass.
rf_array rf_vjp(rf_array y, rf_array x, rf_array dy); // dy broadcasts to y's shape.
rf_array rf_jvp(rf_array y, rf_array x, rf_array dx); // dx broadcasts to x's shape.

// Of real arrays. The result has y's shape, then x's; the cheaper mode is picked.
rf_array rf_jacobian(rf_array y, rf_array x);
rf_array rf_hessian(rf_array y, rf_array x); // y has one element; x's shape, twice.

rf_array rf_detach(rf_array x); // The same value, as a constant.

// y, with the given rules for its derivative by `inputs`. The rules run when a derivative is asked
// for; asking for one that is missing is an error. vjp gives a table with the inputs' names, and
// jvp is given one. Every handle that a rule makes is freed after it returns.
typedef struct {
    rf_table (*vjp)(rf_table inputs, rf_array y, rf_array dy, void *context);
    rf_array (*jvp)(rf_table inputs, rf_table tangents, void *context);
    void *context;
} rf_rule;
rf_array rf_custom(rf_array y, rf_table inputs, rf_rule rule);

// Compares the gradient of f at x with central differences; a result of several elements is summed
// with random weights. Gives RF_ERR_NUMERIC if they disagree. `worst` may be NULL.
typedef struct {
    int64_t first, count; // One element of x or, if there are more, a random direction among them.
    double derivative, difference, tolerance;
} rf_slope;
rf_status rf_check_grad(rf_array (*f)(rf_array x, void *context), rf_array x, void *context,
                        rf_slope *worst);

RF_END_PUBLIC_

#endif
