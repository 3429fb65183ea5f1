// The gradient of a time loop whose states would take many times the tape budget.
//
// With RAFTER_EXHAUSTIVE=1, on a device that is not imitated: 100,000 steps over 1 MB, within 1 GB.
#include <stdio.h>

#include "support/arrays.h"

static const double RATE = 0.25, DECAY = 1e-6;
enum { MOST_REPLAYS = 5 };
static int cells = 1024, steps = 5000;
static int64_t budget_in_states = 100;

// clang-format off
RF_CODE(
    static void advance(int n, double rate, double decay, const double u[n], double next[n]) {
        RF_PARALLEL for (int i = 0; i < n; i++) {
            double spread = u[i > 0 ? i - 1 : n - 1] - 2 * u[i] + u[i < n - 1 ? i + 1 : 0];
            next[i] = u[i] + rate * spread - decay * u[i] * u[i];
        }
    }
)
// clang-format on

static rf_array step_by_arrays(rf_array u) {
    rf_array spread = rf_add(rf_sub(rf_roll(u, 1, 0), rf_mul(2, u)), rf_roll(u, -1, 0));
    return rf_sub(rf_add(u, rf_mul(RATE, spread)), rf_mul(DECAY, rf_square(u)));
}

static rf_array step_by_call(rf_array u) {
    rf_array next = rf_zeros(RF_F64, RF_SHAPE(cells));
    RF_CALL(advance, cells, RATE, DECAY, u, next);
    return next;
}

static rf_array energy_after(rf_array (*step)(rf_array), rf_array start) {
    rf_array u = rf_copy(start);
    for (int i = 0; i < steps; i++) {
        RF_SCOPE;
        rf_assign(u, step(u));
    }
    return rf_sum(rf_square(u), 0);
}

// The ring repeats a short pattern, so the host can follow one period and keep all of its states.
enum { PERIOD = 128 };

static void host_gradient(const double start[PERIOD], double gradient[PERIOD]) {
    double(*u)[PERIOD] = malloc((steps + 1) * sizeof *u), spread[PERIOD];
    memcpy(u[0], start, sizeof *u);
    for (int t = 0; t < steps; t++) advance(PERIOD, RATE, DECAY, u[t], u[t + 1]);
    for (int i = 0; i < PERIOD; i++) gradient[i] = 2 * u[steps][i];
    for (int t = steps - 1; t >= 0; t--) {
        advance(PERIOD, RATE, 0, gradient, spread);
        for (int i = 0; i < PERIOD; i++)
            gradient[i] = spread[i] - 2 * DECAY * u[t][i] * gradient[i];
    }
    free(u);
}

static void differentiate(rf_array (*step)(rf_array), int launches_a_step) {
    RF_SCOPE;
    double pattern[PERIOD], expected[PERIOD];
    for (int i = 0; i < PERIOD; i++) pattern[i] = (double)(i * i % 97) / 8;
    host_gradient(pattern, expected);
    rf_array tiled =
        rf_broadcast(vector_of(RF_F64, PERIOD, pattern), RF_SHAPE(cells / PERIOD, PERIOD));
    rf_array start = watched(stored(rf_reshape(tiled, RF_SHAPE(cells))));

    int64_t budget = budget_in_states * cells * 8, before = rf_counters_get().bytes_live;
    rf_set_tape_budget(budget);
    rf_counters_reset();
    double *gradient = values_of(rf_grad(energy_after(step, start), start));
    rf_counters used = rf_counters_get();
    printf("%d steps: a peak of %" PRId64 " bytes in a budget of %" PRId64
           "; %.2f launches a step\n",
           steps, used.bytes_peak - before, budget, (double)used.launches / steps);

    for (int i = 0; i < cells; i++) assert_within(gradient[i], expected[i % PERIOD], 1e-9);
    free(gradient);
    assert_true(used.bytes_peak - before <= budget);
    assert_true(used.launches <= (int64_t)(launches_a_step + MOST_REPLAYS) * steps);
}

TEST(steps_of_array_calls) { differentiate(step_by_arrays, 2); }
TEST(steps_of_a_parallel_loop) { differentiate(step_by_call, 7); }

TEST(a_stack_of_states_is_not_saved_once_for_each_row) {
    RF_SCOPE;
    enum { ROWS = 64, WIDTH = 32 };
    rf_array x = watched(sawtooth(RF_F64, RF_SHAPE(WIDTH), WIDTH)), rows[ROWS];
    for (int i = 0; i < ROWS; i++) rows[i] = stored(rf_add(x, i));
    int64_t before = rf_counters_get().bytes_live;
    rf_array stack = stored(rf_stack(ROWS, rows, 0));
    assert_true(rf_counters_get().bytes_live - before <=
                (int64_t)sizeof(double) * 4 * ROWS * WIDTH);
    assert_each(rf_grad(rf_sum(rf_square(stack), RF_ALL), x), ROWS * (2 * i + ROWS - 1));
}

int main(void) {
    if (device_is_imitated()) {
        cells = PERIOD;
        steps = 500;
    } else if (getenv("RAFTER_EXHAUSTIVE")) {
        cells = 1 << 17;
        steps = 100000;
        budget_in_states = 1000000000 / (cells * 8);
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_of_array_calls),
        cmocka_unit_test(steps_of_a_parallel_loop),
        cmocka_unit_test(a_stack_of_states_is_not_saved_once_for_each_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
