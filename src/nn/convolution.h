// Convolution by Rafter's own kernels. These make any handles.
#ifndef RF_NN_CONVOLUTION_H
#define RF_NN_CONVOLUTION_H

#include "nn/window.h"

// The wanted part, from the other two. They are float32 or float64, and none is empty.
rf_array rf_portable_convolution(rf_device *device, const rf_convolution_form *c,
                                 const rf_array *parts);

// Likewise but faster, for some of the cases.
bool rf_tiles_serve(const rf_device *device, const rf_convolution_form *c);
bool rf_tiles_beat_libraries(const rf_convolution_form *c);
rf_array rf_tiled_convolution(rf_device *device, const rf_convolution_form *c,
                              const rf_array *parts);

// The features, on a GPU, if a window has few weights. The portable form makes the images from it
// too. Where it beats the libraries at either part, that form also takes halves.
bool rf_strips_serve(const rf_device *device, const rf_convolution_form *c);
bool rf_strips_beat_libraries(const rf_device *device, const rf_convolution_form *c);
rf_array rf_convolution_in_strips(rf_device *device, const rf_convolution_form *c, rf_array images,
                                  rf_array weights);

#endif
