// The CPU as a device.
#ifndef RF_DEVICE_CPU_CPU_H
#define RF_DEVICE_CPU_CPU_H

#include "device/backend.h"
#include "emit/cpu.h"

// As rf_cpu_backend.open, which picks the machine's best instruction set.
rf_status rf_cpu_open(rf_isa isa, rf_device **out);

// The handle for rf_cpu_dialect_init: NULL, with no path, where the C library has no vector math.
void *rf_open_libmvec(const char **path);

rf_target rf_cpu_target(const rf_cpu_dialect *dialect, int threads);

#endif
