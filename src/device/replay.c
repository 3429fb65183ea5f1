#include "device/replay.h"

#include "base/dict.h"

#include <stdlib.h>
#include <string.h>

enum {
    LEAST_LAUNCHES = 3,
    LEAST_SIGHTINGS = 3, // Making a graph takes as long as several direct runs,
    LEAST_PATCHES = 512  // or as this many changes to its launches.
};

// A graph, and the launches that it now stands for. Their arguments follow them.
typedef struct rf_recording {
    void *graph;
    const rf_queue *queue; // A graph's runs wait for one another, so queues do not share one.
    int count;
    rf_plain_launch launches[];
} recording;

typedef struct rf_sighting sighting;

// Of all but the arguments.
enum { FORM_BYTES = offsetof(rf_plain_launch, arguments) };

static size_t argument_bytes(const rf_plain_launch *launch) {
    return (size_t)(launch->kernel->global_count + launch->kernel->param_count) * sizeof(uint64_t);
}

static uint64_t hash_of(const rf_queue *queue, const rf_sequence *s) {
    uint64_t hash = (uint64_t)queue->index;
    for (int i = 0; i < s->count; i++) hash = 31 * hash + rf_hash(&s->launches[i], FORM_BYTES);
    return hash;
}

static bool has_form(const recording *r, const rf_queue *queue, const rf_sequence *s) {
    bool same = r->queue == queue && r->count == s->count;
    for (int i = 0; same && i < s->count; i++)
        same = memcmp(&r->launches[i], &s->launches[i], FORM_BYTES) == 0;
    return same;
}

static void discard(rf_device *device, recording *r) {
    if (r) device->backend->graphs->destroy(device, r->graph);
    free(r);
}

static void forget(rf_device *device, sighting *seen) {
    discard(device, seen->recording);
    discard(device, seen->twin);
    *seen = (sighting){0};
}

static sighting *note_sighting(rf_replays *all, rf_device *device, uint64_t hash) {
    sighting *seen = all->seen, *oldest = seen;
    for (; seen < all->seen + RF_MOST_REPLAYS && seen->hash != hash; seen++)
        if (seen->latest < oldest->latest) oldest = seen;
    if (seen == all->seen + RF_MOST_REPLAYS) forget(device, seen = oldest);
    seen->hash = hash;
    seen->latest = ++all->clock;
    if (seen->count < LEAST_SIGHTINGS) seen->count++;
    return seen;
}

// A launch need not wait for what the others that it waits for come after.
static void drop_implied_order(int count, rf_plain_launch *launches) {
    uint64_t earlier[RF_MOST_HELD];
    for (int i = 0; i < count; i++) {
        uint64_t implied = 0;
        for (uint64_t rest = launches[i].after; rest; rest &= rest - 1)
            implied |= earlier[__builtin_ctzll(rest)];
        earlier[i] = launches[i].after | implied;
        launches[i].after &= ~implied;
    }
}

static rf_status record(const rf_queue *queue, const rf_sequence *s, recording **out) {
    size_t launch_bytes = (size_t)s->count * sizeof *s->launches;
    size_t bytes = (size_t)s->argument_count * sizeof *s->arguments;
    recording *r = malloc(sizeof *r + launch_bytes + bytes);
    if (!r) return rf_out_of_memory();
    *r = (recording){.queue = queue, .count = s->count};
    uint64_t *arguments = memcpy(&r->launches[s->count], s->arguments, bytes);
    rf_plain_launch lean[RF_MOST_HELD];
    for (int i = 0; i < s->count; i++) {
        lean[i] = r->launches[i] = s->launches[i];
        r->launches[i].arguments = arguments + (s->launches[i].arguments - s->arguments);
    }
    drop_implied_order(s->count, lean);
    rf_status status =
        queue->device->backend->graphs->make(queue->device, s->count, lean, &r->graph);
    if (status == RF_OK)
        *out = r;
    else
        free(r);
    return status;
}

static rf_status play(sighting *seen, const rf_sequence *s) {
    recording *r = seen->recording;
    rf_device *device = r->queue->device;
    uint64_t changed = 0;
    for (int i = 0; i < s->count; i++) {
        size_t bytes = argument_bytes(&s->launches[i]);
        if (memcmp(r->launches[i].arguments, s->launches[i].arguments, bytes) == 0) continue;
        memcpy(r->launches[i].arguments, s->launches[i].arguments, bytes);
        changed |= UINT64_C(1) << i;
    }
    if (seen->patches < LEAST_PATCHES) seen->patches += __builtin_popcountll(changed);
    return device->backend->graphs->run(device, r->graph, s->launches, changed, r->queue->stream);
}

// A loop's state often moves between two buffers. With a graph for each parity, neither changes.
static void take_turns(sighting *seen) {
    recording *next = seen->twin;
    seen->twin = seen->recording;
    seen->recording = next;
}

// Recovering from a failure here would lose the message of an earlier one.
bool rf_replay(rf_replays *replays, const rf_queue *queue, const rf_sequence *sequence) {
    if (sequence->count < LEAST_LAUNCHES || rf_failure_is_undelivered()) return false;
    sighting *seen = note_sighting(replays, queue->device, hash_of(queue, sequence));
    if (seen->count < LEAST_SIGHTINGS) return false;
    if (seen->recording && !has_form(seen->recording, queue, sequence)) return false;
    if (seen->patches >= LEAST_PATCHES) take_turns(seen);
    rf_status status = seen->recording ? RF_OK : record(queue, sequence, &seen->recording);
    if (status == RF_OK) status = play(seen, sequence);
    if (status == RF_OK) return true;
    rf_failure_forget();
    forget(queue->device, seen);
    return false;
}
