// The waits and the events that users ask for.
#ifndef RF_DEVICE_EVENT_H
#define RF_DEVICE_EVENT_H

#include "device/queue.h"

// A point in a queue's work. Counted references.
typedef struct {
    rf_queue *queue;
    int refs;
    rf_progress progress;
    void *event;    // The back end's, if it has streams.
    double seconds; // If it has none, by the host's clock.
} rf_point;

rf_status rf_point_new(rf_queue *queue, rf_point **out);
void rf_point_release(rf_point *point);
rf_status rf_queue_follow_point(rf_queue *queue, const rf_point *point);

// Both have been reached, and are on one device.
rf_status rf_point_seconds(const rf_point *start, const rf_point *end, double *out);

// These two let other threads into the library while they wait (see rf_step_out).
rf_status rf_point_sync(const rf_point *point);
rf_status rf_queue_sync(rf_queue *queue);

#endif
