// Reductions of rows that are short or transposed, and of their columns in the same loop.
#include "device/device.h"
#include "support/arrays.h"
#include "support/counting.h"

enum { PERIOD = 17 }; // Sums of millions are still exact in float32.

static bool on_cpu(void) { return strcmp(rf_current_device(), "cpu") == 0; }

// Of the sawtooth: `count` elements, `step` apart.
static int64_t total(int64_t first, int64_t step, int64_t count) {
    int64_t sum = 0;
    for (int64_t k = 0; k < count; k++) sum += (first + k * step) % PERIOD;
    return sum;
}

static void assert_same_bits(rf_array x, rf_array y) {
    assert_each(rf_all(rf_equal(x, y), RF_ALL), 1);
}

TEST(short_rows_of_any_type_keep_their_elements) {
    if (!on_cpu()) skip(); // Only there are they turned.
    const struct {
        rf_dtype type;
        int64_t rows, width;
    } cases[] = {{RF_F32, 75, 9},  {RF_F64, 13, 31}, {RF_U8, 64, 10},
                 {RF_C64, 33, 11}, {RF_F32, 3, 12},  {RF_F16, 40, 20}};
    for (int k = 0; k < 6; k++) {
        RF_SCOPE;
        int64_t width = cases[k].width;
        rf_array x = sawtooth(cases[k].type, RF_SHAPE(cases[k].rows, width), PERIOD);
        rf_array y = stored(rf_cast(rf_sub(rf_sum(x, RF_KEEP(1)), x), cases[k].type));
        assert_each(rf_real(y), total(i - i % width, 1, width) - i % PERIOD);
    }
    RF_SCOPE;
    rf_array rare = stored(rf_equal(sawtooth(RF_F32, RF_SHAPE(50, 10), PERIOD), 0));
    assert_each(rf_not_equal(rare, rf_any(rare, RF_KEEP(1))),
                i % PERIOD && (i - i % 10 + 9) % PERIOD < 10);
}

TEST(a_short_row_has_the_same_sum_however_it_lies) {
    RF_SCOPE;
    rf_array x = rf_slice(stored(rf_sin(sawtooth(RF_F32, RF_SHAPE(70, 12), PERIOD))), ":, 1:-1");
    rf_array strided = stored(rf_softmax(x, 1));
    assert_same_bits(strided, rf_softmax(stored(x), 1));
}

static int units(void) {
    rf_device *device;
    assert_int_equal(rf_device_current(&device), RF_OK);
    return on_cpu() ? 1 : device->target.units;
}

// Enough, and so that the last block has fewer pieces and some pieces have fewer rows.
static int64_t rows_to_walk(int64_t width) {
    return ((int64_t)units() << 16) / width / 4 * 4 + 1028;
}

static int cases_wanted(void) { return device_compiles_slowly() ? 1 : 2; }

TEST(short_rows_and_their_columns_are_reduced_in_one_loop) {
    if (device_is_imitated() && units() > 8) skip();
    const int widths[] = {10, 301};
    for (int k = 0; k < cases_wanted(); k++) {
        RF_SCOPE;
        int64_t width = widths[k], rows = rows_to_walk(width) + 3;
        rf_array x = sawtooth(RF_F32, RF_SHAPE(rows, width), PERIOD);
        rf_array sums = rf_sum(x, RF_KEEP(1)), shares = rf_div(x, sums);
        rf_array together[] = {sums, rf_sum(x, 0), rf_sum(shares, 0)};
        start_counting();
        assert_int_equal(rf_eval_all(3, together), RF_OK);
        int64_t fused = launches();
        assert_each(together[0], total(i * width, 1, width));
        assert_each(together[1], total(i, width, rows));
        stored(shares);
        start_counting();
        rf_array alone = stored(rf_sum(shares, 0));
        assert_int_equal(fused, launches());
        assert_same_bits(together[2], alone);
    }
}

// Work with a loop is not unrolled, so the totals cannot stay in registers.
TEST(columns_of_costly_work_are_summed_in_the_same_order) {
    if (device_compiles_slowly()) skip();
    RF_SCOPE;
    rf_array x = sawtooth(RF_F32, RF_SHAPE(rows_to_walk(10) + 3, 10), PERIOD);
    rf_array centred = rf_sub(x, rf_mean(x, RF_KEEP(1)));
    rf_array y = RF_MAP(({
                            float z = centred / 7;
                            while (z > 0.3f) z -= 0.3f;
                            z;
                        }),
                        centred);
    rf_array fused = stored(rf_sum(y, 0));
    assert_same_bits(fused, rf_sum(stored(y), 0));
}

// With the columns' sums; and without, in a last block that has fewer bundles than places for them.
TEST(transposed_rows_are_read_in_place_and_keep_their_bits) {
    if (on_cpu()) skip();
    const int widths[] = {1028, 67};
    for (int k = 0; k < cases_wanted(); k++) {
        RF_SCOPE;
        int64_t width = widths[k], rows = k ? rows_to_walk(width) : 1028 + 16 * units();
        rf_array x = rf_transpose(stored(rf_sin(sawtooth(RF_F32, RF_SHAPE(width, rows), 1009))));
        rf_array y = rf_softmax(x, 1), together[] = {y, rf_sum(y, 0)};
        start_counting();
        assert_int_equal(rf_eval_all(2 - k, together), RF_OK);
        assert_in_range(extra_bytes(), rows * width * 4, rows * width * 5);
        rf_array plain = stored(rf_softmax(stored(x), 1));
        assert_same_bits(y, plain);
        assert_same_bits(together[1], rf_sum(plain, 0));
    }
}

// The result is large enough to go past a CPU's caches, and its rows start at every place in a
// line.
TEST(a_pass_that_is_aligned_to_its_output_meets_each_element_once) {
    if (!on_cpu()) skip();
    RF_SCOPE;
    const int64_t rows = 8200, width = 1027;
    rf_array x = sawtooth(RF_F32, RF_SHAPE(rows, width), PERIOD);
    rf_array together[] = {rf_sub(x, rf_max(x, RF_KEEP(1))), rf_sum(x, 0)};
    assert_int_equal(rf_eval_all(2, together), RF_OK);
    assert_each(together[0], i % PERIOD - (PERIOD - 1));
    assert_each(together[1], total(i, width, rows));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_rows_of_any_type_keep_their_elements),
        cmocka_unit_test(a_short_row_has_the_same_sum_however_it_lies),
        cmocka_unit_test(short_rows_and_their_columns_are_reduced_in_one_loop),
        cmocka_unit_test(columns_of_costly_work_are_summed_in_the_same_order),
        cmocka_unit_test(transposed_rows_are_read_in_place_and_keep_their_bits),
        cmocka_unit_test(a_pass_that_is_aligned_to_its_output_meets_each_element_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
