// Included files: what they see, when they are read again, and what is refused in them.
#include <sys/stat.h>

#include "files.h"
#include "front/program.h"
#include "support/arrays.h"

RF_CODE(int in_code(int n) { return n + 1000; })

static int failures;

static void include(const char *path, const char *text) {
    assert_int_equal(RF_INCLUDE(written(path, text)), RF_OK);
}

#define assert_gives(expected, ...) \
    assert_float_equal(rf_item(RF_CALL_VALUE(__VA_ARGS__)), expected, 0)

TEST(a_changed_header_gives_the_new_result) {
    RF_SCOPE;
    assert_int_equal(mkdir("inner", 0700), 0);
    written("inner/constant.h", "#define FACTOR 4\n");
    include("inner/scale.c", "#include \"constant.h\"\nint scale(int n) { return FACTOR * n; }");
    include("caller.c", "int scale(int); int twice(int n) { return 2 * scale(n); }");
    rf_array one = VECTOR(RF_I32, 1);
    for (int factor = 4; factor <= 5; factor++) {
        assert_gives(factor, scale, 1);
        assert_gives(2 * factor, twice, 1);
        assert_each(RF_MAP(scale(one), one), factor);
        written("inner/constant.h", "#define FACTOR 5\n");
        assert_int_equal(RF_INCLUDE("inner/scale.c"), RF_OK);
    }
}

TEST(the_same_text_keeps_its_state_and_its_program) {
    RF_SCOPE;
    const char *text = "int count = 7; int next(int by) { return count += by; }";
    const rf_program_info *before, *after;
    include("count.c", text);
    assert_gives(8, next, 1);
    assert_int_equal(rf_front_program(rf_unit_, "next", RF_F64, &before), RF_OK);
    include("count.c", text);
    assert_int_equal(rf_front_program(rf_unit_, "next", RF_F64, &after), RF_OK);
    assert_ptr_equal(before, after);
    include("other.c", "int count;");
    assert_gives(9, next, 1);
    assert_refused(RF_INCLUDE(written("count.c", "#error no")), RF_ERR_COMPILE, "#error no");
    assert_gives(10, next, 1);
}

TEST(each_file_has_its_own_names) {
    RF_SCOPE;
    include("a.c", "static int f(void) { return 1; } int a(int n) { return f(); }"
                   "int both(int n) { return 1; } int main(void) {}");
    include("b.c",
            "static int f(void) { return 2; } int in_code(int);"
            "int b(int n) { return in_code(f()); } int both(int n) { return 2; } int main() {}");
    assert_gives(1, a, 0);
    assert_gives(1002, b, 0);
    assert_gives(2, both, 0);
    assert_int_equal(RF_INCLUDE("a.c"), RF_OK);
    assert_gives(1, both, 0);
    include("c.c", "int f(void); int c(int n) { return f(); }");
    assert_refused(RF_CALL(c, 0), RF_ERR_COMPILE, "cannot see 'f'");
    include("a.c", "");
    assert_refused(RF_CALL(a, 0), RF_ERR_COMPILE, "no function named 'a'");
}

TEST(host_code_is_no_obstacle) {
    RF_SCOPE;
    include("host.c", "#include <stdio.h>\n#include <sys/time.h>\n#include <gsl/gsl_rng.h>\n"
                      "#include \"omp.h\"\n"
                      "FILE *log_file; static struct timeval start; clock_t ticks;\n"
                      "typedef double (*integrand)(double); extern int optind;\n"
                      "#pragma omp declare simd\n"
                      "#pragma omp threadprivate(optind) private(optind)\n"
                      "static void report(FILE *f, ...) { va_list a; fprintf(f, \"}\"); }\n"
                      "main() {\n#pragma omp sections\n{ asm(\"nop\"); } }\n"
                      "int after(int n) { return n + 1; }\n");
    assert_gives(3, after, 2);
}

