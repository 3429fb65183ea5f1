// Reading an rf_axes.
#ifndef RF_ARRAY_AXES_H
#define RF_ARRAY_AXES_H

#include <rafter/reduce.h>

typedef struct {
    unsigned mask; // A bit for each axis.
    bool keep;
} rf_axis_set;

rf_status rf_axes_resolve(rf_axes axes, int rank, rf_axis_set *out);

#endif
