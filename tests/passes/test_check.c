// The check device finds a planted fault of each kind, and nothing in sound kernels.
#include <string.h>

#include "device/device.h"
#include "ir/build.h"
#include "support/test.h"

enum { COUNT = 128, BLOCK = 64, BYTES = COUNT * sizeof(int32_t) };

static rf_device *device;
static rf_arena arena;
static rf_builder builder, *const b = &builder;
static rf_object *in, *out;
static rf_instr *thread, *block, *global;

// `in` holds 0, 1, 2, ... and `out` starts unset.
static rf_span spans[2];
static rf_launch launch;

static rf_instr *integer(int value) { return rf_ir_int(b, RF_I32, value); }
static rf_instr *plus(rf_instr *x, int y) { return rf_ir_op(b, ADD, x, integer(y)); }
static rf_instr *at(rf_object *a, rf_instr *index) { return rf_ir_load(b, a, index, 1, NULL); }
static void put(rf_object *a, rf_instr *index, rf_instr *x) { rf_ir_store(b, a, index, x, NULL); }
static void if_below(rf_instr *x, int end) { rf_ir_if(b, rf_ir_op(b, LT, x, integer(end))); }

static rf_object *array(rf_space space, int count, const char *name) {
    return rf_ir_object(b,
                        (rf_object){.space = space, .type = RF_I32, .count = count, .name = name});
}

static void return_unless_below(rf_instr *x, int end) {
    if_below(x, end);
    rf_ir_else(b);
    rf_ir_exit(b, NULL, 0, NULL);
    rf_ir_close(b);
}

static void statement(int line, const char *text) {
    rf_place place = {"demo.c", "demo", rf_clone_text(&arena, text, strlen(text)), line};
    b->place = rf_clone(&arena, &place, 1, sizeof place);
}

static void build(void *body) {
    builder = rf_ir_begin(&arena, "kernel");
    in = array(RF_SPACE_GLOBAL, 0, "in");
    out = array(RF_SPACE_GLOBAL, 0, "out");
    thread = rf_ir_position(b, RF_OP_THREAD_ID, 0);
    block = rf_ir_position(b, RF_OP_BLOCK_ID, 0);
    global = rf_ir_op(b, ADD, rf_ir_op(b, MUL, block, integer(BLOCK)), thread);
    (*(void (**)(void))body)();
    rf_ir_finish(b);
}

static rf_status run(void (*body)(void)) {
    rf_kernel *kernel;
    assert_int_equal(rf_attempt(build, &body), RF_OK);
    assert_int_equal(rf_device_kernel(device, b->func, &kernel), RF_OK);
    rf_arena_free(&arena);
    return rf_device_launch(device, kernel, &launch);
}

static void expect_finding(void (*body)(void), const char *words) {
    assert_int_equal(run(body), RF_ERR_KERNEL);
    if (!strstr(rf_failure_text(), words)) fail_msg("the finding is: %s", rf_failure_text());
}

static void expect_none(void (*body)(void)) {
    if (run(body) != RF_OK) fail_msg("%s", rf_failure_text());
}

static int output(int index) {
    int32_t values[COUNT];
    assert_int_equal(rf_buffer_read(spans[1], values, BYTES), RF_OK);
    return values[index];
}

static void renew_output(bool mapped) {
    rf_buffer_release(spans[1].buffer);
    assert_int_equal(rf_buffer_new(device, BYTES, mapped, &spans[1].buffer), RF_OK);
}

static int set_up(void **state) {
    (void)state;
    int32_t values[COUNT];
    for (int i = 0; i < COUNT; i++) values[i] = i;
    spans[0] = spans[1] = (rf_span){0};
    launch =
        (rf_launch){.blocks = {COUNT / BLOCK, 1, 1}, .threads = {BLOCK, 1, 1}, .globals = spans};
    return rf_device_find("check", &device) ||
           rf_buffer_new(device, BYTES, false, &spans[0].buffer) ||
           rf_buffer_new(device, BYTES, false, &spans[1].buffer) ||
           rf_buffer_write(spans[0], values, BYTES);
}

static int tear_down(void **state) {
    (void)state;
    for (int i = 0; i < 2; i++) rf_buffer_release(spans[i].buffer);
    return 0;
}

// ---- Sound kernels

static void clear_output(void) { put(out, global, integer(0)); }

static void sum_by_warps_and_blocks(void) {
    rf_object *partial = array(RF_SPACE_SHARED, 2, "partial");
    rf_instr *sum = at(in, global);
    for (int mask = 16; mask; mask /= 2)
        sum = rf_ir_op(b, ADD, sum, rf_ir_shuffle_xor(b, sum, integer(mask)));
    if_below(rf_ir_op(b, AND, thread, integer(31)), 1);
    put(partial, rf_ir_op(b, SHR, thread, integer(5)), sum);
    rf_ir_close(b);
    rf_ir_barrier(b);
    return_unless_below(thread, 2);
    rf_ir_atomic(b, RF_OP_ATOMIC_ADD, out, integer(0), at(partial, thread));
}

