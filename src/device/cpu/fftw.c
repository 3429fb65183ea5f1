// Transforms by FFTW, with a batch cut into pieces for Rafter's own threads.
//
// Plans are estimated, and the pieces depend only on the layout, so results are repeatable.
#include "device/cpu/fftw.h"

#include <math.h>
#include <string.h>

#include "base/system.h"
#include "device/cpu/workers.h"
#include "device/fft.h"

enum {
    PIECE_POINTS = 1 << 14,
    CACHED_POINTS = 1 << 16, // A larger transform goes axis by axis, so that threads share it.
    NEIGHBOURS = 16,         // Columns go together, to use whole cache lines.
    APART = 128,             // Bytes, so that threads share no line of the cache.
    ALIGNMENTS = RF_FFTW_ALIGNMENT / sizeof(float)
};

#define UNTYPED(X, F) RF_FFTW_FUNCTIONS(X, F, void *, rf_fft_axis, void, void)
#define PLAIN(name) name
#define SINGLE(name) "fftwf_" #name
#define DOUBLE(name) "fftw_" #name
#define NAME(result, name, ...) name,

typedef struct {
    UNTYPED(RF_LIBRARY_POINTER, PLAIN)
} functions;
static functions singles, doubles;

static rf_vendor single_vendor = {.name = "FFTW",
                                  .files =
                                      (const char *const[]){RF_LIBRARY_FILE("fftw3f", "3"), NULL},
                                  .functions = (const char *const[]){UNTYPED(NAME, SINGLE) NULL},
                                  .table = &singles,
                                  .remedy = RF_INSTALL("libfftw3-dev", "fftw")};
static rf_vendor double_vendor = {.name = "FFTW",
                                  .files =
                                      (const char *const[]){RF_LIBRARY_FILE("fftw3", "3"), NULL},
                                  .functions = (const char *const[]){UNTYPED(NAME, DOUBLE) NULL},
                                  .table = &doubles,
                                  .remedy = RF_INSTALL("libfftw3-dev", "fftw")};

static rf_vendor *vendor(rf_dtype part) { return part == RF_F32 ? &single_vendor : &double_vendor; }
static const functions *fftw_for(const rf_fft_layout *layout) {
    return vendor(layout->part)->table;
}

static bool accepts(const rf_fft_layout *layout, rf_span in) {
    (void)in;
    for (int a = 0; a < layout->axes.count; a++)
        if (!layout->axes.at[a].in) return false;
    return layout->axes.count == 1 || rf_fft_points(&layout->axes) <= CACHED_POINTS;
}

// ---- Plans

typedef struct {
    char *in, *out;
    bool is_last; // On its axis, and so perhaps shorter.
} piece;

static rf_status make_plan(rf_fft_plan *plan, void *context) {
    const piece *p = context;
    const rf_fft_layout *l = &plan->key.layout;
    const functions *fftw = fftw_for(l);
    int rank = (int)l->axes.count, batch_rank = (int)l->batch.count;
    if (l->kind < RF_FFT_FROM_REAL)
        plan->handle.pointer = fftw->plan_guru64_dft(
            rank, l->axes.at, batch_rank, l->batch.at, p->in, p->out,
            l->kind == RF_FFT_FORWARD ? RF_FFTW_FORWARD : RF_FFTW_BACKWARD, RF_FFTW_ESTIMATE);
    else
        plan->handle.pointer =
            (l->kind == RF_FFT_FROM_REAL ? fftw->plan_guru64_dft_r2c : fftw->plan_guru64_dft_c2r)(
                rank, l->axes.at, batch_rank, l->batch.at, p->in, p->out, RF_FFTW_ESTIMATE);
    return plan->handle.pointer
               ? RF_OK
               : rf_fail(RF_ERR_DEVICE, "FFTW has no plan for this; set RAFTER_WITHOUT=fftw");
}

static void destroy_plan(const rf_fft_plan *plan) {
    fftw_for(&plan->key.layout)->destroy_plan(plan->handle.pointer);
}

static rf_fft_plans plans = {.make = make_plan, .destroy = destroy_plan};

// ---- Pieces

enum { VARIANTS = 2 * ALIGNMENTS * ALIGNMENTS };
_Static_assert((int)VARIANTS <= (int)RF_FFT_PLANS, "a job's plans must not displace each other");

typedef struct {
    const rf_fft_layout *layout;
    rf_span in, out;
    rf_fft_axes pieces; // The batch, with the last axis counted in pieces.
    rf_fft_axis cut;    // That axis,
    int64_t length;     // and how much of it a piece has.
    void *plans[VARIANTS];
} job;

static void cut_batch(job *j) {
    j->pieces = j->layout->batch;
    j->cut = j->pieces.count ? rf_fft_remove_axis(&j->pieces, (int)j->pieces.count - 1)
                             : (rf_fft_axis){.n = 1};
    int64_t least = j->cut.out == 1 ? NEIGHBOURS : 1;
    j->length = PIECE_POINTS / rf_fft_points(&j->layout->axes);
    if (j->length < least) j->length = least;
    j->pieces.at[j->pieces.count++] = (rf_fft_axis){(j->cut.n + j->length - 1) / j->length,
                                                    j->cut.in * j->length, j->cut.out * j->length};
}

