// The interpreter is the reference for everything else, so here it meets values worked by hand.
#include <string.h>

#include "ir/build.h"
#include "ir/interpret.h"
#include "support/random_ir.h"
#include "support/test.h"

static rf_arena arena;
static rf_builder builder, *const b = &builder;

static rf_instr *integer(int value) { return rf_ir_int(b, RF_I32, value); }

static void run(void (*job)(void *)) {
    rf_status status = rf_attempt(job, NULL);
    rf_arena_free(&arena);
    if (status != RF_OK) fail_msg("%s", rf_failure_text());
}

static const rf_func *returning(rf_instr *value) {
    rf_ir_exit(b, NULL, 1, &value);
    return rf_ir_finish(b);
}

static uint64_t call(const rf_func *func, const uint64_t *args) {
    uint64_t result;
    assert_int_equal(rf_interpret(func, NULL, args, &result), RF_OK);
    return result;
}

static void euclid(void *unused) {
    (void)unused;
    builder = rf_ir_begin(&arena, "gcd");
    rf_instr *x = rf_ir_param(b, RF_I32), *y = rf_ir_param(b, RF_I32);
    rf_instr *loop = rf_ir_loop(b, 2, (rf_instr *[]){x, y});
    x = b->region->params.at[0], y = b->region->params.at[1];
    rf_ir_if(b, rf_ir_op(b, LT, x, y));
    rf_ir_next(b, loop, 2, (rf_instr *[]){y, x});
    rf_ir_close(b);
    rf_ir_if(b, rf_ir_op(b, EQ, y, integer(0)));
    rf_ir_exit(b, loop, 1, &x);
    rf_ir_close(b);
    rf_ir_next(b, loop, 2, (rf_instr *[]){rf_ir_op(b, SUB, x, y), y});
    rf_ir_close(b);
    assert_int_equal(call(returning(loop->results[0]), (uint64_t[]){462, 1071}), 21);
}

TEST(carried_values_change_all_at_once) { run(euclid); }

static void fibonacci(void *unused) {
    (void)unused;
    builder = rf_ir_begin(&arena, "fibonacci");
    rf_instr *loop = rf_ir_for(b, integer(-4), rf_ir_param(b, RF_I32), integer(2), 2,
                               (rf_instr *[]){integer(1), integer(0)});
    rf_instr *const *pair = b->region->params.at + 1;
    rf_ir_next(b, loop, 2, (rf_instr *[]){rf_ir_op(b, ADD, pair[0], pair[1]), pair[0]});
    rf_ir_close(b);
    const rf_func *func = returning(loop->results[1]);
    assert_int_equal(call(func, (uint64_t[]){15}), 55);
    assert_int_equal(call(func, (uint64_t[]){(uint32_t)-4}), 0);
}

TEST(a_for_counts_with_its_sign_and_step) { run(fibonacci); }

// Each pair of types is cast, and then added, multiplied or compared.
static void integer_steps(void *unused) {
    (void)unused;
    static const rf_op ops[] = {RF_OP_ADD, RF_OP_MUL, RF_OP_LT};
    uint64_t seed = 1;
    for (int i = 0; i < 8 * 8 * 3 * 10; i++) {
        rf_dtype from = RF_I8 + i % 8, to = RF_I8 + i / 8 % 8;
        rf_op op = ops[i / 64 % 3];
        builder = rf_ir_begin(&arena, "mixed");
        rf_instr *x = rf_ir_cast(b, rf_ir_param(b, from), to), *y = rf_ir_param(b, to);
        uint64_t args[2] = {random_scalar(&seed, from)};
        args[1] = random_scalar(&seed, to);
        assert_int_equal(
            call(returning(rf_ir_apply(b, op, (rf_instr *[]){x, y})), args),
            rf_scalar_apply(op, to, (uint64_t[]){rf_scalar_cast(args[0], from, to), args[1]}));
    }
}

TEST(the_quick_integer_steps_agree_with_the_definitions) { run(integer_steps); }

static void shuffle_lanes(void *unused) {
    (void)unused;
    builder = rf_ir_begin(&arena, "lanes");
    rf_object *data = rf_ir_object(b, (rf_object){.space = RF_SPACE_GLOBAL, .type = RF_I32});
    rf_instr *lane = rf_ir_lane_id(b, RF_I32, 4), *mask = rf_ir_op(b, NE, lane, integer(1));
    rf_instr *masked = rf_ir_load(b, data, integer(0), 4, mask);
    rf_instr *reversed = rf_ir_load(b, data, rf_ir_op(b, SUB, integer(3), lane), 4, NULL);
    rf_instr *zipped = rf_ir_zip(b, masked, reversed);
    rf_ir_store(b, data, integer(4), zipped, NULL);
    rf_ir_store(b, data, lane, rf_ir_pick(b, zipped, 1, 2, 4), mask);
    rf_instr *found[2];
    for (int i = 0; i < 2; i++)
        found[i] =
            rf_ir_cast(b, rf_ir_any(b, rf_ir_op(b, EQ, masked, integer(20 + 10 * i))), RF_I32);
    rf_ir_store(b, data, integer(12), rf_ir_pack(b, 2, found), NULL);

    int32_t got[14] = {10, 20, 30, 40};
    static const int32_t want[] = {40, 20, 20, 10, 10, 40, 0, 30, 30, 20, 40, 10, 0, 1};
    assert_int_equal(rf_interpret(rf_ir_finish(b), (void *[]){got}, NULL, NULL), RF_OK);
    assert_memory_equal(got, want, sizeof want);
}

TEST(vectors_are_masked_gathered_and_rearranged) { run(shuffle_lanes); }

static void overrun(void *unused) {
    (void)unused;
    builder = rf_ir_begin(&arena, "overrun");
    rf_object *own =
        rf_ir_object(b, (rf_object){.space = RF_SPACE_PRIVATE, .type = RF_I32, .count = 3});
    const rf_func *func = returning(rf_ir_load(b, own, rf_ir_param(b, RF_I32), 1, NULL));
    uint64_t result;
    assert_int_equal(rf_interpret(func, NULL, (uint64_t[]){UINT32_MAX}, &result), RF_ERR_KERNEL);
    assert_non_null(strstr(rf_failure_text(), "element -1 of an array of 3"));
}

TEST(a_bad_index_is_an_error) { run(overrun); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(carried_values_change_all_at_once),
        cmocka_unit_test(a_for_counts_with_its_sign_and_step),
        cmocka_unit_test(the_quick_integer_steps_agree_with_the_definitions),
        cmocka_unit_test(vectors_are_masked_gathered_and_rearranged),
        cmocka_unit_test(a_bad_index_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
