// What the counters say has happened since start_counting.
#ifndef RF_TEST_COUNTING_H
#define RF_TEST_COUNTING_H

#include <rafter.h>

static int64_t bytes_at_start;

static inline void start_counting(void) {
    rf_counters_reset();
    bytes_at_start = rf_counters_get().bytes_live;
}

static inline int64_t launches(void) { return rf_counters_get().launches; }
static inline int64_t extra_bytes(void) { return rf_counters_get().bytes_peak - bytes_at_start; }

#endif
