// What <tgmath.h> expands to, against the host's.
#include <tgmath.h>

#include "front/agree.h"

// clang-format off
RF_CODE(
    double precisions(int n, double x) {
        float f = x;
        float complex z = x;
        const int sizes[16] = {sizeof sin(f), sizeof sin(x), sizeof sin(n), sizeof sin(z),
                               sizeof pow(f, f), sizeof pow(f, n), sizeof pow(z, x), sizeof fabs(z),
                               sizeof fabs(n), sizeof ldexp(f, n), sizeof fma(f, f, x), sizeof creal(z),
                               sizeof lround(f), sizeof conj(z), sizeof carg(z), sizeof atan2(f, f)};
        return sizes[n];
    }
    double nested(int n, double x) {
        int exponent;
        double complex z = exp(x * I) * sqrt(x - n * I) + pow(2, x * I);
        return fabs(z) + cimag(conj(z)) + sin(cos(fmax(n, x))) + frexp(x, &exponent) + ldexp(x, n);
    }
    double generic_floats(int n, double x) { return exp((float)x / 4) + fabs((float)x + I); }
)
// clang-format on

TEST(generic_functions_agree) {
    AGREES(precisions);
    AGREES(nested);
    AGREES_AS_FLOAT(generic_floats);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(generic_functions_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
