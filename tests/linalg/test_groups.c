// What a ragged product does for a library with tensor cores, which only a real GPU has.
#include "device/backend.h"
#include "linalg/lines.h"
#include "linalg/product_library.h"
#include "support/arrays.h"

enum { PERIOD = 101 };

// The libraries of these have no groups, and their kernels are slow to compile.
static bool never_pads(void) {
    return !strncmp(rf_current_device(), "opencl", 6) || !strncmp(rf_current_device(), "metal", 5);
}

static rf_array padded(rf_array x, int64_t rows, int64_t columns) {
    rf_device *device;
    assert_int_equal(rf_device_current(&device), RF_OK);
    return rf_padded_copy(device, x, rows, columns);
}

// Of matrices of rows x columns, whose element (b, r, c) is x's at first + b apart + r down + c.
typedef struct {
    int64_t rows, columns, first, apart, down;
} source;

static double expected_at(source s, int64_t rows, int64_t columns, int64_t i) {
    int64_t matrix = i / columns / rows, row = i / columns % rows, column = i % columns;
    if (row >= s.rows || column >= s.columns) return 0;
    return (double)((s.first + matrix * s.apart + row * s.down + column) % PERIOD);
}

TEST(rows_move_to_any_spacing_from_any_alignment) {
    if (never_pads()) skip();
    const rf_dtype types[] = {RF_I8, RF_BF16, RF_F64};
    const int64_t widths[][2] = {{37, 48}, {37, 37}, {21, 80}, {3, 3}, {1, 2}};
    for (int t = 0; t < RF_LEN(types); t++)
        for (int w = 0; w < RF_LEN(widths); w++) {
            RF_SCOPE;
            int64_t length = widths[w][0], pitch = widths[w][1], down = length + 4;
            rf_array x = rf_slice(sawtooth(types[t], RF_SHAPE(1, 10, down), PERIOD), ":, 1:, 4:");
            rf_counters_reset();
            rf_array y = stored(padded(x, 11, pitch));
            assert_int_equal(rf_counters_get().launches, 1);
            assert_each(y, expected_at((source){9, length, down + 4, 0, down}, 11, pitch, i));
        }
}

TEST(each_matrix_of_a_batch_is_padded) {
    if (never_pads()) skip();
    RF_SCOPE;
    rf_array x = sawtooth(RF_I8, RF_SHAPE(3, 5, 19), PERIOD);
    assert_each(padded(x, 5, 32), expected_at((source){5, 19, 0, 95, 19}, 5, 32, i));
    assert_each(padded(x, 8, 32), expected_at((source){5, 19, 0, 95, 19}, 8, 32, i));
    assert_each(padded(rf_slice(x, ":, :4"), 4, 32),
                expected_at((source){4, 19, 0, 95, 19}, 4, 32, i));
}

TEST(rows_may_repeat_or_run_upward) {
    if (never_pads()) skip();
    RF_SCOPE;
    rf_array x = sawtooth(RF_I8, RF_SHAPE(1, 5, 19), PERIOD);
    assert_each(padded(rf_slice(x, ":, ::-1"), 5, 19),
                expected_at((source){5, 19, 76, 0, -19}, 5, 19, i));
    assert_each(padded(rf_broadcast(rf_slice(x, ":, :1"), RF_SHAPE(1, 5, 19)), 6, 32),
                expected_at((source){5, 19, 0, 0, 0}, 6, 32, i));
}

TEST(a_bad_index_fails_the_copy) {
    if (never_pads()) skip();
    RF_SCOPE;
    rf_array x = rf_take(sawtooth(RF_I8, RF_SHAPE(4), PERIOD), rf_arange(RF_I64, 5), 0);
    int8_t got[16];
    assert_refused(rf_read(padded(rf_reshape(x, RF_SHAPE(1, 1, 5)), 1, 16), got, RF_I8, 16),
                   RF_ERR_ARGUMENT, "rf_take was given index");
}

// ---- With a mock of such a library, on the host's memory

enum { GROUP = 16 };

static int group_of(rf_dtype type, bool tf32) {
    (void)tf32;
    return GROUP / (int)rf_dtype_size(type);
}

