#include "device/cuda/driver.h"

#include <pthread.h>

rf_cuda_driver rf_cuda;

static enum { UNSTARTED, STARTED, FORKED } state;

static void note_fork(void) { state = FORKED; }

bool rf_cuda_forked(void) { return state == FORKED; }

rf_status rf_cuda_start(void) {
    if (state == STARTED) return RF_OK;
    if (state == FORKED)
        return rf_fail(RF_ERR_DEVICE, "CUDA does not work in the child of a process that has used "
                                      "it: fork before the first call, or rf_use(\"cpu\") here");
    if (rf_library_open("libcuda.so.1", RF_LIBRARY_NAMES(RF_CUDA_FUNCTIONS), &rf_cuda) != RF_OK)
        return rf_fail(RF_ERR_DEVICE, "NVIDIA's driver is missing or too old (%s)",
                       rf_failure_text());
    RF_TRY(RF_CUDA(cuInit, 0));
    RF_TRY(RF_CUDA(cuDriverGetVersion, &rf_cuda.version));
    if (pthread_atfork(NULL, NULL, note_fork) != 0) return rf_out_of_memory();
    state = STARTED;
    return RF_OK;
}

// These come from a kernel, are reported by whatever call comes later, and never go away.
static bool is_fault(CUresult result) {
    return result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
           result == CUDA_ERROR_ASSERT ||
           (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
}

rf_status rf_cuda_check(CUresult result, const char *function) {
    if (result == CUDA_SUCCESS) return RF_OK;
    const char *cause;
    if (rf_cuda.cuGetErrorString(result, &cause) != CUDA_SUCCESS) cause = "unknown error";
    if (is_fault(result))
        return rf_fail(RF_ERR_KERNEL,
                       "a kernel failed: %s (CUDA error %d). The GPU is lost to this process; to "
                       "find the fault, run it under compute-sanitizer with RAFTER_POOL_MB=0",
                       cause, result);
    return rf_fail(result == CUDA_ERROR_OUT_OF_MEMORY ? RF_ERR_MEMORY : RF_ERR_DEVICE,
                   "%s failed: %s (CUDA error %d)", function, cause, result);
}
