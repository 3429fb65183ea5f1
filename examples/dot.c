// A dot product. Rafter sees that `sum` is a reduction, and adds it up in the same order every
// time.
#include <math.h>
#include <rafter.h>
#include <stdio.h>

// clang-format off
RF_CODE(
    float dot(int n, const float x[n], const float y[n]) {
        float sum = 0;
        RF_PARALLEL for (int i = 0; i < n; i++) sum += x[i] * y[i];
        return sum;
    }
)
// clang-format on

int main(void) {
    RF_SCOPE;
    enum { N = 10000 };
    static float x[N], y[N];
    for (int i = 0; i < N; i++) x[i] = 2 + sinf((float)i), y[i] = 2 + cosf((float)i);

    double got = rf_item(RF_CALL_VALUE(dot, N, x, y));

    double expected = 0;
    for (int i = 0; i < N; i++) expected += (double)x[i] * y[i];
    printf("dot on %s: %.3f, and %.3f in double\n", rf_current_device(), got, expected);
    return !(fabs(got - expected) <= 2e-6 * expected);
}
