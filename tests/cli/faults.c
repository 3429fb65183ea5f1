// A planted fault of each kind, chosen by name. Nothing here looks at a status, and failures go to
// a handler that says nothing. The tests find each faulty line by its comment.
#include <rafter.h>
#include <string.h>

#define N 64
#define SWAP(a, b)       \
    do {                 \
        float was = (a); \
        (a) = (b);       \
        (b) = was;       \
    } while (0)

// clang-format off
RF_CODE(
    static void bounds(float x[N]) {
        int t = rf_thread_id(0);
        float low = 0, high = 1;
        SWAP(low, high);
        rf_atomic_add(&x[0], high);
        rf_barrier();
        x[t + 1] = low; // bounds
    }

    static void unset(float x[N]) {
        RF_SHARED float tile[N];
        int t = rf_thread_id(0);
        if (t != 5) tile[t] = x[t];
        rf_barrier();
        x[t] = tile[N - 1 - t]; // unset
    }

    static void shared_race(float x[N]) {
        RF_SHARED float tile[N];
        int t = rf_thread_id(0);
        tile[t] = x[t];
        rf_barrier();
        if (t == 3) tile[7] = 0;
        if (t == 9) x[t] = tile[7]; // shared_race
    }
)

RF_CODE(
    static void global_race(float x[N]) {
        if (rf_thread_id(0) == 2)
            x[11] = (float)rf_block_id(0); // global_race
    }

    static void barrier(float x[N]) {
        int t = rf_thread_id(0);
        if (t < 40)
            rf_barrier(); // barrier
        x[t] = 1;
    }

    static void dependence(float x[N]) {
        RF_PARALLEL for (int i = 0; i < N - 1; i++)
            x[i + 1] += x[i]; // dependence
    }

    static void sound(float x[N]) {
        RF_PARALLEL for (int i = 0; i < N; i++) x[i] += 1;
    }
)
// clang-format on

static void say_nothing(rf_status status, const char *message, void *context) {
    (void)status, (void)message, (void)context;
}

static void run(const char *name) {
    RF_SCOPE;
    rf_array x = rf_zeros(RF_F32, RF_SHAPE(N));
    const rf_grid *one_block = RF_GRID(.threads = {N}, .block = {N});
    if (!strcmp(name, "bounds")) RF_LAUNCH(bounds, one_block, x);
    if (!strcmp(name, "unset")) RF_LAUNCH(unset, one_block, x);
    if (!strcmp(name, "shared_race")) RF_LAUNCH(shared_race, one_block, x);
    if (!strcmp(name, "global_race"))
        RF_LAUNCH(global_race, RF_GRID(.threads = {N}, .block = {N / 2}), x);
    if (!strcmp(name, "barrier")) RF_LAUNCH(barrier, one_block, x);
    if (!strcmp(name, "dependence")) RF_CALL(dependence, x);
    if (!strcmp(name, "sound")) RF_CALL(sound, x);
    if (!strcmp(name, "use_cpu")) rf_use("cpu");
    rf_sync();
}

int main(int argc, char **argv) {
    rf_on_error(say_nothing, NULL);
    for (int i = 1; i < argc; i++) run(argv[i]);
    return 0;
}
