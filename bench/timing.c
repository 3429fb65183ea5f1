// The timing method that the peers share: see peers/timing.py.
#include "workload.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum { WARM_UPS = 3, BATCHES = 7, MOST_CALLS = 200 };
static const double batch_seconds = 0.05;

double bench_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

bool bench_wait(void) { return rf_sync() == RF_OK; }

static bool time_batch(bool (*call)(void *), bool (*wait)(void), void *context, int calls,
                       double *seconds_each) {
    double start = bench_now();
    for (int i = 0; i < calls; i++)
        if (!call(context)) return false;
    if (!wait()) return false;
    *seconds_each = (bench_now() - start) / calls;
    return true;
}

static int compare_doubles(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

bool bench_time(bool (*call)(void *context), bool (*wait)(void), void *context, double *seconds) {
    // One more call after the warm-ups sizes the batches.
    double one_call = 0;
    for (int i = 0; i <= WARM_UPS; i++)
        if (!time_batch(call, wait, context, 1, &one_call)) return false;
    int calls = (int)fmax(1, fmin(MOST_CALLS, batch_seconds / one_call));

    double times[BATCHES];
    for (int i = 0; i < BATCHES; i++)
        if (!time_batch(call, wait, context, calls, &times[i])) return false;
    qsort(times, BATCHES, sizeof *times, compare_doubles);
    *seconds = times[BATCHES / 2];
    return true;
}
