// Lets the host's compiler run kernels: a fiber for each thread of a block, and a record of the
// decisions that hung on floating numbers.
#include <fenv.h>
#include <math.h>
#include <omp.h>
#include <rafter.h>
#include <ucontext.h>

// ---- Decisions

double closest; // How near any came to going another way.
uint64_t path;  // A hash of the ways they went.

static void note(double distance, double way) {
    if (!(fabs(distance) >= closest)) closest = fabs(distance);
    path = path * 1000003 + (uint64_t)(int64_t)way;
}

// A minimum or maximum of equal numbers is the same whichever is chosen.
#define NOTED_(a, b, is_close, result)        \
    ({                                        \
        __auto_type a_ = (a);                 \
        __auto_type b_ = (b);                 \
        if (is_close) note(a_ - b_, a_ < b_); \
        result;                               \
    })
#define APART(a, sign, b) NOTED_(a, b, true, a_ sign b_)
#define EITHER(choose, a, b) NOTED_(a, b, a_ != b_, choose(a_, b_))
#define BETWEEN(x)                       \
    ({                                   \
        __auto_type x_ = (x);            \
        note(x_ - round(x_), floor(x_)); \
        x_;                              \
    })

// ---- Threads

enum { MOST_THREADS = 128, STACK_BYTES = 1 << 16 };

int warp_size;
static int block_dim[3], block_count[3], block, thread, finished;
static ucontext_t scheduler, fibers[MOST_THREADS];
static void (*kernel)(void **);
static void **arguments;

static int coordinate(int linear, const int extents[3], int axis) {
    for (int a = 0; a < axis; a++) linear /= extents[a];
    return linear % extents[axis];
}

int rf_thread_id(int axis) { return coordinate(thread, block_dim, axis); }
int rf_block_id(int axis) { return coordinate(block, block_count, axis); }
int rf_block_dim(int axis) { return block_dim[axis]; }
int rf_block_count(int axis) { return block_count[axis]; }
int64_t rf_global_id(int axis) { return rf_block_id(axis) * block_dim[axis] + rf_thread_id(axis); }
int rf_warp_size(void) { return warp_size; }
int rf_warp_lane(void) { return thread % warp_size; }
void rf_barrier(void) { swapcontext(&fibers[thread], &scheduler); }

// What each lane of this warp offers. A long double holds any of the kernels' numbers.
static const long double *exchange(long double value) {
    static long double offers[MOST_THREADS];
    rf_barrier();
    offers[thread] = value;
    rf_barrier();
    return offers + thread - rf_warp_lane();
}

static long double shuffle(long double value, int lane) {
    return exchange(value)[lane >= 0 && lane < warp_size ? lane : rf_warp_lane()];
}

uint64_t rf_warp_ballot(bool vote) {
    const long double *votes = exchange(vote);
    uint64_t ballot = 0;
    for (int lane = 0; lane < warp_size; lane++) ballot |= (uint64_t)votes[lane] << lane;
    return ballot;
}
bool rf_warp_any(bool vote) { return rf_warp_ballot(vote) != 0; }
bool rf_warp_all(bool vote) { return !rf_warp_any(!vote); }

#undef RF_SHUFFLE_
#define RF_SHUFFLE_(name, value, by) ((__typeof__(value))shuffle(value, name##_from(by)))
#define rf_warp_shuffle_from(lane) ((lane) % warp_size)
#define rf_warp_shuffle_xor_from(mask) (rf_warp_lane() ^ (mask))
#define rf_warp_shuffle_up_from(distance) (rf_warp_lane() - (distance))
#define rf_warp_shuffle_down_from(distance) (rf_warp_lane() + (distance))

static void run_thread(void) {
    kernel(arguments);
    finished++;
}

// Threads take turns from barrier to barrier, and so all finish in the same round.
static void run_block(int size) {
    static char stacks[MOST_THREADS][STACK_BYTES];
    for (int t = 0; t < size; t++) {
        getcontext(&fibers[t]);
        fibers[t].uc_stack = (stack_t){.ss_sp = stacks[t], .ss_size = STACK_BYTES};
        fibers[t].uc_link = &scheduler;
        makecontext(&fibers[t], run_thread, 0);
    }
    for (finished = 0; finished == 0;)
        for (thread = 0; thread < size; thread++) swapcontext(&scheduler, &fibers[thread]);
}

// `rounding` is 0 for to nearest, 1 for up and 2 for down. Without a grid, it is one plain call.
void run(void (*function)(void **), void **values, const rf_grid *grid, int rounding) {
    omp_set_num_threads(1);
    fesetround((int[]){FE_TONEAREST, FE_UPWARD, FE_DOWNWARD}[rounding]);
    closest = 1, path = 0, kernel = function, arguments = values, thread = 0;
    int size = 1, blocks = 1;
    for (int a = 0; a < 3; a++) {
        block_dim[a] = grid && grid->block[a] ? grid->block[a] : 1;
        block_count[a] = grid && grid->threads[a] ? grid->threads[a] / block_dim[a] : 1;
        size *= block_dim[a], blocks *= block_count[a];
    }
    for (block = 0; block < blocks; block++) {
        if (size == 1)
            function(values);
        else
            run_block(size);
    }
    fesetround(FE_TONEAREST);
}
