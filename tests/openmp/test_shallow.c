// File-scope arrays that last from call to call, and a time loop inside `omp parallel`.
#include "program.h"

void initial(double height);
void advance(int steps);
int diagnose(double out[4]);

TEST(keeps_the_same_state) {
    BUILT(initial)(1.5);
    assert_ok(RF_CALL(initial, 1.5));
    for (int steps = 0; steps < 12; steps += 3) {
        RF_SCOPE;
        BUILT(advance)(steps);
        assert_ok(RF_CALL(advance, steps));
        double want[4], got[4];
        assert_gives(RF_CALL_VALUE(diagnose, got), BUILT(diagnose)(want), 0);
        for (int i = 0; i < 4; i++) check_number(got[i], want[i], 1e-12, "a diagnostic");
    }
}

RUN_TESTS(cmocka_unit_test(keeps_the_same_state))
