// NVIDIA's run-time compiler. It is large, so it is loaded only when there is something to compile.
#ifndef RF_DEVICE_CUDA_NVRTC_H
#define RF_DEVICE_CUDA_NVRTC_H

#include "base/library.h"
#include "device/backend.h"

typedef struct {
    char path[PATH_MAX];
    int capability;                 // Of the GPU: 90 for 9.0.
    char toolchain[PATH_MAX + 128]; // As rf_backend describes it.
    struct rf_nvrtc_library *library;
} rf_nvrtc;

// The newest major version that suits the driver (12040 for 12.4) and the GPU.
int rf_nvrtc_wanted(int driver_version, int capability);

// The command that installs that version.
typedef struct {
    char text[160];
} rf_nvrtc_command;
rf_nvrtc_command rf_nvrtc_remedy(int major);

// Finds the newest whose major version is at most `major`.
rf_status rf_nvrtc_find(int major, int capability, rf_nvrtc *out);
rf_status rf_nvrtc_version(rf_nvrtc *nvrtc, int *out); // 12040 for 12.4.

// Gives a CUBIN, or PTX with its NUL for a GPU that is newer than the compiler.
rf_status rf_nvrtc_compile(rf_nvrtc *nvrtc, const char *source, rf_binary *out);

#endif
