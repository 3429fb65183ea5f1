// Programs for test_pragmas.c, which runs each on the host and through RF_INCLUDE. All have N small
// whole numbers in x and N zeros in y, so every order of summing gives the same bits.
#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PROGRAM(name) static double name(int n, double *x, double *y)
#define PARALLEL _Pragma("omp parallel for")

PROGRAM(rising_loops) {
    int i = 77;
    size_t size = (size_t)n;
    PARALLEL for (int j = 0; j <= n - 1; ++j) y[j] += 1;
    PARALLEL for (i = 1; n > i; i += 3) y[i] += 2;
    PARALLEL for (i = 2; i < size; i = i + n / 9) y[i] += 4;
    PARALLEL for (size_t j = 5; j != size; j = 1 + j) y[j] += 8;
    PARALLEL for (uint8_t j = 3; j < 20; j++) y[j] += 16;
    PARALLEL for (int j = -4; j < (long)n - 4; j++) y[j + 4] += 32;
    PARALLEL for (double *p = y + 1; p < y + n; p += 2) *p += 64;
    PARALLEL for (int j = INT_MAX - 3; j < INT_MAX; j++) y[INT_MAX - j] += 128;
    PARALLEL for (int j = n; j < 3; j++) y[j] = -1;
    PARALLEL for (int j = 0; j < -4000000000L * n; j++) y[j] = -1;
    return 0;
}

PROGRAM(falling_loops) {
    PARALLEL for (int i = n - 1; i >= 0; i--) y[i] += i;
    PARALLEL for (unsigned i = (unsigned)n; i > 0; --i) y[i - 1] += 100;
    PARALLEL for (int i = n - 1; 2 <= i; i -= 4) y[i] += 200;
    PARALLEL for (long i = n - 2; i > 3; i += -(n / 9)) y[i] += 400;
    PARALLEL for (int i = n - 1; i != 7; i = i - 1) y[i] += 800;
    PARALLEL for (int i = 2000000000; i > -2000000000; i -= 500000000) y[i / 500000000 + 4] += 1600;
    PARALLEL for (int i = INT_MAX; i > INT_MAX - 3; i--) y[INT_MAX - i] += 3200;
    PARALLEL for (int i = 3; i > n; i -= 2) y[i] = -1;
    return 0;
}

PROGRAM(last_counters) {
    int i, j, k;
#pragma omp parallel for lastprivate(i)
    for (i = 1; i < n; i += 5) y[i] = 1;
#pragma omp parallel for lastprivate(j)
    for (j = n - 1; j >= 0; j -= 3) y[j] += 2;
#pragma omp parallel for lastprivate(k)
    for (k = 0; k <= n - 1; k++) y[k] += 4;
    return i * 10000 + j * 100 + k;
}

PROGRAM(jumps_within_a_trip) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        switch (i % 4) {
        case 0: continue;
        case 1: y[i] = 5; break;
        default:
            for (int j = 0; j < n; j++)
                if (x[j] == x[i]) {
                    y[i] = j;
                    goto found;
                }
        }
        y[i] += 100;
    found:
        y[i] += 1000;
    }
    return 0;
}

PROGRAM(every_reduction) {
    double sum = 3, less = 1, product = 2, least = 9, most = -9;
    float single = 0;
    unsigned all = 0xff, any = 0x100, odd = 1;
    int every = 7, some = 0, lowest = INT_MAX;
    bool none = true;
#pragma omp parallel for reduction(+ : sum, single) reduction(- : less) reduction(* : product) \
    reduction(min : least, lowest) reduction(max : most) reduction(& : all) reduction(| : any) \
    reduction(^ : odd) reduction(&& : every, none) reduction(|| : some)
    for (int i = 0; i < n; i++) {
        sum = sum + x[i] + 1;
        single += x[i];
        less -= x[i];
        if (i < 9) product *= x[i] + 0.5;
        if (x[i] < least) least = x[i];
        lowest = lowest < i - 5 ? lowest : i - 5;
        most = fmax(most, x[i]);
        all &= (unsigned)i | 0x41, any |= (unsigned)i, odd ^= (unsigned)i;
        every = every && x[i] < 100;
        none = none && x[i] != 2;
        some = some || x[i] == 2;
    }
    double results[] = {sum, less, product, least, most, single, all, any, odd, every, some, lowest, none};
    memcpy(y, results, sizeof results);
    return sum;
}

