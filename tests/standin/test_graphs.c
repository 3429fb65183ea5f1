// When launches become graphs, and what happens when the driver's calls then fail.
#include "device/chains.h"
#include "device/replay.h"
#include "standin/graph.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#define ASK(function) ((__typeof__(&function))dlsym(dlopen("libcuda.so.1", RTLD_LAZY), #function))()

static void repeat(chains *c, uint32_t seed, uint32_t launches, int rounds) {
    while (rounds-- > 0) run_program(c, seed, launches);
}

// Its kernels have run, and the pool has all the memory that it will need.
static chains warm_chains(void) {
    chains c = new_chains();
    run_program(&c, 1, 2 * RF_MOST_HELD);
    assert_chains_right(&c);
    return c;
}

PROCESS_TEST(what_recurs_is_one_graph_and_its_branches_overtake_each_other) {
    chains c = warm_chains();
    repeat(&c, 2, 12, 2);
    assert_int_equal(ASK(standin_live_graphs), 0);
    repeat(&c, 2, 12, 1);
    setenv("STANDIN_FAIL", "cuLaunchKernel:0:999", 1);
    rf_counters_reset();
    repeat(&c, 2, 12, 20);
    assert_chains_right(&c);
    assert_int_equal(rf_counters_get().launches, 20 * 12);
    assert_int_equal(ASK(standin_live_graphs), 1);
    assert_int_equal(ASK(standin_graph_runs), 21);
    assert_true(ASK(standin_overtakings) > 0);
}

// Each step's result is in another buffer than the last one's, which is still held.
static void step_between_buffers(rf_array x) {
    RF_ENTER();
    RF_SCOPE;
    rf_array y = x;
    for (int i = 0; i < 4; i++) assert_ok(rf_eval(y = rf_add(y, x)));
    assert_ok(rf_assign(x, y));
}

PROCESS_TEST(state_that_moves_between_two_buffers_is_in_time_not_patched) {
    rf_array x = rf_from(&(uint32_t){1}, RF_U32, RF_SHAPE(1));
    uint32_t expected = 1;
    for (int step = 0; step < 300; step++, expected *= 5) {
        if (step == 290) setenv("STANDIN_FAIL", "cuGraphExecKernelNodeSetParams_v2:0:999", 1);
        step_between_buffers(x);
        if (step >= 290) assert_int_equal(ASK(standin_live_graphs), 2);
    }
    assert_true(rf_item(x) == expected);
}

PROCESS_TEST(graphs_are_bounded_in_number) {
    chains c = warm_chains();
    for (uint32_t seed = 0; seed < 2 * RF_MOST_REPLAYS; seed++) repeat(&c, seed << 12, 10, 3);
    assert_true(ASK(standin_graph_runs) > RF_MOST_REPLAYS);
    assert_in_range(ASK(standin_live_graphs), 1, RF_MOST_REPLAYS);
    assert_chains_right(&c);
}

PROCESS_TEST(nothing_is_held_from_a_borrower_or_a_profile) {
    chains c = warm_chains();
    rf_array lent = rf_zeros(RF_F32, RF_SHAPE(4));
    assert_non_null(rf_borrow(lent, false).data);
    repeat(&c, 2, 12, 5);
    assert_ok(rf_return(lent));
    assert_ok(rf_profile_begin());
    repeat(&c, 2, 12, 5);
    rf_profile_free(rf_profile_end());
    assert_int_equal(ASK(standin_graph_runs), 0);
    assert_chains_right(&c);
}

PROCESS_TEST(if_a_graph_fails_its_launches_start_one_by_one) {
    static const char *const rules[] = {
        "cuGraphCreate:0:2", "cuGraphAddKernelNode_v2:5:2", "cuGraphInstantiateWithFlags:0:2",
        "cuGraphExecKernelNodeSetParams_v2:5:999", "cuGraphLaunch:2:999"};
    chains c = warm_chains();
    for (int i = 0; i < RF_LEN(rules); i++) {
        long runs = ASK(standin_graph_runs);
        setenv("STANDIN_FAIL", rules[i], 1);
        repeat(&c, 20 + (uint32_t)i, 12, 8);
        assert_in_range(ASK(standin_graph_runs) - runs, 0, 5);
        assert_chains_right(&c);
    }
    assert_string_equal(rf_last_error(), "");
}

PROCESS_TEST(launches_that_cannot_start_are_reported_and_not_lost) {
    chains c = warm_chains();
    setenv("STANDIN_FAIL", "cuLaunchKernel:5:999", 1);
    run_program(&c, 2, 12);
    setenv("STANDIN_FAIL", "cuLaunchKernel:0:999", 1);
    uint32_t got[LINKS];
    rf_array more = rf_add(c.arrays[0], c.arrays[1]);
    assert_int_equal(rf_sync(), RF_ERR_DEVICE);
    assert_non_null(strstr(rf_last_error(), "cuLaunchKernelEx failed"));
    assert_int_equal(rf_read(c.arrays[0], got, RF_U32, LINKS), RF_ERR_DEVICE);
    assert_int_equal(rf_eval(more), RF_ERR_DEVICE);
    assert_null(rf_borrow(c.arrays[0], false).data);
    unsetenv("STANDIN_FAIL");
    assert_chains_right(&c);
}

PROCESS_TEST(memory_is_not_given_back_under_a_held_launch) {
    setenv("RAFTER_POOL_MB", "0", 1);
    chains c = warm_chains();
    repeat(&c, 2, 40, 5);
    assert_chains_right(&c);
}

PROCESS_TEST(the_child_of_a_fork_gets_an_error) {
    chains c = warm_chains();
    repeat(&c, 2, 12, 4);
    pid_t child = fork();
    if (child == 0) {
        rf_array x = c.arrays[0], y = c.arrays[1];
        uint32_t salt = 0;
        assert_ok(rf_assign(x, RF_MAP((x ^ salt) * 31 + (y >> 1), x, y, salt)));
        _Exit(rf_eval(x) != RF_ERR_DEVICE);
    }
    finish(child);
    assert_chains_right(&c);
}

int main(void) {
    unsetenv("RAFTER_POOL_MB");
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_recurs_is_one_graph_and_its_branches_overtake_each_other),
        cmocka_unit_test(state_that_moves_between_two_buffers_is_in_time_not_patched),
        cmocka_unit_test(graphs_are_bounded_in_number),
        cmocka_unit_test(nothing_is_held_from_a_borrower_or_a_profile),
        cmocka_unit_test(if_a_graph_fails_its_launches_start_one_by_one),
        cmocka_unit_test(launches_that_cannot_start_are_reported_and_not_lost),
        cmocka_unit_test(memory_is_not_given_back_under_a_held_launch),
        cmocka_unit_test(the_child_of_a_fork_gets_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
