// The workloads that differentiate. Rafter generates every derivative; those of the references are
// worked out on paper, or are finite differences.
#include "gradients.h"

#include <math.h>
#include <stdlib.h>

#include "lorenz.h"

static void watch_and_differentiate(bench_data *data, int count,
                                    rf_array (*objective)(const rf_array *inputs)) {
    for (int k = 0; k < count; k++) rf_watch(data->input[k]);
    rf_grads(objective(data->input), count, data->input, data->result);
}

// ---- toy_grad

static rf_array toy(const rf_array *inputs) {
    rf_array a = inputs[0], b = inputs[1];
    return rf_sum(rf_sub(rf_add(rf_log(a), rf_mul(a, b)), rf_sin(b)), RF_ALL);
}

void toy_grad(bench_data *data) { watch_and_differentiate(data, 2, toy); }

void toy_grad_reference(const bench_data *data, bench_check *check) {
    const float *a = data->host[0], *b = data->host[1];
    for (int64_t i = 0; i < data->n; i++) bench_expect(check, 1.0 / a[i] + b[i]);
    for (int64_t i = 0; i < data->n; i++) bench_expect(check, a[i] - cos((double)b[i]));
}

// ---- layernorm_grad

static const double EPSILON = 1e-5;

void layernorm_grad(bench_data *data) {
    rf_array x = data->input[0], w = data->input[1], b = data->input[2], dy = data->input[3];
    for (int k = 0; k < 3; k++) rf_watch(data->input[k]);
    rf_array centred = rf_sub(x, rf_mean(x, RF_KEEP(-1)));
    rf_array scale = rf_rsqrt(rf_add(rf_var(x, RF_KEEP(-1), 0), EPSILON));
    rf_array y = data->result[0] = rf_add(rf_mul(rf_mul(centred, scale), w), b);
    rf_grads(rf_sum(rf_mul(y, dy), RF_ALL), 3, data->input, data->result + 1);
}

// Gives the factor that the centred row was scaled by.
static double normalise(const float *x, double normal[LAYERNORM_WIDTH]) {
    double mean = 0, variance = 0;
    for (int i = 0; i < LAYERNORM_WIDTH; i++) mean += (double)x[i] / LAYERNORM_WIDTH;
    for (int i = 0; i < LAYERNORM_WIDTH; i++) variance += (x[i] - mean) * (x[i] - mean);
    double scale = 1 / sqrt(variance / LAYERNORM_WIDTH + EPSILON);
    for (int i = 0; i < LAYERNORM_WIDTH; i++) normal[i] = (x[i] - mean) * scale;
    return scale;
}

void layernorm_grad_reference(const bench_data *data, bench_check *check) {
    enum { WIDTH = LAYERNORM_WIDTH };
    const float *x = data->host[0], *w = data->host[1], *b = data->host[2];
    double normal[WIDTH], dw[WIDTH] = {0}, db[WIDTH] = {0};
    for (int64_t row = 0; row < data->n; row++) {
        normalise(x + row * WIDTH, normal);
        for (int i = 0; i < WIDTH; i++) bench_expect(check, normal[i] * w[i] + b[i]);
    }
    for (int64_t row = 0; row < data->n; row++) {
        const float *dy = data->host[3] + row * WIDTH;
        double scale = normalise(x + row * WIDTH, normal), mean = 0, along = 0;
        for (int i = 0; i < WIDTH; i++) {
            mean += (double)dy[i] * w[i] / WIDTH;
            along += normal[i] * dy[i] * w[i] / WIDTH;
            dw[i] += dy[i] * normal[i];
            db[i] += dy[i];
        }
        for (int i = 0; i < WIDTH; i++)
            bench_expect(check, scale * ((double)dy[i] * w[i] - mean - normal[i] * along));
    }
    for (int i = 0; i < WIDTH; i++) bench_expect(check, dw[i]);
    for (int i = 0; i < WIDTH; i++) bench_expect(check, db[i]);
}

// ---- nbody_grad

static const double SOFTENING = 0.01;

static rf_array pair_energy(const rf_array *inputs) {
    rf_array p = inputs[0];
    rf_array apart = rf_sub(rf_slice(p, ":, None"), rf_slice(p, "None"));
    rf_array squares = rf_add(rf_sum(rf_square(apart), -1), SOFTENING);
    return rf_mul(-0.5, rf_sum(rf_rsqrt(squares), RF_ALL));
}

void nbody_grad(bench_data *data) { watch_and_differentiate(data, 1, pair_energy); }

static double pull(int64_t n, const float p[n][3], int64_t body, int axis) {
    double total = 0;
    for (int64_t other = 0; other < n; other++) {
        double apart[3], square = SOFTENING;
        for (int k = 0; k < 3; k++) {
            apart[k] = (double)p[body][k] - p[other][k];
            square += apart[k] * apart[k];
        }
        total += apart[axis] / (square * sqrt(square));
    }
    return total;
}

void nbody_grad_reference(const bench_data *data, bench_check *check) {
    enum { APART = 13 };
    for (int64_t body = 0; body < data->n; body++) {
        for (int axis = 0; axis < 3; axis++) {
            if (body % APART && body < data->n - 1)
                bench_expect_finite(check);
            else
                bench_expect(check, pull(data->n, (void *)data->host[0], body, axis));
        }
    }
}

// ---- fisher_grad

enum { FISHER_STEPS = 100 };
static const double DIFFUSION = 0.2, GROWTH = 0.01;

