// Matrices that name each entry's diagonal in place of its column. Only large ones do so unasked.
#include "device/backend.h"
#include "device/queue.h"
#include "sparse/matrix.h"
#include "support/arrays.h"

enum { N = 300, EACH = 3, ENTRIES = N * EACH };

// Around a ring, so that the corners have diagonals of their own.
static int64_t column_of(int64_t entry) {
    static const int reach[EACH] = {N - 1, 0, 7};
    return (entry / EACH + reach[entry % EACH]) % N;
}

static rf_pattern *pattern_of(rf_sparse a) {
    rf_matrix m;
    assert_int_equal(rf_matrix_of(a, &m), RF_OK);
    return m.pattern;
}

static rf_sparse ring(rf_array values) {
    int64_t rows[ENTRIES], columns[ENTRIES];
    for (int k = 0; k < ENTRIES; k++) rows[k] = k / EACH, columns[k] = column_of(k);
    rf_sparse a =
        rf_sparse_from(rf_from(rows, RF_I64, RF_SHAPE(ENTRIES)),
                       rf_from(columns, RF_I64, RF_SHAPE(ENTRIES)), values, RF_SHAPE(N, N));
    rf_pattern *p = pattern_of(a);
    assert_int_equal(rf_pattern_use_diagonals(p, rf_entry_rows(p)), RF_OK);
    assert_true(p->diagonals && p->diagonals->size == 5 && p->columns->type == RF_U8);
    return a;
}

// Entry k is k % 5, and element j of x is j % 11.
static double product_at(int64_t i, int width) {
    int64_t sum = 0;
    for (int64_t k = i / width * EACH; k < (i / width + 1) * EACH; k++)
        sum += k % 5 * ((column_of(k) * width + i % width) % 11);
    return (double)sum;
}

static double column_sum(int64_t column) {
    int64_t sum = 0;
    for (int k = 0; k < ENTRIES; k++) sum += column_of(k) == column ? k % 5 : 0;
    return (double)sum;
}

TEST(products_and_their_derivatives_find_the_columns) {
    RF_SCOPE;
    rf_array values = watched(sawtooth(RF_F32, RF_SHAPE(ENTRIES), 5));
    rf_array x = watched(sawtooth(RF_F32, RF_SHAPE(N), 11)), ones = rf_ones(RF_F32, RF_SHAPE(N));
    rf_sparse a = ring(values);
    rf_array y = rf_sparse_matmul(a, x);
    assert_each(y, product_at(i, 1));
    if (device_compiles_slowly()) return;
    assert_each(rf_sparse_matmul(a, sawtooth(RF_F32, RF_SHAPE(N, 2), 11)), product_at(i, 2));
    assert_each(rf_vjp(y, x, ones), column_sum(i));
    assert_each(rf_vjp(y, values, ones), column_of(i) % 11);
}

// So small a cache makes every other product start from the last row.
TEST(a_product_is_the_same_from_either_end) {
    RF_SCOPE;
    rf_sparse a = ring(sawtooth(RF_F32, RF_SHAPE(ENTRIES), 5));
    rf_array x = sawtooth(RF_F32, RF_SHAPE(N), 11);
    rf_device *device = pattern_of(a)->device;
    int64_t cache_bytes = device->cache_bytes;
    uint64_t went_back = rf_queue_current(device)->went_back;
    device->cache_bytes = 1024;
    rf_array products[] = {stored(rf_sparse_matmul(a, x)), stored(rf_sparse_matmul(a, x))};
    device->cache_bytes = cache_bytes;
    if (device->backend->streams) assert_true(rf_queue_current(device)->went_back != went_back);
    for (int k = 0; k < RF_LEN(products); k++) assert_each(products[k], product_at(i, 1));
}

TEST(a_diagonal_that_the_sample_misses_is_found_and_too_many_are_refused) {
    if (!device_is_check()) skip(); // It has no kernel of its own.
    RF_SCOPE;
    rf_array offsets = sawtooth(RF_I32, RF_SHAPE(8200), 4), diagonals, choices;
    rf_set_slice(offsets, -9, "1");
    assert_int_equal(rf_find_diagonals(offsets, &diagonals, &choices), RF_OK);
    assert_values(diagonals, -9, 0, 1, 2, 3);
    assert_each(choices, i == 1 ? 0 : i % 4 + 1);
    assert_int_equal(rf_find_diagonals(rf_arange(RF_I32, 256), &diagonals, &choices), RF_OK);
    assert_each(choices, i);
    assert_int_equal(rf_find_diagonals(rf_arange(RF_I32, 257), &diagonals, &choices), RF_OK);
    assert_false(diagonals.id);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_and_their_derivatives_find_the_columns),
        cmocka_unit_test(a_product_is_the_same_from_either_end),
        cmocka_unit_test(a_diagonal_that_the_sample_misses_is_found_and_too_many_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
