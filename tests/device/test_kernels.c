// What kernels do besides arithmetic: parameters, grids, vectors, tables, barriers, shuffles,
// atomics.
#include "harness.h"

#include <float.h>

#define EACH_TYPE(type) for (rf_dtype type = RF_BOOL; type <= RF_F64; type++)

static rf_instr *number(rf_builder *b, int value) { return rf_ir_int(b, RF_I32, value); }

// Finite, and unlike its neighbours in every byte.
static uint64_t pattern(rf_dtype type, int i) {
    uint64_t bits = (uint64_t)(i + 1) * 0x9e3779b97f4a7c15U >> (64 - 8 * rf_dtype_size(type));
    if (type == RF_BOOL) return bits >> 7;
    return rf_is_float(type) ? bits & ~(UINT64_C(1) << (8 * rf_dtype_size(type) - 2)) : bits;
}

static uint64_t get(host_array array, rf_dtype type, int i) {
    uint64_t bits = 0;
    memcpy(&bits, (char *)array.data + (size_t)i * rf_dtype_size(type), rf_dtype_size(type));
    return bits;
}

static void set(host_array array, rf_dtype type, int i, uint64_t bits) {
    memcpy((char *)array.data + (size_t)i * rf_dtype_size(type), &bits, rf_dtype_size(type));
}

static host_array zeros(rf_arena *arena, rf_dtype type, int count) {
    size_t size = rf_dtype_size(type);
    return (host_array){rf_alloc(arena, (size_t)count, size), (size_t)count * size};
}

static host_array patterned(rf_arena *arena, rf_dtype type, int count) {
    host_array array = zeros(arena, type, count);
    for (int i = 0; i < count; i++) set(array, type, i, pattern(type, i));
    return array;
}

static void need_warps(void) {
    if (test_device()->target.warp == 1) skip();
}

JOB_TEST(parameters_and_tables_of_every_type_arrive) {
    rf_builder b = rf_ir_begin(arena, "arrive");
    uint64_t params[RF_DTYPE_END];
    host_array arrays[RF_DTYPE_END];
    EACH_TYPE(type) {
        rf_object *out = new_global(&b, type);
        rf_object *table = rf_ir_object(&b, (rf_object){.space = RF_SPACE_CONSTANT,
                                                        .type = type,
                                                        .count = 3,
                                                        .data = patterned(arena, type, 3).data});
        rf_instr *i = thread_index(&b), *last = rf_ir_op(&b, EQ, i, number(&b, 2));
        rf_instr *listed = rf_ir_load(&b, table, i, 1, NULL);
        rf_ir_store(&b, out, i, rf_ir_op(&b, SELECT, last, rf_ir_param(&b, type), listed), NULL);
        params[type - RF_BOOL] = pattern(type, 9);
        arrays[type - RF_BOOL] = zeros(arena, type, 3);
    }
    rf_launch launch = line_of(3, 1);
    launch.params = params;
    assert_ok(run_kernel(rf_ir_finish(&b), launch, arrays));
    EACH_TYPE(type) {
        for (int i = 0; i < 3; i++)
            assert_int_equal(get(arrays[type - RF_BOOL], type, i), pattern(type, i == 2 ? 9 : i));
    }
}