TEST(a_reduction_is_sound_and_right) {
    expect_none(clear_output);
    expect_none(sum_by_warps_and_blocks);
    assert_int_equal(output(0), COUNT * (COUNT - 1) / 2);
}

static void number_the_threads(void) {
    rf_instr *index = integer(0), *digits = integer(0);
    for (int i = 0; i < 6; i++) {
        rf_instr *id = rf_ir_position(b, i < 3 ? RF_OP_BLOCK_ID : RF_OP_THREAD_ID, i % 3);
        rf_instr *extent = rf_ir_position(b, i < 3 ? RF_OP_BLOCK_COUNT : RF_OP_BLOCK_DIM, i % 3);
        index = rf_ir_op(b, ADD, rf_ir_op(b, MUL, index, extent), id);
        digits = rf_ir_op(b, ADD, rf_ir_op(b, MUL, digits, integer(10)), id);
    }
    put(out, index, digits);
}

TEST(grids_have_three_axes_and_limits) {
    launch = (rf_launch){.blocks = {2, 3, 2}, .threads = {1, 2, 4}, .globals = spans};
    expect_none(number_the_threads);
    assert_int_equal(output(95), 121013);
    assert_int_equal(output(21), 10011);
    expect_finding(clear_output, "thread (0, 1, 0) of block (0, 0, 0) writes out[0]");
    launch.blocks[1] = 65536;
    expect_finding(clear_output, "65536 blocks along y");
    launch = (rf_launch){.blocks = {1, 1, 1}, .threads = {32, 33, 1}, .globals = spans};
    expect_finding(clear_output, "32 x 33 x 1 threads");
}

// ---- Bounds and alignment

static void read_the_next(void) {
    statement(7, "out[i] = in[i + 1]");
    put(out, global, at(in, plus(global, 1)));
}

static void write_the_previous(void) { put(out, plus(global, -1), thread); }
static void overrun_shared(void) { put(array(RF_SPACE_SHARED, 63, "tile"), thread, thread); }
static void overrun_private(void) { put(array(RF_SPACE_PRIVATE, 3, "own"), thread, thread); }

TEST(accesses_out_of_bounds_are_found) {
    expect_finding(read_the_next, "out of bounds: thread 63 of block 1 reads in[128], of 128 "
                                  "elements, at `out[i] = in[i + 1]` (demo.c:7, in demo)");
    expect_finding(write_the_previous, "out of bounds: thread 0 of block 0 writes out[-1]");
    expect_finding(overrun_shared, "out of bounds: thread 63 of block 0 writes tile[63]");
    expect_finding(overrun_private, "out of bounds: thread 3 of block 0 writes own[3]");
}

static void copy_in_fours(void) {
    return_unless_below(global, 8);
    rf_instr *index = rf_ir_op(b, MUL, global, integer(4));
    put(out, index, rf_ir_load(b, in, index, 4, NULL));
}

TEST(misaligned_vectors_are_found) {
    spans[0].offset = 16;
    expect_none(copy_in_fours);
    assert_int_equal(output(31), 35);
    spans[0].offset = 8;
    expect_finding(copy_in_fours, "misaligned: thread 0 of block 0 reads in[0]");
}

// ---- Unset memory

static void increment(void) { put(out, global, plus(at(out, global), 1)); }

TEST(global_memory_is_unset_until_written) {
    expect_finding(increment, "unset memory: thread 0 of block 0 reads out[0]");
    assert_int_equal(rf_buffer_copy(spans[1], spans[0], BYTES - 1), RF_OK);
    expect_finding(increment, "unset memory: thread 63 of block 1 reads out[127]");
    assert_int_equal(rf_buffer_copy(spans[1], spans[0], BYTES), RF_OK);
    expect_none(increment);
    assert_int_equal(output(127), 128);
    renew_output(false);
    expect_finding(increment, "reads out[0]");
    renew_output(true);
    memset(spans[1].buffer->host, 0, 5 * sizeof(int32_t));
    expect_finding(increment, "reads out[5]");
}

static void set_in_the_first_block_only(rf_object *object, rf_instr *index) {
    if_below(block, 1);
    put(object, index, thread);
    rf_ir_close(b);
    put(out, global, at(object, index));
}

static void inherit_shared(void) {
    set_in_the_first_block_only(array(RF_SPACE_SHARED, BLOCK, "tile"), thread);
}

static void inherit_private(void) {
    set_in_the_first_block_only(array(RF_SPACE_PRIVATE, 1, "own"), integer(0));
}

TEST(local_memory_is_unset_in_each_block) {
    expect_finding(inherit_shared, "unset memory: thread 0 of block 1 reads tile[0]");
    expect_finding(inherit_private, "unset memory: thread 0 of block 1 reads own[0]");
}

// ---- Races

static int barriers;

