// early.c: launches that are prepared while the kernel before them drains.
//
// From compute capability 9.0, a kernel may start before the writes of the one before are visible,
// and wait for them itself. That saves about a microsecond. But the compiler takes what lies behind
// a __restrict__ pointer to be fixed from the start, and may load it before the wait. So only a
// kernel that loses nothing without __restrict__ starts early.
#include "device/cuda/gpu.h"
#include "passes/flow.h"

typedef struct {
    bool stores, syncs; // So far.
    bool gains;         // A load could be moved past a store, or back past a barrier.
} survey;

static void look_through(survey *s, const rf_region *region, bool in_loop) {
    RF_EACH_INSTR (instr, region) {
        bool is_global = instr->object && instr->object->space == RF_SPACE_GLOBAL;
        s->gains |= is_global && instr->op == RF_OP_LOAD && (s->stores || (s->syncs && !in_loop));
        s->stores |= is_global && instr->op != RF_OP_LOAD;
        s->syncs |= instr->op == RF_OP_BARRIER;
        survey other = *s; // One side of a branch does not follow the other.
        // A second look at a loop's body finds what follows from the trip before.
        for (int trip = 0; instr->body[0] && trip < (rf_is_loop(instr) && !in_loop ? 2 : 1); trip++)
            look_through(s, instr->body[0], in_loop || rf_is_loop(instr));
        if (!instr->body[1]) continue;
        look_through(&other, instr->body[1], in_loop);
        *s = (survey){s->stores | other.stores, s->syncs | other.syncs, s->gains | other.gains};
    }
}

bool rf_cuda_starts_early(const rf_gpu *gpu, const rf_func *func) {
    survey s = {0};
    if (gpu->compiler.capability < 90) return false;
    look_through(&s, &func->body, false);
    return !s.gains;
}

rf_status rf_cuda_launch(const rf_gpu_kernel *kernel, const int blocks[3], const int threads[3],
                         void **arguments, CUstream stream) {
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.allowed = 1};
    CUlaunchConfig config = {.sharedMemBytes = (unsigned)kernel->dynamic_shared_bytes,
                             .hStream = stream,
                             .attrs = &early,
                             .numAttrs = kernel->starts_early};
    for (int axis = 0; axis < 3; axis++) {
        config.gridDim[axis] = (unsigned)blocks[axis];
        config.blockDim[axis] = (unsigned)threads[axis];
    }
    return RF_CUDA(cuLaunchKernelEx, &config, kernel->function, arguments, NULL);
}
