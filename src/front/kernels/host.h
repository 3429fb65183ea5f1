// Lets the host compiler read kernel C, to lint and test it. Rafter's front end skips #include
// lines and supplies all of this itself.
#ifndef RF_FRONT_KERNELS_HOST_H
#define RF_FRONT_KERNELS_HOST_H

#include <tgmath.h>

#ifndef RF_ELEM
#define RF_ELEM double
#endif
typedef RF_ELEM rf_elem;
typedef RF_ELEM _Complex rf_complex_elem;

// The IR's CHAIN.
static inline rf_elem chain(rf_elem a, rf_elem b, rf_elem c) {
    return a == 0 || b == 0 ? c : fma(a, b, c);
}

#endif