rf_array bench_laplacian(rf_array u) {
    rf_array up = rf_roll(u, 1, 0), down = rf_roll(u, -1, 0);
    rf_array left = rf_roll(u, 1, 1), right = rf_roll(u, -1, 1);
    return rf_sub(rf_add(rf_add(rf_add(up, down), left), right), rf_mul(4, u));
}

static rf_array fisher_loss(const rf_array *inputs) {
    rf_array u = rf_copy(inputs[0]);
    for (int step = 0; step < FISHER_STEPS; step++) {
        RF_SCOPE;
        rf_array spread = rf_add(u, rf_mul(DIFFUSION, bench_laplacian(u)));
        rf_assign(u, rf_add(spread, rf_mul(rf_mul(GROWTH, u), rf_sub(1, u))));
    }
    return rf_sum(rf_mul(u, u), RF_ALL);
}

void fisher_grad(bench_data *data) { watch_and_differentiate(data, 1, fisher_loss); }

typedef double fisher_row[FISHER_WIDTH];

static void diffuse(int64_t rows, fisher_row *u, fisher_row *next) {
    for (int64_t i = 0; i < rows; i++) {
        const double *up = u[(i + rows - 1) % rows], *down = u[(i + 1) % rows];
        for (int j = 0; j < FISHER_WIDTH; j++) {
            double left = u[i][(j + FISHER_WIDTH - 1) % FISHER_WIDTH];
            double right = u[i][(j + 1) % FISHER_WIDTH];
            next[i][j] = u[i][j] + DIFFUSION * (left + right + up[j] + down[j] - 4 * u[i][j]);
        }
    }
}

// `states` has room for every step's state and three more, and starts with the first. The gradient
// by each step's state is left in the place two further on.
static fisher_row *fisher_adjoint(int64_t rows, fisher_row *states) {
    int64_t cells = rows * FISHER_WIDTH;
    double *u = (double *)states;
    for (int step = 0; step < FISHER_STEPS; step++, u += cells) {
        diffuse(rows, (fisher_row *)u, (fisher_row *)(u + cells));
        for (int64_t i = 0; i < cells; i++) u[cells + i] += GROWTH * u[i] * (1 - u[i]);
    }
    for (int64_t i = 0; i < cells; i++) u[2 * cells + i] = 2 * u[i];
    for (int step = 0; step < FISHER_STEPS; step++) {
        u -= cells;
        double *before = u + 2 * cells, *after = u + 3 * cells;
        diffuse(rows, (fisher_row *)after, (fisher_row *)before);
        for (int64_t i = 0; i < cells; i++) before[i] += GROWTH * (1 - 2 * u[i]) * after[i];
    }
    return states + 2 * rows;
}

// The whole grid's states would take gigabytes, so the reference leaves out the middle rows. The
// seam is felt less than rounding at MARGIN rows, which is seven standard deviations of diffusion.
void fisher_grad_reference(const bench_data *data, bench_check *check) {
    enum { EDGE = 16, MARGIN = 64, HALF = EDGE + MARGIN };
    int64_t n = data->n, rows = n < 2 * (int64_t)HALF ? n : 2 * (int64_t)HALF, skipped = n - rows;
    fisher_row *states = malloc((FISHER_STEPS + 3) * rows * sizeof *states);
    if (!states) return;
    for (int64_t i = 0; i < rows; i++) {
        const float *start = data->host[0] + (i < HALF ? i : i + skipped) * FISHER_WIDTH;
        for (int j = 0; j < FISHER_WIDTH; j++) states[i][j] = start[j];
    }
    fisher_row *gradient = fisher_adjoint(rows, states);
    for (int64_t i = 0; i < n; i++) {
        for (int j = 0; j < FISHER_WIDTH; j++) {
            if (skipped && i >= EDGE && i < n - EDGE)
                bench_expect_finite(check);
            else
                bench_expect(check, gradient[i < HALF ? i : i - skipped][j]);
        }
    }
    free(states);
}

// ---- lorenz_grad

// clang-format off
RF_CODE(
    enum { LORENZ_GRAD_STEPS = 256 };

    static void final_x(int n, const rf_elem rho[n], const rf_elem x0[n], const rf_elem y0[n],
                        const rf_elem z0[n], rf_elem x[n]) {
        RF_PARALLEL for (int i = 0; i < n; i++)
            x[i] = trajectory((point){x0[i], y0[i], z0[i]}, rho[i], LORENZ_GRAD_STEPS).x;
    }
)
// clang-format on

static rf_array total_final_x(const rf_array *in) {
    rf_array x = rf_zeros(RF_F32, rf_shape_of(in[0]));
    RF_CALL(final_x, rf_size(x), in[0], in[1], in[2], in[3], x);
    return rf_sum(x, RF_ALL);
}

void lorenz_grad(bench_data *data) { watch_and_differentiate(data, 4, total_final_x); }

static double moved_final_x(const bench_data *data, int64_t i, int input, double distance) {
    double in[4];
    for (int k = 0; k < 4; k++) in[k] = data->host[k][i] + (k == input ? distance : 0);
    return trajectory((point){in[1], in[2], in[3]}, in[0], LORENZ_GRAD_STEPS).x;
}

// Central differences, of a sample of the trajectories.
void lorenz_grad_reference(const bench_data *data, bench_check *check) {
    enum { APART = 127 };
    const double step = 1e-5;
    for (int k = 0; k < 4; k++) {
        for (int64_t i = 0; i < data->n; i++) {
            if (i % APART && i < data->n - 1) {
                bench_expect_finite(check);
                continue;
            }
            double rise = moved_final_x(data, i, k, step) - moved_final_x(data, i, k, -step);
            bench_expect(check, rise / (2 * step));
        }
    }
}
