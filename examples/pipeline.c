// Sends data to the device, works on it and brings it back, a chunk at a time. On one stream these
// steps take turns. On several, one chunk is worked on while the next arrives and the last returns.
//     pipeline [NUMBERS IN A CHUNK]
#include <math.h>
#include <rafter.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNKS = 16, STREAMS = 4, DISTINCT = 1021, TRIES = 5 };

// clang-format off
RF_CODE(
    static unsigned scramble(unsigned x) {
        for (int round = 0; round < 256; round++) x = (x ^ x >> 15) * 2654435761U + 1;
        return x;
    }
)
// clang-format on

// Gives the seconds that it took, or NaN.
static double run(int stream_count, const rf_stream *streams, const unsigned *in, unsigned *out,
                  int64_t chunk) {
    RF_SCOPE;
    rf_event start = rf_event_record();
    for (int k = 0; k < CHUNKS; k++) {
        RF_SCOPE;
        rf_stream_use(streams[k % stream_count]);
        rf_array x = rf_from_async(in + k * chunk, RF_U32, RF_SHAPE(chunk));
        rf_read_async(RF_MAP(scramble(x), x), out + k * chunk, RF_U32, chunk);
    }
    rf_stream_use(RF_DEFAULT_STREAM);
    return rf_sync() == RF_OK ? rf_event_seconds(start, rf_event_record()) : NAN;
}

static bool is_right(const unsigned *out, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (out[i] != (i < DISTINCT ? scramble((unsigned)i) : out[i - DISTINCT])) return false;
    return true;
}

static bool compare(unsigned *in, unsigned *out, int64_t chunk) {
    RF_SCOPE;
    rf_stream streams[STREAMS];
    for (int k = 0; k < STREAMS; k++) streams[k] = rf_stream_new();
    int64_t count = CHUNKS * chunk;
    for (int64_t i = 0; i < count; i++) in[i] = (unsigned)(i % DISTINCT);

    double one = INFINITY, several = INFINITY;
    for (int try = 0; try < 2 * TRIES; try++) {
        memset(out, 0, count * sizeof *out);
        double seconds = run(try % 2 ? STREAMS : 1, streams, in, out, chunk);
        if (isnan(seconds) || !is_right(out, count)) return false;
        double *best = try % 2 ? &several : &one;
        *best = fmin(*best, seconds);
    }
    printf("On %s: 1 stream %.3f ms, %d streams %.3f ms, %.2f times as fast\n", rf_current_device(),
           1e3 * one, STREAMS, 1e3 * several, one / several);
    return true;
}

int main(int argc, char **argv) {
    int64_t chunk = argc > 1 ? strtoll(argv[1], NULL, 10) : 1 << 20;
    if (chunk < 1 || chunk > INT32_MAX) {
        fprintf(stderr, "pipeline: a chunk has from 1 to %d numbers\n", INT32_MAX);
        return 2;
    }
    unsigned *in = rf_pinned_alloc(CHUNKS * chunk * sizeof *in);
    unsigned *out = rf_pinned_alloc(CHUNKS * chunk * sizeof *out);
    bool right = in && out && compare(in, out, chunk);
    if (!right) fprintf(stderr, "pipeline: the results are missing or wrong\n");
    rf_pinned_free(in);
    rf_pinned_free(out);
    return right ? 0 : 1;
}
