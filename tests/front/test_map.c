// NumPy's rules in RF_MAP expressions, and the front end's interface.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "front/front.h"
#include "ir/interpret.h"
#include "support/test.h"

extern const char rf_source_front_complex[];

typedef struct {
    rf_operand_type type;
    double value;
} operand;

// clang-format off
#define ARRAY(type, value) {{RF_##type, false}, value}
#define NUMBER(type, value) {{RF_##type, true}, value}
#define UNUSED ARRAY(BOOL, 0)
// clang-format on

static const rf_scalar_function *compile(rf_unit *unit, const char *expression, operand a,
                                         operand b) {
    const rf_scalar_function *function = NULL;
    const rf_operand_type types[] = {a.type, b.type};
    if (rf_front_map(unit, expression, "a, b", 2, types, &function) != RF_OK)
        fail_msg("%s", rf_failure_text());
    return function;
}

// Complex operands are real here, and a complex result gives the sum of its parts.
static double run(const rf_scalar_function *function, double a, double b) {
    uint64_t args[4] = {0}, results[2] = {0};
    rf_dtype result = rf_part_type(function->result);
    args[0] = rf_scalar_from_double(rf_part_type(function->operands[0]), a);
    args[rf_part_count(function->operands[0])] =
        rf_scalar_from_double(rf_part_type(function->operands[1]), b);
    assert_int_equal(rf_interpret(function->func, NULL, args, results), RF_OK);
    return rf_scalar_to_double(result, results[0]) + rf_scalar_to_double(result, results[1]);
}

