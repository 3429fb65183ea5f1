// Which end of its arrays a kernel starts from. What a pass leaves in the cache is the part that it
// came to last, so the next pass over the same memory does well to go the other way.
#ifndef RF_DEVICE_DIRECTION_H
#define RF_DEVICE_DIRECTION_H

#include "device/device.h"

// As rf_device_launch, for a kernel that numbers its blocks from the last if `*backward`, one of
// the launch's params, is 1. This sets it, and the results must not depend on it.
rf_status rf_device_launch_either_way(rf_device *device, rf_kernel *kernel, const rf_launch *launch,
                                      uint64_t *backward);

// For a kernel that is launched some other way: whether it should, given what it reads; and,
// straight after its launch, that it did.
bool rf_device_turns_back(rf_device *device, int count, const rf_span *globals);
void rf_device_went_back(rf_device *device);

#endif
