// A loop of varying length, mapped over a long column and a short row, runs down the columns.
#include "base/error.h"
#include "support/arrays.h"

// clang-format off
RF_CODE(
    static int halvings(int x, int limit) {
        int steps = 0;
        for (; x > limit; x /= 2) steps++;
        return 100 * x + steps;
    }
)
// clang-format on

TEST(every_point_of_a_ragged_sweep_is_computed) {
    const int shapes[][2] = {{7031, 10}, {1024, 3}, {1100, 64}};
    for (int s = 0; s < RF_LEN(shapes); s++) {
        RF_SCOPE;
        int columns = shapes[s][1];
        rf_array x = sawtooth(RF_I32, RF_SHAPE(shapes[s][0], 1), 1000),
                 limit = sawtooth(RF_I32, RF_SHAPE(columns), 7);
        assert_each(RF_MAP(halvings(x, limit), x, limit),
                    halvings((int)(i / columns % 1000), (int)(i % columns % 7)));
    }
}

TEST(the_rows_may_have_several_axes) {
    RF_SCOPE;
    rf_array x = rf_add(sawtooth(RF_I32, RF_SHAPE(435, 1, 1), 999),
                        sawtooth(RF_I32, RF_SHAPE(31, 1), 99)),
             limit = sawtooth(RF_I32, RF_SHAPE(5), 5);
    assert_each(RF_MAP(halvings(x, limit), x, limit),
                halvings((int)(i / 5 / 31 + i / 5 % 31), (int)(i % 5)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_point_of_a_ragged_sweep_is_computed),
        cmocka_unit_test(the_rows_may_have_several_axes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
