// What reads tell the streams.
#ifndef RF_ARRAY_STREAM_H
#define RF_ARRAY_STREAM_H

#include "graph/fault.h"

// A value with this fault, which may be NULL, is being read on the device's current stream. The
// wait that completes the read will report it.
rf_status rf_stream_note_fault(rf_device *device, rf_fault *fault);

#endif
