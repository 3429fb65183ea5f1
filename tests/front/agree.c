#include "front/agree.h"

#include <math.h>
#include <stdio.h>

#include "front/front.h"
#include "ir/interpret.h"

void check_agreement(void *unit, const char *name, double (*host)(int n, double x),
                     double tolerance) {
    static const double xs[] = {0, 0.3, -0.75, 1, 2.5, -7.125, 19};
    char call[80];
    (void)snprintf(call, sizeof call, "%s(n, x)", name);
    const rf_operand_type types[] = {{RF_I32, false}, {RF_F64, false}};
    const rf_scalar_function *function = NULL;
    if (rf_front_map(unit, call, "n, x", 2, types, &function) != RF_OK)
        fail_msg("%s", rf_failure_text());
    for (int n = 0; n < 16; n++) {
        for (int i = 0; i < RF_LEN(xs); i++) {
            uint64_t args[] = {(uint64_t)n, rf_scalar_from_double(RF_F64, xs[i])}, result;
            if (rf_interpret(function->func, NULL, args, &result) != RF_OK)
                fail_msg("%s(%d, %g): %s", name, n, xs[i], rf_failure_text());
            double got = rf_scalar_to_double(RF_F64, result), want = host(n, xs[i]);
            bool is_close = isfinite(want) && fabs(got - want) <= tolerance * fmax(1, fabs(want));
            if (!is_close && got != want && !(isnan(got) && isnan(want)))
                fail_msg("%s(%d, %g) is %.17g, not %.17g", name, n, xs[i], got, want);
        }
    }
}
