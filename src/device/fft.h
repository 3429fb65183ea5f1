// Fourier transforms in a vendor's library.
#ifndef RF_DEVICE_FFT_H
#define RF_DEVICE_FFT_H

#include "device/vendor.h"

// None is scaled. The real ones have half a spectrum on their last axis.
typedef enum { RF_FFT_FORWARD, RF_FFT_BACKWARD, RF_FFT_FROM_REAL, RF_FFT_TO_REAL } rf_fft_kind;

typedef struct {
    int64_t n;       // At least 2. Of half a spectrum, the real length.
    int64_t in, out; // Strides, in elements.
} rf_fft_axis;

typedef struct {
    int64_t count;
    rf_fft_axis at[RF_MAX_RANK]; // Those not in use are zero.
} rf_fft_axes;

// It has no padding, so its bytes can be a key.
typedef struct {
    rf_fft_kind kind;
    rf_dtype part;           // RF_F32 or RF_F64.
    rf_fft_axes axes, batch; // Those transformed, and the others.
} rf_fft_layout;

// Consecutive rows, each to be transformed, multiplied by its gains, and transformed back.
typedef struct {
    rf_dtype type;
    int64_t rows, n;
    int64_t period;         // Zeros lengthen each row to this meanwhile, and the gains are for it.
    int64_t gain_rows;      // Row r has the gains of row r modulo this.
    rf_span in, gains, out; // `in` may be `out`.
} rf_fft_filter;

typedef struct rf_fft_library {
    rf_vendor *(*vendor)(rf_dtype part);

    // Whether it does well with this. It must, with consecutive rows at the start of a buffer.
    bool (*accepts)(const rf_fft_layout *layout, rf_span in);

    // `out` starts a buffer. RF_FFT_TO_REAL needs a Hermitian input, and overwrites it.
    rf_status (*run)(const rf_fft_layout *layout, rf_span in, rf_span out);

    // Keeps few spectra at once, and scales the inverse. May be NULL.
    rf_status (*filter)(const rf_fft_filter *filter);
} rf_fft_library;

extern const rf_fft_library rf_cufft, rf_fftw;

// ---- For the libraries

int64_t rf_fft_points(const rf_fft_axes *axes);
int64_t rf_fft_in_size(const rf_fft_layout *layout); // Of an element, in bytes.
int64_t rf_fft_out_size(const rf_fft_layout *layout);

rf_fft_axis rf_fft_remove_axis(rf_fft_axes *axes, int axis);

// How far, in bytes, the input and output lie at a row-major position among those of `axes`.
rf_fft_axis rf_fft_offsets(const rf_fft_layout *layout, const rf_fft_axes *axes, int64_t position);

// rf_vendor_run, for a transform. The workspace may be NULL.
rf_status rf_fft_start(const char *name, const rf_fft_layout *layout, rf_span in, rf_span out,
                       rf_buffer *workspace, rf_status (*start)(void *stream, void *context),
                       void *context);

// The plans that were used most recently.
enum { RF_FFT_PLANS = 64 };
typedef struct {
    rf_device *device;
    rf_fft_layout layout;
    int64_t variant; // Whatever else the library's plan depends on.
} rf_fft_key;

typedef struct {
    rf_fft_key key;
    union {
        void *pointer;
        int number;
    } handle;
    int64_t workspace_bytes;
    uint64_t used; // 0 in an empty place.
} rf_fft_plan;

typedef struct {
    rf_status (*make)(rf_fft_plan *plan, void *context); // Given the key.
    void (*destroy)(const rf_fft_plan *plan);
    uint64_t clock;
    rf_fft_plan at[RF_FFT_PLANS];
} rf_fft_plans;

// The plan lasts until RF_FFT_PLANS others have been asked for.
rf_status rf_fft_plan_for(rf_fft_plans *plans, const rf_fft_key *key, void *context,
                          const rf_fft_plan **out);

#endif
