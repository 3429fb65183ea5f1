// Forces from an energy. Write only the Lennard-Jones energy of a cluster of atoms; the forces are
// minus its gradient. Following them downhill finds the icosahedron.
#include <math.h>
#include <rafter.h>
#include <stdio.h>

// clang-format off
RF_CODE(
    double lennard_jones(int n, const double at[n][3]) {
        double energy = 0;
        RF_PARALLEL for (int i = 0; i < n; i++) {
            for (int j = 0; j < i; j++) {
                double square = 0;
                for (int k = 0; k < 3; k++) square += pow(at[i][k] - at[j][k], 2);
                double sixth = 1 / (square * square * square);
                energy += 4 * sixth * (sixth - 1);
            }
        }
        return energy;
    }
)
// clang-format on

enum { ATOMS = 13 };
static const double LEAST_ENERGY = -44.326801; // Wales and Doye, 1997.

static rf_array energy(rf_array atoms, void *context) {
    (void)context;
    return RF_CALL_VALUE(lennard_jones, ATOMS, atoms);
}

// One atom in the middle, and the corners of three crossed rectangles.
static rf_array rough_cluster(void) {
    double at[ATOMS][3] = {{0}};
    for (int i = 0; i < ATOMS - 1; i++) {
        at[i][i % 3] = (i & 1 ? -0.75 : 0.75) + 0.05 * sin(i);
        at[i][(i + 1) % 3] = i & 2 ? -1 : 1;
    }
    return rf_from(at, RF_F64, RF_SHAPE(ATOMS, 3));
}

int main(void) {
    RF_SCOPE;
    rf_array atoms = rough_cluster(), velocity = rf_zeros(RF_F64, RF_SHAPE(ATOMS, 3));
    if (rf_check_grad(energy, atoms, NULL, NULL) != RF_OK) return 1;

    double first = rf_item(energy(atoms, NULL));
    for (int step = 0; step < 150; step++) {
        RF_SCOPE; // Each step's record ends with it.
        rf_watch(atoms);
        rf_array force = rf_neg(rf_grad(energy(atoms, NULL), atoms));
        rf_assign(velocity, rf_add(rf_mul(0.8, velocity), rf_mul(1e-3, force)));
        rf_assign(atoms, rf_add(atoms, velocity));
    }
    double last = rf_item(energy(atoms, NULL));
    printf("forces on %s: the energy fell from %.6f to %.6f; the least known is %.6f\n",
           rf_current_device(), first, last, LEAST_ENERGY);
    return !(fabs(last - LEAST_ENERGY) < 1e-6);
}
