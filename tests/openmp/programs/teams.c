// Idioms that need a team of one thread, and their neighbours that do not.
#include <omp.h>
#include <stdlib.h>

#define PROGRAM(name) double name(int n, const double *x, double *y)

PROGRAM(seed_per_thread) {
    long sum = 0;
#pragma omp parallel reduction(+ : sum)
    {
        unsigned seed = 1234 + omp_get_thread_num();
#pragma omp for
        for (int i = n - 1; i >= 0; i--) {
            y[i] = rand_r(&seed) % 100;
            if (x[i] < 0) continue;
            sum += rand_r(&seed) % 10;
        }
    }
    return sum;
}

PROGRAM(copied_seed) {
    unsigned seed = 7;
#pragma omp parallel for firstprivate(seed)
    for (int i = 0; i < n; i += 2) y[i] = rand_r(&seed) % 100;
    return seed;
}

static void add_to_own(double *parts, double term) { parts[omp_get_thread_num()] += term; }

PROGRAM(sums_by_thread) {
    double *parts = calloc(omp_get_max_threads(), sizeof *parts);
#pragma omp parallel for collapse(2)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < 3; j++) add_to_own(parts, x[i] * j);
#pragma omp parallel for
    for (int i = 0; i < n; i++) y[i] = parts[0] + i;
    free(parts);
    return 0;
}

PROGRAM(divided_by_hand) {
    double total = 0;
#pragma omp parallel
    {
        double sum = 0;
        for (int i = omp_get_thread_num(); i < n; i += omp_get_num_threads()) sum += x[i];
#pragma omp atomic
        total += sum;
    }
    return total;
}

PROGRAM(orphaned) {
    int id = omp_get_thread_num();
#pragma omp for
    for (int i = 0; i < n; i++) y[id] = y[id] / 2 + x[i];
    return id;
}

PROGRAM(array_per_thread) {
#pragma omp parallel
    {
        int seen[3] = {1};
#pragma omp for
        for (int i = 0; i < n; i++) y[i] = seen[i % 3]++;
    }
    return 0;
}

PROGRAM(critical_argmax) {
    double best = -9;
    int at = -1, count = 0;
#pragma omp parallel
    {
#pragma omp for
        for (int i = 0; i < n; i++) {
#pragma omp critical
            if (x[i] > best) best = x[i], at = i, y[count++] = i;
        }
#pragma omp for
        for (int i = 0; i < n; i++) y[i] += best;
    }
    return at;
}

PROGRAM(argmax_per_thread) {
    double best = -9;
    int at = -1;
#pragma omp parallel
    {
        double own_best = -9;
        int own_at = -1;
#pragma omp for nowait
        for (int i = 0; i < n; i++)
            if (x[i] > own_best) own_best = x[i], own_at = i;
#pragma omp critical
        if (own_best > best) best = own_best, at = own_at;
    }
    return best + at;
}

PROGRAM(sum_per_thread) {
    double total = 0;
#pragma omp parallel
    {
        double sum = 0, term;
#pragma omp for
        for (int i = 0; i < n; i++) term = x[i] * x[i], sum += term;
#pragma omp critical
        total += sum;
    }
    return total;
}

PROGRAM(last_values) {
    double last = 0, running = 5, sum = 1;
    int i, j;
#pragma omp parallel for collapse(2) firstprivate(running) lastprivate(last, running, i, j) \
    reduction(+ : sum)
    for (i = 9; i > 0; i--)
        for (j = 0; j < 5; j += 2) last = x[i - 1] + j, running += last, sum += j;
    y[0] = last, y[1] = running, y[2] = i, y[3] = j;
    return sum;
}

PROGRAM(sections) {
    double sum = 1, last = 0;
#pragma omp parallel sections reduction(+ : sum) lastprivate(last)
    {
#pragma omp section
        for (int i = 0; i < n; i++) sum += x[i];
#pragma omp section
        {
            last = 2;
#pragma omp parallel for
            for (int i = 0; i < n; i++) y[i] = x[i] * last;
        }
    }
    return sum + last;
}

PROGRAM(numbered_sections) {
#pragma omp parallel sections
    {
        for (int i = 0; i < n; i++) y[i] += x[i] + omp_get_thread_num();
    }
    return 0;
}