JOB_TEST(every_thread_of_a_three_dimensional_grid_runs_once) {
    rf_builder b = rf_ir_begin(arena, "grid");
    rf_object *out = new_global(&b, RF_I32);
    rf_instr *index = number(&b, 0);
    for (int axis = 0; axis < 3; axis++) {
        index = rf_ir_op(&b, MUL, index, rf_ir_position(&b, RF_OP_BLOCK_COUNT, axis));
        index = rf_ir_op(&b, ADD, index, rf_ir_position(&b, RF_OP_BLOCK_ID, axis));
        index = rf_ir_op(&b, MUL, index, rf_ir_position(&b, RF_OP_BLOCK_DIM, axis));
        index = rf_ir_op(&b, ADD, index, rf_ir_position(&b, RF_OP_THREAD_ID, axis));
    }
    rf_ir_atomic(&b, RF_OP_ATOMIC_ADD, out, index, number(&b, 1));
    bool wide = test_device()->target.block_threads > 1;
    rf_launch launch = {.blocks = {2, 3, 5}, .threads = {wide ? 7 : 1, wide ? 4 : 1, wide ? 2 : 1}};
    int count = wide ? 30 * 56 : 30;
    host_array runs = zeros(arena, RF_I32, count);
    assert_ok(run_kernel(rf_ir_finish(&b), launch, &runs));
    for (int i = 0; i < count; i++) assert_int_equal(get(runs, RF_I32, i), 1);
}

enum { MOST_LANES = 16, MOST_VECTOR_BYTES = 64 };

static bool is_vector(rf_dtype type, int lanes) {
    return lanes <= MOST_LANES && lanes * (int)rf_dtype_size(type) <= MOST_VECTOR_BYTES;
}

// The vector of each length starts at the element with that number, and is reversed in place.
JOB_TEST(vectors_of_every_type_and_length_move) {
    rf_builder b = rf_ir_begin(arena, "vectors");
    host_array arrays[RF_DTYPE_END];
    EACH_TYPE(type) {
        rf_object *x = new_global(&b, type);
        arrays[type - RF_BOOL] = patterned(arena, type, 2 * MOST_LANES);
        for (int lanes = 2; is_vector(type, lanes); lanes *= 2) {
            rf_instr *vector = rf_ir_load(&b, x, number(&b, lanes), lanes, NULL),
                     *reversed[MOST_LANES];
            for (int i = 0; i < lanes; i++)
                reversed[i] = rf_ir_pick(&b, vector, lanes - 1 - i, 1, 1);
            rf_ir_store(&b, x, number(&b, lanes), rf_ir_pack(&b, lanes, reversed), NULL);
        }
    }
    assert_ok(run_kernel(rf_ir_finish(&b), line_of(1, 1), arrays));
    EACH_TYPE(type) {
        for (int lanes = 1; lanes <= MOST_LANES; lanes *= 2) {
            for (int i = 0; i < lanes; i++) {
                int source = lanes + (is_vector(type, lanes) ? lanes - 1 - i : i);
                assert_int_equal(get(arrays[type - RF_BOOL], type, lanes + i),
                                 pattern(type, source));
            }
        }
    }
}

JOB_TEST(a_barrier_makes_shared_memory_visible) {
    need_warps();
    int threads = test_device()->target.block_threads;
    rf_builder b = rf_ir_begin(arena, "reverse");
    b.func->block_threads = threads;
    rf_object *x = new_global(&b, RF_F64);
    rf_object *tile =
        rf_ir_object(&b, (rf_object){.space = RF_SPACE_SHARED, .type = RF_F64, .count = threads});
    rf_instr *own = rf_ir_position(&b, RF_OP_THREAD_ID, 0);
    rf_ir_store(&b, tile, own, rf_ir_load(&b, x, thread_index(&b), 1, NULL), NULL);
    rf_ir_barrier(&b);
    rf_instr *opposite = rf_ir_op(&b, SUB, number(&b, threads - 1), own);
    rf_ir_store(&b, x, thread_index(&b), rf_ir_load(&b, tile, opposite, 1, NULL), NULL);
    host_array array = patterned(arena, RF_F64, 3 * threads);
    assert_ok(run_kernel(rf_ir_finish(&b), line_of(3, threads), &array));
    for (int i = 0; i < 3 * threads; i++)
        assert_int_equal(get(array, RF_F64, i), pattern(RF_F64, i ^ (threads - 1)));
}

