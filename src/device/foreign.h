// Buffers over memory that belongs to other code.
#ifndef RF_DEVICE_FOREIGN_H
#define RF_DEVICE_FOREIGN_H

#include "device/device.h"

// Gives a new reference, whose offset has the memory's alignment. Its bytes are ready once what is
// now on the stream has finished.
rf_status rf_buffer_adopt(rf_device *device, rf_memory memory, int64_t bytes, rf_span *out);

// Takes over the errand, which runs when an adopted buffer has no references and the work that used
// it has been waited for. With any other buffer, or NULL, it runs after this public call.
void rf_buffer_when_done(rf_buffer *buffer, rf_errand *done);

void rf_foreign_retire(rf_buffer *buffer); // For the pool: it has no references left.
void rf_foreign_collect(rf_device *device);

#endif
