#include "fft/chip.h"

enum {
    FEWEST_POINTS = 32,
    MOST_POINTS = 16384,
    FEWEST_THREADS = 128,
    MOST_BYTES = 128 << 10 // That a block holds: half of a multiprocessor's registers.
};

static int passes_for(int points, int held) {
    int passes = 0;
    for (int span = 1; span < points; span *= held) passes++;
    return passes;
}

rf_chip_layout rf_chip_layout_for(rf_dtype type, int64_t points) {
    rf_chip_layout l = {.type = type, .held = 16, .rows = 1};
    if (points < FEWEST_POINTS || points > MOST_POINTS) return l;
    l.points = (int)points;

    // Holding more leaves room for fewer threads, so it must save an exchange between them.
    bool has_room = rf_part_type(type) == RF_F32 && l.points > 2 * l.held;
    if (has_room && passes_for(l.points, 2 * l.held) < passes_for(l.points, l.held)) l.held *= 2;
    if (rf_chip_threads(&l) < FEWEST_THREADS) l.rows = FEWEST_THREADS / rf_chip_threads(&l);
    return l;
}

bool rf_chip_fits(const rf_chip_layout *l, const rf_device *device) {
    int size = (int)rf_dtype_size(rf_complex_of(l->type)), threads = l->rows * rf_chip_threads(l);
    int bytes = l->rows * l->points * size;
    return l->points && bytes <= MOST_BYTES && threads <= device->target.block_threads &&
           bytes + threads * size <= device->target.shared_bytes;
}

rf_grid rf_chip_grid(const rf_chip_layout *l, int64_t rows) {
    rf_grid grid = {0};
    grid.threads[l->across] = grid.block[l->across] = rf_chip_threads(l);
    grid.threads[!l->across] = rows;
    grid.block[!l->across] = l->rows;
    return grid;
}

void *rf_chip_unit(const rf_chip_layout *l, rf_fft_file file, const char *definitions) {
    return rf_fft_unit(
        file, l->type,
        "enum { POINTS = %d, HELD = %d, ROWS = %d, ACROSS = %d, PACKED = %d, IN_PLACE = %d };\n%s",
        l->points, l->held, l->rows, l->across, !rf_is_complex(l->type), l->in_place, definitions);
}

rf_array rf_nested_roots(const rf_filtering *f, int64_t count) {
    rf_array index = rf_array_counting(f->device, count);
    return RF_FOURIER_ROOTS(f->type, index, nested_root(index), index);
}