TEST(timers_for_messages_are_no_obstacle) {
    RF_SCOPE;
    include("timed.c", "int timed(int n) { double start = omp_get_wtime(), all = 0; n *= 2;\n"
                       "    all += omp_get_wtime() - start;\n"
                       "    printf(\"%g ms, %g a second\\n\", 1e3 * all, n / all); return n; }");
    assert_gives(6, timed, 3);
}

TEST(aligned_memory_is_scratch) {
    RF_SCOPE;
    include("aligned.c", "double squares(int n) { double *x, sum = 0; void *block;\n"
                         "    if (posix_memalign((void **)&x, 64, n * sizeof *x)) return -1;\n"
                         "    if (posix_memalign(&block, 64, n * sizeof(int))) return -2;\n"
                         "    int *y = block, *z = aligned_alloc(64, 64);\n"
                         "#pragma omp parallel for\n"
                         "    for (int i = 0; i < n; i++) x[i] = y[i] = z[i] = i;\n"
                         "    for (int i = 0; i < n; i++) sum += x[i] * y[i] + z[i];\n"
                         "    free(x), free(y), free(z); return sum; }");
    assert_gives(30 + 10, squares, 5);
}

TEST(a_race_is_no_reason_to_run_in_one_thread) {
    RF_SCOPE;
    include("race.c", "int race(int n) { int shared = 1;\n#pragma omp parallel\n{ int own = 0;\n"
                      "#pragma omp for\n"
                      "for (int i = 0; i < n; i++) own += i, shared = shared * 3 + i;\n"
                      "n = own; } return shared + n; }");
    assert_refused(RF_CALL(race, 9), RF_ERR_COMPILE, "share `shared`");
}

TEST(system_headers_are_known_by_name) {
    RF_SCOPE;
    include("headers.c", "#include <limits.h>\n#include <stdint.h>\n#include <tgmath.h>\n"
                         "#include <iso646.h>\n#define NDEBUG\n#include <assert.h>\n"
                         "#ifndef M_PI\n#define M_PI 3\n#endif\n"
                         "#if INT_MAX + 1 > 0 && UINT_MAX == 0xffffffff && _OPENMP >= 201107\n"
                         "double known(float x) { assert(not x);\n"
                         "    return sizeof sqrt(x) + (INT64_C(1) << 40 >> 35) + (M_PI > 3); }\n"
                         "#endif\n");
    assert_gives(4 + 32 + 1, known, 1);
}

TEST(the_caller_sees_exchanged_pointers) {
    RF_SCOPE;
    include("swap.c", "#define SWAP(a, b) { double *t = a; a = b; b = t; }\n"
                      "struct grid { double *u, *v; };\n"
                      "void pivot(double **a, int k) { SWAP(a[0], a[k]); a[0][1] += 10; }\n"
                      "void slide(double **a) { a[2]++; }\n"
                      "void steps(struct grid *g, int n) { while (n--) {\n"
                      "#pragma omp parallel for\n"
                      "for (int i = 0; i < 3; i++) g->v[i] = 2 * g->u[i];\n"
                      "SWAP(g->u, g->v); } }");
    rf_array a = sawtooth(RF_F64, RF_SHAPE(3, 2), 6);
    assert_int_equal(RF_CALL(pivot, a, 2), RF_OK);
    assert_values(a, 4, 15, 2, 3, 0, 1);
    for (int n = 2; n <= 3; n++) {
        rf_table grid = rf_table_new();
        rf_table_set(grid, "u", VECTOR(RF_F64, 1, 2, 3));
        rf_table_set(grid, "v", VECTOR(RF_F64, 0, 0, 0));
        assert_int_equal(RF_CALL(steps, grid, n), RF_OK);
        assert_each(rf_table_get(grid, "u"), (i + 1) << n);
        assert_each(rf_table_get(grid, "v"), (i + 1) << (n - 1));
    }
    rf_status status = RF_CALL(slide, a);
    assert_refused(status ? status : rf_sync(), RF_ERR_KERNEL, "of the same size");
}

