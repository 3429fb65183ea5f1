// Convolution with few channels, on a GPU, from images where they lie.
//
// A thread makes a strip of RUN features, one under another, for each of a PANEL of filters. So an
// element that it loads serves every tap down the window, and a warp's loads lie along the rows.
// The block keeps its panel's weights in shared memory. Where the strips are too few to fill the
// GPU, a team of 2^TEAM_BITS neighbours shares the sum of each. The grid's axes are strips and
// panels.
//
// The caller defines those three, THREADS, the type of a SUM, the slides (see nn/window.h), GROUPS,
// and the CHANNELS and FILTERS of each group.
#include <rafter/kernel.h>

#define MAY_STRAY(axis)                                                        \
    (PADDING_##axis > 0 ||                                                     \
     (OUT_##axis - 1) * STRIDE_##axis + (TAPS_##axis - 1) * DILATION_##axis >= \
         IN_##axis + PADDING_##axis)

enum {
    TEAM = 1 << TEAM_BITS,
    STRIPS = (OUT_DOWN + RUN - 1) / RUN,
    PANELS = (FILTERS + PANEL - 1) / PANEL,
    REACH = (RUN - 1) * STRIDE_DOWN + (TAPS_DOWN - 1) * DILATION_DOWN + 1,
    STEPS = CHANNELS * TAPS_ACROSS, // Each is one column of the window, in one channel.
    READERS = THREADS / PANEL,      // Of each filter's weights.
    AT_ONCE = STEPS > 2 * READERS ? 3 : 1
};

typedef struct {
    int64_t first, filter, channel, down, across;
} strides;

// Filters beyond the group's repeat its last, for sums that are not stored.
static void share_panel(const rf_elem *weights, strides s, int group, int first, SUM *panel) {
    unsigned thread = rf_thread_id(0), f = thread % PANEL;
    int filter = first + f < FILTERS ? first + f : FILTERS - 1;
    weights += s.first + (group * FILTERS + filter) * s.filter;
    for (unsigned step = thread / PANEL; step < STEPS; step += AT_ONCE * READERS) {
        SUM fetched[AT_ONCE][TAPS_DOWN]; // So that the loads are in flight together.
        for (int u = 0; u < AT_ONCE; u++) {
            unsigned own = step + u * READERS < STEPS ? step + u * READERS : step;
            const rf_elem *taps =
                weights + own / TAPS_ACROSS * s.channel + own % TAPS_ACROSS * s.across;
            for (int down = 0; down < TAPS_DOWN; down++) fetched[u][down] = taps[down * s.down];
        }
        for (int u = 0; u < AT_ONCE; u++)
            for (int down = 0; down < TAPS_DOWN; down++)
                if (step + u * READERS < STEPS)
                    panel[((step + u * READERS) * TAPS_DOWN + down) * PANEL + f] = fetched[u][down];
    }
}

static bool has_row(int row) { return !MAY_STRAY(DOWN) | ((unsigned)row < IN_DOWN); }

static void fetch_column(const rf_elem *image, int top, int left, unsigned step, SUM *into) {
    int column = left + step % TAPS_ACROSS * DILATION_ACROSS;
    bool has_column = !MAY_STRAY(ACROSS) | ((unsigned)column < IN_ACROSS);
    int first = (step / TAPS_ACROSS * IN_DOWN + top) * IN_ACROSS + column;
    for (int r = 0; r < REACH; r++)
        into[r] = has_column & has_row(top + r) ? (SUM)image[first + r * IN_ACROSS] : 0;
}

// If a strip is a whole column, its terms in the padding are known, and are left out.
static void add_column(const SUM *column, const SUM *taps, SUM sums[PANEL][RUN]) {
    for (int down = 0; down < TAPS_DOWN; down++)
        for (int f = 0; f < PANEL; f++) {
            SUM weight = taps[down * PANEL + f];
            for (int i = 0; i < RUN; i++) {
                int r = i * STRIDE_DOWN + down * DILATION_DOWN;
                if (STRIPS > 1 || has_row(r - PADDING_DOWN)) sums[f][i] += column[r] * weight;
            }
        }
}

static SUM sum_of_team(SUM sum) {
    if (TEAM == 1) return sum;
    for (int bit = 0; bit < TEAM_BITS; bit++) sum += rf_warp_shuffle_xor(sum, 1 << bit);
    return sum;
}

void filter_strips(const rf_elem *images, int batch, const rf_elem *weights, int64_t first_weight,
                   int64_t by_filter, int64_t by_channel, int64_t by_row, int64_t by_column,
                   rf_elem *features) {
    RF_SHARED SUM panel[STEPS * TAPS_DOWN * PANEL];
    int group = rf_block_id(1) / PANELS, filter = rf_block_id(1) % PANELS * PANEL;
    share_panel(weights, (strides){first_weight, by_filter, by_channel, by_row, by_column}, group,
                filter, panel);
    rf_barrier();

    unsigned thread = rf_thread_id(0), member = thread % TEAM;
    unsigned strip = rf_block_id(0) * (THREADS / TEAM) + thread / TEAM;
    int image = strip / OUT_ACROSS / STRIPS, x = strip % OUT_ACROSS;
    bool is_real = image < batch;
    if (!is_real) image = 0;
    // The last strip moves up to where it is whole, and stores only the rows that are its own.
    int own = STRIPS > 1 ? strip / OUT_ACROSS % STRIPS * RUN : 0;
    int y = own < OUT_DOWN - RUN ? own : OUT_DOWN - RUN;
    int top = y * STRIDE_DOWN - PADDING_DOWN, left = x * STRIDE_ACROSS - PADDING_ACROSS;
    images += (image * GROUPS + group) * CHANNELS * IN_DOWN * IN_ACROSS;

    SUM sums[PANEL][RUN] = {0}, column[REACH], next[REACH];
    fetch_column(images, top, left, member, next);
    for (int done = 0; done < STEPS; done += TEAM) {
        int step = done + member;
        for (int r = 0; r < REACH; r++) column[r] = next[r];
        fetch_column(images, top, left, done + TEAM < STEPS ? step + TEAM : step, next);
        add_column(column, &panel[step * TAPS_DOWN * PANEL], sums);
    }

    for (int f = 0; f < PANEL; f++)
        for (int i = 0; i < RUN; i++) sums[f][i] = sum_of_team(sums[f][i]);
    if (!is_real) return;
    features += (((image * GROUPS + group) * FILTERS + filter) * OUT_DOWN + y) * OUT_ACROSS + x;
    for (int f = 0; f < PANEL; f++)
        for (int i = 0; i < RUN; i++)
            if ((f * RUN + i) % TEAM == member && (FILTERS % PANEL == 0 || filter + f < FILTERS) &&
                (OUT_DOWN % RUN == 0 || y + i >= own))
                features[(f * OUT_DOWN + i) * OUT_ACROSS] = sums[f][i];
}
