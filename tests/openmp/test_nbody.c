// OpenACC: a data region, gang and vector loops, `kernels`, and an array of nested structs.
#include "program.h"

enum { N = 50, MEMBERS = 7, STEPS = 3 };
static const char *const names[MEMBERS] = {"pos.x", "pos.y", "pos.z", "vel.x",
                                           "vel.y", "vel.z", "mass"};

float simulate(float (*p)[MEMBERS], int n, float dt, int nIters);

TEST(moves_the_bodies_alike) {
    RF_SCOPE;
    float bodies[N][MEMBERS];
    for (int i = 0; i < N; i++)
        for (int m = 0; m < MEMBERS; m++) bodies[i][m] = (float)uniform(0, 1);
    rf_array start = rf_from(bodies, RF_F32, RF_SHAPE(N, MEMBERS));
    rf_table table = rf_table_new();
    for (int m = 0; m < MEMBERS; m++) rf_table_set(table, names[m], rf_slice(start, ":, %d", m));

    float energy = BUILT(simulate)(bodies, N, 0.01f, STEPS);
    assert_gives(RF_CALL_VALUE(simulate, table, N, 0.01f, STEPS), energy, 1e-5);
    rf_array columns[MEMBERS];
    for (int m = 0; m < MEMBERS; m++) columns[m] = rf_table_get(table, names[m]);
    assert_matches(rf_stack(MEMBERS, columns, 1), bodies, 1e-5);
}

RUN_TESTS(cmocka_unit_test(moves_the_bodies_alike))