static void note_place(const rf_instr *instr, void *place) {
    if (instr->op == RF_OP_STORE) *(const rf_place **)place = instr->place;
}

TEST(places_are_where_macros_are_used) {
    written("set.h", "#define SET(a, \\\n i) a[i] = 1\n");
    include("place.c", "#include \"set.h\"\r\nvoid place(int *a) {\r\n\r\n    SET(a, 2); \r\n}");
    const rf_program_info *program;
    const rf_place *place = NULL;
    assert_int_equal(rf_front_program(rf_unit_, "place", RF_F64, &program), RF_OK);
    rf_ir_walk(&program->func->body, note_place, &place);
    assert_string_equal(place->file, "place.c");
    assert_string_equal(place->function, "place");
    assert_string_equal(place->statement, "SET(a, 2);");
    assert_int_equal(place->line, 4);
    include("place.c", "#include \"set.h\"\nvoid place(int *a) {\n\tSET(a, \\\n  unknown);\n}");
    assert_refused(RF_CALL(place, 0), RF_ERR_COMPILE, "place.c:4:3, in place: ");
}

#define FOR "\n#pragma omp parallel for"
#define MARKED "\nswitch (rf_parallel_) default:" // RF_PARALLEL
#define LOOP "\nfor (int i = 0; i < n; i++) "

