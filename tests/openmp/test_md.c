// A struct of pointers, a neighbour list, atomics, and a reduction over a whole parallel region.
#include "program.h"

enum { SIDE = 4, N = SIDE * SIDE * SIDE, MOST_NEIGHBOURS = 96, FIELDS = 9, STEPS = 5 };
static const double spacing = 1.2, dt = 0.004;
static const char *const names[FIELDS] = {"rx", "ry", "rz", "vx", "vy", "vz", "fx", "fy", "fz"};

struct system {
    int natoms;
    double box, *fields[FIELDS];
    int *nneigh, *neigh;
};
double run(struct system *s, int nsteps, double dt);

static double start[FIELDS][N], end[FIELDS][N];
static int counts[N], neighbours[N * MOST_NEIGHBOURS];

static double final_energy(void) {
    memcpy(end, start, sizeof end);
    struct system s = {.natoms = N, .box = SIDE * spacing, .nneigh = counts, .neigh = neighbours};
    for (int f = 0; f < FIELDS; f++) s.fields[f] = end[f];
    return BUILT(run)(&s, STEPS, dt);
}

static rf_table shaken_lattice(void) {
    for (int i = 0; i < N; i++) {
        for (int axis = 0, rest = i; axis < 3; axis++, rest /= SIDE) {
            start[axis][i] = spacing * (rest % SIDE) + uniform(-0.1, 0.1);
            start[3 + axis][i] = uniform(-1, 1);
        }
    }
    rf_table table = rf_table_new();
    rf_table_set(table, "natoms", rf_full(RF_I32, RF_SHAPE(1), N));
    rf_table_set(table, "box", rf_full(RF_F64, RF_SHAPE(1), SIDE * spacing));
    for (int f = 0; f < FIELDS; f++)
        rf_table_set(table, names[f], rf_from(start[f], RF_F64, RF_SHAPE(N)));
    rf_table_set(table, "nneigh", rf_zeros(RF_I32, RF_SHAPE(N)));
    rf_table_set(table, "neigh", rf_zeros(RF_I32, RF_SHAPE(N, MOST_NEIGHBOURS)));
    return table;
}

TEST(follows_the_same_trajectory) {
    RF_SCOPE;
    rf_table table = shaken_lattice();
    assert_gives(RF_CALL_VALUE(run, table, STEPS, dt), final_energy(), 1e-12);
    for (int f = 0; f < FIELDS; f++) assert_matches(rf_table_get(table, names[f]), end[f], 1e-11);
    assert_matches(rf_table_get(table, "nneigh"), counts, 0);
}

TEST(final_energy_has_a_gradient_by_the_first_positions) {
    RF_SCOPE;
    rf_table table = shaken_lattice();
    rf_array x = rf_from(start[0], RF_F64, RF_SHAPE(N));
    assert_ok(rf_watch(x));
    rf_table_set(table, "rx", x);
    double slopes[N];
    differences(final_energy, N, start[0], slopes);
    assert_matches(rf_grad(RF_CALL_VALUE(run, table, STEPS, dt), x), slopes, 1e-6);
}

RUN_TESTS(cmocka_unit_test(follows_the_same_trajectory),
          cmocka_unit_test(final_energy_has_a_gradient_by_the_first_positions))
