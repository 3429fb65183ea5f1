// Nothing waits that need not. The stand-in runs work only when a wait needs it, so a read that has
// not arrived shows that its stream was left alone.
#include "base/error.h"
#include "support/arrays.h"

#include <stdio.h>

enum { N = 1000, MIB = 1 << 20 };

static int failures;
static float *flag; // Pinned.

// Sets the flag when the current stream gets this far.
static void plant_flag(void) {
    *flag = 0;
    assert_int_equal(rf_read_async(rf_ones(RF_F32, RF_SHAPE(1)), flag, RF_F32, 1), RF_OK);
}

static void assert_flag_waited_until_now(void) {
    assert_true(*flag == 0);
    assert_int_equal(rf_sync(), RF_OK);
    assert_true(*flag == 1);
}

static rf_array filled(float value) { return stored(rf_full(RF_F32, RF_SHAPE(N), value)); }

TEST(one_stream_needs_no_event) {
    RF_SCOPE;
    setenv("STANDIN_FAIL", "cuEventCreate:0:999", 1);
    rf_array x = VECTOR(RF_F32, 1, 2, 3);
    for (int k = 0; k < 100; k++) assert_each(rf_sum(rf_mul(x, k), RF_ALL), 6 * k);
    assert_each(x, 1 + i);
    rf_stream_use(rf_stream_new());
    assert_each(rf_add(x, 1), 2 + i); // Nor does a value that the host has waited for.
    unsetenv("STANDIN_FAIL");
}

TEST(writes_and_takes_do_not_wait) {
    RF_SCOPE;
    rf_array x = filled(2), index = VECTOR(RF_I64, 5);
    plant_flag();
    rf_array total = rf_sum(x, RF_ALL);
    for (int k = 0; k < 1000; k++) rf_from(&k, RF_I32, RF_SHAPE(1));
    for (int k = 0; k < 100; k++) stored(rf_take(x, index, 0));
    char *large = calloc(8, MIB);
    rf_from(large, RF_U8, RF_SHAPE(8 * MIB));
    assert_int_equal(rf_read_async(total, large, RF_F32, 1), RF_OK);
    assert_flag_waited_until_now();
    assert_true(*(float *)large == 2 * N);
    free(large);
}

TEST(a_take_does_not_wait_for_a_result_that_was_moved_to_the_device) {
    RF_SCOPE;
    rf_array x = filled(2), index = VECTOR(RF_I64, 5), total = rf_sum(x, RF_ALL);
    assert_each(total, 2 * N);
    plant_flag();
    stored(rf_mul(x, total));
    stored(rf_take(x, index, 0));
    assert_flag_waited_until_now();
}

TEST(readers_do_not_wait_for_each_other_nor_for_what_came_after_the_writer) {
    RF_SCOPE;
    rf_stream a = rf_stream_new(), b = rf_stream_new();
    rf_stream_use(a);
    rf_array x = filled(2);
    plant_flag();
    stored(rf_mul(x, 2));
    rf_stream_use(b);
    assert_each(rf_mul(x, 3), 6);
    assert_flag_waited_until_now();
}

TEST(the_pool_does_not_tie_streams_together) {
    RF_SCOPE;
    static float sent[N], received[N];
    rf_stream streams[4];
    for (int k = 0; k < 4; k++) streams[k] = rf_stream_new();
    rf_stream_use(streams[0]);
    plant_flag();
    for (int k = 0; k < 12; k++) {
        RF_SCOPE;
        rf_stream_use(streams[k % 4]);
        rf_array y = stored(rf_add(rf_from_async(sent, RF_F32, RF_SHAPE(N)), k));
        if (k == 11) rf_read_async(y, received, RF_F32, N);
    }
    for (int k = 1; k < 4; k++) assert_int_equal(rf_stream_sync(streams[k]), RF_OK);
    assert_true(received[0] == 11);
    assert_flag_waited_until_now();
}

TEST(a_new_stream_does_not_inherit_a_freed_ones_work) {
    {
        RF_SCOPE;
        rf_stream_use(rf_stream_new());
        plant_flag();
    }
    RF_SCOPE;
    assert_int_equal(rf_stream_sync(rf_stream_new()), RF_OK);
    assert_int_equal(rf_stream_sync(RF_DEFAULT_STREAM), RF_OK);
    assert_flag_waited_until_now();
}