static const char *const refusals[][2] = {
    {FOR LOOP "if (x[i]) break;", "'break' cannot leave a parallel loop"},
    {FOR LOOP "while (x[i]) return;", "'return' cannot leave"},
    {FOR LOOP "goto out; out:;", "'goto' cannot leave"},
    {FOR LOOP "x[i++] = 0;", "cannot change its counter 'i'"},
    {"printf(\"%2000000000d\", n);", "over the limit of 9999"},
    {"printf(\"%1.2.3s\", \"a\");", "cannot print '%1.2.'"},
    {FOR LOOP "n--;", "must know its trips"},
    {FOR "\nwhile (n) n--;", "expected a for loop"},
    {FOR "\nfor (int i = 1; i < n; i *= 2);", "by a fixed amount"},
    {FOR "\nfor (int i = 1; i < n;);", "by a fixed amount"},
    {FOR "\nfor (int i = 1; i * i < n; i++);", "compare its counter 'i'"},
    {FOR "\nfor (int i = 1; i < n && x[i]; i++);", "compare its counter 'i'"},
    {FOR "\nfor (int i = 1; i < 1e3; i++);", "bound must be an integer"},
    {FOR "\nfor (float t = 0; t < n; t++);", "count in integers"},
    {FOR "\nfor (int i = 0; i < n; i--);", "never brings"},
    {FOR "\nfor (int i = 0; i != 8; i += n);", "must be a constant"},
    {FOR " ordered" LOOP ";", "'ordered' clause"},
    {FOR " default(firstprivate)" LOOP ";", "'default' clause"},
    {FOR " linear(x)" LOOP ";", "compute it from the loop's counter"},
    {"int t;" FOR " reduction(merge : t)" LOOP ";", "can reduce only by"},
    {FOR " reduction(^ : x[:n])" LOOP ";", "cannot reduce 'x'"},
    {FOR " private(absent)" LOOP ";", "'absent'"},
    {"\n#pragma acc parallel loop private(x[0:4])" LOOP ";", "declare an array inside"},
    {"\n#pragma omp task\n{}", "f.c:3:13, in f: Rafter does not support the pragma 'omp task'"},
    {"\n#pragma acc serial\n{}", "'acc serial'"},
    {MARKED LOOP "x[omp_get_thread_num()] = 0;", "use the loop's counter"},
    {"\n#pragma omp parallel num_threads(4)\nx[omp_get_thread_num()] = 1;", "never asks how many"},
    {"x[0] = omp_get_wtime();", "time the call from the host"},
    {"double t = omp_get_wtime(), u; u = 2 * t; if (u > 1) n++;", "has no clock"},
    {"double t = 0; while (n--) { x[n] = t; t -= omp_get_wtime(); }", "has no clock"},
    {"double t, *p = &t; t = omp_get_wtime();", "has no clock"},
    {"double t[1] = {omp_get_wtime()};", "has no clock"},
    {"static double t; t = omp_get_wtime();", "has no clock"},
    {"unsigned seed = omp_get_wtime();", "has no clock"},
    {"posix_memalign(x, 64, 8);", "address of a pointer"},
    {"static int t;\n#pragma omp threadprivate(t)\nt++;", "threadprivate"},
    {FOR LOOP "\n#pragma omp atomic\nx[0] = i;", "no form of atomic update"},
    {"int at;" MARKED LOOP "\n#pragma omp critical\nif (x[i] > x[0]) x[0] = x[i], at = i;",
     "no locks"},
    {MARKED LOOP "\n#pragma omp critical\n{ x[0] += 1; x[1] += x[0]; }", "no locks"},
    {MARKED LOOP FOR LOOP "\n#pragma omp critical\n{ x[0] += 1; x[0] *= 2; }", "no locks"},
    {"\n#pragma omp parallel\n{ int t[2] = {1};" MARKED LOOP "x[i] = t[i % 2]++; }",
     "each thread has its own 't'"},
    {"int t;" FOR " lastprivate(t)" LOOP "if (x[t = i]) break;", "'break' cannot leave"},
    {"double *r[9];" FOR LOOP "r[i] = malloc(8);", "ends with that trip"},
    {"static double *kept; kept = x;", "outlives the call"},
    {"*(long *)x = 1;", "as two types"},
    {"rows[0] = x;", "only be exchanged"},
    {"s->values = malloc(8);", "only be exchanged"},
    {"s->next->n = 1;", "link them by indices"},
    {"x[0] = *(double *)s->data;", "no element type"},
    {"\n#pragma pack(1)\nstruct p { char c; int i; };", "no packed structs"},
    {"memcpy(x, (void *)rows[0], 8 * n);", "as bytes"},
    {"x[0] = rf_thread_id(3);", "axes are 0, 1 and 2"},
    {"rf_atomic_add((const double *)x, 1);", "not const"},
    {"printf(\"%d\", x[0]);", "'%d' needs an integer"},
    {"printf(\"%d %d\", n);", "needs more arguments"},
    {"printf(\"%p\", x);", "cannot print '%p'"},
    {"char name[2]; printf(\"%s\", name);", "written in quotes"},
};

static const char *const failures_at_run_time[][2] = {
    {"if (n > 1) exit(1);", "it called exit"},
    {"double *r[2]; for (int i = 0; i < n; i++) r[i] = malloc(8);", "allocates again"},
    {FOR LOOP "{ double t[n * 999]; t[i] = 1; x[i] = t[n]; }", "limit of 4 KiB"},
    {FOR "\nfor (int i = 0; i < 4000000000L * n; i++) x[i] = 0;", "use int64_t"},
    {FOR "\nfor (int i = 0; i < 2; i -= n) x[i] = 0;", "never brings"},
    {"memset(x, 0, n);", "whole number of elements"},
};

TEST(refusals_name_the_cause) {
    for (int i = 0; i < RF_LEN(refusals); i++) {
        char text[512];
        (void)snprintf(text, sizeof text,
                       "struct s { int n; double *values; struct s *next; void *data; };\n"
                       "void f(int n, double *x, double **rows, struct s *s) { %s }",
                       refusals[i][0]);
        include("f.c", text);
        const rf_program_info *program;
        if (rf_front_program(rf_unit_, "f", RF_F64, &program) != RF_ERR_COMPILE ||
            !strstr(rf_failure_text(), refusals[i][1]))
            fail_msg("%s\ngave: %s", refusals[i][0], rf_failure_text());
    }
}

