// What the tests of whole programs share. The build defines SOURCE, the program's file, and
// LIBRARY, the same file built by GCC.
#ifndef RF_TEST_PROGRAM_H
#define RF_TEST_PROGRAM_H

#include <dlfcn.h>

#include "support/arrays.h"

#define assert_ok(status) assert_int_equal(status, RF_OK)

// GCC's build of a function that the test has declared.
#define BUILT(function) (__extension__(__typeof__(function) *) built(#function))
static inline void *built(const char *name) {
    void *library = dlopen(LIBRARY, RTLD_NOW);
    assert_non_null(library);
    void *function = dlsym(library, name);
    assert_non_null(function);
    return function;
}

static inline int include_program(void **state) {
    (void)state;
    return RF_INCLUDE(SOURCE);
}

#define RUN_TESTS(...)                                               \
    int main(void) {                                                 \
        const struct CMUnitTest tests[] = {__VA_ARGS__};             \
        return cmocka_run_group_tests(tests, include_program, NULL); \
    }

// The same sequence in every run.
static inline double uniform(double low, double high) {
    static unsigned short state[3] = {1, 2, 3};
    return low + (high - low) * erand48(state);
}

static inline void check_number(double got, double want, double tolerance, const char *name) {
    if (!(fabs(got - want) <= tolerance * (1 + fabs(want))))
        fail_msg("%s is %.17g, not %.17g", name, got, want);
}

// `want` has x's type and shape.
static inline void check_array(rf_array x, const void *want, double tolerance, const char *name) {
    double *got = values_of(x), *wanted = values_of(rf_from(want, rf_dtype_of(x), rf_shape_of(x)));
    for (int64_t i = 0; i < rf_size(x); i++) check_number(got[i], wanted[i], tolerance, name);
    free(got);
    free(wanted);
}

// A tolerance is for each number w, times 1 + |w|.
#define assert_gives(x, want, tolerance) check_number(rf_item(x), want, tolerance, #x)
#define assert_matches(x, want, tolerance) check_array(x, want, tolerance, #x)

// The derivative of f() by each of some numbers that it reads, by central differences.
static inline void differences(double (*f)(void), int count, double *at, double *slopes) {
    const double step = 1e-5;
    for (int i = 0; i < count; i++) {
        double centre = at[i];
        at[i] = centre + step;
        double above = f();
        at[i] = centre - step;
        slopes[i] = (above - f()) / (2 * step);
        at[i] = centre;
    }
}

#endif
