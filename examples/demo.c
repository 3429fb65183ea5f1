// Draws the Mandelbrot set with a C function mapped over arrays, then shows what fusion is worth.
// Runs on the best device present, or on the one that RAFTER_DEVICE names.
#include <complex.h>
#include <math.h>
#include <rafter.h>
#include <stdio.h>
#include <time.h>

// clang-format off
RF_CODE(
    // From 0 to 1: the longer c takes to escape, the brighter. The set itself is dark.
    static float brightness(float complex c) {
        float complex z = c;
        for (int n = 0; n < 80; n++) {
            if (cabsf(z) > 2) return sqrtf((float)(n + 1) / 81);
            z = z * z + c;
        }
        return 0;
    }
)
// clang-format on

// A row and a column broadcast to a grid of points, each of which gets one of `shades`.
static rf_array mandelbrot(int width, int height, int shades) {
    rf_array re = rf_linspace(RF_F32, -2.2, 0.8, width);
    rf_array im = rf_reshape(rf_linspace(RF_F32, -1.2, 1.2, height), RF_SHAPE(-1, 1));
    return rf_cast(RF_MAP(shades * brightness(re + im * I), re, im, shades), RF_U8);
}

static bool draw(void) {
    RF_SCOPE;
    enum { WIDTH = 72, HEIGHT = 25 };
    const char shades[] = " .:-=+*#%@";
    unsigned char picture[HEIGHT][WIDTH];
    rf_array small = mandelbrot(WIDTH, HEIGHT, (int)sizeof shades - 1);
    if (rf_read(small, picture, RF_U8, WIDTH * HEIGHT) != RF_OK) return false;
    for (int row = 0; row < HEIGHT; row++) {
        for (int column = 0; column < WIDTH; column++) putchar(shades[picture[row][column]]);
        putchar('\n');
    }
    if (rf_save("mandelbrot.png", mandelbrot(1500, 1200, 256)) != RF_OK) return false;
    printf("\nDrawn on %s, and saved larger as mandelbrot.png.\n\n", rf_device_of(small));
    return true;
}

static rf_array computed(rf_array x) {
    rf_eval(x);
    return x;
}

// Operations wait until a result is wanted, and then run as one kernel.
static rf_array fused(rf_array a, rf_array b, rf_array d, rf_array e) {
    return rf_sub(rf_div(rf_add(a, b), d), e);
}

// Asking for each step's result makes three kernels, as in NumPy or eager PyTorch.
static rf_array unfused(rf_array a, rf_array b, rf_array d, rf_array e) {
    return rf_sub(computed(rf_div(computed(rf_add(a, b)), d)), e);
}

static double now(void) {
    struct timespec time;
    timespec_get(&time, TIME_UTC);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static bool race(const char *name, rf_array (*formula)(rf_array, rf_array, rf_array, rf_array),
                 const rf_array x[4]) {
    double best = INFINITY;
    for (int round = 0; round < 10; round++) {
        RF_SCOPE;
        rf_counters_reset();
        double start = now();
        if (rf_eval(formula(x[0], x[1], x[2], x[3])) != RF_OK || rf_sync() != RF_OK) return false;
        best = fmin(best, now() - start);
    }
    double bytes = 5 * (double)rf_size(x[0]) * sizeof(float);
    printf("  %-8s %8.2f ms %8.1f GB/s   kernels: %d\n", name, best * 1e3, bytes / best / 1e9,
           (int)rf_counters_get().launches);
    return true;
}

static bool compare(void) {
    RF_SCOPE;
    const int n = 1 << 25;
    rf_array x[4];
    for (int k = 0; k < 4; k++) x[k] = computed(rf_linspace(RF_F32, 1, 2 + k, n));
    printf("(a + b) / d - e on %d floats; GB/s counts the four inputs and the result\n", n);
    return race("fused", fused, x) && race("unfused", unfused, x);
}

int main(void) { return draw() && compare() ? 0 : 1; }
