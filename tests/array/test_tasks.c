// A CPU cuts maps and sums of middling length into the same number of tasks.
#include "base/error.h"
#include "graph/schedule.h"
#include "support/arrays.h"

static const int64_t lengths[] = {300301, 836767, 1048570, 2081819};

TEST(maps_and_sums_give_a_core_the_same_elements) {
    const rf_target cpu = {.vector_bytes = 64, .warp = 1, .block_threads = 1, .units = 16};
    const rf_workload work = {.cost = 2, .narrowest = 8, .widest = 8};
    for (int n = 0; n < RF_LEN(lengths); n++) {
        int64_t length = lengths[n];
        int64_t piece = rf_reduction_piece(&cpu, (rf_reduction_size){.kept = 1, .reduced = length});
        rf_schedule map = rf_schedule_for(
            &cpu, (rf_reduction_size){.kept = length, .reduced = 1, .columns = true}, 0, work);
        int64_t pieces = rf_divide_up(length, piece);
        assert_int_equal(pieces % cpu.units, 0);
        assert_int_equal(map.blocks % cpu.units, 0);
        int64_t summed = pieces / cpu.units * piece, mapped = map.blocks / cpu.units * map.grain;
        assert_in_range(summed - mapped, 0, summed / 50);
    }
}

TEST(ragged_tasks_take_each_element_once) {
    for (int n = 0; n < 2; n++) {
        RF_SCOPE;
        int64_t length = lengths[n], sum;
        rf_array x = rf_arange(RF_I64, length);
        assert_int_equal(rf_assign(x, rf_add(x, 1)), RF_OK);
        assert_int_equal(rf_eval(x), RF_OK);
        assert_int_equal(rf_assign(x, rf_mul(x, 2)), RF_OK); // In place.
        assert_each(x, 2 * (i + 1));
        assert_int_equal(rf_read(rf_sum(x, RF_ALL), &sum, RF_I64, 1), RF_OK);
        assert_int_equal(sum, length * (length + 1));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(maps_and_sums_give_a_core_the_same_elements),
        cmocka_unit_test(ragged_tasks_take_each_element_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
