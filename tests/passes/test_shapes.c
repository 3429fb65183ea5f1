// Functions written as the front end writes them come out as one would write them by hand.
#include <string.h>

#include "ir/interpret.h"
#include "passes/passes.h"
#include "support/test.h"

static rf_arena arena;
static rf_builder builder, *const b = &builder;

// ---- C, as the front end spells it

static rf_instr *integer(int value) { return rf_ir_int(b, RF_I32, value); }
static rf_instr *real(double value) { return rf_ir_float(b, RF_F32, value); }

static rf_object *array(rf_space space, rf_dtype type, int count) {
    return rf_ir_object(b, (rf_object){.space = space, .type = type, .count = count});
}

static rf_instr *at(rf_object *a, rf_instr *index) { return rf_ir_load(b, a, index, 1, NULL); }
static void put(rf_object *a, rf_instr *index, rf_instr *x) { rf_ir_store(b, a, index, x, NULL); }
static rf_instr *get(rf_object *v) { return at(v, integer(0)); }
static void set(rf_object *v, rf_instr *value) { put(v, integer(0), value); }

static rf_object *variable(rf_instr *value) {
    rf_object *v = array(RF_SPACE_PRIVATE, value->type, 1);
    set(v, value);
    return v;
}

static void return_value(rf_instr *value) { rf_ir_exit(b, NULL, 1, &value); }

static void return_if(rf_instr *condition, rf_instr *value) {
    rf_ir_if(b, condition);
    return_value(value);
    rf_ir_close(b);
}

static void leave_if(rf_instr *condition, rf_instr *block) {
    rf_ir_if(b, condition);
    rf_ir_exit(b, block, 0, NULL);
    rf_ir_close(b);
}

typedef struct {
    rf_object *counter;
    int step;
    rf_instr *whole, *body;
} c_loop;

// for (i = first; i compare bound; i += step), with the comparison mirrored if the step is
// negative.
static c_loop begin_for(rf_instr *first, rf_op compare, rf_instr *bound, int step) {
    c_loop loop = {.counter = variable(first), .step = step};
    loop.whole = rf_ir_block(b);
    rf_ir_loop(b, 0, NULL);
    rf_instr *i = rf_ir_cast(b, get(loop.counter), bound->type);
    rf_instr *args[] = {step > 0 ? i : bound, step > 0 ? bound : i};
    leave_if(rf_ir_op(b, NOT, rf_ir_apply(b, compare, args)), loop.whole);
    loop.body = rf_ir_block(b);
    return loop;
}

static c_loop begin_count(rf_instr *end) { return begin_for(integer(0), RF_OP_LT, end, 1); }

static void end_for(c_loop loop) {
    rf_ir_close(b);
    set(loop.counter, rf_ir_op(b, ADD, get(loop.counter), integer(loop.step)));
    rf_ir_close(b);
    rf_ir_close(b);
}

// ---- Checks

static const rf_func *simplified(void) {
    return rf_contract(&arena, rf_simplify(&arena, rf_ir_finish(b)));
}

static void put_shape(rf_text *text, const rf_region *region) {
    RF_EACH_INSTR (instr, region) {
        rf_text_printf(text, "%s%s", instr == region->first ? "" : " ", rf_ops[instr->op].name);
        int passed = instr->body[0] ? instr->body[0]->params.count : 0;
        if (rf_ops[instr->op].effect == RF_JUMPS) passed = instr->arg_count;
        if (passed) rf_text_printf(text, "%d", passed);
        for (int side = 0; side < 2 && instr->body[side]; side++) {
            rf_text_puts(text, "{");
            put_shape(text, instr->body[side]);
            rf_text_puts(text, "}");
        }
    }
}

// The operations in order. A loop shows how many params it has, and a jump how many values.
static const char *shape_of(const rf_func *func) {
    rf_text text = {.arena = &arena};
    put_shape(&text, &func->body);
    return text.data;
}

