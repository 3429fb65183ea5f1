// What falls back on one thread gives GCC's result for one thread, and says so once.
#include <stdio.h>
#include <unistd.h>

#include "front/program.h"
#include "ir/build.h"
#include "program.h"

void omp_set_num_threads(int count);

enum { N = 23 };

static void count_parallel(const rf_instr *instr, void *count) {
    *(int *)count += instr->op == RF_OP_FOR && instr->bits & RF_FOR_PARALLEL;
}

// Compiles it twice, and gives what that writes to stderr.
static const char *compile(const char *name, const rf_program_info **program) {
    static char text[1024];
    FILE *capture = tmpfile();
    assert_non_null(capture);
    int saved = dup(STDERR_FILENO);
    dup2(fileno(capture), STDERR_FILENO);
    rf_status status = RF_OK;
    for (int i = 0; i < 2; i++) status = rf_front_program(rf_unit_, name, RF_F64, program);
    dup2(saved, STDERR_FILENO);
    close(saved);
    rewind(capture);
    text[fread(text, 1, sizeof text - 1, capture)] = '\0';
    assert_int_equal(fclose(capture), 0);
    if (status != RF_OK) fail_msg("%s", rf_failure_text());
    return text;
}

static void check(const char *name, int parallel_loops, const char *warning) {
    RF_SCOPE;
    const rf_program_info *program;
    const char *said = compile(name, &program);
    if (warning ? !strstr(said, warning) || strchr(said, '\n')[1] : *said)
        fail_msg("%s warns: %s", name, said);
    int count = 0;
    rf_ir_walk(&program->func->body, count_parallel, &count);
    assert_int_equal(count, parallel_loops);

    double x[N], y[N] = {0};
    for (int i = 0; i < N; i++) x[i] = i * 7 % 11 - 4;
    rf_array xs = rf_from(x, RF_F64, RF_SHAPE(N)), ys = rf_from(y, RF_F64, RF_SHAPE(N));
    const rf_arg_ args[] = {RF_PASSED_(N), RF_PASSED_(xs), RF_PASSED_(ys)};
    BUILT(omp_set_num_threads)(1);
    double want = (__extension__(double (*)(int, const double *, double *)) built(name))(N, x, y);
    assert_gives(rf_call_value_(&rf_unit_, name, RF_LEN(args), args), want, 0);
    assert_matches(ys, y, 0);
}

#define AGREES(name, parallel_loops, warning) \
    TEST(name) { check(#name, parallel_loops, warning); }
AGREES(seed_per_thread, 0, "teams.c:9: this region runs in one thread")
AGREES(copied_seed, 0, "teams.c:25: this loop runs in one thread, since a thread keeps 'seed'")
AGREES(sums_by_thread, 2, "a thread's number")
AGREES(divided_by_hand, 0, "a thread's number")
AGREES(orphaned, 0, "a thread's number")
AGREES(array_per_thread, 0, "keeps 'seen'")
AGREES(critical_argmax, 1, "critical section")
AGREES(argmax_per_thread, 0, "keeps 'own_")
AGREES(sum_per_thread, 1, NULL)
AGREES(last_values, 0, "lastprivate")
AGREES(sections, 1, "sections take turns")
AGREES(numbered_sections, 0, "a thread's number")

RUN_TESTS(cmocka_unit_test(seed_per_thread), cmocka_unit_test(copied_seed),
          cmocka_unit_test(sums_by_thread), cmocka_unit_test(divided_by_hand),
          cmocka_unit_test(orphaned), cmocka_unit_test(array_per_thread),
          cmocka_unit_test(critical_argmax), cmocka_unit_test(argmax_per_thread),
          cmocka_unit_test(sum_per_thread), cmocka_unit_test(last_values),
          cmocka_unit_test(sections), cmocka_unit_test(numbered_sections))