PROGRAM(array_reductions) {
    int counts[4] = {1, 2, 3, 4};
    double peaks[3] = {-9, 100, -9}, *sums = y + 10;
    unsigned bits[2] = {0};
#pragma omp parallel for reduction(+ : counts, sums[:5]) reduction(max : peaks[0:3]) reduction(| : bits)
    for (int i = 0; i < n; i++) {
        counts[i % 4]++;
        sums[i % 5] = sums[i % 5] + x[i];
        if (x[i] > peaks[i % 3]) peaks[i % 3] = x[i];
        bits[i % 2] |= 1U << i % 7;
    }
    for (int k = 0; k < 4; k++) y[k] = counts[k];
    for (int k = 0; k < 3; k++) y[4 + k] = peaks[k];
    return bits[0] * 1000 + bits[1];
}

PROGRAM(collapsed_nests) {
    int i, j, k;
    double sum = 0, (*rows)[6] = (double(*)[6])y;
#pragma omp target teams distribute parallel for simd collapse(3) reduction(+ : sum) map(tofrom : sum)
    for (i = 0; i < 3; i++) {
        for (j = 0; j < n; j++)
            for (k = 5; k > 0; k -= 2) sum += x[j] * i + k;
    }
#pragma omp parallel for collapse(2) schedule(dynamic, 2) num_threads(3) if (n > 2) default(shared)
    for (i = 0; i < 6; i++)
        for (j = 0; j <= i; j++) rows[i][j] = i - j + 1;
    return sum;
}

PROGRAM(private_copies) {
    double t, window[3], start[3] = {1, 2, 3}, scale = 2;
    int j, best;
#pragma omp parallel for private(t, window, j, best) firstprivate(start, scale)
    for (int i = 1; i < n - 1; i++) {
        for (j = 0; j < 3; j++) window[j] = x[i - 1 + j];
        for (t = -INFINITY, j = 0; j < 3; j++)
            if (window[j] > t) t = window[j], best = j;
        start[best] += 10;
        y[i] = scale * window[best] + start[i % 3];
        start[best] -= 10;
    }
    return start[0];
}

PROGRAM(atomics) {
    int next = 0, count = 0, found = 0;
    unsigned mask = 0;
    int *order = calloc((size_t)n, sizeof *order), flags[2] = {0, 1000};
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        int slot, seen;
#pragma omp atomic
        y[i % 3] += x[i];
#pragma omp atomic update
        y[3] = 1 + y[3];
#pragma omp atomic
        y[4] = y[4] - x[i];
#pragma omp atomic
        flags[0] ^= i;
#pragma omp atomic
        count++;
#pragma omp atomic
        mask |= 1U << i % 9;
#pragma omp atomic capture
        slot = next++;
        order[slot] = 1;
#pragma omp atomic capture
        {
            flags[1] -= 2;
            seen = flags[1];
        }
#pragma omp atomic
        y[5] += seen;
#pragma omp atomic read
        seen = flags[1];
        assert(seen < 1000);
        if (x[i] == 2) {
#pragma omp atomic write
            found = 1;
        }
    }
    for (int i = 0; i < n; i++) y[6] += order[i];
    free(order);
    y[7] = flags[0], y[8] = mask, y[9] = found;
    return next * 1000 + count;
}

PROGRAM(critical_sections) {
    double most = -9, total = 0;
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
#pragma omp critical(named)
        {
            if (x[i] > most) most = x[i];
            total += x[i];
            y[0] = y[0] < x[i] ? y[0] : x[i];
            y[1] = fmax(y[1], x[i]);
        }
#pragma omp critical
        for (int k = 2; k < 6; k++)
            if (x[i] > 0) y[k] += k;
    }
    return most * 1000 + total;
}

PROGRAM(regions) {
    double total = 0, outer = 5;
    int i, steps = 0;
#pragma omp parallel private(i) reduction(+ : outer)
    {
        double own = 0, pair[2];
        int bins[4] = {0};
        double *scratch = malloc((size_t)(n / 9) * sizeof(double));
        if (scratch == NULL) exit(1);
        for (int step = 0; step < 3; step++) {
#pragma omp for nowait
            for (i = 0; i < n; i++) {
                int side = x[i] > 0;
                pair[side] = x[i], pair[!side] = step;
                for (int k = 0; k < n / 9; k++) scratch[k] = k * x[i];
                y[i] += pair[0] + scratch[side + 1];
                own += x[i];
                outer += 1;
                bins[i % 4]++;
            }
#pragma omp barrier
#pragma omp single
            steps++;
        }
#pragma omp critical
        {
            total += own;
            for (int k = 0; k < 4; k++) y[k] += bins[k];
        }
#pragma omp barrier
#pragma omp master
        y[4] = steps;
        free(scratch);
    }
    return total * 1000 + outer;
}

