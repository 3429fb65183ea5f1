// A user's own code for a device, in place of a kernel in C.
#ifndef RF_DEVICE_INJECTION_H
#define RF_DEVICE_INJECTION_H

#include "ir/ir.h"

// A parameter of the C prototype.
typedef struct {
    rf_dtype type; // Of a number; 0 for an array.
    int argument;  // Among the kernel's globals and then its params.
} rf_injected_parameter;

// It lives as long as the process.
typedef struct rf_injection {
    const char *path, *source, *entry;
    rf_dtype elem;
    int parameter_count;
    const rf_injected_parameter *parameters;
} rf_injection;

#endif
