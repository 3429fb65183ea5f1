#include <math.h>
#include <string.h>

#include "ir/copy.h"
#include "support/test.h"

static rf_arena arena;

static void inline_a_function_with_two_returns(void *text) {
    rf_builder b = rf_ir_begin(&arena, "halve_if_large");
    rf_instr *x = rf_ir_param(&b, RF_F32);
    rf_ir_if(&b, rf_ir_op(&b, LT, x, rf_ir_int(&b, RF_F32, 4)));
    rf_ir_exit(&b, NULL, 1, &x);
    rf_ir_close(&b);
    rf_ir_exit(&b, NULL, 1, (rf_instr *[]){rf_ir_op(&b, MUL, x, rf_ir_float(&b, RF_F32, 0.5))});
    const rf_func *callee = rf_ir_finish(&b);

    b = rf_ir_begin(&arena, "caller");
    rf_instr *result;
    rf_ir_inline(&b, callee, (rf_instr *[]){rf_ir_param(&b, RF_F32)}, &result);
    rf_ir_exit(&b, NULL, 1, &result);
    rf_ir_print(text, rf_ir_finish(&b));
}

TEST(returns_become_exits_of_a_block) {
    rf_text text = {.arena = &arena};
    assert_int_equal(rf_attempt(inline_a_function_with_two_returns, &text), RF_OK);
    assert_non_null(strstr(text.data, "float32 = BLOCK #1"));
    assert_non_null(strstr(text.data, "EXIT #1 %0"));
    assert_non_null(strstr(text.data, "MUL %0, 0.5"));
    rf_arena_free(&arena);
}

static void use_a_value_outside_its_region(void *unused) {
    (void)unused;
    rf_builder b = rf_ir_begin(&arena, "bad");
    rf_instr *x = rf_ir_param(&b, RF_I32);
    rf_ir_block(&b);
    rf_instr *inner = rf_ir_op(&b, NEG, x);
    rf_ir_close(&b);
    rf_ir_exit(&b, NULL, 1, &inner);
    rf_ir_finish(&b);
}

TEST(the_verifier_refuses_a_value_out_of_sight) {
    assert_int_equal(rf_attempt(use_a_value_outside_its_region, NULL), RF_ERR_COMPILE);
    assert_non_null(strstr(rf_failure_text(), "out of sight"));
    rf_arena_free(&arena);
}

TEST(what_c_leaves_undefined_has_a_value) {
    uint64_t least = (uint64_t)INT64_MIN;
    assert_int_equal(rf_scalar_apply(RF_OP_DIV, RF_I64, (uint64_t[]){least, UINT64_MAX}), least);
    assert_int_equal(rf_scalar_apply(RF_OP_DIV, RF_I32, (uint64_t[]){6, 0}), 0);
    assert_int_equal(rf_scalar_apply(RF_OP_SHR, RF_I8, (uint64_t[]){0x80, 200}), 0xff);
    assert_int_equal(rf_scalar_from_double(RF_I16, -1e9), 0x8000);
    assert_int_equal(rf_scalar_from_double(RF_U64, 1e30), UINT64_MAX);
    assert_int_equal(rf_scalar_from_double(RF_I64, NAN), 0);
}

TEST(every_half_survives_a_round_trip_and_ties_go_to_even) {
    for (rf_dtype type = RF_F16; type <= RF_BF16; type++)
        for (uint16_t bits = 0; !isinf(rf_half_to_float(type, bits)); bits++) {
            double low = rf_half_to_float(type, bits), high = rf_half_to_float(type, bits + 1);
            assert_int_equal(rf_half_from_double(type, -low), bits | 0x8000);
            if (!isinf(high))
                assert_int_equal(rf_half_from_double(type, (low + high) / 2), bits + bits % 2);
        }
    assert_true(rf_half_to_float(RF_F16, 0x7bff) == 65504);
    assert_int_equal(rf_half_from_double(RF_F16, 65520), 0x7c00);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(returns_become_exits_of_a_block),
        cmocka_unit_test(the_verifier_refuses_a_value_out_of_sight),
        cmocka_unit_test(what_c_leaves_undefined_has_a_value),
        cmocka_unit_test(every_half_survives_a_round_trip_and_ties_go_to_even),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
