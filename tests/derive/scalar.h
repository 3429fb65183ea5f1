// Calls and checks scalar functions whose params and results are all floating, by the interpreter.
#ifndef RF_TEST_DERIVE_SCALAR_H
#define RF_TEST_DERIVE_SCALAR_H

#include "ir/build.h"
#include "passes/derive.h"
#include "support/test.h"

enum { MOST_VALUES = 32 };

typedef struct {
    double at[MOST_VALUES];
} values;

#define VALUES(...) ((values){{__VA_ARGS__}})

extern rf_arena arena;

// A test whose body is a job, with `arena` to work in.
#define JOB_TEST(name)                               \
    static void name##_job(void *context);           \
    TEST(name) { expect_success(name##_job, NULL); } \
    static void name##_job(void *context __attribute__((unused)))
void expect_success(void (*job)(void *), void *context);

values call(const rf_func *func, values args);

// By every param.
const rf_func *tangent_of(const rf_func *func);
const rf_func *adjoint_of(const rf_func *func);

// Of the first result, by each param. Fails unless both modes give it.
values gradient(const rf_func *func, values args);

// Fails unless they agree to that part of the larger, or of 1. NaN never agrees.
void expect_close(const char *what, double got, double want, double tolerance);

// Compares the two modes with each other, and with central differences if those are steady there.
// Higher orders do the same to both derivatives. Gives whether differences could always be used.
bool check_derivatives(const rf_func *func, values args, int order);

#endif