static void add_columns(int n, const double *x, double *y) {
    double sums[3] = {0};
#pragma omp for
    for (int i = 0; i < n; i++) sums[i % 3] += x[i];
#pragma omp critical
    for (int k = 0; k < 3; k++) y[k] += sums[k];
}

PROGRAM(orphaned_loop) {
#pragma omp parallel
    add_columns(n, x, y);
    return 0;
}

PROGRAM(openacc) {
    double most = 0;
#pragma acc data copyin(x[0:n]) copy(y[0:n])
    {
#pragma acc parallel loop gang reduction(max : most)
        for (int i = 0; i < 6; i++) {
#pragma acc loop vector reduction(max : most)
            for (int j = 0; j < 6; j++) most = fmax(most, y[i * 6 + j] = x[i] * x[j]);
        }
#pragma acc kernels loop
        for (int i = 0; i < n; i++) y[i] += 1;
#pragma acc kernels loop
        for (int i = 1; i < n; i++) y[i] += y[i - 1];
#pragma acc parallel
        {
#pragma acc loop seq
            for (int i = 1; i < n; i++) x[i] += x[i - 1];
#pragma acc loop independent
            for (int i = 0; i < n; i++) {
#pragma acc atomic update
                y[i / 2] += x[i];
            }
        }
    }
    return most;
}

static double ladder[64];
static void climb(int i) { ladder[i] = ladder[i - 1] + 1; }

// In each of these loops, trips meet.
PROGRAM(unproved_kernels) {
    int width = n / 8, none = n / 100;
    double *next = x + 1;
#pragma acc kernels loop
    for (int i = 0; i < 9; i++)
        for (int j = 0; j < 3; j++) y[2 * i + j] = 2 * y[2 * i + j] + i;
#pragma acc kernels loop
    for (int i = 0; i < 5; i++)
        for (int j = 0; j <= width; j++) y[i * width + j] = 2 * y[i * width + j] + i;
#pragma acc kernels loop
    for (int i = 0; i < 5; i++) {
        for (int j = 0; j < 2; j++) y[2 * i + j] += i;
        for (int j = 2; j < 4; j++) y[2 * i + j] *= 2;
    }
#pragma acc kernels loop collapse(2)
    for (int i = 0; i < 5; i++)
        for (int j = 0; j < width; j++) y[i] = 2 * y[i] + j;
#pragma acc kernels loop
    for (int i = 0; i < 5; i++) y[i * none] = 2 * y[i * none] + i;
#pragma acc kernels loop
    for (int i = 0; i < 9; i++) next[i] = x[i] + 1;
#pragma acc kernels loop
    for (int i = 20; i < 25; i++) memcpy(x + i + 1, x + i, sizeof *x);
#pragma acc kernels loop
    for (int i = 1; i < n; i++) climb(i);
    return ladder[n - 1];
}

PROGRAM(proved_kernels) {
    int width = n / 8;
    double *from = x, *to = y, sum = 0;
    for (int step = 0; step < 3; step++) {
#pragma acc kernels loop reduction(+ : sum)
        for (int i = 1; i < 4; i++) {
#pragma acc loop reduction(+ : sum)
            for (int j = 0; j < width; j++) {
#pragma acc loop reduction(+ : sum)
                for (int k = 0; k < 2; k++)
                    sum += to[(i * width + j) * 2 + k] = from[i * width + j] + from[k];
            }
        }
        double *held = from;
        from = to, to = held;
    }
#pragma acc kernels loop
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 5; j++) y[j * 4 + i] += j;
    return sum;
}

