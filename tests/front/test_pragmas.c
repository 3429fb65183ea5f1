// OpenMP and OpenACC programs, against the same text as the host's compiler runs it serially.
#include <rafter.h>

#include "front/program.h"
#include "ir/build.h"
#include "sources/pragmas.inc"
#include "support/arrays.h"

enum { N = 37 };

static void check(const char *name, double (*host)(int, double *, double *), int rounds) {
    RF_SCOPE;
    double x[N], y[N] = {0};
    for (int i = 0; i < N; i++) x[i] = i * 7 % 11 - 4;
    rf_array xs = rf_from(x, RF_F64, RF_SHAPE(N)), ys = rf_from(y, RF_F64, RF_SHAPE(N));
    for (int round = 0; round < rounds; round++) {
        const rf_arg_ args[] = {RF_PASSED_(N), RF_PASSED_(xs), RF_PASSED_(ys)};
        double got = rf_item(rf_call_value_(&rf_unit_, name, RF_LEN(args), args));
        double want = host(N, x, y);
        if (got != want) fail_msg("%s gives %.17g, not %.17g", name, got, want);
        assert_each(xs, x[i]);
        assert_each(ys, y[i]);
    }
}

#define AGREES(name, rounds) \
    TEST(name##_agree) { check(#name, name, rounds); }
AGREES(rising_loops, 1)
AGREES(falling_loops, 1)
AGREES(last_counters, 1)
AGREES(jumps_within_a_trip, 1)
AGREES(every_reduction, 1)
AGREES(array_reductions, 1)
AGREES(collapsed_nests, 1)
AGREES(private_copies, 1)
AGREES(atomics, 1)
AGREES(critical_sections, 1)
AGREES(regions, 1)
AGREES(orphaned_loop, 1)
AGREES(openacc, 1)
AGREES(unproved_kernels, 1)
AGREES(proved_kernels, 1)
AGREES(unreached_truths, 1)
AGREES(casts_in_steps_and_captures, 1)
AGREES(unused_arguments, 1)
AGREES(unions_given_twice, 1)
AGREES(lowered_alignments, 1)
AGREES(scratch_and_swaps, 1)
AGREES(file_variables, 3)
AGREES(library_generators, 1)

static void count_parallel(const rf_instr *instr, void *count) {
    *(int *)count += instr->op == RF_OP_FOR && instr->bits & RF_FOR_PARALLEL;
}

static int parallel_loops_of(const char *name) {
    const rf_program_info *program;
    int count = 0;
    assert_int_equal(rf_front_program(rf_unit_, name, RF_F64, &program), RF_OK);
    rf_ir_walk(&program->func->body, count_parallel, &count);
    return count;
}

// Running everything serially would give the right answers too.
TEST(the_loops_are_parallel) {
    assert_int_equal(parallel_loops_of("last_counters"), 3);
    assert_int_equal(parallel_loops_of("collapsed_nests"), 5);
    assert_int_equal(parallel_loops_of("regions"), 1);
    assert_int_equal(parallel_loops_of("orphaned_loop"), 1);
    assert_int_equal(parallel_loops_of("openacc"), 4);
    // A nest of three, the inner two and the innermost for when tests fail, and a lone loop.
    assert_int_equal(parallel_loops_of("proved_kernels"), 3 + 2 + 1 + 1);
}

int main(void) {
    if (RF_INCLUDE(SOURCES "/pragmas.inc") != RF_OK) return 1;
    const struct CMUnitTest tests[] = {cmocka_unit_test(rising_loops_agree),
                                       cmocka_unit_test(falling_loops_agree),
                                       cmocka_unit_test(last_counters_agree),
                                       cmocka_unit_test(jumps_within_a_trip_agree),
                                       cmocka_unit_test(every_reduction_agree),
                                       cmocka_unit_test(array_reductions_agree),
                                       cmocka_unit_test(collapsed_nests_agree),
                                       cmocka_unit_test(private_copies_agree),
                                       cmocka_unit_test(atomics_agree),
                                       cmocka_unit_test(critical_sections_agree),
                                       cmocka_unit_test(regions_agree),
                                       cmocka_unit_test(orphaned_loop_agree),
                                       cmocka_unit_test(openacc_agree),
                                       cmocka_unit_test(scratch_and_swaps_agree),
                                       cmocka_unit_test(file_variables_agree),
                                       cmocka_unit_test(library_generators_agree),
                                       cmocka_unit_test(unproved_kernels_agree),
                                       cmocka_unit_test(proved_kernels_agree),
                                       cmocka_unit_test(unreached_truths_agree),
                                       cmocka_unit_test(casts_in_steps_and_captures_agree),
                                       cmocka_unit_test(unused_arguments_agree),
                                       cmocka_unit_test(unions_given_twice_agree),
                                       cmocka_unit_test(lowered_alignments_agree),
                                       cmocka_unit_test(the_loops_are_parallel)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
