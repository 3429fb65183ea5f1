// The preprocessor against the host's, and what it refuses.
#include <assert.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/system.h"
#include "files.h"
#include "front/front.h"
#include "front/preprocess.h"

typedef struct {
    const char *path;
    rf_arena kept, scratch;
    const rf_token *tokens;
} reading;

static void read_tokens(void *context) {
    reading *r = context;
    r->tokens = rf_preprocess(&r->kept, &r->scratch, r->path, NULL);
}

static rf_status preprocess(reading *r) {
    rf_status status = rf_attempt(read_tokens, r);
    rf_arena_free(&r->scratch);
    if (status != RF_OK) rf_arena_free(&r->kept);
    return status;
}

static void agrees_with_host(const char *path) {
    const char *words[] = {HOST_COMPILER, "-E", "-P", "-w", "-xc", path, "-o", "host.i", NULL};
    pid_t child;
    int status;
    assert_int_equal(posix_spawnp(&child, words[0], NULL, NULL, (char **)words, rf_environment()),
                     0);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    reading own = {.path = path}, host = {.path = "host.i"};
    if (preprocess(&own) != RF_OK || preprocess(&host) != RF_OK) fail_msg("%s", rf_failure_text());
    const rf_token *a = own.tokens, *b = host.tokens;
    assert(a && b);
    while (a->kind != RF_TOKEN_END && rf_tokens_match(a, b)) a++, b++;
    if (a->kind != RF_TOKEN_END || b->kind != RF_TOKEN_END)
        fail_msg("line %d gives %.*s, not %.*s", a->line, RF_SPELLING(a), RF_SPELLING(b));
    assert_true(a > own.tokens);
    rf_arena_free(&own.kept);
    rf_arena_free(&host.kept);
}

TEST(the_hard_cases_agree) { agrees_with_host(SOURCES "/macros.inc"); }

TEST(windows_text_agrees) {
    agrees_with_host(written("windows.c", "\xef\xbb\xbf#define A(x) x \\\r\n + 1\r\n#if 1\r\n"
                                          "A(2) // c\r\n#endif\r\n__LINE__"));
}

TEST(a_return_alone_ends_a_line) {
    agrees_with_host(written("mac.c", "#define A 1 // c\rA\r__LINE__\r"));
}

static unsigned seed = 1;
static int below(int n) { return rand_r(&seed) % n; }

// Macros M0 to M2 are plain, and M3 to M5 take two arguments, which are only ever given in pairs.
static void put_tangle(FILE *file, int depth, bool has_params) {
    for (int n = below(4); n > 0; n--) {
        int choice = below(has_params ? 9 : 5);
        if (choice < 2) (void)fprintf(file, " M%d", below(6));
        if (choice == 2) (void)fprintf(file, " %d", below(10));
        if (choice == 5 || choice == 6) (void)fprintf(file, " %c", 'a' + below(2));
        if (choice == 7) (void)fprintf(file, " M ## %d", below(6));
        if (choice == 8) (void)fputs(" x ## 1 ## y", file);
        if ((choice != 3 && choice != 4) || depth == 0) continue;
        if (choice == 3) (void)fprintf(file, " M%d", 3 + below(3));
        for (int i = 0; i < 2; i++) {
            (void)fputs(i ? "," : " (", file);
            put_tangle(file, depth - 1, has_params);
        }
        (void)fputs(")", file);
    }
}

TEST(random_macros_agree) {
    FILE *file = fopen("random.c", "w");
    for (int round = 0; round < 300; round++) {
        for (int m = 0; m < 6; m++) {
            (void)fprintf(file, "#undef M%d\n#define M%d%s", m, m, m < 3 ? "" : "(a, b)");
            put_tangle(file, 1, m >= 3);
            (void)fputs("\n", file);
        }
        put_tangle(file, 2, false);
        (void)fputs(";\n", file);
    }
    assert_int_equal(fclose(file), 0);
    agrees_with_host("random.c");
}

static void expect_error(const char *path, rf_status status, const char *words) {
    if (preprocess(&(reading){.path = path}) != status) fail_msg("no error with '%s'", words);
    if (!strstr(rf_failure_text(), words)) fail_msg("no '%s' in: %s", words, rf_failure_text());
}

TEST(faults_are_named_and_placed) {
    static const char *const faults[][2] = {
        {"\n  #error don't \\\n build\n", "bad.c:2:3: #error don't  build"},
        {"#if 1\n#if 0\n#endif\n", "bad.c:1:2: this has no #endif"},
        {"#endif", "no #if before"},
        {"#if 1\n#else\n#elif 1\n#endif", "after its #if's #else"},
        {"#if\n#endif", "expected a value"},
        {"#if 1 2\n#endif", "expected an operator"},
        {"#if (1\n#endif", "expected ')'"},
        {"#if 1.5\n#endif", "not a number"},
        {"#if defined(\n#endif", "needs a name"},
        {"#if defined(a\n#endif", "expected ')'"},
        {"#ifdef 3\n#endif", "needs the name of a macro"},
        {"#define", "needs the name of a macro"},
        {"#define f(", "parameters must be"},
        {"#define f(a, a)", "parameters must be"},
        {"#define f(..., a)", "parameters must be"},
        {"#define f(a) #b", "followed by a parameter"},
        {"#define f(a) a ##", "something on each side"},
        {"#define f(...) __VA_OPT__(", "in brackets"},
        {"#define f(a, b) a ## b\n f(+, -)", "bad.c:2:2: pasting '+' and '-'"},
        {"#define f(a, b)\nf(1)", "takes 2 arguments, not 1"},
        {"#define f(a, b, ...)\nf(1)", "at least 2"},
        {"#define f()\nf(1)", "takes 0 arguments"},
        {"#define f(a)\nf(1", "never closed"},
        {"#include \"absent.h\"", "no file \"absent.h\""},
        {"#include", "needs \"a file\""},
        {"#include <a", "needs \"a file\""},
        {"#include \"bad.c\"", "include itself"},
        {"#line", "needs the number"},
        {"#line 0x10", "needs the number"},
        {"#import <a>", "no directive '#import'"},
        {"#pragma push_macro(\"a\")", "use #undef"},
        {"#pragma omp parallel private(a", "do not match"},
        {"_Pragma(3)", "needs a string"},
        {"a\n/* b", "bad.c:2:1: this comment is never closed"},
    };
    for (int i = 0; i < RF_LEN(faults); i++)
        expect_error(written("bad.c", faults[i][0]), RF_ERR_COMPILE, faults[i][1]);
    expect_error("absent.c", RF_ERR_FILE, "absent.c");
    expect_error(".", RF_ERR_FILE, "not a plain file");
    assert_int_equal(truncate(written("bad.c", "int a;"), 100), 0);
    expect_error("bad.c", RF_ERR_COMPILE, "not C source");
}

