// <math.h> and <complex.h>, against the host's.
#include <complex.h>
#include <math.h>
#include <stdlib.h>

#include "front/agree.h"

// clang-format off
#define ONE_ARGUMENT(f, x) (double[]){                                                          \
    sqrt##f(x), cbrt##f(x), exp##f(x) + exp2##f(x), expm1##f(x), log##f(x) + log2##f(x),        \
    log10##f(x) + log1p##f(x), sin##f(x) + 2 * cos##f(x), tan##f(x), asin##f(x) + 2 * acos##f(x), \
    atan##f(x) + asinh##f(x), sinh##f(x) + 2 * cosh##f(x) + tanh##f(x), acosh##f(x),            \
    atanh##f(x) + erf##f(x) + 2 * erfc##f(x), lgamma##f(x) + tgamma##f(x), logb##f(x),          \
    floor##f(x) + 2 * ceil##f(x) + 4 * trunc##f(x) + 8 * rint##f(x) + 16 * round##f(x) +        \
        nearbyint##f(x) + fabs##f(x)}[n]
#define MORE_ARGUMENTS(f, x, y) (double[]){                                                     \
    pow##f(x, y), pow##f(x, 2), atan2##f(x, y), hypot##f(x, y), copysign##f(y, x),              \
    (nextafter##f(x, y) - (float)x) * 1e6, fmod##f(x, y), remainder##f(x, y), fmin##f(x, y),    \
    fmax##f(x, NAN), fdim##f(x, y), fma##f(x, y, 3), ldexp##f(x, n) + scalbn##f(x, -n),         \
    ilogb##f(x), lround##f(x) + llround##f(x), lrint##f(x)}[n]
#define COMPLEX_FUNCTIONS(f, z) (double complex[]){                                             \
    cabs##f(z), carg##f(z), cexp##f(z), clog##f(z), csqrt##f(z), cpow##f(z, 1.5), csin##f(z),   \
    ccos##f(z), ctan##f(z), csinh##f(z) + ccosh##f(z), ctanh##f(z), casin##f(z), cacos##f(z),   \
    catan##f(z), casinh##f(z) + cacosh##f(z), catanh##f(z) + cproj##f(z)}[n]
// clang-format on

// clang-format off
RF_CODE(
    double one_argument(int n, double x) { return ONE_ARGUMENT(, x); }
    double one_argument_floats(int n, double x) { return ONE_ARGUMENT(f, x); }
    double more_arguments(int n, double x) { return MORE_ARGUMENTS(, x, 1.75); }
    double more_arguments_floats(int n, double x) { return MORE_ARGUMENTS(f, x, 1.75); }
    double through_pointers(int n, double x) {
        int exponent, quotient;
        double whole;
        float single;
        double s = frexp(x * n, &exponent) + modf(x, &whole) + modff(x, &single) +
                   remquo(x, 3, &quotient);
        return s + 10 * exponent + 100 * whole + single + quotient + abs(3 - n) + labs(-n) + abs(x);
    }
    double classes(int n, double x) {
        const double values[] = {0, -0.0, 1, NAN, INFINITY, -HUGE_VAL, 1e-310, 1e-40};
        double d = values[n % 8];
        float f = d;
        return !!isnan(d) + 2 * !!isinf(f) + 4 * !!isfinite(d) + 8 * !!isnormal(f) + 16 * !!signbit(d) +
               32 * fpclassify(d) + 256 * fpclassify(f) + 2048 * isunordered(d, x) +
               4096 * isgreater(d, x) + 8192 * islessgreater(f, x) + isnan(nan("")) * M_PI;
    }
)
// clang-format on

TEST(real_functions_agree) {
    AGREES(one_argument);
    AGREES_AS_FLOAT(one_argument_floats);
    AGREES(more_arguments);
    AGREES_AS_FLOAT(more_arguments_floats);
    AGREES(through_pointers);
    AGREES(classes);
}

// clang-format off
RF_CODE(
    static const double complex roots[] = {1, I, -1 + 0.5 * I};
    double arithmetic(int n, double x) {
        double complex z = x + n * I, w = 2.0 - 1.5i;
        float complex single = z;
        z = (z * w - 3) / w + 2 / w - (1 - z) * x + z / 4 + -single + conj(w) + roots[n % 3];
        z *= I, z += 1, z /= w;
        __real__ z += __imag__ w;
        return creal(z) + 3 * cimag(z) + (z == w) + (single != x) + !single + (double)w +
               ((double *)&z)[n & 1] + cimag(x) + __imag__ __builtin_complex(x, 2.0);
    }
    double functions(int n, double x) {
        double complex z = x / 4 + 0.7 * I, w = COMPLEX_FUNCTIONS(, z);
        return creal(w) + 3 * cimag(w);
    }
    double functions_floats(int n, double x) {
        float complex z = x / 16 + 0.7f * I, w = COMPLEX_FUNCTIONS(f, z);
        return crealf(w) + 3 * cimagf(w);
    }
    double escapes(int n, double x) {
        float complex c = x / 8 + n / 16.0f * I, z = c;
        for (int i = 0; i < 12; i++) {
            if (cabsf(z) > 2) return i;
            z = z * z + c;
        }
        bool outside = cabs(z) > (n = 2);
        return outside + n + (cabs(3 + 4 * I) <= 5) + (0.1 < cabsf(z)) + 20;
    }
)
// clang-format on

TEST(complex_functions_agree) {
    AGREES(arithmetic);
    AGREES(functions);
    AGREES_AS_FLOAT(functions_floats);
    AGREES(escapes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(real_functions_agree),
        cmocka_unit_test(complex_functions_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
