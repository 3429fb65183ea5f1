// A user's program, which expands each kind of public macro.
#include <math.h>
#include <rafter.h>
#include <stdio.h>

RF_CODE(static double cube(double x) { return x * x * x; })

// The library has a function of this name too, which must not clash with it.
int rf_fail(void) { return 1; }

static rf_array cubes(int n) {
    RF_SCOPE;
    rf_array x = rf_add(rf_arange(RF_F64, n), 1);
    return rf_keep(RF_MAP(cube(x), x));
}

int main(void) {
    rf_array x = rf_reshape(cubes(4), RF_SHAPE(2, 2));
    rf_set_slice(x, 1001, "0, 0");
    rf_array total = rf_sum(x, RF_KEEP(RF_AXES(0, 1)));
    if (rf_status_of(total) != RF_OK) return rf_fail();
    double value = rf_item(total);
    rf_free(total);
    printf("%s %g\n", RF_VERSION, value);
    return isnan(value);
}
