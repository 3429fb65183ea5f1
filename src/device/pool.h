// Memory that a device keeps for reuse. rf_buffer_new and rf_buffer_release draw on it.
#ifndef RF_DEVICE_POOL_H
#define RF_DEVICE_POOL_H

#include "device/device.h"

rf_status rf_pool_new(rf_device *device);
void rf_pool_trim(rf_device *device);
int64_t rf_pool_held(const rf_device *device); // Bytes taken from the device, in use or not.

#endif
