// The parts of <math.h> and <complex.h> that are kernel C and have no array function, against the
// host's C library.
#include "support/test.h"

#include <float.h>
#include <rafter.h>
#include <tgmath.h>

// Each case is one line of C, which the host compiles too.
#define CASES(X)                                 \
    X(ldexp(x, n))                               \
    X(scalbn(x, -n))                             \
    X(scalbln(x, n * 0x100000000L))              \
    X(frexp(x, &part))                           \
    X((frexp(x, &part), isfinite(x) ? part : 0)) \
    X(isnan(x) || x == 0 ? 0 : ilogb(x))         \
    X(fdim(x, y))                                \
    X(remquo(x, y, &part))                       \
    X(isnan(remquo(x, y, &part)) ? 0 : part % 8) \
    X(fabs(x) < 1e18 ? lround(x) : 0)            \
    X(fabs(x) < 1e18 ? llround(x) : 0)           \
    X(fabs(x) < 1e18 ? lrint(x) : 0)             \
    X(fabs(x) < 1e18 ? llrint(x) : 0)            \
    X(split(x, &whole))                          \
    X((split(x, &whole), whole))                 \
    X(creal(cproj(__builtin_complex(x, y))))     \
    X(cimag(cproj(__builtin_complex(x, y))))
#define split(x, whole) _Generic(x, float : modff, double : modf)(x, whole)
#define AS_TEXT(expression) #expression,
#define AS_CHOICE(expression) \
    if (which-- == 0) return (double)(expression);
#define DEFINE_CASES(name, type)                           \
    static double name(int which, type x, type y, int n) { \
        int part = 0;                                      \
        type whole = 0;                                    \
        CASES(AS_CHOICE)                                   \
        return 0;                                          \
    }

RF_CODE(DEFINE_CASES(float_case, float) DEFINE_CASES(double_case, double))

static const char *const texts[] = {CASES(AS_TEXT)};
static const double sizes[] = {
    0,         DBL_TRUE_MIN * 3, DBL_MIN, FLT_TRUE_MIN * 3.0, FLT_MIN, 0.1, 0.5, 1, 1.5, 2.5, 7,
    1e9 + 0.5, FLT_MAX,          DBL_MAX, INFINITY,           NAN};
static const int shifts[] = {0,   1,    -1,   24,    -53,  127,   -126,     -149,
                             276, -277, 1023, -1074, 2097, -2098, INT32_MAX};
enum {
    EDGES = 2 * sizeof sizes / sizeof *sizes,
    CASE_COUNT = sizeof texts / sizeof *texts,
    SHIFTS = sizeof shifts / sizeof *shifts
};

static double edge(int i) { return i % 2 ? -sizes[i % EDGES / 2] : sizes[i % EDGES / 2]; }

static bool same(double a, double b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

static void check_cases(rf_dtype type) {
    RF_SCOPE;
    enum { COUNT = EDGES * EDGES };
    double xs[COUNT], ys[COUNT], got[COUNT];
    int ns[COUNT];
    for (int i = 0; i < COUNT; i++)
        xs[i] = edge(i / EDGES), ys[i] = edge(i), ns[i] = shifts[i % SHIFTS];
    rf_array x = rf_cast(rf_from(xs, RF_F64, RF_SHAPE(COUNT)), type);
    rf_array y = rf_cast(rf_from(ys, RF_F64, RF_SHAPE(COUNT)), type);
    rf_array n = rf_from(ns, RF_I32, RF_SHAPE(COUNT));

    for (int which = 0; which < CASE_COUNT; which++) {
        rf_array result = type == RF_F32 ? RF_MAP(float_case(which, x, y, n), which, x, y, n)
                                         : RF_MAP(double_case(which, x, y, n), which, x, y, n);
        assert_int_equal(rf_read(result, got, RF_F64, COUNT), RF_OK);
        for (int i = 0; i < COUNT; i++) {
            double want = type == RF_F32 ? float_case(which, (float)xs[i], (float)ys[i], ns[i])
                                         : double_case(which, xs[i], ys[i], ns[i]);
            if (!same(got[i], want))
                fail_msg("%s at %a, %a, %d: got %a, want %a", texts[which], xs[i], ys[i], ns[i],
                         got[i], want);
        }
    }
}

TEST(floats_match_the_host) { check_cases(RF_F32); }

TEST(doubles_match_the_host) { check_cases(RF_F64); }

// Annex G says only which of these a quotient is.
static const char *class_of(double _Complex z) {
    if (isinf(creal(z)) || isinf(cimag(z))) return "infinite";
    return isnan(creal(z)) || isnan(cimag(z)) ? "NaN" : z == 0 ? "zero" : "finite";
}

TEST(complex_quotients_keep_infinities) {
    RF_SCOPE;
    static const double parts[] = {0, -0.0, 2, -1e300, INFINITY, -INFINITY, NAN};
    enum { PARTS = sizeof parts / sizeof *parts, COUNT = PARTS * PARTS };
    static double _Complex zs[COUNT], got[COUNT][COUNT];
    for (int i = 0; i < COUNT; i++) zs[i] = __builtin_complex(parts[i / PARTS], parts[i % PARTS]);
    rf_array z = rf_from(zs, RF_C128, RF_SHAPE(COUNT, 1));
    assert_int_equal(rf_read(rf_div(z, rf_transpose(z)), got, RF_C128, COUNT * COUNT), RF_OK);
    for (int i = 0; i < COUNT; i++)
        for (int j = 0; j < COUNT; j++)
            assert_string_equal(class_of(got[i][j]),
                                class_of((double _Complex)((long double _Complex)zs[i] / zs[j])));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(floats_match_the_host),
                                       cmocka_unit_test(doubles_match_the_host),
                                       cmocka_unit_test(complex_quotients_keep_infinities)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
