// Finds the few diagonals on which a stencil's matrix has its entries.
#include <inttypes.h>

#include "sparse/pattern.h"

// A sample shows the full diagonals, or that there are too many, without sorting all the entries.
// Further samples are of what it missed, such as the corners of a periodic grid.
enum { MOST_DIAGONALS = 256, SAMPLE = 4096, MOST_SAMPLES = 4 };

static rf_array sample_of(rf_array x) {
    return rf_slice(x, "::%" PRId64, (rf_size(x) / SAMPLE) | 1);
}

rf_status rf_find_diagonals(rf_array offsets, rf_array *diagonals, rf_array *choices) {
    rf_array seen = sample_of(offsets);
    *diagonals = *choices = (rf_array){0};
    for (int i = 0; i < MOST_SAMPLES; i++) {
        RF_TRY(rf_status_of(seen = rf_unique(seen, NULL, NULL)));
        if (rf_size(seen) > MOST_DIAGONALS) return RF_OK;
        rf_array found = rf_searchsorted(seen, offsets, RF_BEFORE_EQUALS);
        rf_array places = rf_cast(rf_minimum(found, rf_size(seen) - 1), RF_U8);
        RF_TRY(rf_eval(places));
        rf_free(found);
        rf_array missed = rf_filter(offsets, rf_not_equal(rf_take(seen, places, 0), offsets));
        RF_TRY(rf_status_of(missed));
        if (!rf_size(missed)) {
            *diagonals = seen;
            *choices = places;
            return RF_OK;
        }
        seen = rf_concat(2, (rf_array[]){seen, sample_of(missed)}, 0);
    }
    return RF_OK;
}
