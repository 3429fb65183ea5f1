// What is computed without being asked for, in loops and in long graphs.
#include "support/arrays.h"
#include "support/counting.h"

enum { MIB = 1 << 20 };

static rf_array mebibyte_of(int value) { return stored(rf_full(RF_F64, RF_SHAPE(MIB / 8), value)); }

TEST(a_column_of_a_table_is_a_variable) {
    RF_SCOPE;
    rf_table table = rf_table_new();
    rf_table_set(table, "total", stored(rf_zeros(RF_F32, RF_SHAPE(256))));
    start_counting();
    for (int step = 0; step < 600; step++) {
        RF_SCOPE;
        rf_array more = stored(rf_ones(RF_F32, RF_SHAPE(256)));
        rf_table_set(table, "total", rf_add(rf_table_get(table, "total"), more));
    }
    assert_true(extra_bytes() < 128 * 1024);
    assert_each(rf_table_get(table, "total"), 600);
}

TEST(totals_kept_from_each_step_let_go_of_what_they_sum) {
    if (device_is_imitated()) skip();
    RF_SCOPE;
    rf_array totals[400];
    start_counting();
    for (int step = 0; step < 400; step++) {
        RF_SCOPE;
        totals[step] = rf_keep(rf_mean(mebibyte_of(step), RF_ALL));
    }
    assert_true(extra_bytes() < 200 * MIB);
    assert_each(rf_stack(400, totals, 0), i);
}

TEST(a_value_handed_from_one_variable_to_another_is_computed_once) {
    RF_SCOPE;
    rf_array before = sawtooth(RF_F64, RF_SHAPE(64), 2), now = rf_copy(before);
    start_counting();
    for (int step = 0; step < 200; step++) {
        RF_SCOPE;
        rf_array next = rf_sub(rf_add(rf_roll(now, 1, 0), rf_roll(now, -1, 0)), before);
        rf_assign(before, now);
        rf_assign(now, next);
    }
    stored(now);
    assert_true(launches() <= 220);
    assert_each(now, i % 2 ? 201 : -200);
}

TEST(reading_elements_one_by_one_does_not_repeat_a_reduction) {
    RF_SCOPE;
    rf_array x = sawtooth(RF_F64, RF_SHAPE(70000), 100), y = rf_sub(x, rf_max(x, RF_ALL));
    for (int k = 0; k < 20; k++) {
        if (k == 2) start_counting();
        assert_true(rf_item(rf_slice(y, "%d", k)) == k - 99);
    }
    assert_int_equal(launches(), 18);
}

static rf_array differences(rf_array x) {
    RF_SCOPE;
    return rf_keep(rf_abs(rf_sub(rf_slice(x, ":, None"), x)));
}

// Every flush falls in the middle of some step, and most of a step's nodes are of all pairs.
TEST(a_flush_never_stores_all_pairs) {
    enum { N = 48 };
    for (int scoped = 0; scoped < 2; scoped++) {
        RF_SCOPE;
        rf_array x = sawtooth(RF_F64, RF_SHAPE(N), 2);
        start_counting();
        for (int step = 0; step < (scoped ? 40 : 100); step++) {
            rf_array pairs = scoped ? differences(x) : rf_abs(rf_sub(rf_slice(x, ":, None"), x));
            for (int k = 0; k < 10 + step % 2; k++) pairs = rf_neg(rf_neg(pairs));
            x = rf_add(x, rf_max(pairs, 1));
        }
        assert_true(launches() > 0);
        assert_true(extra_bytes() < N * N * 8);
        assert_each(x, i % 2 + (scoped ? 40 : 100));
    }
}

TEST(a_stack_of_thousands_is_built_in_one_buffer) {
    enum { PARTS = 3000 };
    RF_SCOPE;
    static rf_array parts[PARTS];
    for (int i = 0; i < PARTS; i++) parts[i] = rf_from((float[]){i, i}, RF_F32, RF_SHAPE(2));
    start_counting();
    rf_array all = stored(rf_stack(PARTS, parts, 0));
    assert_int_equal(extra_bytes(), PARTS * 2 * 4);
    assert_each(all, (i - i % 2) / 2);
}

TEST(the_record_does_not_save_a_stack_once_for_each_part) {
    enum { PARTS = 100 };
    RF_SCOPE;
    rf_array x = sawtooth(RF_F32, RF_SHAPE(8), 8), parts[PARTS];
    rf_watch(x);
    for (int i = 0; i < PARTS; i++) parts[i] = rf_mul(x, i);
    start_counting();
    rf_array all = stored(rf_stack(PARTS, parts, 0));
    assert_true(extra_bytes() < 2 * PARTS * 8 * 4);
    assert_each(rf_grad(rf_sum(rf_square(all), RF_ALL), x), 2 * i * 328350);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_column_of_a_table_is_a_variable),
        cmocka_unit_test(totals_kept_from_each_step_let_go_of_what_they_sum),
        cmocka_unit_test(a_value_handed_from_one_variable_to_another_is_computed_once),
        cmocka_unit_test(reading_elements_one_by_one_does_not_repeat_a_reduction),
        cmocka_unit_test(a_flush_never_stores_all_pairs),
        cmocka_unit_test(a_stack_of_thousands_is_built_in_one_buffer),
        cmocka_unit_test(the_record_does_not_save_a_stack_once_for_each_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
