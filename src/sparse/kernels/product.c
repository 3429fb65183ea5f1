// Products of compressed rows with a vector or a matrix. INDEX is int32_t or int64_t.
// With DIAGONALS defined, an entry has a byte in place of its column, which picks its distance from
// the main diagonal; each run is then a row.
//
// A run is the entries from bounds[i] up to bounds[i + gap]: a row, or a piece of a long one. Runs
// of more than `longest` entries give 0 here. Nothing is atomic, so the order of a sum is fixed.
#include <rafter.h>

enum { AT_ONCE = 2 }; // Entries that a thread has under way.

typedef struct {
    INDEX number, first, end;
} run;

#ifdef DIAGONALS
typedef uint8_t COLUMN;
#define COLUMN_AT(r, k) ((r).number + diagonals[columns[k]])
#else
typedef INDEX COLUMN;
#define COLUMN_AT(r, k) columns[k]
#endif

static run run_at(int64_t i, int64_t count, const INDEX *bounds, int64_t gap, int longest) {
    if (i >= count) return (run){0};
    run r = {i, bounds[i], bounds[i + gap]};
    if (r.end - r.first > longest) r.end = r.first;
    return r;
}

static rf_elem sum_of_lanes(rf_elem sum, int lanes) {
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        sum += rf_warp_shuffle_xor(sum, distance);
    return sum;
}

// ---- With a vector

// For a CPU, in blocks of one thread: vector lanes would have to gather, and wait for each other.
void multiply_alone(int64_t count, const INDEX *bounds, int64_t gap, int longest, int64_t each,
                    const COLUMN *columns, const INDEX *diagonals, const rf_elem *values,
                    const rf_elem *x, rf_elem *y) {
    int64_t first = rf_block_id(0) * each, end = first + each < count ? first + each : count;
    for (int64_t i = first; i < end; i++) {
        run r = run_at(i, count, bounds, gap, longest);
        rf_elem sum = 0;
        for (int64_t k = r.first; k < r.end; k++) sum += values[k] * x[COLUMN_AT(r, k)];
        y[i] = sum;
    }
}

// Each of 2^shift neighbouring threads takes a share of the run, and all get the sum.
static rf_elem shared_sum(run r, int shift, const COLUMN *columns, const INDEX *diagonals,
                          const rf_elem *values, const rf_elem *x) {
    int lanes = 1 << shift;
    rf_elem sum = 0;
    for (INDEX k = r.first + (rf_thread_id(0) & (lanes - 1)); k < r.end; k += AT_ONCE * lanes) {
        // A load past the end repeats the first, so that none waits behind a branch.
        rf_elem a[AT_ONCE], b[AT_ONCE];
        for (int u = 0; u < AT_ONCE; u++) {
            INDEX at = k + u * lanes < r.end ? k + u * lanes : k;
            a[u] = values[at];
            b[u] = x[COLUMN_AT(r, at)];
        }
        for (int u = 0; u < AT_ONCE; u++) sum = k + u * lanes < r.end ? sum + a[u] * b[u] : sum;
    }
    return sum_of_lanes(sum, lanes);
}

static int leads(int shift) { return (rf_thread_id(0) & ((1 << shift) - 1)) == 0; }

// See device/direction.h.
static int64_t block_from_either_end(bool backward) {
    return backward ? rf_block_count(0) - 1 - rf_block_id(0) : rf_block_id(0);
}

static int64_t run_of_thread(bool backward, int shift) {
    return (block_from_either_end(backward) * rf_block_dim(0) + rf_thread_id(0)) >> shift;
}

void multiply_vector(bool backward, int64_t count, const INDEX *bounds, int64_t gap, int longest,
                     int shift, const COLUMN *columns, const INDEX *diagonals,
                     const rf_elem *values, const rf_elem *x, rf_elem *y) {
    int64_t i = run_of_thread(backward, shift);
    rf_elem sum =
        shared_sum(run_at(i, count, bounds, gap, longest), shift, columns, diagonals, values, x);
    if (i < count && leads(shift)) y[i] = sum;
}

// Of a square, real matrix. Each block also gives its part of the dot product of x and y.
void multiply_and_dot(bool backward, int64_t count, const INDEX *starts, int longest, int shift,
                      const COLUMN *columns, const INDEX *diagonals, const rf_elem *values,
                      const rf_elem *x, rf_elem *y, rf_elem *parts) {
    RF_SHARED rf_elem of_warp[64];
    int64_t i = run_of_thread(backward, shift);
    rf_elem own = i < count ? x[i] : 0;
    rf_elem sum =
        shared_sum(run_at(i, count, starts, 1, longest), shift, columns, diagonals, values, x);
    if (i < count && leads(shift)) y[i] = sum;

    rf_elem part = sum_of_lanes(leads(shift) ? own * sum : 0, rf_warp_size());
    if (rf_warp_lane() == 0) of_warp[rf_thread_id(0) / rf_warp_size()] = part;
    rf_barrier();
    if (rf_thread_id(0) > 0) return;
    for (int w = 1; w < rf_block_dim(0) / rf_warp_size(); w++) part += of_warp[w];
    parts[block_from_either_end(backward)] = part;
}

// ---- With a matrix: axis 0 of the grid goes along its rows, and axis 1 over the runs

static void multiply_columns(int each, int64_t count, const INDEX *bounds, int64_t gap, int longest,
                             int64_t width, const COLUMN *columns, const INDEX *diagonals,
                             const rf_elem *values, const rf_elem *x, rf_elem *y) {
    int64_t i = rf_global_id(1), step = rf_block_dim(0);
    int64_t first = rf_block_id(0) * step * each + rf_thread_id(0);
    if (i >= count || first >= width) return;
    run r = run_at(i, count, bounds, gap, longest);
    rf_elem sums[4] = {0};
    for (INDEX k = r.first; k < r.end; k++) {
        const rf_elem *row = x + COLUMN_AT(r, k) * width;
        for (int u = 0; u < each; u++)
            sums[u] += values[k] * row[first + u * step < width ? first + u * step : first];
    }
    for (int u = 0; u < each; u++)
        if (first + u * step < width) y[i * width + first + u * step] = sums[u];
}

void multiply_narrow(int64_t count, const INDEX *bounds, int64_t gap, int longest, int64_t width,
                     const COLUMN *columns, const INDEX *diagonals, const rf_elem *values,
                     const rf_elem *x, rf_elem *y) {
    multiply_columns(1, count, bounds, gap, longest, width, columns, diagonals, values, x, y);
}

// Four columns to a thread, which share the loads of the entry.
void multiply_wide(int64_t count, const INDEX *bounds, int64_t gap, int longest, int64_t width,
                   const COLUMN *columns, const INDEX *diagonals, const rf_elem *values,
                   const rf_elem *x, rf_elem *y) {
    multiply_columns(4, count, bounds, gap, longest, width, columns, diagonals, values, x, y);
}

// ---- Long rows

// 2^shift neighbouring threads add up the pieces of one element of y.
void join_pieces(int64_t count, const int64_t *rows, const int64_t *starts, int shift,
                 int64_t width, const rf_elem *pieces, rf_elem *y) {
    int64_t element = rf_global_id(0) >> shift, i = element / width, column = element % width;
    int lanes = 1 << shift;
    rf_elem sum = 0;
    if (i < count)
        for (int64_t k = starts[i] + (rf_thread_id(0) & (lanes - 1)); k < starts[i + 1]; k += lanes)
            sum += pieces[k * width + column];
    sum = sum_of_lanes(sum, lanes);
    if (i < count && leads(shift)) y[rows[i] * width + column] = sum;
}
