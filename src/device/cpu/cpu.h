// The CPU as a device.
#ifndef RF_DEVICE_CPU_CPU_H
#define RF_DEVICE_CPU_CPU_H

#include "device/backend.h"
#include "emit/cpu.h"

// As rf_cpu_backend.open, which picks the machine's best instruction set.
rf_status rf_cpu_open(rf_isa isa, rf_device **out);

#endif
