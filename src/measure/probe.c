// A peak is the best of several timings, since noise only ever slows. What a prediction adds up,
// such as the cost of a wait, is the median. A CPU shares its cores with the machine's other work,
// a spell of which outlasts one figure's timings, so its brief figures are the best of some rounds.
#include "measure/probe.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "array/shipped.h"
#include "device/blas.h"
#include "measure/stopwatch.h"

extern const char rf_source_measure_peak[];

enum {
    MIB = 1 << 20,
    CPU_ROUNDS = 3,
    OPERATIONS_IN_ROUND = 2 * 3 * 64, // Of multiply_adds.
    THREADS_FOR_EACH_UNIT = 8192,
    TRANSFER_BYTES = 64 * MIB,
    SIDE = 4096 // Of the matrices that time tensor cores.
};
static const double budget = 0.01;      // Seconds for each figure.
static const double long_enough = 2e-3; // For a launch and a wait not to matter.
static const double too_long = 0.1;     // A slow device is asked for no more.

// Not constants, on which some hardware draws less power and runs faster.
static rf_array varied(rf_device *device, rf_dtype type, int64_t count) {
    rf_array i = rf_array_counting(device, count);
    rf_array x = rf_cast(rf_div(rf_sub(rf_remainder(rf_mul(rf_mul(i, i), 40503), 8191), 4095),
                                type == RF_I8 ? 32.0 : 4096.0),
                         type);
    (void)rf_eval(x);
    return x;
}

static void keep_shorter(double *kept, double seconds) {
    if (*kept == 0 || seconds < *kept) *kept = seconds;
}

// ---- Memory

typedef struct {
    rf_array x, y;
} operands;

static rf_status update(void *context) {
    const operands *o = context;
    RF_TRY(rf_assign(o->y, rf_add(o->y, o->x)));
    return rf_eval(o->y);
}

static rf_status add_up(void *context) { return rf_eval(rf_sum(*(rf_array *)context, RF_ALL)); }

static rf_status time_update(rf_device *device, int64_t bytes, int in_a_row, rf_timing *out) {
    RF_TEMPORARIES;
    int64_t count = bytes / (3 * (int64_t)sizeof(float));
    operands o = {rf_array_filled(device, RF_F32, RF_SHAPE(count), 0.1),
                  rf_array_filled(device, RF_F32, RF_SHAPE(count), 1)};
    RF_TRY(rf_eval_all(2, (rf_array[]){o.x, o.y}));
    return rf_time_trial(&(rf_trial){device, update, &o, in_a_row, budget}, out);
}

// A long call has too few samples for their median to leave noise out.
static rf_status probe_curve_point(rf_device *device, int point, rf_roofs *r, rf_timing *t) {
    RF_TRY(time_update(device, (int64_t)RF_CURVE_START << point, 1, t));
    keep_shorter(&r->curve_seconds[point], t->median < long_enough ? t->median : t->least);
    return RF_OK;
}

// The points that have been timed, and are brief enough to time again.
static rf_status revisit_curve(rf_device *device, rf_roofs *r) {
    rf_timing t = {0};
    for (int i = 0; i < RF_CURVE_POINTS && r->curve_seconds[i] > 0 && t.least < long_enough; i++)
        RF_TRY(probe_curve_point(device, i, r, &t));
    return RF_OK;
}

static rf_status probe_memory(rf_device *device, rf_roofs *r) {
    int64_t bytes = 0, beyond_cache = 16 * r->cache_bytes;
    if (beyond_cache < 256 * MIB) beyond_cache = 256 * MIB;
    rf_timing t = {0};
    for (int i = 0; i < RF_CURVE_POINTS && bytes < beyond_cache && t.least < too_long; i++) {
        bytes = (int64_t)RF_CURVE_START << i;
        RF_TRY(probe_curve_point(device, i, r, &t));
    }
    if (t.least < long_enough) RF_TRY(time_update(device, bytes, 8, &t));
    r->memory_bandwidth = (double)bytes / t.least;

    // Reading alone is faster on some devices.
    RF_TEMPORARIES;
    rf_array x = varied(device, RF_F32, bytes / (int64_t)sizeof(float));
    int in_a_row = t.least < long_enough ? 8 : 1;
    RF_TRY(rf_time_trial(&(rf_trial){device, add_up, &x, in_a_row, budget}, &t));
    r->memory_bandwidth = fmax(r->memory_bandwidth, (double)bytes / t.least);
    return RF_OK;
}