TEST(types_and_values_follow_numpy) {
    static const struct {
        const char *expression;
        rf_dtype type;
        double value;
        operand a, b;
    } cases[] = {
        {"a + b", RF_I8, -56, ARRAY(I8, 100), ARRAY(I8, 100)},
        {"a + b", RF_I16, 300, ARRAY(I8, 100), ARRAY(U8, 200)},
        {"a * b", RF_F64, 6, ARRAY(I32, 2), ARRAY(F32, 3)},
        {"a + b", RF_F64, 1, ARRAY(I64, -1), ARRAY(U64, 2)},
        {"a + b", RF_F32, 3, ARRAY(F16, 1), ARRAY(BF16, 2)},
        {"a + 1", RF_F16, 2048, ARRAY(F16, 2048), UNUSED},
        {"a * 0.1", RF_F32, 3 * 0.1F, ARRAY(F32, 3), UNUSED},
        {"a / 255.0", RF_F64, 0.2, ARRAY(U8, 51), UNUSED},
        {"a * 0.5f", RF_F64, 1.5, ARRAY(I16, 3), UNUSED},
        {"a + I", RF_C64, 3, ARRAY(F32, 2), UNUSED},
        {"a * (__extension__ 1.0iF)", RF_C128, 2, ARRAY(I8, 2), UNUSED},
        {"a / (b * I)", RF_C64, -2, ARRAY(F32, 4), NUMBER(F64, 2)},
        {"a / 2 + a % 4", RF_I8, -6, ARRAY(I8, -7), UNUSED},
        {"a / b", RF_I32, 0, ARRAY(I32, 6), NUMBER(I64, 0)},
        {"-a", RF_U8, 255, ARRAY(U8, 1), UNUSED},
        {"a << 7", RF_U8, 128, ARRAY(U8, 3), UNUSED},
        {"a * (1 + 2 * b)", RF_F32, 10, ARRAY(F32, 2), NUMBER(I64, 2)},
        {"a * sqrt(4) * M_PI", RF_F32, 2 * (float)M_PI, ARRAY(F32, 1), UNUSED},
        {"a > 0 ? a : 0.5", RF_F32, 0.5, ARRAY(F32, -1), UNUSED},
        {"a * (a > 0 ? 1.0 : b)", RF_F32, -0.25, ARRAY(F32, -1), NUMBER(F64, 0.25)},
        {"a > 0 ? 1 : 0", RF_I64, 1, ARRAY(F32, 1), UNUSED},
        {"a + b", RF_F64, 3.5, NUMBER(I64, 1), NUMBER(F64, 2.5)},
        {"a + a", RF_I64, 2, NUMBER(BOOL, 1), UNUSED},
        {"(double)a * b", RF_F64, 6, ARRAY(F32, 2), ARRAY(F32, 3)},
        {"a + (int)1", RF_I32, 128, ARRAY(I8, 127), UNUSED},
        {"(uint8_t)b + a", RF_U8, 45, ARRAY(U8, 1), NUMBER(I64, 300)},
        {"fmin(a, ((double)1.79769313486231570814527423731704357e+308L))", RF_F32, 1, ARRAY(F32, 1),
         UNUSED},
        {"({ __typeof__(a) t = a; __auto_type k = 2.0; t * k; })", RF_F32, 6, ARRAY(F32, 3),
         UNUSED},

        {"a < b && !(a == 2) || false", RF_BOOL, 1, ARRAY(F32, 1), ARRAY(I8, 2)},
        {"a == 0.1", RF_BOOL, 1, ARRAY(F32, 0.1), UNUSED},
        {"a < 300", RF_BOOL, 1, ARRAY(I8, 100), UNUSED},
        {"a > b", RF_BOOL, 1, ARRAY(U8, 0), NUMBER(I64, -1)},
        {"a < b", RF_BOOL, 1, ARRAY(I64, -1), ARRAY(U64, 1)},
        {"a > -1", RF_BOOL, 1, ARRAY(U64, 0), UNUSED},
        {"a + 1 == b", RF_BOOL, 0, ARRAY(I64, 0x1p60), ARRAY(U64, 0x1p60)},
        {"a + b", RF_BOOL, 1, ARRAY(BOOL, 1), ARRAY(BOOL, 1)},
        {"~a", RF_BOOL, 0, ARRAY(BOOL, 1), UNUSED},
        {"a + 1", RF_I64, 2, ARRAY(BOOL, 1), UNUSED},
        {"(a > 0) - (a < 0)", RF_I8, -1, ARRAY(F32, -3), UNUSED},

        {"sqrt(a)", RF_F16, 3, ARRAY(U8, 9), UNUSED},
        {"sqrt(a)", RF_F32, 3, ARRAY(I16, 9), UNUSED},
        {"rsqrt(a)", RF_BF16, 0.5, ARRAY(BF16, 4), UNUSED},
        {"rsqrtf(a)", RF_F32, 0.5, ARRAY(F64, 4), UNUSED},
        {"sqrt(a)", RF_C64, 2, ARRAY(C64, -4), UNUSED},
        {"pow(a, 0.5)", RF_F64, 3, ARRAY(U8, 9), UNUSED},
        {"b / (a * I)", RF_C64, -2, ARRAY(F32, 2), NUMBER(F64, 4)},
        {"pow(a, 3)", RF_F32, 8, ARRAY(F32, 2), UNUSED},
        {"ldexp(a, b)", RF_F16, 12, ARRAY(F16, 3), ARRAY(I32, 2)},
        {"nextafter(a, 2)", RF_F16, 1 + 0x1p-10, ARRAY(F16, 1), UNUSED},
        {"isnormal(a)", RF_BOOL, 0, ARRAY(F16, 1e-6), UNUSED},
        {"abs(a)", RF_I8, 3, ARRAY(I8, -3), UNUSED},
        {"abs(a)", RF_F32, 2.5, ARRAY(F32, -2.5), UNUSED},
        {"fabs(a + 4 * I)", RF_F32, 5, ARRAY(C64, 3), UNUSED},
        {"cimag(conj(a * I)) + creal(a)", RF_F32, 0, ARRAY(C64, 3), UNUSED},
        {"isnan(a) & __builtin_isinf_sign(b)", RF_BOOL, 1, ARRAY(C64, NAN), ARRAY(F32, -INFINITY)},
        {"__builtin_tgmath(expf, exp, expl, ((a)))", RF_F16, 1, ARRAY(F16, 0), UNUSED},
        {"__tg_exp((__typeof__(__tg_promote((a))))(a))", RF_F32, 1, ARRAY(F32, 0), UNUSED},
    };
    for (int i = 0; i < RF_LEN(cases); i++) {
        const rf_scalar_function *f = compile(NULL, cases[i].expression, cases[i].a, cases[i].b);
        double value = run(f, cases[i].a.value, cases[i].b.value);
        if (f->result != cases[i].type || value != cases[i].value)
            fail_msg("case %d, %s, gives %s %.17g", i, cases[i].expression,
                     rf_dtype_name(f->result), value);
    }
}

typedef struct {
    int doubles, accesses, roots;
} census;

static void count(const rf_instr *instr, void *context) {
    census *c = context;
    c->doubles += instr->type == RF_F64;
    c->accesses += instr->object != NULL;
    c->roots += instr->op == RF_OP_HYPOT || instr->op == RF_OP_SQRT;
}

static census census_of(const rf_scalar_function *function) {
    census c = {0};
    rf_ir_walk(&function->func->body, count, &c);
    return c;
}

static rf_unit *unit_of(const char *source) {
    rf_unit *unit = NULL;
    assert_int_equal(rf_unit_add(&unit, source, "test.c", 1, 0), RF_OK);
    return unit;
}

static const operand floats = ARRAY(F32, 0), number = NUMBER(F64, 0);