static piece piece_at(const job *j, int64_t position) {
    rf_fft_axis offsets = rf_fft_offsets(j->layout, &j->pieces, position);
    return (piece){(char *)rf_span_pointer(j->in) + offsets.in,
                   (char *)rf_span_pointer(j->out) + offsets.out,
                   (position + 1) % j->pieces.at[j->pieces.count - 1].n == 0};
}

static int alignment_of(const char *address) {
    return (int)((uintptr_t)address % RF_FFTW_ALIGNMENT / sizeof(float));
}

static int alignments_of(piece p) { return alignment_of(p.in) * ALIGNMENTS + alignment_of(p.out); }
static int variant_of(piece p) { return 2 * alignments_of(p) + p.is_last; }

// Only one thread may plan.
static rf_status plan_pieces(job *j) {
    for (int64_t i = 0, count = rf_fft_points(&j->pieces); i < count; i++) {
        piece p = piece_at(j, i);
        if (j->plans[variant_of(p)]) continue;
        int64_t length = p.is_last ? (j->cut.n - 1) % j->length + 1 : j->length;
        rf_fft_key key = {.layout = *j->layout, .variant = alignments_of(p)};
        key.layout.batch = (rf_fft_axes){1, {{length, j->cut.in, j->cut.out}}};
        const rf_fft_plan *plan;
        RF_TRY(rf_fft_plan_for(&plans, &key, &p, &plan));
        j->plans[variant_of(p)] = plan->handle.pointer;
    }
    return RF_OK;
}

static void execute(const rf_fft_layout *layout, void *plan, piece p) {
    const functions *fftw = fftw_for(layout);
    (layout->kind == RF_FFT_FROM_REAL ? fftw->execute_dft_r2c
     : layout->kind == RF_FFT_TO_REAL ? fftw->execute_dft_c2r
                                      : fftw->execute_dft)(plan, p.in, p.out);
}

static void run_pieces(void *context, int thread, int64_t first, int64_t end) {
    (void)thread;
    const job *j = context;
    for (int64_t i = first; i < end; i++) {
        piece p = piece_at(j, i);
        execute(j->layout, j->plans[variant_of(p)], p);
    }
}

static rf_status start(void *stream, void *context) {
    (void)stream;
    const job *j = context;
    int64_t count = rf_fft_points(&j->pieces), cores = j->out.buffer->device->target.units;
    rf_work_in_parallel((int)(count < cores ? count : cores), count, run_pieces, context);
    return RF_OK;
}

static rf_status run(const rf_fft_layout *layout, rf_span in, rf_span out) {
    job j = {.layout = layout, .in = in, .out = out};
    cut_batch(&j);
    RF_TRY(plan_pieces(&j));
    return rf_fft_start("FFT (FFTW)", layout, in, out, NULL, start, &j);
}

// ---- Filters. A piece's spectra go to its thread's own memory, and come back while still cached.
// So do its rows, if they are lengthened.

typedef struct {
    const rf_fft_filter *filter;
    rf_fft_layout layouts[2];
    job forward, backward; // Their spectra all lie at the start of `spectra`.
    rf_buffer *spectra;
    int64_t gains, spectra_bytes, thread_bytes;
    int threads;
} filtering;

#define DEFINE_AMPLIFY(name, real)                                                              \
    static void name(real *restrict z, const real *restrict gains, int64_t count, real scale) { \
        for (int64_t k = 0; k < 2 * count; k += 2) {                                            \
            real re = z[k] * scale, im = z[k + 1] * scale;                                      \
            z[k] = re * gains[k] - im * gains[k + 1];                                           \
            z[k + 1] = re * gains[k + 1] + im * gains[k];                                       \
        }                                                                                       \
    }
DEFINE_AMPLIFY(amplify_singles, float)
DEFINE_AMPLIFY(amplify_doubles, double)

static void amplify(const filtering *f, char *spectrum, int64_t row) {
    int64_t size = rf_fft_out_size(f->layouts), n = f->filter->period;
    const void *gains =
        (char *)rf_span_pointer(f->filter->gains) + row % f->filter->gain_rows * f->gains * size;
    if (f->layouts->part == RF_F32)
        amplify_singles((void *)spectrum, gains, f->gains, (float)(1 / (double)n));
    else
        amplify_doubles((void *)spectrum, gains, f->gains, 1 / (double)n);
    if (rf_is_complex(f->filter->type)) return;
    memset(spectrum + size / 2, 0, (size_t)size / 2); // As in make_hermitian.
    if (n % 2 == 0) memset(spectrum + f->gains * size - size / 2, 0, (size_t)size / 2);
}

static bool lengthens(const filtering *f) { return f->filter->period > f->filter->n; }

