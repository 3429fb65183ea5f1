// The stand-in finds the faults that it is trusted to find.
#include "device/harness.h"

#include <stdlib.h>

enum { ELEMENTS = 66, THREADS = 64 };

static rf_builder b;
static rf_object *x;
static int data[ELEMENTS];

static rf_instr *number(int value) { return rf_ir_int(&b, RF_I32, value); }
static rf_instr *shifted(int by) { return rf_ir_op(&b, ADD, thread_index(&b), number(by)); }
static rf_instr *load(rf_object *object, rf_instr *i) { return rf_ir_load(&b, object, i, 1, NULL); }
static void give(rf_instr *value) { rf_ir_store(&b, x, thread_index(&b), value, NULL); }

static rf_object *shared(void) {
    return rf_ir_object(&b,
                        (rf_object){.space = RF_SPACE_SHARED, .type = RF_I32, .count = THREADS});
}

static void write_just_past_the_end(void) { rf_ir_store(&b, x, shifted(3), number(1), NULL); }
static void read_past_the_end(void) { give(load(x, shifted(5))); }
static void read_past_a_shared_array(void) { give(load(shared(), shifted(1))); }
static void exceed_the_launch_bounds(void) { b.func->block_threads = THREADS / 2; }

static void load_a_misaligned_vector(void) {
    give(rf_ir_pick(&b, rf_ir_load(&b, x, number(2), 4, NULL), 0, 1, 1));
}

static void split_a_warp_at_a_shuffle(void) {
    rf_ir_if(&b, rf_ir_op(&b, LT, thread_index(&b), number(40)));
    give(rf_ir_shuffle_xor(&b, thread_index(&b), number(1)));
    rf_ir_close(&b);
    rf_ir_barrier(&b);
}

static void split_a_block_at_a_barrier(void) {
    rf_ir_if(&b, rf_ir_op(&b, LT, thread_index(&b), number(32)));
    rf_ir_barrier(&b);
    rf_ir_close(&b);
    rf_ir_barrier(&b);
}

static void leave_out_a_barrier(void) {
    rf_object *tile = shared();
    rf_ir_store(&b, tile, thread_index(&b), number(7), NULL);
    give(load(tile, number(THREADS - 1)));
}

typedef struct {
    void (*build)(void);
    const char *message; // NULL if it only reads poison.
} planted_fault;

static const planted_fault *planted;

static void run_planted(rf_arena *arena) {
    b = rf_ir_begin(arena, "faulty");
    x = new_global(&b, RF_I32);
    planted->build();
    rf_status status =
        run_kernel(rf_ir_finish(&b), line_of(1, THREADS), &(host_array){data, sizeof data});
    if (planted->message) {
        assert_int_not_equal(status, RF_OK);
        assert_fails(status, status, planted->message);
    } else {
        assert_ok(status);
        assert_int_equal(data[0], -1);
    }
}

static void run_planted_job(void) { run_job(run_planted); }

TEST(each_planted_fault_is_found) {
    static const planted_fault faults[] = {
        {write_just_past_the_end, "error 700"},       {read_past_the_end, "error 700"},
        {read_past_a_shared_array, "error 700"},      {load_a_misaligned_vector, "error 716"},
        {split_a_warp_at_a_shuffle, "error 719"},     {split_a_block_at_a_barrier, "error 719"},
        {exceed_the_launch_bounds, "cuLaunchKernel"}, {leave_out_a_barrier, NULL},
    };
    for (planted = faults; planted < faults + RF_LEN(faults); planted++)
        finish(start(run_planted_job));
}

PROCESS_TEST(fresh_memory_is_poisoned_and_work_waits) {
    rf_buffer *mapped;
    assert_ok(rf_buffer_new(test_device(), sizeof(int), true, &mapped));
    assert_ok(launch_adder(5, mapped));
    assert_int_equal(*(int *)mapped->host, -1);
    assert_ok(rf_device_wait_all());
    assert_int_equal(*(int *)mapped->host, 4);
}

int main(void) {
    setenv("RAFTER_POOL_MB", "0", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_planted_fault_is_found),
        cmocka_unit_test(fresh_memory_is_poisoned_and_work_waits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