static int count_of(const rf_func *func, const char *word) {
    int count = 0;
    for (const char *p = shape_of(func); (p = strstr(p, word)); p++) count++;
    return count;
}

static int call(const rf_func *func, int argument) {
    uint64_t bits = rf_scalar_from_int(func->body.params.at[0]->type, argument), result;
    assert_int_equal(rf_interpret(func, NULL, &bits, &result), RF_OK);
    return (int)rf_scalar_to_int(func->result_types[0], result);
}

static void run(void (*job)(void *)) {
    rf_status status = rf_attempt(job, NULL);
    rf_arena_free(&arena);
    if (status != RF_OK) fail_msg("%s", rf_failure_text());
}

// A test that runs as a job, with a function begun.
#define SHAPE(name)                           \
    static void name##_body(void);            \
    static void name##_job(void *unused) {    \
        (void)unused;                         \
        builder = rf_ir_begin(&arena, #name); \
        name##_body();                        \
    }                                         \
    TEST(name) { run(name##_job); }           \
    static void name##_body(void)

// ---- Loops

SHAPE(mandelbrot_is_one_counted_loop) {
    rf_instr *cr = rf_ir_param(b, RF_F32), *ci = rf_ir_param(b, RF_F32);
    rf_object *zr = variable(cr), *zi = variable(ci);
    c_loop n = begin_count(integer(80));
    rf_instr *size = rf_ir_op(b, HYPOT, get(zr), get(zi));
    return_if(rf_ir_op(b, LT, real(2), size), get(n.counter));
    rf_instr *x = get(zr), *y = get(zi), *xx = rf_ir_op(b, MUL, x, x), *yy = rf_ir_op(b, MUL, y, y);
    set(zr, rf_ir_op(b, ADD, rf_ir_op(b, SUB, xx, yy), cr));
    set(zi, rf_ir_op(b, ADD, rf_ir_op(b, ADD, rf_ir_op(b, MUL, x, y), rf_ir_op(b, MUL, x, y)), ci));
    end_for(n);
    return_value(integer(80));
    assert_string_equal(shape_of(simplified()), "BLOCK{FOR3{HYPOT LT IF{EXIT1}{EXIT} "
                                                "MUL NEG FMA ADD MUL FMA NEXT2} EXIT1} EXIT1");
}

SHAPE(a_small_system_steps_in_registers) {
    rf_instr *h = rf_ir_param(b, RF_F32);
    rf_object *u = array(RF_SPACE_PRIVATE, RF_F32, 3), *slope = array(RF_SPACE_PRIVATE, RF_F32, 3);
    for (int i = 0; i < 3; i++) put(u, integer(i), rf_ir_param(b, RF_F32));
    c_loop step = begin_count(integer(1000)), i = begin_count(integer(3));
    rf_instr *neighbour =
        rf_ir_op(b, REM, rf_ir_op(b, ADD, get(i.counter), integer(1)), integer(3));
    put(slope, get(i.counter), rf_ir_op(b, SIN, at(u, neighbour)));
    end_for(i);
    i = begin_count(rf_ir_int(b, RF_U64, 3)); // As with sizeof.
    rf_instr *k = get(i.counter);
    put(u, k, rf_ir_op(b, ADD, at(u, k), rf_ir_op(b, MUL, h, at(slope, k))));
    end_for(i);
    end_for(step);
    return_value(at(u, integer(0)));
    const rf_func *func = simplified();
    assert_string_equal(shape_of(func), "FOR4{SIN SIN SIN FMA FMA FMA NEXT3} EXIT1");
    assert_int_equal(func->objects.count, 0);
}

SHAPE(a_falling_loop_over_a_table_unrolls) {
    static const float coefficients[] = {2, 3, 4, 5};
    rf_object *table = rf_ir_object(
        b,
        (rf_object){.space = RF_SPACE_CONSTANT, .type = RF_F32, .count = 4, .data = coefficients});
    rf_instr *x = rf_ir_param(b, RF_F32);
    rf_object *sum = variable(at(table, integer(3)));
    c_loop i = begin_for(integer(2), RF_OP_LE, integer(0), -1);
    set(sum, rf_ir_op(b, ADD, rf_ir_op(b, MUL, get(sum), x), at(table, get(i.counter))));
    end_for(i);
    return_value(get(sum));
    const rf_func *func = simplified();
    assert_string_equal(shape_of(func), "FMA FMA FMA EXIT1");
    assert_int_equal(call(func, 10), 5432);
}

SHAPE(a_triangular_nest_with_a_running_index_unrolls) {
    rf_instr *x = rf_ir_param(b, RF_I32);
    rf_object *packed = array(RF_SPACE_PRIVATE, RF_I32, 10), *k = variable(integer(0));
    c_loop i = begin_count(integer(4)), j = begin_for(integer(0), RF_OP_LE, get(i.counter), 1);
    put(packed, get(k), rf_ir_op(b, ADD, x, get(j.counter)));
    set(k, rf_ir_op(b, ADD, get(k), integer(1)));
    end_for(j);
    end_for(i);
    return_value(at(packed, integer(8)));
    const rf_func *func = simplified();
    assert_string_equal(shape_of(func), "ADD EXIT1");
    assert_int_equal(call(func, 40), 42);
}

SHAPE(an_array_that_stays_in_memory_unrolls_nothing) {
    rf_instr *x = rf_ir_param(b, RF_I32);
    rf_object *a = array(RF_SPACE_PRIVATE, RF_I32, 4);
    c_loop i = begin_count(integer(4));
    put(a, get(i.counter), x);
    end_for(i);
    return_value(at(a, x));
    assert_string_equal(shape_of(simplified()), "FOR1{STORE NEXT} LOAD EXIT1");
}

SHAPE(a_counter_that_could_overflow_makes_no_for) {
    c_loop i = begin_for(integer(INT32_MAX - 3), RF_OP_LT, rf_ir_param(b, RF_I32), 2);
    return_if(rf_ir_op(b, LT, get(i.counter), integer(0)), integer(-1));
    end_for(i);
    return_value(integer(1));
    const rf_func *func = simplified();
    assert_string_equal(shape_of(func),
                        "LOOP1{LT NOT IF{EXIT1}{EXIT} LT IF{EXIT1}{EXIT} ADD NEXT1} EXIT1");
    assert_int_equal(call(func, INT32_MAX), -1);
}

// Gives the last count, having stopped after as many trips as its argument says.
static const rf_func *limited_loop(int first, rf_op compare, rf_dtype compared, int bound,
                                   int step) {
    builder = rf_ir_begin(&arena, "limited");
    rf_object *fuel = variable(rf_ir_param(b, RF_I32));
    c_loop i = begin_for(integer(first), compare, rf_ir_int(b, compared, bound), step);
    leave_if(rf_ir_op(b, EQ, get(fuel), integer(0)), i.whole);
    set(fuel, rf_ir_op(b, SUB, get(fuel), integer(1)));
    end_for(i);
    return_value(get(i.counter));
    return rf_ir_finish(b);
}

SHAPE(counters_keep_their_meaning_at_the_edges_of_their_type) {
    static const int edges[] = {INT32_MIN, INT32_MIN + 1, INT32_MIN + 4, -2,       0,
                                5,         INT32_MAX - 4, INT32_MAX - 1, INT32_MAX};
    static const int steps[] = {-3, -1, 1, 3};
    static const rf_dtype types[] = {RF_I32, RF_U64, RF_I8};
    int counted = 0, cases = 9 * 9 * 4 * 3 * 2;
    for (int i = 0; i < cases; i++) {
        const rf_func *func = limited_loop(edges[i % 9], i < cases / 2 ? RF_OP_LT : RF_OP_LE,
                                           types[i / 324 % 3], edges[i / 9 % 9], steps[i / 81 % 4]);
        const rf_func *simple = rf_simplify(&arena, func);
        assert_int_equal(call(simple, 9), call(func, 9));
        counted += count_of(simple, "FOR");
        rf_arena_free(&arena);
    }
    assert_in_range(counted, cases / 4, cases / 2);
}

SHAPE(continue_and_steady_values_leave_no_trace) {
    rf_instr *n = rf_ir_param(b, RF_I32);
    rf_object *sum = variable(integer(0)), *steady = variable(n);
    c_loop i = begin_count(n);
    set(steady, get(steady));
    leave_if(rf_ir_op(b, EQ, get(i.counter), integer(2)), i.body);
    set(sum, rf_ir_op(b, ADD, get(sum), get(steady)));
    end_for(i);
    return_value(get(sum));
    const rf_func *func = simplified();
    assert_string_equal(shape_of(func), "FOR2{EQ ADD SELECT NEXT1} EXIT1");
    assert_int_equal(call(func, 5), 20);
}

// ---- Branches

SHAPE(early_returns_become_selects) {
    rf_instr *x = rf_ir_param(b, RF_F32);
    return_if(rf_ir_op(b, LT, x, real(0)), real(0));
    return_if(rf_ir_op(b, LT, real(1), x), real(1));
    return_value(x);
    assert_string_equal(shape_of(simplified()), "LT LT SELECT SELECT EXIT1");
}

SHAPE(a_logical_and_is_an_and) {
    rf_instr *x = rf_ir_param(b, RF_I32);
    rf_object *both = variable(integer(0));
    rf_ir_if(b, rf_ir_op(b, LT, integer(0), x));
    set(both, rf_ir_cast(b, rf_ir_op(b, LT, x, integer(9)), RF_I32));
    rf_ir_close(b);
    return_value(rf_ir_op(b, NE, get(both), integer(0)));
    assert_string_equal(shape_of(simplified()), "LT LT AND EXIT1");
}

SHAPE(dear_work_and_loads_stay_behind_their_branches) {
    rf_object *data = array(RF_SPACE_GLOBAL, RF_F32, 0);
    rf_instr *x = rf_ir_param(b, RF_F32);
    rf_ir_if(b, rf_ir_op(b, LT, x, real(0)));
    return_value(rf_ir_op(b, EXP, x));
    rf_ir_close(b);
    return_if(rf_ir_op(b, LT, x, real(1)), x);
    return_value(get(data));
    assert_string_equal(shape_of(simplified()),
                        "LT IF{EXP EXIT1}{LT IF{EXIT1}{LOAD EXIT1} EXIT1} EXIT1");
}

SHAPE(constant_branches_go_and_unset_variables_are_zero) {
    rf_instr *x = rf_ir_param(b, RF_I32);
    rf_object *unset = array(RF_SPACE_PRIVATE, RF_I32, 1);
    return_if(rf_ir_op(b, NE, get(unset), integer(0)), rf_ir_op(b, DIV, x, x));
    return_value(x);
    assert_string_equal(shape_of(simplified()), "EXIT1");
}

// Were every variable passed by every jump, this would take hundreds of millions of values.
SHAPE(many_variables_and_exits_take_little_room) {
    enum { COUNT = 10000 };
    rf_instr *x = rf_ir_param(b, RF_I32);
    c_loop i = begin_count(x);
    for (int k = 1; k <= COUNT; k++) {
        rf_object *v = variable(rf_ir_op(b, ADD, get(i.counter), integer(k)));
        return_if(rf_ir_op(b, EQ, get(v), x), integer(k));
    }
    end_for(i);
    return_value(integer(0));
    const rf_func *func = simplified();
    assert_in_range(func->value_count, COUNT, 8 * COUNT);
    assert_int_equal(call(func, COUNT + 3), COUNT);
}

// ---- Contraction and pruning

SHAPE(a_product_with_two_consumers_is_not_fused) {
    rf_instr *x = rf_ir_param(b, RF_F32), *y = rf_ir_param(b, RF_F32);
    rf_instr *product = rf_ir_op(b, MUL, x, y);
    return_value(rf_ir_op(b, SUB, product, rf_ir_op(b, MAX, product, y)));
    assert_string_equal(shape_of(simplified()), "MUL MAX SUB EXIT1");
}

SHAPE(fused_differences_keep_their_signs) {
    rf_instr *x = rf_ir_param(b, RF_F32);
    rf_instr *left = rf_ir_op(b, SUB, rf_ir_op(b, MUL, x, x), real(7));
    rf_instr *right = rf_ir_op(b, SUB, left, rf_ir_op(b, MUL, x, real(3)));
    return_value(rf_ir_op(b, SUB, real(1000), rf_ir_op(b, MUL, right, x)));
    const rf_func *func = simplified();
    assert_int_equal(count_of(func, "FMA"), 3);
    assert_int_equal(call(func, 10), 1000 - (10 * 10 - 7 - 10 * 3) * 10);
}

SHAPE(pruning_a_kernel_keeps_its_effects) {
    rf_object *in = array(RF_SPACE_GLOBAL, RF_F32, 0), *out = array(RF_SPACE_GLOBAL, RF_F32, 0);
    rf_object *unread = array(RF_SPACE_SHARED, RF_F32, 32),
              *total = array(RF_SPACE_SHARED, RF_F32, 1);
    array(RF_SPACE_GLOBAL, RF_I8, 0);
    rf_instr *t = rf_ir_position(b, RF_OP_THREAD_ID, 0), *four = rf_ir_load(b, in, t, 4, NULL);
    rf_instr *loop = rf_ir_for(b, t, integer(99), integer(1), 2, (rf_instr *[]){four, four});
    rf_instr *const *carried = b->region->params.at + 1, *unused = rf_ir_op(b, EXP, carried[0]);
    rf_ir_next(b, loop, 2, (rf_instr *[]){unused, rf_ir_op(b, NEG, carried[1])});
    rf_ir_close(b);
    put(unread, t, rf_ir_pick(b, loop->results[0], 0, 1, 1));
    rf_instr *x = rf_ir_shuffle_xor(b, rf_ir_pick(b, loop->results[1], 2, 1, 1), integer(1));
    rf_ir_atomic(b, RF_OP_ATOMIC_ADD, total, integer(0), x);
    rf_ir_barrier(b);
    rf_ir_atomic(b, RF_OP_ATOMIC_ADD, out, t, get(total));
    const rf_func *func = rf_prune(&arena, rf_ir_finish(b));
    assert_string_equal(shape_of(func), "THREAD_ID LOAD FOR2{NEG NEXT1} PICK SHUFFLE_XOR "
                                        "ATOMIC_ADD BARRIER LOAD ATOMIC_ADD EXIT");
    assert_int_equal(func->objects.count, 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mandelbrot_is_one_counted_loop),
        cmocka_unit_test(a_small_system_steps_in_registers),
        cmocka_unit_test(a_falling_loop_over_a_table_unrolls),
        cmocka_unit_test(a_triangular_nest_with_a_running_index_unrolls),
        cmocka_unit_test(an_array_that_stays_in_memory_unrolls_nothing),
        cmocka_unit_test(a_counter_that_could_overflow_makes_no_for),
        cmocka_unit_test(counters_keep_their_meaning_at_the_edges_of_their_type),
        cmocka_unit_test(continue_and_steady_values_leave_no_trace),
        cmocka_unit_test(early_returns_become_selects),
        cmocka_unit_test(a_logical_and_is_an_and),
        cmocka_unit_test(dear_work_and_loads_stay_behind_their_branches),
        cmocka_unit_test(constant_branches_go_and_unset_variables_are_zero),
        cmocka_unit_test(many_variables_and_exits_take_little_room),
        cmocka_unit_test(a_product_with_two_consumers_is_not_fused),
        cmocka_unit_test(fused_differences_keep_their_signs),
        cmocka_unit_test(pruning_a_kernel_keeps_its_effects),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
