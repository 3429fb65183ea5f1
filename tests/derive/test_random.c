// Random functions, to second order. Arguments set the seed to end before, and the one to start at.
#include <stdio.h>
#include <stdlib.h>

#include "passes/passes.h"
#include "scalar.h"
#include "support/random_ir.h"

static int first_seed, end_seed = 30, steady_count;

static void check_function(void *context) {
    int seed = *(int *)context;
    rf_func *func =
        random_function(&arena, (random_options){.seed = (uint64_t)seed, .smooth = true});
    if (seed % 4) func = rf_contract(&arena, rf_simplify(&arena, func));
    char name[32];
    (void)snprintf(name, sizeof name, "random_%d", seed);
    func->name = name;
    values args = VALUES(0.3141, -1.2718, 1.618, 2.2360 + seed % 3);
    steady_count += check_derivatives(func, args, 2);
}

TEST(modes_agree_with_each_other_and_with_differences) {
    for (int seed = first_seed; seed < end_seed; seed++) expect_success(check_function, &seed);
    assert_true(steady_count > (end_seed - first_seed) / 2);
}

int main(int argc, char **argv) {
    if (argc > 1) end_seed = (int)strtol(argv[1], NULL, 10);
    if (argc > 2) first_seed = (int)strtol(argv[2], NULL, 10);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(modes_agree_with_each_other_and_with_differences),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
