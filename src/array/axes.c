// An rf_axes is an axis, RF_ALL, or a list: a tag, flags, and a bit for each axis from -8 to 7.
#include "array/axes.h"

#include "base/shape.h"

static const int64_t LIST = 1LL << 62, KEEP = 1LL << 61, EVERY = 1LL << 60, BAD = 1LL << 59;

static bool is_list(rf_axes axes) { return axes >= LIST; }

static rf_axes with_axis(rf_axes list, int64_t axis) {
    if (axis < -RF_MAX_RANK || axis >= RF_MAX_RANK) return list | BAD;
    int64_t bit = 1LL << (axis + RF_MAX_RANK);
    return list | (list & bit ? BAD : bit);
}

static rf_axes as_list(rf_axes axes) {
    return is_list(axes) ? axes : axes == RF_ALL ? LIST | EVERY : with_axis(LIST, axes);
}

rf_axes rf_axes_(int count, const int *axes) {
    rf_axes list = LIST;
    for (int i = 0; i < count; i++) list = with_axis(list, axes[i]);
    return list;
}

rf_axes rf_axes_keep_(rf_axes axes) { return as_list(axes) | KEEP; }

rf_status rf_axes_resolve(rf_axes axes, int rank, rf_axis_set *out) {
    if (axes == (int)axes) RF_TRY(rf_check_axis(&(int){(int)axes}, rank));
    rf_axes list = as_list(axes);
    *out = (rf_axis_set){list & EVERY ? (1U << rank) - 1 : 0, (list & KEEP) != 0};
    bool bad = list & BAD;
    for (int bit = 0; bit < 2 * RF_MAX_RANK; bit++) {
        int axis = bit - RF_MAX_RANK;
        if (!(list >> bit & 1)) continue;
        RF_TRY(rf_check_axis(&axis, rank));
        bad |= out->mask >> axis & 1;
        out->mask |= 1U << axis;
    }
    return bad ? rf_fail(RF_ERR_ARGUMENT, "an axis is named twice, or is not one of the array's %d",
                         rank)
               : RF_OK;
}