TEST(what_depends_on_arguments_fails_when_it_runs) {
    for (int i = 0; i < RF_LEN(failures_at_run_time); i++) {
        RF_SCOPE;
        char text[512];
        (void)snprintf(text, sizeof text, "void f(int n, double *x) { %s }",
                       failures_at_run_time[i][0]);
        include("f.c", text);
        rf_array x = rf_zeros(RF_F64, RF_SHAPE(2));
        rf_status status = RF_CALL(f, 2, x);
        if (status == RF_OK) status = rf_sync();
        if (status != RF_ERR_KERNEL || !strstr(rf_last_error(), failures_at_run_time[i][1]))
            fail_msg("%s\ngave: %s", text, status ? rf_last_error() : "no error");
    }
}

TEST(a_defined_function_comes_before_a_built_in_one) {
    RF_SCOPE;
    include("ceiling.c", "int cdiv(int a, int b) { return (a + b - 1) / b; }");
    include("thirds.c", "int cdiv(int, int); double thirds(int n) { return cdiv(n, 3); }");
    assert_gives(3, thirds, 7);
}

TEST(packing_nests) {
    RF_SCOPE;
    include(
        "packed.c",
        "#pragma pack(push, 1)\n#pragma pack(push, 2)\n#pragma pack(pop)\n"
        "struct tight { char c; int i; };\n#pragma pack(pop)\nstruct plain { char c; int i; };\n"
        "int tight(int n) { return sizeof(struct tight); }"
        "int plain(int n) { return sizeof(struct plain); }");
    assert_gives(8, plain, 0);
    assert_refused(RF_CALL(tight, 0), RF_ERR_COMPILE, "no packed structs");
    include("loose.c",
            "typedef double loose __attribute__((aligned(4))); struct pair { loose a, b; };"
            "int moved(int n) { return sizeof(struct { int i; struct pair p; }); }"
            "int shortened(int n) { return sizeof(struct { loose a; int i; }); }");
    assert_refused(RF_CALL(moved, 0), RF_ERR_COMPILE, "no packed structs");
    assert_refused(RF_CALL(shortened, 0), RF_ERR_COMPILE, "no packed structs");
}

TEST(a_critical_section_keeps_its_casts) {
    RF_SCOPE;
    include(
        "casts.c",
        "#define EACH _Pragma(\"omp parallel for\") for (int i = 0; i < n; i++) _Pragma(\"omp "
        "critical\")\n"
        "double sum(int n) { double x = 0; EACH x = (int)(x + 1.5); return x; }"
        "double most(int n) { double x = 0; EACH if (i + 0.5 > x) x = (int)(i + 0.5); return x; }");
    assert_gives(3, sum, 3);
    assert_gives(2, most, 3);
}

int main(void) {
    rf_on_error(count_failure, &failures);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_changed_header_gives_the_new_result),
        cmocka_unit_test(the_same_text_keeps_its_state_and_its_program),
        cmocka_unit_test(each_file_has_its_own_names),
        cmocka_unit_test(host_code_is_no_obstacle),
        cmocka_unit_test(a_race_is_no_reason_to_run_in_one_thread),
        cmocka_unit_test(timers_for_messages_are_no_obstacle),
        cmocka_unit_test(aligned_memory_is_scratch),
        cmocka_unit_test(the_caller_sees_exchanged_pointers),
        cmocka_unit_test(system_headers_are_known_by_name),
        cmocka_unit_test(places_are_where_macros_are_used),
        cmocka_unit_test(refusals_name_the_cause),
        cmocka_unit_test(what_depends_on_arguments_fails_when_it_runs),
        cmocka_unit_test(a_defined_function_comes_before_a_built_in_one),
        cmocka_unit_test(packing_nests),
        cmocka_unit_test(a_critical_section_keeps_its_casts)};
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
