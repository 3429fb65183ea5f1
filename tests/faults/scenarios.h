// Small programs, written as a user would write them, that together reach every part of Rafter.
#ifndef RF_TEST_SCENARIOS_H
#define RF_TEST_SCENARIOS_H

#include <stdbool.h>

// `run` gives the expected number, or NaN if a call fails. It frees all that it makes, and as a
// rule any number of threads may be in it. Its files go in the working folder.
typedef struct {
    const char *name;
    double (*run)(void);
    double expected;
    bool runs_alone; // No other thread may be at work meanwhile.
} scenario;

extern const scenario scenarios[];
extern const int scenario_count;

const scenario *scenario_named(const char *name);
bool is_right(const scenario *s, double result);

#endif
