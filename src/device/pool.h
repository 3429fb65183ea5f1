// Memory that a device keeps for reuse. rf_buffer_new and rf_buffer_release draw on it.
#ifndef RF_DEVICE_POOL_H
#define RF_DEVICE_POOL_H

#include "device/device.h"

rf_status rf_pool_new(rf_device *device);
void rf_pool_trim(rf_device *device);

// After a failure for want of memory, gives back what is idle. True if that is worth another try.
bool rf_pool_make_room(rf_device *device, rf_status failure);

#endif
