// The element-wise operations on floating numbers that C has no function for.
#include "front/kernels/host.h"

// Whether the quotient that left this rest, by fmod, was rounded up.
static _Bool rounded_up(rf_elem rest, rf_elem b) { return rest != 0 && (rest < 0) != (b < 0); }

rf_elem rf_floor_remainder(rf_elem a, rf_elem b) {
    rf_elem rest = fmod(a, b);
    // Zero takes the sign of b, without the corner that copysign would give the derivative.
    return rounded_up(rest, b) ? rest + b : b < 0 ? -(0 - rest) : rest + 0;
}

// Not floor(a / b), whose division can round up to a whole number: 1 over 0.1 must give 9.
rf_elem rf_floor_quotient(rf_elem a, rf_elem b) {
    if (b == 0) return a / b;
    rf_elem rest = fmod(a, b);
    rf_elem nearly_whole = (a - rest) / b - (rf_elem)rounded_up(rest, b);
    rf_elem below = floor(nearly_whole);
    return copysign(below + (rf_elem)(nearly_whole - below > (rf_elem)0.5), a / b);
}

rf_elem rf_log_of_sum(rf_elem a, rf_elem b) {
    // With fmax and fabs, the second derivative would be wrong at a tie.
    rf_elem high = a < b ? b : a, low = a < b ? a : b;
    rf_elem gap = isinf(a) && a == b ? 0 : high - low; // Equal infinities have no difference.
    return high + log1p(exp(-gap));
}