static void lengthen(const rf_fft_filter *given, int64_t row, int64_t count, char *to) {
    size_t size = rf_dtype_size(given->type), bytes = (size_t)given->n * size;
    const char *from = (char *)rf_span_pointer(given->in) + (size_t)row * bytes;
    for (; count--; from += bytes, to += (size_t)given->period * size) {
        memcpy(to, from, bytes);
        memset(to + bytes, 0, (size_t)given->period * size - bytes);
    }
}

static void shorten(const rf_fft_filter *given, int64_t row, int64_t count, const char *from) {
    size_t size = rf_dtype_size(given->type), bytes = (size_t)given->n * size;
    char *to = (char *)rf_span_pointer(given->out) + (size_t)row * bytes;
    for (; count--; to += bytes, from += (size_t)given->period * size) memcpy(to, from, bytes);
}

static void filter_pieces(void *context, int thread, int64_t first, int64_t end) {
    const filtering *f = context;
    int64_t length = f->forward.length, bytes = f->gains * rf_fft_out_size(f->layouts);
    for (int64_t i = first; i < end; i++) {
        piece there = piece_at(&f->forward, i), back = piece_at(&f->backward, i);
        int64_t row = i * length, count = there.is_last ? f->filter->rows - row : length;
        back.in = there.out += thread * f->thread_bytes;
        if (lengthens(f)) {
            back.out = there.in += thread * f->thread_bytes;
            lengthen(f->filter, row, count, there.in);
        }
        execute(f->forward.layout, f->forward.plans[variant_of(there)], there);
        for (int64_t r = 0; r < count; r++) amplify(f, there.out + r * bytes, row + r);
        execute(f->backward.layout, f->backward.plans[variant_of(back)], back);
        if (lengthens(f)) shorten(f->filter, row, count, back.out);
    }
}

static rf_status start_filter(void *stream, void *context) {
    (void)stream;
    const filtering *f = context;
    rf_work_in_parallel(f->threads, rf_fft_points(&f->forward.pieces), filter_pieces, context);
    return RF_OK;
}

static void lay_out(filtering *f) {
    const rf_fft_filter *given = f->filter;
    bool is_real = !rf_is_complex(given->type);
    int64_t n = given->period;
    f->gains = is_real ? n / 2 + 1 : n;
    f->layouts[0] = f->layouts[1] = (rf_fft_layout){is_real ? RF_FFT_FROM_REAL : RF_FFT_FORWARD,
                                                    rf_part_type(given->type),
                                                    {1, {{n, 1, 1}}},
                                                    {1, {{given->rows, n, f->gains}}}};
    f->layouts[1].kind = is_real ? RF_FFT_TO_REAL : RF_FFT_BACKWARD;
    f->layouts[1].batch.at[0] = (rf_fft_axis){given->rows, f->gains, n};
    f->forward = (job){.layout = &f->layouts[0], .in = given->in};
    f->backward = (job){.layout = &f->layouts[1], .out = given->out};
    cut_batch(&f->forward);
    cut_batch(&f->backward);
    f->forward.pieces.at[0].out = f->backward.pieces.at[0].in = 0;
    if (lengthens(f)) f->forward.pieces.at[0].in = f->backward.pieces.at[0].out = 0;

    int64_t count = f->forward.pieces.at[0].n, cores = given->out.buffer->device->target.units;
    int64_t bytes = f->forward.length * f->gains * rf_fft_out_size(f->layouts);
    f->threads = (int)(count < cores ? count : cores);
    f->spectra_bytes = (bytes + APART - 1) / APART * APART;
    f->thread_bytes = (1 + lengthens(f)) * f->spectra_bytes; // No row is larger than its spectrum.
}

static rf_status run_filter(filtering *f) {
    const rf_fft_filter *given = f->filter;
    f->forward.out = f->backward.in = (rf_span){f->spectra, 0};
    if (lengthens(f)) f->forward.in = f->backward.out = (rf_span){f->spectra, f->spectra_bytes};
    RF_TRY(plan_pieces(&f->forward));
    RF_TRY(plan_pieces(&f->backward));
    int64_t points = given->rows * given->period;
    int64_t bytes = given->rows * given->n * (int64_t)rf_dtype_size(given->type);
    rf_use_of_memory uses[] = {
        {given->in, bytes, false},
        {given->gains, given->gain_rows * f->gains * rf_fft_out_size(f->layouts), false},
        {given->out, bytes, true},
        {f->forward.out, 0, true}};
    rf_vendor_call call = {.name = "FFT filter (FFTW)",
                           .operations = (double)(points * rf_part_count(given->type)) *
                                         (5 * log2((double)given->period) + 3),
                           .arithmetic = f->layouts->part,
                           .use_count = RF_LEN(uses),
                           .uses = uses};
    return rf_vendor_run(f->spectra->device, &call, start_filter, f);
}

static rf_status filter(const rf_fft_filter *given) {
    filtering f = {.filter = given};
    lay_out(&f);
    RF_TRY(rf_buffer_new(given->out.buffer->device, f.threads * f.thread_bytes, false, &f.spectra));
    rf_status status = run_filter(&f);
    rf_buffer_release(f.spectra);
    return status;
}

const rf_fft_library rf_fftw = {vendor, accepts, run, filter};