PROGRAM(unreached_truths) {
    int any = 5, all = 5, reached_any = 5, reached_all = -3, set = 5, flags[] = {5, -1, -1};
    double real = 2.5;
#pragma omp parallel for reduction(|| : any, reached_any, set, real, flags) reduction(&& : all, reached_all)
    for (int i = 0; i < n; i++) {
        if (x[i] > 99) any = any || x[i], all = all && x[i], real = real || x[i];
        if (i == 3) reached_any = reached_any || x[i] > 99, reached_all = reached_all && x[i] < 99;
        if (x[i] == 2) set = 1;
        if (i % 3 < 2) flags[i % 3] = flags[i % 3] || x[i] > 99;
    }
#pragma omp parallel for reduction(|| : any)
    for (int i = 0; i < n / 100; i++) any = any || x[i];
    int in_region = 5;
#pragma omp parallel reduction(|| : any, in_region)
    {
#pragma omp for
        for (int i = 0; i < n; i++) {
            if (x[i] > 99) any = 1;
            in_region = in_region || x[i] > 99;
        }
    }
    double results[] = {in_region, any, all, reached_any, reached_all, set, flags[0], flags[1], flags[2]};
    memcpy(y, results, sizeof results);
    return real;
}

PROGRAM(casts_in_steps_and_captures) {
    long count = 0;
#pragma acc parallel loop
    for (int i = 0; i < n; i = (size_t)i + 2) {
        size_t slot;
        double half = x[i] + 0.5;
#pragma acc atomic capture
        slot = (int)count++;
        y[slot] = 1;
#pragma acc atomic read
        x[i] = (int)half;
    }
    return count;
}

static int counted(double *count) { return ++*count; }

PROGRAM(unused_arguments) {
    int k = 0;
    printf("", k++, counted(y), "text");
    fflush((k += 2, stdout));
    fprintf((k *= 5, stdout), "");
    return k;
}

PROGRAM(unions_given_twice) {
    typedef union { char c; int i; struct { short a, b; } s; } mixed;
    static const mixed table[2] = {[0].i = -1, [1].i = 7, [0].c = 1};
    mixed narrowed = {.i = 0x01020304, .c = 5}, back = {.s.a = 1, .i = -1, .s.b = 2};
    mixed kept = {.s.a = 1, .s.b = 2};
    struct { int k; union { int i; char c[4]; }; } nested = {.i = -1, .k = 2, .c = {[1] = 3}};
    y[0] = narrowed.i, y[1] = back.i, y[2] = kept.i, y[3] = nested.i;
    return table[n / 100].i;
}

PROGRAM(lowered_alignments) {
    typedef double loose __attribute__((aligned(4)));
    struct pair { loose a, b; } pair = {x[0], x[1]};
    y[0] = sizeof pair, y[1] = _Alignof(struct pair);
    return pair.a + pair.b;
}

PROGRAM(scratch_and_swaps) {
    double own[n], *a = own, *b = malloc(n * sizeof *b), *held = b;
    memcpy(a, x, n * sizeof(double));
    memset(b, 0, n * sizeof(double));
    for (int step = 0; step < 3; step++) {
        int *marks = malloc(n * sizeof(int));
        memset(marks, -1, n * sizeof(int));
#pragma omp parallel for
        for (int i = 1; i < n - 1; i++) {
            double near[n / 9];
            for (int k = 0; k < 3; k++) near[k] = a[i - 1 + k];
            b[i] = near[0] - near[2] + near[i % 3] + marks[i];
        }
        double *old = a;
        a = b, b = old;
        free(marks);
    }
    memcpy(y, a, n * sizeof *y);
    free(held);
    return 0;
}

typedef struct {
    int hits;
    double at[2];
} probe;

static int repeats = 2, offsets[2] = {3, 5}, calls, counter;
static probe probes[3] = {{1, {2, 3}}, {4, {5, 6}}};
static double grid[50], energy;

PROGRAM(file_variables) {
    static int entries = 10;
    for (int r = 0; r < repeats; r++) {
#pragma omp parallel for reduction(+ : energy)
        for (counter = 0; counter < n; counter++) {
            grid[counter] += x[counter] + offsets[counter % 2];
            energy += grid[counter];
        }
    }
#pragma omp parallel for
    for (int i = 0; i < 3; i++) {
        probes[i].hits++;
        y[i] = probes[i].hits * 100 + probes[i].at[i % 2];
    }
    y[3] = ++calls, y[4] = ++entries;
    return energy;
}

PROGRAM(library_generators) {
#pragma omp parallel for
    for (int i = 0; i < n; i++) {
        unsigned seed = 99U * (unsigned)i;
        unsigned short state[3] = {1, 2, (unsigned short)i};
        y[i] = rand_r(&seed) % 1000;
        y[i] += rand_r(&seed);
        x[i] = erand48(state);
    }
    return RAND_MAX;
}
