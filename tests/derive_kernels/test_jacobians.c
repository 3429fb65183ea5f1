// A Jacobian through a kernel takes its directions in one launch, and agrees with them taken
// singly.
#include "support/arrays.h"

#define N 24
#define SIDE 4

// clang-format off
RF_CODE(
    double relax(int n, double rate, const double u[n], double v[n]) {
        double energy = 0;
        RF_PARALLEL for (int i = 1; i < n - 1; i++) {
            for (int k = 0; k < i % 3; k++) v[i] *= sin(v[i] + rate);
            v[i] += rate * (u[i - 1] - u[i] * u[i + 1]);
            energy += v[i] * u[i];
        }
        return energy;
    }

    double largest(int n, const double u[n]) {
        double top = -9;
        RF_PARALLEL for (int i = 0; i < n; i++) top = fmax(top, u[i] * u[i]);
        return top;
    }

    // In blocks of SIDE x 1 x 2, on a grid of SIDE x 1 x 6.
    void mirror(const double u[N], double v[N]) {
        RF_SHARED double tile[2 * SIDE];
        int t = rf_thread_id(2) * SIDE + rf_thread_id(0), i = rf_block_id(2) * 2 * SIDE + t;
        tile[t] = u[i] * u[i] * rf_block_count(2);
        rf_barrier();
        v[rf_global_id(2) * SIDE + rf_global_id(0)] = tile[2 * SIDE - 1 - t] * u[i];
    }
)
// clang-format on

static rf_array watched_wave(void) {
    rf_array x = stored(rf_sin(rf_arange(RF_F64, N)));
    rf_watch(x);
    return x;
}

// Returns the launches that the Jacobian took.
static int64_t check_jacobian(rf_array y, rf_array x) {
    RF_SCOPE;
    stored(y);
    rf_counters_reset();
    rf_array jacobian = stored(rf_jacobian(y, x)), units = rf_eye(RF_F64, N);
    int64_t launches = rf_counters_get().launches;
    assert_true(rf_item(rf_max(rf_abs(jacobian), RF_ALL)) > 0.1);
    for (int i = 0; i < N; i++) {
        rf_array column = rf_jvp(y, x, stored(rf_slice(units, "%d", i)));
        assert_true(rf_item(rf_max(rf_abs(rf_sub(rf_slice(jacobian, "..., %d", i), column)),
                                   RF_ALL)) < 1e-12);
    }
    return launches;
}

// Fewer rows than columns go in reverse, and more go forward.
static void check_both_modes(rf_array y, rf_array x) {
    assert_true(check_jacobian(rf_slice(y, "1:"), x) < N);
    assert_true(check_jacobian(rf_concat(2, (rf_array[]){y, y}, 0), x) < N);
}

TEST(a_parallel_loop_with_a_scalar_and_a_sum) {
    RF_SCOPE;
    rf_array x = watched_wave(), v = rf_cos(x), rate = rf_slice(x, "1");
    rf_array energy = RF_CALL_VALUE(relax, N, rate, x, v);
    check_both_modes(rf_add(v, energy), x);
    check_jacobian(rf_grad(energy, x), x);
}

TEST(a_kernel_with_blocks_along_its_last_axis) {
    RF_SCOPE;
    rf_array x = watched_wave(), v = rf_zeros(RF_F64, RF_SHAPE(N));
    RF_LAUNCH(mirror, RF_GRID(.threads = {SIDE, 1, 5}, .block = {SIDE, 1, 2}), x, v);
    check_both_modes(v, x);
}

TEST(a_maximum_takes_its_directions_one_at_a_time) {
    RF_SCOPE;
    rf_array x = watched_wave();
    check_jacobian(rf_mul(rf_slice(x, ":3"), RF_CALL_VALUE(largest, N, x)), x);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_parallel_loop_with_a_scalar_and_a_sum),
        cmocka_unit_test(a_kernel_with_blocks_along_its_last_axis),
        cmocka_unit_test(a_maximum_takes_its_directions_one_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
