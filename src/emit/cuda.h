// CUDA C++ as NVRTC compiles it, with no headers.
#ifndef RF_EMIT_CUDA_H
#define RF_EMIT_CUDA_H

#include "emit/emit.h"

#define RF_CUDA_ENTRY "rafter_kernel"

extern const rf_dialect rf_cuda_dialect;

#endif
