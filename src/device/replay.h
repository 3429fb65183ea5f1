// A sequence of launches that recurs becomes a graph, which the host starts with one call, and in
// which launches that do not conflict run side by side.
#ifndef RF_DEVICE_REPLAY_H
#define RF_DEVICE_REPLAY_H

#include "device/backend.h"
#include "device/queue.h"

enum { RF_MOST_HELD_ARGUMENTS = 2048, RF_MOST_REPLAYS = 128 };

typedef struct {
    int count, argument_count;
    rf_plain_launch launches[RF_MOST_HELD];
    uint64_t arguments[RF_MOST_HELD_ARGUMENTS]; // Theirs, in order.
} rf_sequence;

// The sequences that a device has seen most lately. Zeroed means none.
typedef struct {
    struct rf_sighting {
        uint64_t hash, latest;
        int count, patches;
        struct rf_recording *recording, *twin; // Or NULL. The two take turns.
    } seen[RF_MOST_REPLAYS];
    uint64_t clock;
} rf_replays;

// Starts all of the sequence as a graph, or gives false and starts none of it. It never fails.
bool rf_replay(rf_replays *replays, const rf_queue *queue, const rf_sequence *sequence);

#endif
