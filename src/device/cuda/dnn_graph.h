// cuDNN's graphs of operations: describing one, choosing its engine, and running it.
#ifndef RF_DEVICE_CUDA_DNN_GRAPH_H
#define RF_DEVICE_CUDA_DNN_GRAPH_H

#include "device/cuda/dnn_functions.h"
#include "device/dnn.h"

extern rf_vendor rf_cudnn_library;

// One that is being described. After a step that the library refuses, the rest do nothing.
typedef struct rf_cudnn_graph rf_cudnn_graph;

typedef struct {
    int name, type;
    int64_t count; // If 0, it is not set.
    const void *values;
} rf_cudnn_attribute;

#define RF_ATTRIBUTES(name, type, count, values) \
    ((rf_cudnn_attribute){CUDNN_ATTR_##name, CUDNN_TYPE_##type, count, values})
#define RF_ATTRIBUTE(name, type, c_type, value) RF_ATTRIBUTES(name, type, 1, &(c_type){value})
#define RF_LINK(name, descriptor) \
    RF_ATTRIBUTES(name, BACKEND_DESCRIPTOR, (descriptor) != NULL, &(void *){descriptor})
#define RF_WITH(...) \
    RF_COUNT_(rf_cudnn_attribute, __VA_ARGS__), ((rf_cudnn_attribute[]){__VA_ARGS__})

// A finished descriptor, which the graph owns. The second is also its next operation.
void *rf_cudnn_describe(rf_cudnn_graph *g, int kind, int count, const rf_cudnn_attribute *list);
void rf_cudnn_append(rf_cudnn_graph *g, int kind, int count, const rf_cudnn_attribute *list);

typedef struct {
    rf_dtype type;
    int64_t dim[4], stride[4]; // Strides that are all 0 stand for those of row-major order.
    void *descriptor;
} rf_cudnn_tensor;

// A tensor that lies in one of the job's uses of memory, or only between operations; and a number.
enum { RF_CUDNN_VIRTUAL = -1 };
rf_cudnn_tensor rf_cudnn_place(rf_cudnn_graph *g, int use, rf_cudnn_tensor tensor);
rf_cudnn_tensor rf_cudnn_constant(rf_cudnn_graph *g, float value);

typedef struct {
    const void *form; // Its bytes decide the graph.
    size_t form_size;
    void (*describe)(rf_cudnn_graph *g, const void *form);
    int heuristic;       // The CUDNN_HEUR_MODE that ranks the engines.
    unsigned barred;     // A bit for each CUDNN_NUMERICAL_NOTE that rules an engine out.
    bool defers_first;   // The engine numbered 0 is taken only if no other that is ranked will do.
    rf_vendor_call call; // Without the workspace.
} rf_cudnn_job;

// Leaves *started false if no engine suits.
rf_status rf_cudnn_run(rf_device *device, const rf_cudnn_job *job, bool *started);

#endif