TEST(pinned_memory_is_not_staged) {
    RF_SCOPE;
    float *pinned = rf_pinned_alloc(sizeof *pinned);
    *pinned = 1;
    rf_array x = rf_from_async(pinned, RF_F32, RF_SHAPE(1));
    *pinned = 2; // Against the rules, to see when it is read.
    rf_pinned_free(pinned);
    assert_each(x, 2);
}

TEST(large_reads_make_do_with_the_blocks_that_they_have) {
    RF_SCOPE;
    enum { COUNT = MIB + 3 };
    int32_t *values = malloc(COUNT * sizeof *values);
    for (int i = 0; i < COUNT; i++) values[i] = i;
    rf_array x = rf_from(values, RF_I32, RF_SHAPE(COUNT));
    for (int trip = 0; trip < 8; trip++) {
        if (trip == 1) setenv("STANDIN_FAIL", "cuMemHostAlloc:0:2", 1);
        if (trip == 4) unsetenv("STANDIN_FAIL");
        memset(values, 0, COUNT * sizeof *values);
        assert_int_equal(rf_read(x, values, RF_I32, COUNT), RF_OK);
        for (int i = 0; i < COUNT; i++) assert_int_equal(values[i], i);
    }
    free(values);
}

TEST(a_stream_takes_work_only_for_its_own_gpu) {
    RF_SCOPE;
    rf_stream stream = rf_stream_new();
    rf_stream_use(stream);
    plant_flag();
    rf_event planted = rf_event_record();
    assert_int_equal(rf_use("cuda:1"), RF_OK);
    assert_each(filled(3), 3);
    assert_true(*flag == 0);
    assert_int_equal(rf_stream_wait(RF_DEFAULT_STREAM, planted), RF_OK);
    assert_int_equal(rf_stream_sync(RF_DEFAULT_STREAM), RF_OK);
    assert_true(*flag == 1);

    rf_array x = filled(3);
    assert_fails(rf_adopt(rf_borrow(x, false), RF_F32, RF_SHAPE(N), "cuda:0", NULL, NULL),
                 RF_ERR_ARGUMENT, "memory of cuda:1");
    rf_return(x);
    assert_int_equal(rf_use("cuda:0"), RF_OK);
}

static rf_status use_two_streams(float *result) {
    RF_SCOPE;
    static const float sent[] = {1, 2};
    RF_TRY(rf_stream_use(rf_stream_new()));
    rf_array x = rf_from_async(sent, RF_F32, RF_SHAPE(2));
    RF_TRY(rf_stream_use(rf_stream_new()));
    RF_TRY(rf_read_async(rf_sum(x, RF_ALL), result, RF_F32, 1));
    return rf_event_sync(rf_event_record());
}

TEST(whichever_call_fails_the_answer_is_right_or_an_error) {
    static float result;
    int refused = 0;
    assert_int_equal(use_two_streams(&result), RF_OK);
    for (int call = 1; call <= 50; call++) {
        char rule[32];
        (void)snprintf(rule, sizeof rule, "*:%d:999", call);
        setenv("STANDIN_FAIL", rule, 1);
        result = 0;
        rf_status status = use_two_streams(&result);
        unsetenv("STANDIN_FAIL");
        assert_true(status == RF_OK ? result == 3 : status == RF_ERR_DEVICE);
        refused += status != RF_OK;
        assert_int_equal(rf_sync(), RF_OK);
        assert_int_equal(rf_counters_get().bytes_live, 0);
    }
    assert_in_range(refused, 10, 45);
}

int main(void) {
    unsetenv("RAFTER_POOL_MB"); // Giving memory back waits for every stream.
    setenv("STANDIN_GPUS", "2", 1);
    rf_on_error(count_failure, &failures);
    if (!(flag = rf_pinned_alloc(sizeof *flag))) return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_stream_needs_no_event),
        cmocka_unit_test(writes_and_takes_do_not_wait),
        cmocka_unit_test(a_take_does_not_wait_for_a_result_that_was_moved_to_the_device),
        cmocka_unit_test(readers_do_not_wait_for_each_other_nor_for_what_came_after_the_writer),
        cmocka_unit_test(the_pool_does_not_tie_streams_together),
        cmocka_unit_test(a_new_stream_does_not_inherit_a_freed_ones_work),
        cmocka_unit_test(pinned_memory_is_not_staged),
        cmocka_unit_test(large_reads_make_do_with_the_blocks_that_they_have),
        cmocka_unit_test(a_stream_takes_work_only_for_its_own_gpu),
        cmocka_unit_test(whichever_call_fails_the_answer_is_right_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
