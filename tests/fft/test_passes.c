// How many launches and how much memory transforms take, and when.
#include <stdlib.h>

#include "array/array.h"
#include "device/fft.h"
#include "support/arrays.h"

static bool has_library(void) {
    rf_device *device;
    assert_int_equal(rf_device_current(&device), RF_OK);
    const rf_fft_library *library = device->backend->fft;
    return library && rf_vendor_load(library->vendor(RF_F32));
}

static int64_t launches_for(rf_array x) {
    rf_counters_reset();
    stored(x);
    return rf_counters_get().launches;
}

TEST(nothing_runs_until_it_is_needed) {
    RF_SCOPE;
    rf_array x = sawtooth(RF_F32, RF_SHAPE(4, 16), 5);
    rf_counters_reset();
    assert_int_equal(rf_status_of(rf_convolve(rf_ifft(x, 0), rf_rfft(x, 1), 1, RF_CONVOLVE_SAME)),
                     RF_OK);
    assert_int_equal(rf_counters_get().launches, 0);
}

TEST(a_library_reads_views_where_they_lie) {
    if (!has_library()) skip();
    RF_SCOPE;
    rf_array x = sawtooth(RF_F32, RF_SHAPE(8, 16), 5);
    assert_int_equal(launches_for(rf_rfft(x, 0)), 1);
    assert_int_equal(launches_for(rf_rfft(x, RF_ALL)), 1);
    assert_int_equal(launches_for(rf_rfft(rf_transpose(x), 1)), 1);
    assert_int_equal(launches_for(rf_rfft(rf_slice(x, "::2, 2:9"), 1)), 1);
}

TEST(scaling_joins_a_map_on_either_side) {
    RF_SCOPE;
    rf_array z = sawtooth(RF_C64, RF_SHAPE(4, 16), 5);
    int64_t with_one_map = launches_for(rf_fft(z, 1)) + 1;
    assert_int_equal(launches_for(rf_ifft(rf_square(z), 1)), with_one_map);
    assert_int_equal(launches_for(rf_abs(rf_ifft(z, 1))), with_one_map);
}

TEST(a_filter_is_one_kernel) {
    RF_SCOPE;
    rf_array x = sawtooth(RF_F32, RF_SHAPE(32, 128), 5), gains = sawtooth(RF_F32, RF_SHAPE(65), 3);
    if (strcmp(rf_device_of(x), "cpu") == 0 && !has_library()) skip();
    // Besides the filter: its table of roots, and the gains as complex numbers.
    assert_true(launches_for(rf_irfft(rf_mul(rf_rfft(x, 1), gains), 1, 0)) <= 3);
}

static void assert_stores_only_the_result(const rf_target *target, int64_t n, bool transposed) {
    RF_SCOPE;
    int64_t rows = 4096 * target->units / n + 3;
    if (target->vector_bytes) rows *= 16; // Each core keeps a few spectra.
    rf_array x = transposed ? rf_transpose(sawtooth(RF_F32, RF_SHAPE(n, rows), 5))
                            : sawtooth(RF_F32, RF_SHAPE(rows, n), 5);
    rf_array gains = sawtooth(RF_C64, RF_SHAPE(n / 2 + 1), 3);
    int64_t before = rf_counters_get().bytes_live, bytes = rf_size(x) * (int64_t)sizeof(float);
    launches_for(rf_irfft(rf_mul(rf_rfft(x, 1), gains), 1, n));
    assert_true(rf_counters_get().bytes_peak - before < bytes + bytes / 2);
}

TEST(a_filter_stores_no_spectrum) {
    rf_device *device;
    assert_int_equal(rf_device_current(&device), RF_OK);
    // Imitated GPUs would only compile slowly what `check` runs.
    if (getenv("RAFTER_STANDIN") || !strstr("check cpu cuda:0", device->name)) skip();
    if (device->target.vector_bytes && !has_library()) skip();
    assert_stores_only_the_result(&device->target, 10, false);
    assert_stores_only_the_result(&device->target, 128, true);
    assert_stores_only_the_result(&device->target, 130, false);
    assert_stores_only_the_result(&device->target, 1 << 16, false);
}

TEST(no_memory_is_kept) {
    int64_t before = rf_counters_get().bytes_live;
    {
        RF_SCOPE;
        stored(rf_ifft(sawtooth(RF_C128, RF_SHAPE(2, 17), 5), 1));
    }
    assert_int_equal(rf_counters_get().bytes_live, before);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_runs_until_it_is_needed),
        cmocka_unit_test(a_library_reads_views_where_they_lie),
        cmocka_unit_test(scaling_joins_a_map_on_either_side),
        cmocka_unit_test(a_filter_is_one_kernel),
        cmocka_unit_test(a_filter_stores_no_spectrum),
        cmocka_unit_test(no_memory_is_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
