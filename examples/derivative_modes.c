// The gradient of y = ln(x1) + x1 x2 - sin(x2), summed over more and more pairs of inputs, by three
// methods. Forward mode and finite differences take a pass for each input; reverse mode takes one.
// Both modes are exact to rounding, where a difference loses a third of the digits.
#include <math.h>
#include <rafter.h>
#include <stdio.h>
#include <time.h>

enum { MOST_INPUTS = 128 };

static rf_array f(rf_array x) {
    rf_array x1 = rf_slice(x, "::2"), x2 = rf_slice(x, "1::2");
    return rf_sum(RF_MAP(log(x1) + x1 * x2 - sin(x2), x1, x2), RF_ALL);
}

static rf_array unit_vector(int n, int i) {
    return rf_cast(rf_equal(rf_arange(RF_I32, n), i), RF_F64);
}

static void forward(rf_array x, int n, double *gradient) {
    rf_watch(x);
    rf_array y = f(x);
    for (int i = 0; i < n; i++) gradient[i] = rf_item(rf_jvp(y, x, unit_vector(n, i)));
}

static void reverse(rf_array x, int n, double *gradient) {
    rf_watch(x);
    rf_read(rf_grad(f(x), x), gradient, RF_F64, n);
}

static void differences(rf_array x, int n, double *gradient) {
    const double h = 1e-5;
    for (int i = 0; i < n; i++) {
        rf_array step = rf_mul(h, unit_vector(n, i));
        gradient[i] = (rf_item(f(rf_add(x, step))) - rf_item(f(rf_sub(x, step)))) / (2 * h);
    }
}

static double milliseconds(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

// Prints a method's cost, and gives its largest error.
static double try_method(void (*method)(rf_array, int, double *), int n) {
    RF_SCOPE;
    double point[MOST_INPUTS], gradient[MOST_INPUTS] = {0}, error = 0;
    for (int i = 0; i < n; i++) point[i] = (i % 2 ? 5 : 2) + (double)(i - i % 2) / n;
    rf_array x = rf_from(point, RF_F64, RF_SHAPE(n));
    method(x, n, gradient); // The first run compiles.
    rf_counters_reset();
    double start = milliseconds();
    method(x, n, gradient);
    double time = milliseconds() - start;

    for (int i = 0; i < n; i++) {
        double x1 = point[i - i % 2], x2 = point[i - i % 2 + 1];
        double miss = fabs(gradient[i] - (i % 2 ? x1 - cos(x2) : 1 / x1 + x2));
        if (miss > error || isnan(miss)) error = miss;
    }
    printf(" | %8d %7.2f %7.0e", (int)rf_counters_get().launches, time, error);
    return error;
}

int main(void) {
    printf("gradients on %s\n%6s | %-24s | %-24s | %s\n%6s", rf_current_device(), "", "forward",
           "reverse", "differences", "inputs");
    for (int method = 0; method < 3; method++) printf(" | launches      ms   error");
    bool right = true;
    for (int n = 2; n <= MOST_INPUTS; n *= 8) {
        printf("\n%6d", n);
        right &= try_method(forward, n) < 1e-14;
        right &= try_method(reverse, n) < 1e-14;
        right &= try_method(differences, n) < 1e-6;
    }
    printf("\n");
    return !right;
}