// One launch reads the same quarter of the cache over and over.
static rf_status probe_cache(rf_device *device, rf_roofs *r) {
    RF_TEMPORARIES;
    int64_t count = r->cache_bytes / 4 / (int64_t)sizeof(float);
    if (!count) return RF_OK;
    double bytes = (double)count * sizeof(float);
    int64_t passes = 2 + (int64_t)(2 * long_enough * r->memory_bandwidth / bytes);
    rf_array x = rf_broadcast(varied(device, RF_F32, count), RF_SHAPE(passes, count));
    rf_timing t;
    RF_TRY(rf_time_trial(&(rf_trial){device, add_up, &x, 1, budget}, &t));
    r->cache_bandwidth = fmax(r->memory_bandwidth, bytes * (double)passes / t.least);
    // Where the cores' own caches hold the data, they are faster still.
    for (int i = 0; i < RF_CURVE_POINTS && r->curve_seconds[i] > 0; i++)
        r->cache_bandwidth =
            fmax(r->cache_bandwidth, ldexp(RF_CURVE_START, i) / r->curve_seconds[i]);
    return RF_OK;
}

static rf_status probe_launches(rf_device *device, rf_roofs *r) {
    rf_timing t;
    RF_TRY(time_update(device, 12, 100, &t));
    keep_shorter(&r->launch_seconds, t.median);
    RF_TRY(time_update(device, 12, 1, &t));
    keep_shorter(&r->wait_seconds, t.median);
    return RF_OK;
}

// ---- Arithmetic

typedef struct {
    rf_array values;
    int rounds;
} chains;

static rf_status run_chains(void *context) {
    const chains *c = context;
    return RF_SHIPPED_LAUNCH(rf_source_measure_peak, multiply_adds,
                             RF_GRID(.threads = {rf_size(c->values)}), c->rounds, 0.75, 0.3,
                             c->values);
}

static rf_status probe_rate(rf_device *device, rf_dtype type, double *rate) {
    RF_TEMPORARIES;
    int64_t threads = (int64_t)device->target.units * THREADS_FOR_EACH_UNIT;
    chains c = {varied(device, type, threads), 1};
    rf_timing t;
    for (;; c.rounds *= 4) {
        RF_TRY(rf_time_trial(&(rf_trial){device, run_chains, &c, 1, budget}, &t));
        if (t.least > long_enough) break;
    }
    *rate = fmax(*rate, (double)threads * c.rounds * OPERATIONS_IN_ROUND / t.least);
    return RF_OK;
}

static rf_status multiply(void *context) {
    const operands *o = context;
    return rf_eval(rf_matmul(o->x, rf_transpose(o->y)));
}

// A type that ordinary cores multiply about as fast has no tensor cores.
static rf_status probe_product(rf_device *device, rf_dtype type, double plain_rate, double *rate) {
    RF_TEMPORARIES;
    rf_array x = rf_reshape(varied(device, type, (int64_t)SIDE * SIDE), RF_SHAPE(SIDE, SIDE));
    rf_timing t;
    RF_TRY(rf_time_trial(&(rf_trial){device, multiply, &(operands){x, x}, 4, budget}, &t));
    *rate = 2.0 * SIDE * SIDE * SIDE / t.least;
    if (*rate < 1.2 * plain_rate) *rate = 0;
    return RF_OK;
}

