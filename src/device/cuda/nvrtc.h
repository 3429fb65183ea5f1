// NVIDIA's run-time compiler. It is large, so it is loaded only when there is something to compile.
#ifndef RF_DEVICE_CUDA_NVRTC_H
#define RF_DEVICE_CUDA_NVRTC_H

#include "base/library.h"
#include "device/backend.h"

typedef struct {
    char path[PATH_MAX];
    int capability;                 // Of the GPU: 90 for 9.0.
    bool has_line_info;             // RAFTER_LINE_INFO is set.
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

// The same for a user's own file, whose text is given. It is compiled as nvcc would, and may
// include its neighbours and the toolkit's headers.
rf_status rf_nvrtc_compile_file(rf_nvrtc *nvrtc, const char *source, const char *path,
                                rf_binary *out);

typedef struct {
    const char *ptx;
    int registers, spill_stores, spill_loads, stack_bytes;
} rf_nvrtc_findings;

// For jobs. Compiles for a GPU that need not be here. Fails with RF_ERR_DEVICE if NVRTC is not.
rf_status rf_nvrtc_examine(rf_arena *arena, int capability, const char *source,
                           rf_nvrtc_findings *out);

#endif
