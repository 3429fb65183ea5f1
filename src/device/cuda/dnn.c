// Convolution and attention as cuDNN's graphs.
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/shape.h"
#include "device/cuda/dnn_graph.h"

typedef rf_cudnn_graph graph;
typedef rf_cudnn_tensor tensor;

#define NOTE(name) (1U << CUDNN_NUMERICAL_NOTE_##name)

static tensor shaped(rf_dtype type, rf_shape s) {
    return (tensor){.type = type, .dim = {s.dim[0], s.dim[1], s.dim[2], s.dim[3]}};
}

static int64_t bytes_in(tensor t) {
    return t.dim[0] * t.dim[1] * t.dim[2] * t.dim[3] * (int64_t)rf_dtype_size(t.type);
}

// ---- Convolution

static tensor convolution_part(const rf_convolution_form *c, rf_convolution_part part) {
    return shaped(c->type, rf_shape_of_part(c, part));
}

static void describe_convolution(graph *g, const void *form) {
    const rf_convolution_form *c = form;
    void *part[RF_CONVOLUTION_PARTS];
    for (int p = 0; p < RF_CONVOLUTION_PARTS; p++)
        part[p] = rf_cudnn_place(g, p, convolution_part(c, p)).descriptor;
    bool is_double = c->type == RF_F64;
#define BOTH(name, member) \
    RF_ATTRIBUTES(CONVOLUTION_##name, INT64, 2, ((int64_t[]){c->down.member, c->across.member}))
    void *how = rf_cudnn_describe(
        g, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR,
        RF_WITH(RF_ATTRIBUTE(CONVOLUTION_COMP_TYPE, DATA_TYPE, int,
                             is_double ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT),
                RF_ATTRIBUTE(CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, int, CUDNN_CROSS_CORRELATION),
                RF_ATTRIBUTE(CONVOLUTION_SPATIAL_DIMS, INT64, int64_t, 2),
                BOTH(PRE_PADDINGS, padding), BOTH(POST_PADDINGS, padding),
                BOTH(DILATIONS, dilation), BOTH(FILTER_STRIDES, stride)));
#define FACTOR(name, value) \
    is_double ? RF_ATTRIBUTE(name, DOUBLE, double, value) : RF_ATTRIBUTE(name, FLOAT, float, value)
#define APPEND(kind, prefix, x, w, y)                                                         \
    rf_cudnn_append(g, CUDNN_BACKEND_OPERATION_CONVOLUTION_##kind##_DESCRIPTOR,               \
                    RF_WITH(RF_LINK(OPERATION_CONVOLUTION_##prefix##_##x, part[RF_IMAGES]),   \
                            RF_LINK(OPERATION_CONVOLUTION_##prefix##_##w, part[RF_WEIGHTS]),  \
                            RF_LINK(OPERATION_CONVOLUTION_##prefix##_##y, part[RF_FEATURES]), \
                            RF_LINK(OPERATION_CONVOLUTION_##prefix##_CONV_DESC, how),         \
                            FACTOR(OPERATION_CONVOLUTION_##prefix##_ALPHA, 1),                \
                            FACTOR(OPERATION_CONVOLUTION_##prefix##_BETA, 0)))
    if (c->wanted == RF_FEATURES) APPEND(FORWARD, FORWARD, X, W, Y);
    if (c->wanted == RF_IMAGES) APPEND(BACKWARD_DATA, BWD_DATA, DX, W, DY);
    if (c->wanted == RF_WEIGHTS) APPEND(BACKWARD_FILTER, BWD_FILTER, X, DW, DY);
}

static rf_status convolve(rf_device *device, const rf_convolution_form *c, const rf_span *parts,
                          bool *started) {
    static const char *const names[] = {[RF_IMAGES] = "convolution's input gradient (cuDNN)",
                                        [RF_WEIGHTS] = "convolution's weight gradient (cuDNN)",
                                        [RF_FEATURES] = "convolution (cuDNN)"};
    rf_use_of_memory uses[RF_CONVOLUTION_PARTS];
    for (rf_convolution_part p = 0; p < RF_CONVOLUTION_PARTS; p++)
        uses[p] = (rf_use_of_memory){parts[p], bytes_in(convolution_part(c, p)), p == c->wanted};
    rf_shape weights = rf_shape_of_part(c, RF_WEIGHTS);
    bool on_tensor_cores = c->type != RF_F32 || c->tf32;
    // Transforms spread one NaN over a whole image, and large tiles lose two digits.
    unsigned barred = NOTE(NONDETERMINISTIC) | NOTE(DOWN_CONVERT_INPUTS) |
                      NOTE(REDUCED_PRECISION_REDUCTION) | NOTE(FFT) | NOTE(WINOGRAD_TILE_13x13) |
                      (on_tensor_cores ? 0 : NOTE(TENSOR_CORE));
    rf_vendor_call call = {.name = names[c->wanted],
                           .operations = 2 * (double)rf_shape_size(&weights) *
                                         (double)(c->batch * c->down.out * c->across.out),
                           .arithmetic = c->type,
                           .on_tensor_cores = on_tensor_cores,
                           .use_count = RF_LEN(uses),
                           .uses = uses};
    // For the gradients of small layers, mode A picks engines that are two to ten times slower.
    // But at some batches mode B puts the plain engine first, which only groups suit: without them,
    // the next is up to fifteen times faster.
    rf_cudnn_job job = {
        c, sizeof *c, describe_convolution, CUDNN_HEUR_MODE_B, barred, c->groups == 1, call};
    return rf_cudnn_run(device, &job, started);
}

// ---- The steps of attention. Each is given its result.

static tensor like(graph *g, tensor t, rf_dtype type) {
    return rf_cudnn_place(g, RF_CUDNN_VIRTUAL,
                          shaped(type, RF_SHAPE(t.dim[0], t.dim[1], t.dim[2], t.dim[3])));
}

static tensor swapped(tensor t) {
    return (tensor){.type = t.type,
                    .dim = {t.dim[0], t.dim[1], t.dim[3], t.dim[2]},
                    .stride = {t.stride[0], t.stride[1], t.stride[3], t.stride[2]}};
}

typedef struct {
    int mode;
    tensor x, other, condition;
    int64_t axis; // Of an index.
} pointwise;

static tensor apply_into(graph *g, pointwise p, tensor y) {
    int precision = y.type == RF_BOOL ? CUDNN_DATA_BOOLEAN : CUDNN_DATA_FLOAT;
    void *how =
        rf_cudnn_describe(g, CUDNN_BACKEND_POINTWISE_DESCRIPTOR,
                          RF_WITH(RF_ATTRIBUTES(POINTWISE_MODE, POINTWISE_MODE, 1, &p.mode),
                                  RF_ATTRIBUTES(POINTWISE_MATH_PREC, DATA_TYPE, 1, &precision),
                                  RF_ATTRIBUTES(POINTWISE_AXIS, INT64, p.axis != 0, &p.axis)));
    rf_cudnn_append(g, CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR,
                    RF_WITH(RF_LINK(OPERATION_POINTWISE_PW_DESCRIPTOR, how),
                            RF_LINK(OPERATION_POINTWISE_XDESC, p.x.descriptor),
                            RF_LINK(OPERATION_POINTWISE_YDESC, y.descriptor),
                            RF_LINK(OPERATION_POINTWISE_BDESC, p.other.descriptor),
                            RF_LINK(OPERATION_POINTWISE_TDESC, p.condition.descriptor)));
    return y;
}

static tensor apply(graph *g, pointwise p, rf_dtype type) {
    return apply_into(g, p, like(g, p.x, type));
}

#define STEP(name, ...) ((pointwise){.mode = CUDNN_POINTWISE_##name, .x = __VA_ARGS__})
#define UNARY(name, a) apply(g, STEP(name, a), RF_F32)
#define BINARY(name, a, b) apply(g, STEP(name, a, .other = (b)), RF_F32)

static tensor reduce_rows(graph *g, int operator, tensor x) {
    tensor column = x;
    column.dim[3] = 1;
    column = like(g, column, RF_F32);
    void *how = rf_cudnn_describe(
        g, CUDNN_BACKEND_REDUCTION_DESCRIPTOR,
        RF_WITH(RF_ATTRIBUTE(REDUCTION_COMP_TYPE, DATA_TYPE, int, CUDNN_DATA_FLOAT),
                RF_ATTRIBUTE(REDUCTION_OPERATOR, REDUCTION_OPERATOR_TYPE, int, operator)));
    rf_cudnn_append(g, CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR,
                    RF_WITH(RF_LINK(OPERATION_REDUCTION_DESC, how),
                            RF_LINK(OPERATION_REDUCTION_XDESC, x.descriptor),
                            RF_LINK(OPERATION_REDUCTION_YDESC, column.descriptor)));
    return column;
}

static tensor multiply_into(graph *g, tensor a, tensor b, tensor c) {
    void *how = rf_cudnn_describe(
        g, CUDNN_BACKEND_MATMUL_DESCRIPTOR,
        RF_WITH(RF_ATTRIBUTE(MATMUL_COMP_TYPE, DATA_TYPE, int, CUDNN_DATA_FLOAT)));
    rf_cudnn_append(g, CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR,
                    RF_WITH(RF_LINK(OPERATION_MATMUL_ADESC, a.descriptor),
                            RF_LINK(OPERATION_MATMUL_BDESC, b.descriptor),
                            RF_LINK(OPERATION_MATMUL_CDESC, c.descriptor),
                            RF_LINK(OPERATION_MATMUL_DESC, how)));
    return c;
}

static tensor multiply(graph *g, tensor a, tensor b) {
    tensor c = a;
    c.dim[3] = b.dim[3];
    return multiply_into(g, a, b, like(g, c, RF_F32));
}

static tensor transpose(graph *g, tensor x, rf_dtype type) {
    tensor y = swapped(x);
    y.type = type;
    y = rf_cudnn_place(g, RF_CUDNN_VIRTUAL, y);
    rf_cudnn_append(g, CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR,
                    RF_WITH(RF_LINK(OPERATION_RESHAPE_XDESC, x.descriptor),
                            RF_LINK(OPERATION_RESHAPE_YDESC, y.descriptor)));
    return y;
}

// ---- Attention. The library recognises exactly these sequences, and runs each as a whole.

static tensor attention_part(const rf_attention_form *a, int part) {
    bool is_sum = part == RF_LOG_SUMS || part == RF_ROW_SUMS;
    int primal = part >= RF_D_QUERIES ? part - RF_D_QUERIES : part;
    int64_t positions = primal == RF_KEYS || primal == RF_VALUES ? a->keys : a->queries;
    int64_t width = is_sum ? 1 : primal <= RF_KEYS ? a->width : a->value_width;
    tensor t = shaped(is_sum ? RF_F32 : a->type, RF_SHAPE(a->batch, a->heads, positions, width));
    if (part > RF_VALUES) return t;
    memcpy(t.stride, a->strides[part], sizeof a->strides[part]);
    t.stride[3] = 1;
    return t;
}

#define PART(part) rf_cudnn_place(g, part, attention_part(a, part))
#define TRANSPOSED_PART(part) rf_cudnn_place(g, part, swapped(attention_part(a, part)))

static tensor masked(graph *g, const rf_attention_form *a, tensor scores) {
    if (!a->causal) return scores;
    tensor row = apply(g, STEP(GEN_INDEX, scores, .axis = 2), RF_I32);
    tensor column = apply(g, STEP(GEN_INDEX, scores, .axis = 3), RF_I32);
    tensor seen = apply(g, STEP(CMP_GE, row, .other = column), RF_BOOL);
    tensor never = rf_cudnn_constant(g, -INFINITY);
    return apply(g, STEP(BINARY_SELECT, scores, .other = never, .condition = seen), RF_F32);
}

static void describe_forward(graph *g, const void *form) {
    const rf_attention_form *a = form;
    tensor q = PART(RF_QUERIES), k = TRANSPOSED_PART(RF_KEYS), v = PART(RF_VALUES);
    tensor scale = rf_cudnn_constant(g, a->scale), products = multiply(g, q, k);
    tensor scores = masked(g, a, BINARY(MUL, products, scale));
    tensor most = reduce_rows(g, CUDNN_REDUCE_TENSOR_MAX, scores);
    tensor terms = UNARY(EXP, BINARY(SUB, scores, most));
    tensor sums = reduce_rows(g, CUDNN_REDUCE_TENSOR_ADD, terms), logs = UNARY(LOG, sums);
    apply_into(g, STEP(ADD, most, .other = logs), PART(RF_LOG_SUMS));
    tensor weights = apply(g, STEP(DIV, terms, .other = sums), a->type);
    multiply_into(g, weights, v, PART(RF_ATTENDED));
}

// The form that stores the scores' gradient. The other adds up that of the queries in any order.
static void describe_backward(graph *g, const void *form) {
    const rf_attention_form *a = form;
    tensor q = PART(RF_QUERIES), k = TRANSPOSED_PART(RF_KEYS), v = TRANSPOSED_PART(RF_VALUES);
    tensor o = PART(RF_ATTENDED), d_o = PART(RF_D_ATTENDED), log_sums = PART(RF_LOG_SUMS);
    tensor scale = rf_cudnn_constant(g, a->scale), one = rf_cudnn_constant(g, 1);
    tensor sums = reduce_rows(g, CUDNN_REDUCE_TENSOR_ADD, BINARY(MUL, d_o, o));
    sums = apply_into(g, STEP(MUL, sums, .other = one), PART(RF_ROW_SUMS));

    tensor scores = BINARY(MUL, multiply(g, q, k), scale);
    tensor weights = UNARY(EXP, masked(g, a, BINARY(SUB, scores, log_sums)));
    tensor by_key = transpose(g, weights, a->type);
    multiply_into(g, by_key, d_o, PART(RF_D_VALUES));

    tensor d_weights = BINARY(SUB, multiply(g, d_o, v), sums);
    tensor d_scores = BINARY(MUL, BINARY(MUL, d_weights, weights), scale);
    by_key = transpose(g, d_scores, a->type);
    multiply_into(g, by_key, q, PART(RF_D_KEYS));
    tensor keys = transpose(g, k, RF_F32);
    multiply_into(g, d_scores, keys, PART(RF_D_QUERIES));
}

static rf_status attend(rf_device *device, const rf_attention_form *a, const rf_span *parts,
                        bool *started) {
    int count = a->backward ? RF_ATTENTION_PARTS : RF_D_ATTENDED;
    int first_written = a->backward ? RF_D_QUERIES : RF_ATTENDED;
    rf_use_of_memory uses[RF_ATTENTION_PARTS];
    for (int p = 0; p < count; p++)
        uses[p] = (rf_use_of_memory){parts[p], bytes_in(attention_part(a, p)), p >= first_written};
    double pairs = (double)(a->batch * a->heads * a->queries) * (double)a->keys;
    int64_t terms = a->backward ? 3 * a->width + 2 * a->value_width : a->width + a->value_width;
    rf_vendor_call call = {.name =
                               a->backward ? "attention's gradient (cuDNN)" : "attention (cuDNN)",
                           .operations = (a->causal ? 1 : 2) * pairs * (double)terms,
                           .arithmetic = a->type,
                           .on_tensor_cores = true,
                           .use_count = count,
                           .uses = uses};
    rf_cudnn_job job = {a,
                        sizeof *a,
                        a->backward ? describe_backward : describe_forward,
                        CUDNN_HEUR_MODE_A,
                        NOTE(NONDETERMINISTIC),
                        false,
                        call};
    return rf_cudnn_run(device, &job, started);
}

_Static_assert(sizeof(rf_convolution_form) != sizeof(rf_attention_form), "they key one table");

const rf_dnn rf_cudnn = {&rf_cudnn_library, convolve, attend};
