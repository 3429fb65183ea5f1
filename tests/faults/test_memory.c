// Each allocation of each scenario is refused in turn. The result must be right or a clear error,
// the same work must then succeed, and nothing may be left behind.
//
// Arguments, with wildcards, pick cases by name. With none, the first run of a long scenario has
// only a sample of its later requests refused, since each takes a process. So do those of a
// format's library in any run, since they are all alike.
#include <fnmatch.h>
#include <limits.h>

#include "allocations.h"
#include "base/system.h"
#include "trial.h"

enum { RIGHT, NOTHING_REFUSED, WRONG, REPEATS = 4, MOST_REPORTS = 5, UNSAMPLED = 256 };

typedef struct {
    const scenario *scenario;
    refusal refusal;
} trial;

static bool on_cuda, samples;

static long step_after(long request, int sparseness) {
    return 1 + (samples ? request / UNSAMPLED * sparseness : 0);
}

static int complain(const trial *t, const char *what, double number) {
    print_error("%s, with request %ld refused%s: %s %g. %s\n", t->scenario->name, t->refusal.first,
                t->refusal.and_the_rest ? " and all after it" : "", what, number, message_heard());
    return WRONG;
}

static int fail_and_recover(const trial *t) {
    int console = dup(STDOUT_FILENO), output = rf_nameless_file();
    dup2(output, STDOUT_FILENO);
    start_listening();
    start_refusing(t->refusal);
    double result = t->scenario->run();
    bool refused = stop_refusing();
    off_t printed = lseek(output, 0, SEEK_END);
    dup2(console, STDOUT_FILENO);
    assert_int_equal(close(console) | close(output), 0);
    if (printed) return complain(t, "bytes on standard output:", (double)printed);
    if (!isnan(result) && !is_right(t->scenario, result)) return complain(t, "wrong:", result);
    if ((isnan(result) || status_heard() != RF_OK) && !heard_of_memory())
        return complain(t, "an unclear error, of status", status_heard());

    start_listening();
    result = t->scenario->run();
    if (!is_right(t->scenario, result) || rf_trim() != RF_OK || status_heard() != RF_OK)
        return complain(t, "the next try gives", result);
    if (now_held().handles) return complain(t, "handles left:", (double)now_held().handles);
    return refused ? RIGHT : NOTHING_REFUSED;
}

// libzip leaks on some of its own ways out.
static bool may_leak(const trial *t) {
    return t->scenario == scenario_named("npz") && refused_a_library();
}

static void open_device(void) {
    if (!on_cuda) return;
    assert_non_null(rf_current_device());
    watch_cuda_driver();
}

// ---- Work that has been done before: it needs nodes, handles and buffers.

static long things_held(void) {
    holdings held = now_held();
    return held.blocks + held.driver_blocks + rf_counters_get().bytes_live +
           count_files("/proc/self/fd");
}

// A failure may lead to a plan that is new, and is kept. A leak is what grows every time.
static int fail_without_leaking(const trial *t) {
    long growth = 0;
    for (int i = 0; i < REPEATS; i++) {
        long before = things_held();
        int outcome = fail_and_recover(t);
        growth = things_held() - before;
        if (outcome != RIGHT || growth <= 0 || may_leak(t)) return outcome;
    }
    return complain(t, "blocks, bytes or files leaked:", (double)growth);
}

static int refuse_each_in_one_process(const void *s) {
    open_device();
    assert_succeeds(s);
    int wrong = 0;
    for (int rest = 0; rest < 2; rest++) {
        trial t = {s, {.and_the_rest = rest, .handles = true, .memory = true, .system = !on_cuda}};
        for (int outcome = RIGHT; outcome != NOTHING_REFUSED && wrong < MOST_REPORTS;) {
            t.refusal.first += refused_a_library() ? step_after(t.refusal.first, 4) : 1;
            outcome = fail_without_leaking(&t);
            wrong += outcome == WRONG;
        }
        print_message("%ld requests\n", t.refusal.first - 1);
        assert_true(wrong || t.refusal.first > 1);
    }
    return wrong;
}

static void again(void **state) {
    assert_int_equal(run_in_child(refuse_each_in_one_process, *state), 0);
}

// ---- The first time: parsing, planning and loading. This process never calls Rafter.

static int fail_in_new_process(const void *context) {
    const trial *t = context;
    open_device();
    int outcome = fail_and_recover(t);
    long lost = outcome == WRONG || may_leak(t) ? 0 : lost_blocks();
    return lost ? complain(t, "blocks lost:", (double)lost) : outcome;
}

static void refuse_each_in_new_processes(trial t) {
    int wrong = 0;
    for (int outcome = RIGHT; outcome != NOTHING_REFUSED && wrong < MOST_REPORTS;) {
        t.refusal.first += step_after(t.refusal.first, 1);
        outcome = run_in_child(fail_in_new_process, &t);
        if (outcome < 0) complain(&t, "signal", -outcome);
        wrong += outcome < 0 || outcome == WRONG;
    }
    print_message("%ld requests\n", t.refusal.first - 1);
    assert_int_equal(wrong, 0);
    assert_true(t.refusal.first > 1);
}

static void first(void **state) { refuse_each_in_new_processes((trial){*state, {.memory = true}}); }

TEST(first_compilation) {
    if (on_cuda) skip(); // NVRTC's allocations are its own.
    setenv("RAFTER_CACHE_MB", "0", 1);
    refuse_each_in_new_processes(
        (trial){scenario_named("one_sum"), {.memory = true, .system = true}});
    unsetenv("RAFTER_CACHE_MB");
}

// Each profile runs it, and the real one takes most of the time.
static bool replace_addr2line(void) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, ".:%s", getenv("PATH"));
    return symlink("/bin/echo", "addr2line") == 0 && setenv("PATH", path, 1) == 0;
}

static bool is_picked(const char *name, char **patterns) {
    for (char **pattern = patterns; *pattern; pattern++)
        if (fnmatch(*pattern, name, 0) == 0) return true;
    return !*patterns;
}

int main(int argc, char **argv) {
    samples = argc == 1;
    const char *device = getenv("RAFTER_DEVICE");
    on_cuda = device && !strcmp(device, "cuda");
    setenv("RAFTER_POOL_MB", "0", 0); // So that each buffer is an allocation.
    setenv("RAFTER_THREADS", "1", 1);
    setenv("OPENBLAS_NUM_THREADS", "1", 1);

    struct CMUnitTest tests[2 * scenario_count + 1];
    char names[2 * scenario_count][64];
    size_t count = 0;
    for (int i = 0; i < 2 * scenario_count; i++) {
        const scenario *s = &scenarios[i / 2];
        (void)snprintf(names[i], sizeof names[i], "%s_%s", i % 2 ? "first" : "again", s->name);
        tests[count] =
            (struct CMUnitTest){names[i], i % 2 ? first : again, .initial_state = (void *)s};
        count += is_picked(names[i], argv + 1);
    }
    tests[count] = (struct CMUnitTest)cmocka_unit_test(first_compilation);
    count += is_picked(tests[count].name, argv + 1);
    void *folder;
    if (enter_folder(&folder) != 0 || !replace_addr2line()) return 1;
    int failed = _cmocka_run_group_tests("memory", tests, count, NULL, NULL);
    return failed + (leave_folder(&folder) != 0);
}
