// Sixteen threads do all kinds of work at once. `make thread-test` runs this under ThreadSanitizer.
//
// An argument, with wildcards, picks cases by name.
#include <pthread.h>
#include <stdatomic.h>

#include "trial.h"

enum { THREADS = 16, STEPS = 20, LARGE = 1 << 17 };

static pthread_barrier_t all_here;
static atomic_int wrong;

// cmocka's assertions are for the main thread.
#define expect(truth) note(truth, #truth)
static void note(bool truth, const char *text) {
    if (truth) return;
    wrong++;
    (void)fprintf(stderr, "not %s. %s\n", text, rf_last_error());
}

static void in_threads(void *(*work)(void *number)) {
    pthread_t threads[THREADS];
    int numbers[THREADS];
    wrong = 0;
    pthread_barrier_init(&all_here, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = i;
        assert_int_equal(pthread_create(&threads[i], NULL, work, &numbers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) assert_int_equal(pthread_join(threads[i], NULL), 0);
    pthread_barrier_destroy(&all_here);
    assert_int_equal(wrong, 0);
    assert_int_equal(rf_sync(), RF_OK);
    assert_int_equal(rf_counters_get().bytes_live, 0);
}

// The process's first calls are among these, as is all parsing, compiling and loading.
static void *run_scenarios(void *number) {
    pthread_barrier_wait(&all_here);
    for (int i = 0; i < scenario_count; i++) {
        const scenario *s = &scenarios[(i + *(int *)number / 2 * 3) % scenario_count];
        if (s->runs_alone) continue;
        start_listening();
        expect(is_right(s, s->run()) && status_heard() == RF_OK);
    }
    return NULL;
}

TEST(every_scenario_runs_beside_itself_and_the_others) { in_threads(run_scenarios); }

static rf_array shared, handed[THREADS];

static void make_mistakes(int me) {
    RF_SCOPE;
    char words[32];
    start_listening();
    (void)snprintf(words, sizeof words, "(%d,)", me + 2);
    expect(rf_status_of(rf_add(shared, rf_ones(RF_F64, RF_SHAPE(me + 2)))) == RF_ERR_SHAPE);
    expect(strstr(rf_last_error(), words) && status_heard() == RF_ERR_SHAPE);
    int64_t outside = LARGE + me;
    expect(isnan(rf_item(rf_take(shared, rf_from(&outside, RF_I64, RF_SHAPE(1)), 0))));
}

static void differentiate(int me, rf_array total) {
    RF_SCOPE;
    rf_array x = rf_from(&(double){me}, RF_F64, RF_SHAPE(1));
    rf_watch(x);
    rf_array slope = rf_grad(rf_sum(rf_mul(rf_square(x), shared), RF_ALL), x);
    expect(rf_assign(total, rf_add(total, slope)) == RF_OK);
}

// The shared array is pending at first, and large enough for the CPU's workers.
static void *share_arrays(void *number) {
    int me = *(int *)number;
    if (me == 0) shared = rf_full(RF_F64, RF_SHAPE(LARGE), 0.5);
    pthread_barrier_wait(&all_here);
    rf_stream own = me % 2 ? rf_stream_new() : RF_DEFAULT_STREAM;
    expect(rf_stream_use(own) == RF_OK);
    handed[me] = rf_zeros(RF_F64, RF_SHAPE(1));
    for (int step = 0; step < STEPS; step++) {
        differentiate(me, handed[me]);
        if (step % 8 == me % 8) expect(rf_eval(handed[me]) == RF_OK && rf_trim() == RF_OK);
    }
    pthread_barrier_wait(&all_here);
    make_mistakes(me);
    int next = (me + 1) % THREADS;
    expect(rf_item(handed[next]) == (double)STEPS * LARGE * next);
    rf_free(handed[next]);
    rf_free(own);
    pthread_barrier_wait(&all_here);
    if (me == 1) rf_free(shared);
    return NULL;
}

TEST(threads_share_inputs_hand_on_results_and_keep_their_errors) { in_threads(share_arrays); }

int main(int argc, char **argv) {
    if (argc > 1) cmocka_set_test_filter(argv[1]);
    setenv("RAFTER_THREADS", "3", 1);
    setenv("OPENBLAS_NUM_THREADS", "1", 1); // A sanitizer cannot see how its threads take turns.
    const struct CMUnitTest tests[] = {
        in_own_folder(every_scenario_runs_beside_itself_and_the_others),
        cmocka_unit_test(threads_share_inputs_hand_on_results_and_keep_their_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
