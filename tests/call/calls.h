// Shorthand for comparing RF_CALL with the host compiler's result for the same function.
#ifndef RF_TEST_CALLS_H
#define RF_TEST_CALLS_H

#include "support/arrays.h"

#define assert_ok(call)                                       \
    do {                                                      \
        if ((call) != RF_OK) fail_msg("%s", rf_last_error()); \
    } while (0)

// Small whole numbers, so that sums are exact in any order.
#define FILL(array, seed)                                              \
    for (size_t at_ = 0; at_ < sizeof(array) / sizeof *(array); at_++) \
    (array)[at_] = (int)((at_ * 2654435761u + 40503u * (seed)) % 4294967291u % 19) - 9

#define assert_same(got, want) assert_memory_equal(got, want, sizeof(want))

#define assert_near(got, want, tolerance)                                                      \
    do {                                                                                       \
        double got_ = (got), want_ = (want);                                                   \
        if (!(fabs(got_ - want_) <= (tolerance))) fail_msg("%.17g is not %.17g", got_, want_); \
    } while (0)

// What the counters gain during a statement.
#define COUNTED(...)         \
    __extension__({          \
        rf_counters_reset(); \
        __VA_ARGS__;         \
        rf_counters_get();   \
    })

static inline void keep_quiet(void) {
    static int failures;
    rf_on_error(count_failure, &failures);
}

#endif