// The line of an operand or of the result, which must be aligned and within its buffer.
static void *line_at(rf_span first, int64_t offset, int64_t bytes) {
    offset += first.offset;
    assert_true(offset % GROUP == 0 && offset >= 0 && offset + bytes <= first.buffer->bytes);
    return (char *)first.buffer->host + offset;
}

static rf_status multiply(rf_device *device, const rf_gemm *g, bool *started) {
    assert_true(g->type == RF_I8 && !g->a.transposed && g->b.transposed);
    assert_true(g->n % GROUP == 0 && g->k % GROUP == 0);
    RF_TRY(rf_device_wait(device));
    int64_t leading = g->c_leading ? g->c_leading : g->n;
    int64_t apart = g->c_leading ? g->c_apart : g->m * g->n;
    for (int64_t row = 0; row < g->batch * g->m; row++) {
        int64_t matrix = row / g->m, i = row % g->m;
        const int8_t *a = line_at(g->a.first, matrix * g->a.apart + i * g->a.leading, g->k);
        int32_t *c = line_at(g->c, 4 * (matrix * apart + i * leading), 4 * g->n);
        for (int64_t j = 0; j < g->n; j++) {
            const int8_t *b = line_at(g->b.first, matrix * g->b.apart + j * g->b.leading, g->k);
            c[j] = 0;
            for (int64_t p = 0; p < g->k; p++) c[j] += a[p] * b[p];
        }
    }
    *started = true;
    return RF_OK;
}

static double product_at(int64_t i, int64_t k, int64_t n) {
    int64_t sum = 0;
    for (int64_t p = 0; p < k; p++) sum += (i / n * k + p) % PERIOD * ((i % n * k + p) % 13);
    return (double)sum;
}

// Gives the most memory that it took, over the result's.
static double check_product(int64_t m, int64_t k, int64_t n, bool woven) {
    RF_SCOPE;
    rf_array a = sawtooth(RF_I8, RF_SHAPE(m, k), PERIOD);
    rf_array b = rf_transpose(sawtooth(RF_I8, RF_SHAPE(n, k), 13));
    rf_product p = {.shape = RF_SHAPE(m, n)};
    assert_int_equal(rf_node_of(a, &p.a), RF_OK);
    assert_int_equal(rf_node_of(b, &p.b), RF_OK);
    p.device = p.a->device;
    const rf_backend *real = p.device->backend;
    rf_backend mock = *real;
    mock.blas = &(rf_blas){.multiply = multiply, .group = group_of};
    rf_counters_reset();
    int64_t before = rf_counters_get().bytes_live;
    p.device->backend = &mock;
    rf_array c = woven ? rf_woven_product(&p, a, b, GROUP) : rf_product_in_groups(&p, a, b);
    p.device->backend = real;
    stored(c);
    double taken = (double)(rf_counters_get().bytes_peak - before) / (double)(4 * m * n);
    assert_true(rf_dim(c, 0) == m && rf_dim(c, 1) == n);
    assert_each(c, product_at(i, k, n));
    return taken;
}

TEST(a_ragged_product_is_the_same_padded_and_woven) {
    if (strcmp(rf_current_device(), "cpu") != 0) skip();
    const int64_t sizes[][3] = {
        {21, 19, 49}, {23, 16, 70}, {24, 32, 75}, {18, 5, 52}, {515, 16, 57}};
    for (int s = 0; s < RF_LEN(sizes); s++)
        for (int woven = 0; woven < 2; woven++)
            check_product(sizes[s][0], sizes[s][1], sizes[s][2], woven);
}

TEST(a_woven_result_is_not_copied) {
    if (strcmp(rf_current_device(), "cpu") != 0) skip();
    assert_true(check_product(513, 19, 401, true) < 1.5);
    assert_true(check_product(301, 19, 401, true) < 1.5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_move_to_any_spacing_from_any_alignment),
        cmocka_unit_test(each_matrix_of_a_batch_is_padded),
        cmocka_unit_test(rows_may_repeat_or_run_upward),
        cmocka_unit_test(a_bad_index_fails_the_copy),
        cmocka_unit_test(a_ragged_product_is_the_same_padded_and_woven),
        cmocka_unit_test(a_woven_result_is_not_copied),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
