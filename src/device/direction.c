#include "device/direction.h"

#include "device/backend.h"
#include "device/queue.h"

enum { LARGE_SHARE = 8 }; // An array is large if the cache holds no more than so many like it.

// Whether the launch overflows the cache, and the latest work on its large arrays went forward.
bool rf_device_turns_back(rf_device *device, int count, const rf_span *globals) {
    int64_t cache = device->cache_bytes, bytes = 0;
    uint64_t latest = 0;
    for (int i = 0; i < count; i++) {
        const rf_buffer *buffer = globals[i].buffer;
        if (buffer->bytes < cache / LARGE_SHARE) continue;
        bytes += buffer->bytes;
        if (rf_history_latest(&buffer->history) > latest)
            latest = rf_history_latest(&buffer->history);
    }
    return cache && bytes > cache / 2 && latest != rf_queue_current(device)->went_back;
}

void rf_device_went_back(rf_device *device) {
    rf_queue *queue = rf_queue_current(device);
    queue->went_back = queue->last;
}

rf_status rf_device_launch_either_way(rf_device *device, rf_kernel *kernel, const rf_launch *launch,
                                      uint64_t *backward) {
    *backward = rf_device_turns_back(device, kernel->global_count, launch->globals);
    RF_TRY(rf_device_launch(device, kernel, launch));
    if (*backward) rf_device_went_back(device);
    return RF_OK;
}