TEST(limits_are_errors) {
    assert_int_equal(truncate(written("long.c", ""), RF_MAX_SOURCE_BYTES + 1), 0);
    expect_error("long.c", RF_ERR_COMPILE, "limit of 4 MiB");
    expect_error(
        written("tokens.c", "#define a(x) x x x x x x x x\n#define b(x) a(a(a(a(x))))\nb(b(b(1)))"),
        RF_ERR_COMPILE, "limit of 4 MiB");
    expect_error(written("text.c",
                         "#define a(x) #x #x\n#define b(x) a(x)\n#define c(x) b(b(b(b(b(x)))))\n"
                         "c(c(c(c(c(c(c(c(1))))))))"),
                 RF_ERR_COMPILE, "limit of 4 MiB");
    FILE *file = fopen("deep.c", "w");
    (void)fputs("#define f(x) x\n", file);
    for (int i = 0; i < 2 * 300; i++) (void)fputs(i < 300 ? "f(" : ")", file);
    assert_int_equal(fclose(file), 0);
    expect_error("deep.c", RF_ERR_COMPILE, "limit of 256");
}

TEST(conditions_see_the_machine_and_only_the_included_headers) {
    agrees_with_host(written("machine.c",
                             "#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__\nbig\n#endif\n"
                             "__SIZEOF_POINTER__ __SIZEOF_LONG__ __CHAR_BIT__"));
    reading r = {.path = written(
                     "headers.c",
                     "#include <stdio.h>\n#include <stdint.h>\n#include <endian.h>\n"
                     "#if defined INFINITY || defined INT_MAX || !defined NULL\n#error\n#endif\n"
                     "#if UINTPTR_MAX <= 0xffffffff || BYTE_ORDER == BIG_ENDIAN\n#error\n#endif\n"
                     "#include <unknown.h>\n#ifndef INFINITY\n#error\n#endif\n")};
    assert_int_equal(preprocess(&r), RF_OK);
    rf_arena_free(&r.kept);
}

TEST(conditions_are_computed_in_the_widest_types) {
    static const char *const conditions[] = {
        "(1 < 2) << 40", "!0 << 32",       "(1 && 2) + (0 || 3) << 31 > 0",
        "'a' << 40",     "U'a' - 98 > 0",  "UINT_MAX > -1",
        "UINT_MAX + 1",  "INT_MAX + 1 > 0"};
    FILE *file = fopen("wide.c", "w");
    (void)fputs("#include <limits.h>\n", file);
    for (int i = 0; i < RF_LEN(conditions); i++)
        (void)fprintf(file, "#if %s\nyes\n#else\nno\n#endif\n", conditions[i]);
    assert_int_equal(fclose(file), 0);
    agrees_with_host("wide.c");
}

TEST(lines_are_renumbered) {
    written("inner.h", "__LINE__\n#line 70 \"lost.h\"\n__LINE__ __FILE__\n");
    agrees_with_host(written("lines.c",
                             "#line 0100\n__LINE__ __FILE__\n#define AT 20 \"a\\\\b.y\"\n"
                             "#line \\\nAT\n\n__LINE__ __FILE__\n#include \"inner.h\"\n"
                             "#if __LINE__ == 23\n__LINE__ __FILE__\n#endif\n"
                             "# 7 \"marked.c\"\n__LINE__ __FILE__\n"));
}

TEST(predefined_macros_can_be_forgotten) {
    agrees_with_host(written(
        "forget.c",
        "#undef INT_MIN\n#include <limits.h>\n#include <stdbool.h>\n#undef INT_MAX\n"
        "#if defined bool && defined INT_MIN\nkept\n#endif\n"
        "#undef bool\n#undef true\n#undef __COUNTER__\n#include <limits.h>\n#include <stdbool.h>\n"
        "#if INT_MAX || defined true || defined bool || defined "
        "__COUNTER__\nwrong\n#endif\n"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hard_cases_agree),
        cmocka_unit_test(windows_text_agrees),
        cmocka_unit_test(a_return_alone_ends_a_line),
        cmocka_unit_test(random_macros_agree),
        cmocka_unit_test(faults_are_named_and_placed),
        cmocka_unit_test(limits_are_errors),
        cmocka_unit_test(conditions_are_computed_in_the_widest_types),
        cmocka_unit_test(lines_are_renumbered),
        cmocka_unit_test(predefined_macros_can_be_forgotten),
        cmocka_unit_test(conditions_see_the_machine_and_only_the_included_headers)};
    return cmocka_run_group_tests(tests, enter_folder, leave_folder);
}
