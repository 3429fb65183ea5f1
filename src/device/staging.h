// Copies between the host and a device that has streams. They join the current queue.
#ifndef RF_DEVICE_STAGING_H
#define RF_DEVICE_STAGING_H

#include "device/device.h"

// With `wait`, the host's memory is its own again on return.
rf_status rf_staged_write(rf_span to, const void *data, int64_t bytes, bool wait);
rf_status rf_staged_read(rf_span from, void *data, int64_t bytes, bool wait);

// Completes the reads whose part on the device has been waited for.
rf_status rf_staging_collect(rf_device *device);

#endif
