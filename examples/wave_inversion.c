// Recovers how fast waves travel along a ring from what a few receivers hear, by descending the
// gradient through all 2,000 steps of the wave equation.
//
//     wave_inversion [ITERATIONS]
#include <math.h>
#include <rafter.h>
#include <stdio.h>
#include <stdlib.h>

enum { CELLS = 128, RECEIVERS = 8, READINGS = 50, STEPS_BETWEEN = 40, ITERATIONS = 12 };

static void advance(rf_array u, rf_array before, rf_array speed) {
    RF_SCOPE;
    rf_array left = rf_roll(u, 1, 0), right = rf_roll(u, -1, 0);
    rf_array next = RF_MAP(2 * u - before + pow(0.032 * speed, 2) * (left - 2 * u + right), u,
                           before, speed, left, right);
    rf_assign(before, u);
    rf_assign(u, next);
}

// A pulse spreads from the first cell.
static void simulate(rf_array speed, rf_array readings[READINGS]) {
    rf_array x = rf_linspace(RF_F64, 0, 1 - 1.0 / CELLS, CELLS);
    rf_array u = RF_MAP(exp(-pow(fmin(x, 1 - x) / 0.05, 2)), x), before = rf_copy(u);
    for (int r = 0; r < READINGS; r++) {
        for (int step = 0; step < STEPS_BETWEEN; step++) advance(u, before, speed);
        readings[r] = rf_slice(u, "::%d", CELLS / RECEIVERS);
        rf_eval(readings[r]);
    }
}

static rf_array misfit_of(rf_array speed, const rf_array heard[READINGS]) {
    rf_array readings[READINGS], squares = rf_zeros(RF_F64, RF_SHAPE(RECEIVERS));
    simulate(speed, readings);
    for (int r = 0; r < READINGS; r++)
        squares = rf_add(squares, rf_square(rf_sub(readings[r], heard[r])));
    return rf_mean(squares, RF_ALL);
}

// Rough changes barely show in the readings, so the descent keeps to smooth ones.
static rf_array smoothed(rf_array x) {
    rf_array cell = rf_arange(RF_F64, CELLS), other = rf_slice(cell, ":, None");
    rf_array apart = rf_div(rf_abs(rf_sub(cell, other)), CELLS);
    return rf_mean(rf_mul(RF_MAP(exp(-pow(fmin(apart, 1 - apart) / 0.06, 2)), apart), x), 1);
}

static double dot(rf_array a, rf_array b) { return rf_item(rf_dot(a, b)); }

static double distance(rf_array a, rf_array b) {
    return sqrt(rf_item(rf_mean(rf_square(rf_sub(a, b)), RF_ALL)));
}

int main(int argc, char **argv) {
    RF_SCOPE;
    int iterations = argc > 1 ? (int)strtol(argv[1], NULL, 10) : ITERATIONS;
    rf_array x = rf_linspace(RF_F64, 0, 1, CELLS);
    rf_array truth = RF_MAP(1 + 0.1 * exp(-pow((x - 0.3) / 0.12, 2)), x), heard[READINGS];
    rf_array speed = rf_ones(RF_F64, RF_SHAPE(CELLS)), last_gradient = rf_copy(speed);
    simulate(truth, heard);

    printf("wave inversion on %s\niteration    misfit  error in speed\n", rf_current_device());
    double first_error = distance(speed, truth), length = 0;
    for (int i = 0; i < iterations; i++) {
        RF_SCOPE;
        rf_watch(speed);
        rf_array misfit = misfit_of(speed, heard);
        rf_array gradient = rf_grad(misfit, speed), direction = smoothed(gradient);
        printf("%9d %9.2e %15.5f\n", i, rf_item(misfit), distance(speed, truth));
        if (i == 0) {
            length = 2 * rf_item(misfit) / dot(gradient, direction); // Aims at a misfit of zero.
        } else { // Barzilai and Borwein's step, from how the last one changed the gradient.
            rf_array change = rf_sub(last_gradient, gradient);
            length *= dot(change, smoothed(last_gradient)) / dot(change, smoothed(change));
        }
        rf_assign(last_gradient, gradient);
        rf_assign(speed, rf_sub(speed, rf_mul(length, direction)));
    }
    double error = distance(speed, truth);
    printf("the error fell from %.5f to %.5f\n", first_error, error);
    return !(error < first_error * fmax(pow(0.87, iterations), 0.2));
}
