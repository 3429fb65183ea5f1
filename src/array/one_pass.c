#include "array/one_pass.h"

#include <inttypes.h>

#include "array/shipped.h"

extern const char rf_source_array_ranks[];

// By the shape and the kind of device alone, since it decides the order of a sum. A GPU works on
// all rows at once, so its cache helps only if they all fit.
bool rf_is_too_long_to_revisit(const rf_device *device, int64_t length, int64_t all) {
    enum { ON_CPU = 1 << 22, IN_UNIT = 1 << 15 };
    if (device->target.vector_bytes) return length >= ON_CPU;
    return length >= IN_UNIT && all >= (int64_t)device->target.units * IN_UNIT;
}

// Each piece is centred on its own mean, on chip. Since that is rounded, what remains is summed
// too, and the pieces then combine exactly.
rf_array rf_squared_deviations(rf_array rows) {
    enum { PIECE = 4096 };
    int64_t count = rf_dim(rows, 1), pieces = count / PIECE;
    rf_array body =
        rf_reshape(rf_slice(rows, ":, :%" PRId64, pieces * PIECE), RF_SHAPE(-1, pieces, PIECE));
    rf_array rest = rf_slice(rows, ":, %" PRId64 ":", pieces * PIECE);
    rf_array centres = rf_mean(body, RF_KEEP(2)), centred = rf_sub(body, centres);
    rf_array remains = rf_sum(centred, RF_KEEP(2)),
             squares = rf_sum(rf_square(centred), RF_KEEP(2));

    rf_array total = rf_add(rf_mul(rf_sum(centres, 1), PIECE), rf_sum(rest, RF_KEEP(1)));
    rf_array mean = rf_div(total, count), apart = rf_sub(centres, rf_slice(mean, "..., None"));
    squares = rf_add(squares, rf_mul(apart, rf_add(rf_mul(apart, PIECE), rf_mul(remains, 2))));
    return rf_add(rf_sum(squares, RF_AXES(1, 2)), rf_sum(rf_square(rf_sub(rest, mean)), 1));
}

// Each fits 32 bits with a sign, and the wanted extreme has the least.
static rf_array ranks(rf_array x, bool greatest) {
    rf_dtype type = rf_dtype_of(x);
    if (rf_is_float(type)) {
        rf_array number = greatest ? rf_neg(rf_cast(x, RF_F32)) : rf_cast(x, RF_F32);
        return rf_cast(RF_SHIPPED_MAP(rf_source_array_ranks, rank_of(number), number), RF_I64);
    }
    rf_array rank = rf_add(rf_cast(x, RF_I64), type == RF_U32 ? INT32_MIN : 0);
    return greatest ? rf_bitwise_invert(rank) : rank;
}

rf_array rf_extreme_keys(rf_array x, rf_array places, bool greatest) {
    return rf_bitwise_or(rf_bitwise_left_shift(ranks(rf_detach(x), greatest), 32), places);
}