static void rotate_twice(void) {
    rf_object *tile = array(RF_SPACE_SHARED, BLOCK, "tile");
    rf_instr *value = thread, *left = rf_ir_op(b, AND, plus(thread, -1), integer(BLOCK - 1));
    put(tile, thread, value);
    rf_ir_barrier(b);
    for (int i = 0; i < 2; i++) {
        statement(3, "v = tile[left]");
        value = at(tile, left);
        if (barriers > 0) rf_ir_barrier(b);
        statement(4, "tile[t] = v");
        put(tile, thread, value);
        if (barriers > 1) rf_ir_barrier(b);
    }
    put(out, global, value);
}

TEST(races_in_a_block_are_found) {
    barriers = 0;
    expect_finding(rotate_twice,
                   "race: thread 0 of block 0 writes tile[0] at `tile[t] = v` "
                   "(demo.c:4, in demo), and with no barrier between them thread 1 "
                   "of block 0 reads tile[0] at `v = tile[left]` (demo.c:3, in demo)");
    barriers = 1;
    expect_finding(rotate_twice, "race: ");
    barriers = 2;
    expect_none(rotate_twice);
    assert_int_equal(output(BLOCK + 1), BLOCK - 1);
}

// The writer is also the first reader, and a shuffle is no barrier.
static void all_read_and_the_first_writes(void) {
    rf_instr *value = rf_ir_shuffle_xor(b, at(in, block), integer(1));
    return_unless_below(thread, 1);
    put(in, block, value);
}

static void blocks_write_alike(void) {
    rf_ir_barrier(b);
    put(out, thread, block);
}

static void the_last_block_writes_what_all_read(void) {
    rf_instr *value = at(in, thread);
    rf_ir_barrier(b);
    if_below(block, 1);
    rf_ir_else(b);
    put(in, thread, value);
    rf_ir_close(b);
}

static void read_during_atomics(void) {
    rf_ir_atomic(b, RF_OP_ATOMIC_ADD, in, integer(0), thread);
    put(out, global, at(in, integer(0)));
}

TEST(races_in_global_memory_are_found) {
    expect_finding(all_read_and_the_first_writes, "race: thread 31 of block 0 reads in[0]");
    expect_finding(blocks_write_alike, "in the same launch thread 0 of block 1 writes out[0]");
    expect_finding(the_last_block_writes_what_all_read, "race: thread 0 of block 0 reads in[0]");
    expect_finding(read_during_atomics, "thread 1 of block 0 atomically updates in[0]");
}

TEST(a_written_global_may_overlap_no_other) {
    rf_span same[] = {spans[0], {spans[0].buffer, 32 * sizeof(int32_t)}};
    launch.globals = same;
    expect_none(copy_in_fours);
    same[1].offset -= 16;
    expect_finding(copy_in_fours, "overlap: kernel writes out, which overlaps in");
}

// ---- Threads that part

static void return_before_a_barrier(void) {
    return_unless_below(thread, 40);
    statement(9, "rf_barrier()");
    rf_ir_barrier(b);
}

static void wait_at_two_barriers(void) {
    if_below(thread, 32);
    rf_ir_barrier(b);
    rf_ir_else(b);
    rf_ir_barrier(b);
    rf_ir_close(b);
}

TEST(a_barrier_needs_every_thread) {
    expect_finding(return_before_a_barrier,
                   "a barrier that not all threads reach: thread 40 of block 0 has returned, "
                   "while thread 0 of block 0 waits at `rf_barrier()` (demo.c:9, in demo)");
    expect_finding(wait_at_two_barriers, "thread 32 of block 0 waits at BARRIER");
}

static void return_before_a_shuffle(void) {
    return_unless_below(thread, 40);
    put(out, global, rf_ir_shuffle_xor(b, thread, integer(1)));
}

static void shuffle_in_a_branch(void) {
    if_below(thread, 40);
    rf_ir_shuffle_xor(b, thread, integer(1));
    rf_ir_close(b);
    rf_ir_barrier(b);
}

TEST(a_shuffle_needs_the_threads_of_its_warp_that_have_not_returned) {
    expect_none(return_before_a_shuffle);
    assert_int_equal(output(38), 39);
    expect_finding(shuffle_in_a_branch,
                   "a warp operation that not all threads reach: thread 40 of block 0 waits");
}

#define CHECK_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        CHECK_TEST(a_reduction_is_sound_and_right),
        CHECK_TEST(grids_have_three_axes_and_limits),
        CHECK_TEST(accesses_out_of_bounds_are_found),
        CHECK_TEST(misaligned_vectors_are_found),
        CHECK_TEST(global_memory_is_unset_until_written),
        CHECK_TEST(local_memory_is_unset_in_each_block),
        CHECK_TEST(races_in_a_block_are_found),
        CHECK_TEST(races_in_global_memory_are_found),
        CHECK_TEST(a_written_global_may_overlap_no_other),
        CHECK_TEST(a_barrier_needs_every_thread),
        CHECK_TEST(a_shuffle_needs_the_threads_of_its_warp_that_have_not_returned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