static rf_status probe_tensor_cores(rf_device *device, rf_roofs *r) {
    const rf_blas *blas = device->backend->blas;
    if (r->cores || !blas || !blas->takes(RF_BF16) || !rf_vendor_load(blas->library)) return RF_OK;
    RF_TRY(probe_product(device, RF_F16, r->f32_rate, &r->tensor_rate.f16));
    RF_TRY(probe_product(device, RF_BF16, r->f32_rate, &r->tensor_rate.bf16));
    RF_TRY(probe_product(device, RF_I8, r->f32_rate, &r->tensor_rate.i8));
    RF_TRY(probe_product(device, RF_F64, r->f64_rate, &r->tensor_rate.f64));
    bool allowed = rf_allow_tf32(true);
    rf_status status = probe_product(device, RF_F32, r->f32_rate, &r->tensor_rate.tf32);
    rf_allow_tf32(allowed);
    return status;
}

// ---- Transfers

typedef struct {
    rf_span span;
    void *host;
    int64_t bytes;
} transfer;

static rf_status send(void *context) {
    const transfer *t = context;
    return rf_buffer_write(t->span, t->host, t->bytes);
}

static rf_status receive(void *context) {
    const transfer *t = context;
    return rf_buffer_read(t->span, t->host, t->bytes);
}

static rf_status time_both_ways(transfer t, double *up, double *down) {
    if (!t.host) return rf_out_of_memory();
    memset(t.host, 1, (size_t)t.bytes);
    rf_timing timing;
    RF_TRY(rf_time_trial(&(rf_trial){t.span.buffer->device, send, &t, 1, budget}, &timing));
    *up = timing.median;
    RF_TRY(rf_time_trial(&(rf_trial){t.span.buffer->device, receive, &t, 1, budget}, &timing));
    *down = timing.median;
    return RF_OK;
}

static rf_status time_transfers(rf_span span, void *pageable, void *pinned, rf_roofs *r) {
    double up, down;
    RF_TRY(time_both_ways((transfer){span, pageable, TRANSFER_BYTES}, &up, &down));
    r->to_device.pageable_bandwidth = TRANSFER_BYTES / up;
    r->to_host.pageable_bandwidth = TRANSFER_BYTES / down;
    RF_TRY(time_both_ways((transfer){span, pinned, TRANSFER_BYTES}, &up, &down));
    r->to_device.pinned_bandwidth = TRANSFER_BYTES / up;
    r->to_host.pinned_bandwidth = TRANSFER_BYTES / down;
    return time_both_ways((transfer){span, pageable, 4}, &r->to_device.seconds,
                          &r->to_host.seconds);
}

static rf_status probe_transfers(rf_device *device, rf_roofs *r) {
    rf_span span = {0};
    RF_TRY(rf_buffer_new(device, TRANSFER_BYTES, false, &span.buffer));
    void *pageable = malloc(TRANSFER_BYTES), *pinned = rf_pinned_alloc(TRANSFER_BYTES);
    rf_status status = time_transfers(span, pageable, pinned, r);
    rf_pinned_free(pinned);
    free(pageable);
    rf_buffer_release(span.buffer);
    return status;
}

// ---- The whole

static rf_status probe_briefly(rf_device *device, rf_roofs *r) {
    RF_TRY(probe_rate(device, RF_F32, &r->f32_rate));
    if (!device->target.lacks_doubles) RF_TRY(probe_rate(device, RF_F64, &r->f64_rate));
    RF_TRY(probe_launches(device, r));
    return revisit_curve(device, r);
}

rf_status rf_probe(rf_device *device, rf_roofs *out) {
    out->cache_bytes = device->cache_bytes;
    out->cores = device->target.vector_bytes ? device->target.units : 0;
    RF_TRY(probe_briefly(device, out));
    RF_TRY(probe_memory(device, out));
    for (int round = 1; out->cores && round < CPU_ROUNDS; round++)
        RF_TRY(probe_briefly(device, out));
    RF_TRY(probe_cache(device, out));
    RF_TRY(probe_tensor_cores(device, out));
    return device->memory ? probe_transfers(device, out) : RF_OK;
}