TEST(a_number_with_one_use_is_passed_in_that_type) {
    rf_unit *unit = unit_of("float half(float x) { return x / 2; }");
    static const char *const single[] = {"b * a + b",   "-b * a",        "fmax(a, b) < 0.5",
                                         "half(b) + a", "a > 0 ? b : a", "a * I * b"};
    for (int i = 0; i < RF_LEN(single); i++) {
        const rf_scalar_function *f = compile(unit, single[i], floats, number);
        assert_int_equal(f->operands[1], RF_F32);
        assert_int_equal(census_of(f).doubles, 0);
    }
    assert_int_equal(compile(unit, "a * b + (double)a * b", floats, number)->operands[1], RF_F64);
    assert_true(run(compile(unit, "a * (b / 1e300)", floats, number), 3, 2e300) == 6);
}

TEST(plain_code_leaves_no_memory_behind) {
    rf_unit *unit = unit_of(
        "int mandel(float complex c) { float complex z = c;"
        "  for (int n = 0; n < 80; n++) { if (cabsf(z) > 2) return n; z = z * z + c; } return 80; }"
        "typedef struct { float v[3]; int n; } vec;"
        "static void scale(vec *p, float k) { for (int i = 0; i < 3; i++) p->v[i] *= k; p->n++; }"
        "float mixed(float x) { vec a = {{x, 1, 2}}, b = a, *p = &a; scale(p, x); p = &b;"
        "  switch ((int)x) { case 1: x++; case 2: goto out; } scale(p, 2);"
        "  out: return a.v[0] + b.v[2] + a.n; }");
    census c = census_of(compile(unit, "mandel(a + b * I)", floats, floats));
    assert_int_equal(c.accesses + c.roots + c.doubles, 0);
    c = census_of(compile(unit, "mixed(a)", floats, floats));
    assert_int_equal(c.accesses + c.doubles, 0);
}

TEST(halves_are_rounded_in_functions) {
    rf_unit *unit = unit_of("float f(float x) { _Float16 h = x; h += 1; return h + sizeof h; }");
    assert_true(run(compile(unit, "f(a)", floats, floats), 2049, 0) == 2050);
}

TEST(the_cache_is_keyed_by_content) {
    char text[1024] = "a + b";
    const rf_scalar_function *sum = compile(NULL, text, floats, floats);
    assert_ptr_equal(sum, compile(NULL, "a + b", floats, floats));
    assert_ptr_not_equal(sum, compile(NULL, text, floats, number));
    text[2] = '-';
    assert_true(run(compile(NULL, text, floats, floats), 5, 3) == 2);
    (void)snprintf(text, sizeof text, "%900s", "a * b");
    assert_ptr_equal(compile(NULL, text, floats, floats), compile(NULL, text, floats, floats));
    assert_true(run(compile(unit_of("enum { K = 1 };"), "a + K", floats, floats), 0, 0) == 1);
    assert_true(run(compile(unit_of("enum { K = 2 };"), "a + K", floats, floats), 0, 0) == 2);
}

TEST(pieces_are_read_in_order) {
    rf_unit *unit = NULL;
    assert_int_equal(rf_unit_add(&unit, "real f(real x) { return x + K; }", "a.c", 9, 2), RF_OK);
    assert_int_equal(rf_unit_add(&unit, "typedef float real; enum { K = 4 };", "a.h", 1, 1), RF_OK);
    assert_true(run(compile(unit, "f(a)", floats, floats), 1, 0) == 5);
    assert_int_equal(rf_unit_add(&unit, "real g(void) { return f(2); }", "a.c", 20, 3), RF_OK);
    assert_true(run(compile(unit, "g()", floats, floats), 0, 0) == 6);
}

TEST(shipped_functions_are_generic) {
    static const char source[] = "#include <math.h>\n// A comment.\n"
                                 "rf_elem f(rf_elem x, int n) { /* Too. */ return pow(x, n); }";
    const rf_scalar_function *f = NULL;
    assert_int_equal(rf_front_shipped(source, "f", RF_F32, &f), RF_OK);
    assert_true(f->result == RF_F32 && f->operands[1] == RF_I32 && run(f, 2, 3) == 8);
    assert_int_equal(census_of(f).doubles, 0);
    assert_int_equal(rf_front_shipped(rf_source_front_complex, "rf_cdiv", RF_F64, &f), RF_OK);
    assert_true(f->result == RF_C128 && run(f, 3, 2) == 1.5);
    assert_int_equal(rf_front_shipped(source, "absent", RF_F32, &f), RF_ERR_COMPILE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_and_values_follow_numpy),
        cmocka_unit_test(a_number_with_one_use_is_passed_in_that_type),
        cmocka_unit_test(plain_code_leaves_no_memory_behind),
        cmocka_unit_test(halves_are_rounded_in_functions),
        cmocka_unit_test(the_cache_is_keyed_by_content),
        cmocka_unit_test(pieces_are_read_in_order),
        cmocka_unit_test(shipped_functions_are_generic),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
