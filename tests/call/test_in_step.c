// Short parallel loops with so many trips that a GPU's thread takes several, against the host
// compiler. The numbers are small and whole, so every result is exact.
#undef NDEBUG
#include <assert.h>

#include "base/error.h"
#include "calls.h"

// Enough to fill a device of a few multiprocessors several times over; a real one needs more.
static int rows = 203, columns = 261;

// clang-format off
RF_CODE(
    static const float weights[3][3] = {{1, 2, 1}, {2, -4, 3}, {0, 2, 5}};

    void blur(int m, int n, const float u[m][n], float next[m][n]) {
        RF_PARALLEL for (int i = 1; i < m - 1; i++)
            RF_PARALLEL for (int j = 1; j < n - 1; j++) {
                float sum = 0;
                for (int a = 0; a < 3; a++)
                    for (int b = 0; b < 3; b++) sum += weights[a][b] * u[i + a - 1][j + b - 1];
                next[i][j] = sum;
            }
    }

    // A load that its trip would not reach is outside the array.
    void search(int m, int n, const float u[m][n], float next[m][n]) {
        RF_PARALLEL for (int i = 0; i < m; i++)
            RF_PARALLEL for (int j = 0; j < n; j++) {
                if (i == 0 || u[i - 1][j] > 6) continue;
                float seen[4] = {0};
                int k = 0;
                for (; k < 3; k++) {
                    if (i + k == m || u[i + k][j] < -3) break;
                    seen[k] = u[i + k][j];
                }
                next[i][j] += seen[k / 2] + k;
            }
    }

    void in_place(int n, const float u[n], float x[n]) {
        RF_PARALLEL for (int i = 0; i < n; i++) {
            x[i] += u[n - 1 - i];
            if (x[i] > 0) x[i] *= 2;
        }
    }

    int relax(int m, int n, const float u[m][n], float next[m][n]) {
        int total = 0;
        RF_PARALLEL for (int i = 1; i < m; i++)
            RF_PARALLEL for (int j = 0; j < n; j++) {
                next[i][j] = u[i - 1][j] + u[i][j];
                total += (int)next[i][j] + 1;
            }
        return total;
    }

    void tally(int n, float most, const float u[n], float counts[n]) {
        RF_PARALLEL for (int i = 0; i < n; i++) {
            assert(u[i] <= most);
            if (u[i] > 0) rf_atomic_add(&counts[i / 3], u[i]);
        }
    }

    void scale_and_shift(int n, float rate, const float u[n], float next[n]) {
        RF_PARALLEL for (int i = 1; i < n; i++) next[i] = rate * u[i] * u[i - 1];
    }
)
// clang-format on

typedef struct {
    float *u, *next;
    rf_array on_u, on_next;
} grids;

static grids make_grids(int m, int n) {
    grids g = {.u = calloc((size_t)m * (size_t)n, sizeof(float)),
               .next = calloc((size_t)m * (size_t)n, sizeof(float))};
    for (unsigned i = 0; i < (unsigned)(m * n); i++) {
        g.u[i] = (float)(i * 2654435761u % 4294967291u % 19) - 9;
        g.next[i] = (float)(i % 7);
    }
    g.on_u = rf_from(g.u, RF_F32, RF_SHAPE((int64_t)m * n));
    g.on_next = rf_from(g.next, RF_F32, RF_SHAPE((int64_t)m * n));
    return g;
}

static void compare_and_free(grids g) {
    assert_each(g.on_next, g.next[i]);
    free(g.u);
    free(g.next);
}

static bool compiles_branches_slowly(void) { return getenv("RAFTER_IMITATED"); } // PoCL.

TEST(a_stencil_with_short_loops) {
    RF_SCOPE;
    grids g = make_grids(rows, columns);
    blur(rows, columns, (void *)g.u, (void *)g.next);
    assert_ok(RF_CALL(blur, rows, columns, g.on_u, g.on_next));
    compare_and_free(g);
}

TEST(trips_go_their_own_ways_in_any_shape) {
    const int widths[] = {columns, 10, rows * columns / 3};
    for (int w = 0; w < (compiles_branches_slowly() ? 1 : RF_LEN(widths)); w++) {
        RF_SCOPE;
        int n = widths[w], m = rows * columns / n;
        grids g = make_grids(m, n);
        search(m, n, (void *)g.u, (void *)g.next);
        assert_ok(RF_CALL(search, m, n, g.on_u, g.on_next));
        compare_and_free(g);
    }
}

TEST(a_trip_sees_what_it_has_stored) {
    RF_SCOPE;
    grids g = make_grids(rows, columns);
    in_place(rows * columns, g.u, g.next);
    assert_ok(RF_CALL(in_place, rows * columns, g.on_u, g.on_next));
    compare_and_free(g);
}

TEST(a_total_counts_each_trip_once) {
    const int widths[] = {columns, 10};
    for (int w = 0; w < RF_LEN(widths); w++) {
        RF_SCOPE;
        int n = widths[w], m = rows * columns / n;
        grids g = make_grids(m, n);
        int want = relax(m, n, (void *)g.u, (void *)g.next);
        assert_int_equal(rf_item(RF_CALL_VALUE(relax, m, n, g.on_u, g.on_next)), want);
        compare_and_free(g);
    }
}

TEST(only_the_trips_that_get_there_add_or_fail) {
    RF_SCOPE;
    int n = rows * columns;
    grids g = make_grids(rows, columns);
    for (int i = 0; i < n; i++) g.next[i / 3] += fmaxf(g.u[i], 0);
    assert_ok(RF_CALL(tally, n, 9, g.on_u, g.on_next));
    compare_and_free(g);
    rf_status status = RF_CALL(tally, n, 8, g.on_u, g.on_next);
    assert_refused(status == RF_OK ? rf_sync() : status, RF_ERR_KERNEL, "most");
}

TEST(derivatives_are_loops_of_the_same_kind) {
    RF_SCOPE;
    int n = rows * columns;
    grids g = make_grids(rows, columns);
    rf_array rate = watched(rf_full(RF_F32, RF_SHAPE(1), 2)), slopes[2];
    assert_ok(RF_CALL(scale_and_shift, n, rate, watched(g.on_u), g.on_next));
    assert_ok(rf_grads(rf_sum(g.on_next, RF_ALL), 2, (rf_array[]){g.on_u, rate}, slopes));
    assert_each(slopes[0], 2 * ((i ? g.u[i - 1] : 0) + (i < n - 1 ? g.u[i + 1] : 0)));
    double want = 0;
    for (int i = 1; i < n; i++) want += g.u[i] * g.u[i - 1];
    assert_near(rf_item(slopes[1]), want, 1e-5 * fabs(want));
    scale_and_shift(n, 2, g.u, g.next);
    compare_and_free(g);
}

int main(void) {
    keep_quiet();
    if (device_is_check()) rows = 23, columns = 41; // It keeps a thread for each trip.
    if (device_has_queues() && !device_is_imitated()) rows = 1403, columns = 1661;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stencil_with_short_loops),
        cmocka_unit_test(trips_go_their_own_ways_in_any_shape),
        cmocka_unit_test(a_trip_sees_what_it_has_stored),
        cmocka_unit_test(a_total_counts_each_trip_once),
        cmocka_unit_test(only_the_trips_that_get_there_add_or_fail),
        cmocka_unit_test(derivatives_are_loops_of_the_same_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
