// Under a launcher: each allocation of each rank is refused in turn. Every rank must get the right
// result or a clear error, none may be left waiting, the same work must then succeed, and nothing
// may be left behind.
#include <mpi.h>

#include "faults/allocations.h"
#include "faults/trial.h"
#include "graph/arrival.h"

enum { REPEATS = 4, MOST_REPORTS = 5 };

static int rank, size;
static MPI_Comm world;

static bool on_any_rank(bool is_so) {
    int own = is_so, any;
    MPI_Allreduce(&own, &any, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    return any;
}

static rf_array numbers(double first, double second) {
    return rf_from((double[]){first, second}, RF_F64, RF_SHAPE(2));
}

static double total(rf_array x) { return rf_item(rf_sum(x, RF_ALL)); }

// ---- Programs for two ranks. They go on after a failure, as every rank must.

static double collectives(void) {
    RF_SCOPE;
    rf_array x = rf_mpi_send_receive(numbers(rank, 1), 1 - rank, 1 - rank);
    x = rf_mpi_scatter(rf_all_gather(rf_all_sum(x)), 1);
    return total(rf_mpi_broadcast(rf_all_max(x), 0));
}

static double halos(void) {
    RF_SCOPE;
    rf_array x = rf_from_local(numbers(rank, 2));
    return total(rf_all_gather(rf_local(x, 1)));
}

static double stencil(void) {
    RF_SCOPE;
    rf_array x = rf_shard(numbers(2, 3));
    return total(rf_mul(x, rf_roll(x, 1, 0)));
}

static double gradient(void) {
    RF_SCOPE;
    rf_array x = numbers(rank, 1);
    rf_watch(x);
    rf_array y = rf_sum(rf_square(rf_all_sum(x)), RF_ALL);
    return total(rf_grad(y, x));
}

static double average(void) {
    RF_SCOPE;
    rf_table own = rf_table_new();
    rf_status status = rf_table_set(own, "a", numbers(rank, 1));
    if (status != RF_OK) own = (rf_table){status};
    return total(rf_table_get(rf_all_average(own, 1), "a"));
}

// ---- Trials

typedef struct {
    const scenario *program;
    int victim;
    refusal refusal;
    bool refused;
    int partings;
} trial;

static bool complain(const trial *t, const char *what, double number) {
    print_error("rank %d, with request %ld of rank %d refused%s: %s %g. %s\n", rank,
                t->refusal.first, t->victim, t->refusal.and_the_rest ? " and all after it" : "",
                what, number, message_heard());
    return true;
}

// A rank that failed on its way into a call has left the others in it. Its next call tells them.
static bool has_heard_why(void) {
    return heard_of_memory() || strstr(message_heard(), "every rank must make the calls");
}

static bool goes_wrong(trial *t) {
    start_listening();
    start_refusing(rank == t->victim ? t->refusal : (refusal){0});
    double result = t->program->run();
    bool refused = stop_refusing() && rank == t->victim, wrong = false;
    if (!isnan(result) && !is_right(t->program, result)) wrong = complain(t, "wrong:", result);
    if (isnan(result) && !has_heard_why())
        wrong = complain(t, "unclear, of status", status_heard());
    {
        RF_SCOPE;
        if (on_any_rank(rf_status_of(rf_all_sum(numbers(0, 0))) != RF_OK)) {
            t->partings++;
            assert_int_equal(rf_mpi_use(&world), RF_OK);
        }
    }
    start_listening();
    result = t->program->run();
    if (!is_right(t->program, result) || rf_trim() != RF_OK || status_heard() != RF_OK)
        wrong = complain(t, "the next try gives", result);
    if (now_held().handles) wrong = complain(t, "handles left:", (double)now_held().handles);
    t->refused = on_any_rank(refused);
    return on_any_rank(wrong);
}

// An exchange of halos that nothing has read may still be under way.
static long things_held(void) {
    RF_ENTER();
    assert_int_equal(rf_arrivals_finish_but(0), RF_OK);
    return now_held().blocks + rf_counters_get().bytes_live;
}

// A leak is what grows every time.
static bool goes_wrong_or_leaks(trial *t) {
    long growth = 0;
    for (int i = 0; i < REPEATS; i++) {
        long before = things_held();
        if (goes_wrong(t)) return true;
        growth = things_held() - before;
        if (!on_any_rank(growth > 0)) return false;
    }
    return complain(t, "blocks or bytes leaked:", (double)growth);
}

static void refuse_each(void **state) {
    assert_succeeds(*state);
    int wrong = 0;
    for (int i = 0; i < 2 * size; i++) {
        trial t = {
            *state, i / 2, {.and_the_rest = i % 2, .handles = true, .memory = true}, true, 0};
        while (t.refused && wrong < MOST_REPORTS) {
            t.refusal.first++;
            wrong += goes_wrong_or_leaks(&t);
        }
        if (rank == 0)
            print_message("%ld requests, of which %d parted the ranks\n", t.refusal.first - 1,
                          t.partings);
        assert_true(wrong || t.refusal.first > 1);
    }
    assert_int_equal(wrong, 0);
}

#define TRY_PROGRAM(name, expected)                                                       \
    {                                                                                     \
#name, refuse_each, .initial_state = &(scenario) { #name, name, expected, false } \
    }

int main(int argc, char **argv) {
    setenv("RAFTER_POOL_MB", "0", 0); // So that each buffer is an allocation.
    MPI_Init(&argc, &argv);
    world = MPI_COMM_WORLD;
    rank = rf_mpi_rank();
    size = rf_mpi_size();
    const struct CMUnitTest tests[] = {TRY_PROGRAM(collectives, 3), TRY_PROGRAM(halos, 10),
                                       TRY_PROGRAM(stencil, 12), TRY_PROGRAM(gradient, 6),
                                       TRY_PROGRAM(average, 1.5)};
    int failed = size == 2 ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
    MPI_Finalize();
    return failed;
}