JOB_TEST(shuffles_carry_every_type) {
    need_warps();
    int threads = 2 * test_device()->target.warp;
    rf_builder b = rf_ir_begin(arena, "shuffle");
    host_array arrays[RF_DTYPE_END];
    EACH_TYPE(type) {
        rf_object *x = new_global(&b, type);
        rf_instr *own = rf_ir_load(&b, x, thread_index(&b), 1, NULL);
        rf_ir_store(&b, x, thread_index(&b), rf_ir_shuffle_xor(&b, own, number(&b, (int)type)),
                    NULL);
        arrays[type - RF_BOOL] = patterned(arena, type, threads);
    }
    assert_ok(run_kernel(rf_ir_finish(&b), line_of(1, threads), arrays));
    EACH_TYPE(type) {
        for (int i = 0; i < threads; i++)
            assert_int_equal(get(arrays[type - RF_BOOL], type, i), pattern(type, i ^ (int)type));
    }
}

// Threads take tickets from five neighbouring counters, which count down so that carries would
// spread.
JOB_TEST(atomic_adds_of_every_type_give_each_old_value_once) {
    enum { COUNTERS = 5, TICKETS = 96, THREADS = COUNTERS * TICKETS };
    rf_builder b = rf_ir_begin(arena, "tickets");
    host_array arrays[2 * RF_DTYPE_END], *next = arrays;
    for (rf_dtype type = RF_I8; type <= RF_F64; type++) {
        rf_object *counters = new_global(&b, type), *tickets = new_global(&b, type);
        rf_instr *counter = rf_ir_op(&b, REM, thread_index(&b), number(&b, COUNTERS));
        rf_instr *old =
            rf_ir_atomic(&b, RF_OP_ATOMIC_ADD, counters, counter, rf_ir_int(&b, type, -1));
        rf_ir_store(&b, tickets, thread_index(&b), old, NULL);
        *next = zeros(arena, type, COUNTERS);
        for (int i = 0; i < COUNTERS; i++)
            set(*next, type, i, rf_scalar_from_int(type, TICKETS + i));
        next[1] = zeros(arena, type, THREADS);
        next += 2;
    }
    int warp = test_device()->target.warp;
    assert_ok(run_kernel(rf_ir_finish(&b), line_of(THREADS / warp, warp), arrays));
    next = arrays;
    for (rf_dtype type = RF_I8; type <= RF_F64; type++, next += 2) {
        bool taken[COUNTERS][TICKETS] = {0};
        for (int i = 0; i < COUNTERS; i++)
            assert_int_equal(get(next[0], type, i), rf_scalar_from_int(type, i));
        for (int i = 0; i < THREADS; i++) {
            int64_t ticket = rf_scalar_to_int(type, get(next[1], type, i)) - i % COUNTERS - 1;
            assert_in_range(ticket, 0, TICKETS - 1);
            assert_false(taken[i % COUNTERS][ticket]);
            taken[i % COUNTERS][ticket] = true;
        }
    }
}

JOB_TEST(atomic_adds_keep_subnormals) {
    rf_builder b = rf_ir_begin(arena, "tiny");
    rf_ir_atomic(&b, RF_OP_ATOMIC_ADD, new_global(&b, RF_F32), number(&b, 0),
                 rf_ir_float(&b, RF_F32, FLT_TRUE_MIN));
    int warp = test_device()->target.warp;
    host_array sum = zeros(arena, RF_F32, 1);
    assert_ok(run_kernel(rf_ir_finish(&b), line_of(4, warp), &sum));
    assert_int_equal(get(sum, RF_F32, 0), 4 * warp);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(parameters_and_tables_of_every_type_arrive),
        cmocka_unit_test(every_thread_of_a_three_dimensional_grid_runs_once),
        cmocka_unit_test(vectors_of_every_type_and_length_move),
        cmocka_unit_test(a_barrier_makes_shared_memory_visible),
        cmocka_unit_test(shuffles_carry_every_type),
        cmocka_unit_test(atomic_adds_of_every_type_give_each_old_value_once),
        cmocka_unit_test(atomic_adds_keep_subnormals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
