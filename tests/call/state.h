// For both the host compiler and RF_INCLUDE.
#include <rafter.h>

static int calls = 10, history[8], primed[3] = {1, 2, 3};
static double scale;

static void set_scale(double to) { scale = to; }

static int remember(int n, double x[n]) {
    RF_PARALLEL for (int i = 0; i < 8; i++) history[i] += i + calls * primed[i % 3];
    RF_PARALLEL for (int i = 0; i < n; i++) x[i] = scale * history[i % 8];
    RF_PARALLEL for (int i = 0; i < 3; i++) calls += primed[i]++;
    return calls;
}
