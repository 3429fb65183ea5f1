// Checks a call's arguments against the function's parameters, and moves their values in and out.
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "array/call/frame.h"

static const rf_program_info *info_of(const rf_frame *f) { return f->routine->info; }

static rf_status RF_PRINTF(4)
    refuse(const rf_frame *f, const char *name, rf_status status, const char *format, ...) {
    char text[640];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return rf_fail(status, "`%s` of %s: %s", name, info_of(f)->func->name, text);
}

// Says which argument a failure is about. A failed handle has been reported already.
static rf_status blame(const rf_frame *f, const rf_binding *binding, rf_status status) {
    return rf_failure_is_undelivered() ? refuse(f, binding->name, status, "%s", rf_failure_text())
                                       : status;
}

static bool is_handle(const rf_arg_ *arg) {
    return arg->kind == RF_ARG_ARRAY_ || arg->kind == RF_ARG_TABLE_;
}

// The array, or the table's column; borrowed.
static rf_status node_for(const rf_binding *binding, const rf_arg_ *arg, rf_node **out) {
    return arg->kind == RF_ARG_ARRAY_
               ? rf_node_of((rf_array){arg->as.id}, out)
               : rf_table_column((rf_table){arg->as.id}, binding->column, out);
}

rf_dtype rf_elem_wanted(const rf_routine *routine, int count, const rf_arg_ *args) {
    for (int i = 0; i < routine->global_count; i++) {
        const rf_binding *binding = &routine->info->globals[i];
        if (binding->origin != RF_FROM_ARGUMENT || binding->parameter >= count ||
            binding->type != RF_F64)
            continue;
        const rf_arg_ *arg = &args[binding->parameter];
        rf_dtype type = arg->kind == RF_ARG_HOST_ ? arg->as.host.type : 0;
        rf_node *node = NULL;
        if (is_handle(arg) && node_for(binding, arg, &node) != RF_OK) rf_failure_forget();
        if (node) type = node->type;
        if (type && type != RF_F64) return type;
    }
    return 0;
}

// ---- Kinds of argument

static rf_status check_kind(const rf_frame *f, const rf_parameter *parameter, const rf_arg_ *arg) {
    enum {
        NUMBERS = 1 << RF_ARG_BOOL_ | 1 << RF_ARG_INT_ | 1 << RF_ARG_UINT_ | 1 << RF_ARG_FLOAT_ |
                  1 << RF_ARG_COMPLEX_
    };
    static const struct {
        int kinds;
        const char *words;
    } accepted[] = {
        [RF_TAKES_NUMBER] = {NUMBERS | 1 << RF_ARG_ARRAY_, "a C number or a one-element array"},
        [RF_TAKES_NUMBERS] = {1 << RF_ARG_ARRAY_ | 1 << RF_ARG_HOST_, "an rf_array or host memory"},
        [RF_TAKES_STRUCT] = {1 << RF_ARG_STRUCT_ | 1 << RF_ARG_TABLE_,
                             "RF_STRUCT(s) or an rf_table"},
        [RF_TAKES_STRUCTS] = {1 << RF_ARG_STRUCT_ | 1 << RF_ARG_TABLE_ | 1 << RF_ARG_HOST_,
                              "an rf_table, host memory or RF_STRUCT(s)"}};
    if (accepted[parameter->takes].kinds >> arg->kind & 1) return RF_OK;
    return refuse(f, parameter->name, RF_ERR_TYPE, "it takes %s, but was given %s",
                  accepted[parameter->takes].words,
                  arg->kind == RF_ARG_ARRAY_    ? "an rf_array"
                  : arg->kind == RF_ARG_TABLE_  ? "an rf_table"
                  : arg->kind == RF_ARG_STRUCT_ ? "RF_STRUCT"
                  : arg->kind == RF_ARG_HOST_   ? "a pointer"
                                                : "a C number");
}

static bool is_untyped(const rf_arg_ *arg) {
    return arg->kind == RF_ARG_HOST_ && !arg->as.host.type && arg->as.host.size == 1;
}

static rf_status check_host_bytes(const rf_frame *f, const rf_parameter *parameter,
                                  const rf_arg_ *arg) {
    if (parameter->has_pointers)
        return refuse(f, parameter->name, RF_ERR_TYPE,
                      "it holds pointers, and C does not say how much they point to; pass %s",
                      parameter->takes == RF_TAKES_NUMBERS
                          ? "an rf_array with a row for each"
                          : "an rf_table with a column for each member");
    if (parameter->takes == RF_TAKES_NUMBERS || is_untyped(arg)) return RF_OK;
    int64_t size = arg->as.host.size, wanted = parameter->struct_size;
    bool several = arg->kind == RF_ARG_STRUCT_ && parameter->takes == RF_TAKES_STRUCTS && wanted;
    if (!arg->as.host.type && (several ? size % wanted == 0 : size == wanted)) return RF_OK;
    return refuse(f, parameter->name, RF_ERR_TYPE,
                  "its struct has %" PRId64 " bytes, but the argument is a %s of %" PRId64, wanted,
                  arg->as.host.type ? "pointer to numbers" : "struct", size);
}

static rf_status check_arguments(const rf_frame *f) {
    const rf_program_info *info = info_of(f);
    if (f->count != info->parameter_count)
        return rf_fail(RF_ERR_ARGUMENT, "%s takes %d argument%s, but was given %d",
                       info->func->name, info->parameter_count,
                       info->parameter_count == 1 ? "" : "s", f->count);
    for (int i = 0; i < f->count; i++) {
        RF_TRY(check_kind(f, &info->parameters[i], &f->args[i]));
        if (f->args[i].kind == RF_ARG_HOST_ || f->args[i].kind == RF_ARG_STRUCT_)
            RF_TRY(check_host_bytes(f, &info->parameters[i], &f->args[i]));
    }
    return RF_OK;
}

// The call runs where its arrays are. A C number made into one is nowhere in particular.
static rf_status take_node(rf_frame *f, const rf_binding *binding, rf_node **out) {
    rf_status status = node_for(binding, &f->args[binding->parameter], out);
    if (status != RF_OK) return blame(f, binding, status);
    bool is_number = info_of(f)->parameters[binding->parameter].takes == RF_TAKES_NUMBER;
    if (is_number && (*out)->weak && (*out)->kind == RF_NODE_FILL) return RF_OK;
    if (!f->device) f->device = (*out)->device;
    if (f->device == (*out)->device) return RF_OK;
    return refuse(f, binding->name, RF_ERR_DEVICE,
                  "it is on %s, but another argument is on %s; move one with rf_to",
                  (*out)->device->name, f->device->name);
}

static rf_status bind_array(rf_frame *f, int global) {
    const rf_binding *binding = &info_of(f)->globals[global];
    const rf_arg_ *arg = &f->args[binding->parameter];
    rf_node *node;
    RF_TRY(take_node(f, binding, &node));
    if (node->type != binding->type)
        return refuse(f, binding->name, RF_ERR_TYPE,
                      "its elements are %s, but the array's are %s; convert it with rf_cast",
                      rf_dtype_name(binding->type), rf_dtype_name(node->type));
    if (f->routine->written[global] && arg->kind == RF_ARG_ARRAY_) {
        rf_status status = rf_node_to_write((rf_array){arg->as.id}, &node);
        if (status != RF_OK) return blame(f, binding, status);
    }
    f->memory[global] = rf_node_retain(node);
    return RF_OK;
}

// ---- Params

// As C converts it.
static uint64_t part_of_number(rf_dtype from, const uint64_t parts[2], const rf_binding *binding) {
    rf_dtype part = rf_part_type(binding->type);
    uint64_t imaginary =
        rf_is_complex(from) ? rf_scalar_cast(parts[1], rf_part_type(from), part) : 0;
    if (binding->part) return imaginary;
    return rf_scalar_cast(parts[0], rf_part_type(from), part) | (part == RF_BOOL && imaginary);
}

static uint64_t part_of_argument(const rf_arg_ *arg, const rf_binding *binding) {
    uint64_t parts[2] = {0};
    if (arg->kind == RF_ARG_STRUCT_ || arg->kind == RF_ARG_HOST_) {
        size_t size = rf_dtype_size(rf_part_type(binding->type));
        memcpy(parts,
               (const char *)arg->as.host.data + binding->offset + (size_t)binding->part * size,
               size);
        return parts[0];
    }
    static const rf_dtype types[] = {[RF_ARG_BOOL_] = RF_I64,
                                     [RF_ARG_INT_] = RF_I64,
                                     [RF_ARG_UINT_] = RF_U64,
                                     [RF_ARG_FLOAT_] = RF_F64,
                                     [RF_ARG_COMPLEX_] = RF_C128};
    memcpy(parts, &arg->as, arg->kind == RF_ARG_COMPLEX_ ? sizeof parts : sizeof *parts);
    return part_of_number(types[arg->kind], parts, binding);
}

static rf_status part_of_node(rf_node *node, const rf_binding *binding, rf_scalar *out) {
    if (node->kind == RF_NODE_FILL && (node->weak || node->type < RF_F16)) {
        out->bits = part_of_number(node->type, node->as.fill, binding);
        return RF_OK;
    }
    if (!binding->part) return rf_node_cast(node, rf_part_type(binding->type), &out->node);
    RF_TEMPORARIES;
    RF_TRY(rf_node_of(rf_imag(rf_cast(rf_array_of(node), binding->type)), &node));
    out->node = rf_node_retain(node);
    return RF_OK;
}

static rf_status bind_param(rf_frame *f, const rf_binding *binding, rf_scalar *out) {
    const rf_arg_ *arg = &f->args[binding->parameter];
    if (!is_handle(arg)) {
        out->bits = part_of_argument(arg, binding);
        return RF_OK;
    }
    rf_node *node;
    RF_TRY(take_node(f, binding, &node));
    if (binding->origin == RF_FROM_ROW_LENGTH && binding->axis == RF_EVERY_AXIS) {
        out->bits = (uint64_t)node->size;
        return RF_OK;
    }
    if (binding->origin == RF_FROM_ROW_LENGTH) {
        out->bits = binding->axis < node->shape.rank ? (uint64_t)node->shape.dim[binding->axis] : 0;
        if (binding->axis < node->shape.rank) return RF_OK;
        return refuse(
            f, binding->name, RF_ERR_SHAPE,
            "it points to rows, but the array's shape is %s; give it an axis for each `*`",
            rf_shape_text(&node->shape).text);
    }
    if (node->size == 1) return part_of_node(node, binding, out);
    return refuse(f, binding->name, RF_ERR_SHAPE, "it is one number, but the array's shape is %s",
                  rf_shape_text(&node->shape).text);
}

// ---- Extents

static rf_status work_out_extents(rf_frame *f, int64_t *extents) {
    int count = info_of(f)->func->body.params.count;
    uint64_t args[count + 1];
    for (int i = 0; i < count; i++) {
        args[i] = 0;
        if (f->routine->measures[i]) RF_TRY(rf_scalar_read(&f->params[i], &args[i]));
    }
    rf_thread *thread = &f->routine->extents;
    rf_thread_start(thread, args);
    const rf_instr *exit = rf_thread_run(thread);
    for (int i = 0; i < exit->arg_count; i++)
        extents[i] = (int64_t)*rf_thread_value(thread, exit->args[i]);
    return RF_OK;
}

// With RF_UNDECLARED for what is.
static rf_status declared_shape(const rf_frame *f, const rf_binding *binding,
                                const int64_t *extents, rf_shape *out) {
    out->rank = binding->rank;
    for (int a = 0; a < binding->rank; a++) {
        bool is_declared = binding->extents[a] != RF_UNDECLARED;
        out->dim[a] = is_declared ? extents[binding->extents[a]] : RF_UNDECLARED;
        if (is_declared && out->dim[a] < 0)
            return refuse(f, binding->name, RF_ERR_SHAPE,
                          "its declared extent on axis %d comes to %" PRId64 ", which is negative",
                          a, out->dim[a]);
    }
    return RF_OK;
}

// Where the ranks differ and either is flat, only the number of elements counts.
static bool fits(const rf_shape *declared, const rf_node *node) {
    bool is_open = declared->rank == 0, matches = declared->rank == node->shape.rank;
    int64_t size = 1;
    for (int a = 0; a < declared->rank; a++) {
        int64_t extent = declared->dim[a];
        is_open |= extent == RF_UNDECLARED;
        if (extent == RF_UNDECLARED) continue;
        matches &= extent == node->shape.dim[a];
        if (__builtin_mul_overflow(size, extent, &size)) return false;
    }
    if (declared->rank > 1 && node->shape.rank > 1) return matches;
    return is_open && size ? node->size % size == 0 : node->size == size;
}

static rf_status refuse_shape(const rf_frame *f, const rf_binding *binding,
                              const rf_shape *declared, const rf_node *node) {
    char text[sizeof(rf_shape_words)] = "";
    for (int a = 0; a < declared->rank; a++)
        snprintf(text + strlen(text), sizeof text - strlen(text),
                 declared->dim[a] == RF_UNDECLARED ? "[]" : "[%" PRId64 "]", declared->dim[a]);
    return refuse(f, binding->name, RF_ERR_SHAPE, "it is declared %s, but the array's shape is %s",
                  text, rf_shape_text(&node->shape).text);
}

// ---- Host memory

static rf_host_layout layout_of(const rf_frame *f, const rf_binding *binding,
                                const rf_shape *shape) {
    const rf_parameter *parameter = &info_of(f)->parameters[binding->parameter];
    rf_host_layout layout = {.data = (char *)f->args[binding->parameter].as.host.data};
    if (layout.data) layout.data += binding->offset;
    if (parameter->takes != RF_TAKES_STRUCTS || shape->dim[0] == 0) return layout;
    layout.run = rf_shape_size(shape) / shape->dim[0] * (int64_t)rf_dtype_size(binding->type);
    layout.stride = parameter->struct_size;
    return layout;
}

// RF_STRUCT knows how many structs it holds.
static rf_status count_structs(const rf_frame *f, const rf_binding *binding, rf_shape *shape) {
    int64_t count = f->args[binding->parameter].as.host.size /
                    info_of(f)->parameters[binding->parameter].struct_size;
    if (shape->dim[0] == RF_UNDECLARED) shape->dim[0] = count;
    if (shape->dim[0] == count) return RF_OK;
    return refuse(f, binding->name, RF_ERR_SHAPE,
                  "it is declared with %" PRId64 " structs, but RF_STRUCT holds %" PRId64,
                  shape->dim[0], count);
}

static rf_status bind_host(rf_frame *f, int global, rf_shape shape) {
    const rf_binding *binding = &info_of(f)->globals[global];
    const rf_arg_ *arg = &f->args[binding->parameter];
    rf_takes takes = info_of(f)->parameters[binding->parameter].takes;
    if (takes == RF_TAKES_NUMBERS && arg->as.host.type != binding->type && !is_untyped(arg))
        return refuse(f, binding->name, RF_ERR_TYPE,
                      "its elements are %s, but the pointer's are %s", rf_dtype_name(binding->type),
                      arg->as.host.type ? rf_dtype_name(arg->as.host.type) : "not numbers");
    if (f->routine->written[global] && arg->as.host.is_const && takes != RF_TAKES_STRUCT)
        return refuse(f, binding->name, RF_ERR_TYPE, "it is written, but %s",
                      arg->kind == RF_ARG_HOST_
                          ? "the pointer is to const"
                          : "RF_STRUCT is constant; pass a pointer or a table");
    if (arg->kind == RF_ARG_STRUCT_ && takes == RF_TAKES_STRUCTS)
        RF_TRY(count_structs(f, binding, &shape));
    if (takes != RF_TAKES_STRUCT && (!shape.rank || shape.dim[0] == RF_UNDECLARED))
        return refuse(f, binding->name, RF_ERR_SHAPE,
                      "host memory needs declared extents, as in `double x[n]`; declare them, or "
                      "pass an %s",
                      takes == RF_TAKES_NUMBERS ? "rf_array" : "rf_table");
    rf_status status = rf_check_shape(binding->type, &shape);
    if (status == RF_OK && !arg->as.host.data && rf_shape_size(&shape))
        status = rf_fail(RF_ERR_ARGUMENT, "the pointer is NULL");
    if (status == RF_OK)
        status = rf_memory_new(f->device, binding->type, &shape, &f->memory[global]);
    if (status != RF_OK) return blame(f, binding, status);
    f->unsent[global] = layout_of(f, binding, &shape);
    return RF_OK;
}

static rf_status bind_memory(rf_frame *f, int global, const int64_t *extents) {
    const rf_binding *binding = &info_of(f)->globals[global];
    if (binding->origin == RF_FROM_STATIC)
        return rf_memory_of_static(f->device, binding, &f->memory[global]);
    if (binding->origin != RF_FROM_ARGUMENT) return RF_OK;
    rf_shape declared = {0};
    RF_TRY(declared_shape(f, binding, extents, &declared));
    const rf_node *node = f->memory[global];
    if (!node) return bind_host(f, global, declared);
    return fits(&declared, node) ? RF_OK : refuse_shape(f, binding, &declared, node);
}

// ---- What is written

static const rf_arg_ *written_argument(const rf_frame *f, int global) {
    const rf_binding *binding = &info_of(f)->globals[global];
    return f->routine->written[global] && binding->origin == RF_FROM_ARGUMENT &&
                   binding->parameter < f->count
               ? &f->args[binding->parameter]
               : NULL;
}

static uintptr_t host_end(const rf_frame *f, int global) {
    const rf_node *node = f->memory[global];
    rf_host_layout layout = layout_of(f, &info_of(f)->globals[global], &node->shape);
    int64_t bytes =
        layout.stride ? (node->shape.dim[0] - 1) * layout.stride + layout.run : rf_node_bytes(node);
    return (uintptr_t)layout.data + (uintptr_t)bytes;
}

static bool overlap(const rf_frame *f, int one, int other) {
    const rf_arg_ *a = written_argument(f, one), *b = written_argument(f, other);
    const rf_binding *x = &info_of(f)->globals[one], *y = &info_of(f)->globals[other];
    if (!a || !b || a == b || a->kind != b->kind || a->kind == RF_ARG_STRUCT_) return false;
    if (is_handle(a)) return a->as.id == b->as.id && (!x->column || !strcmp(x->column, y->column));
    return (uintptr_t)a->as.host.data + (uintptr_t)x->offset < host_end(f, other) &&
           (uintptr_t)b->as.host.data + (uintptr_t)y->offset < host_end(f, one);
}

static rf_status check_distinct(const rf_frame *f) {
    const rf_binding *globals = info_of(f)->globals;
    for (int i = 1; i < f->routine->global_count; i++)
        for (int k = 0; k < i && f->routine->written[i]; k++)
            if (overlap(f, k, i))
                return refuse(f, globals[i].name, RF_ERR_ARGUMENT,
                              "it and `%s` are both written, but were given the same %s, so one's "
                              "writes would be lost",
                              globals[k].name,
                              is_handle(written_argument(f, i)) ? "array" : "memory");
    return RF_OK;
}

static rf_status put(const rf_frame *f, int global, rf_status status, rf_node *value) {
    const rf_binding *binding = &info_of(f)->globals[global];
    const rf_arg_ *arg = written_argument(f, global);
    if (arg && arg->kind == RF_ARG_TABLE_)
        return rf_table_write((rf_table){arg->as.id}, binding->column, status, value);
    const rf_handle *handle = arg && is_handle(arg) ? rf_handle_peek(arg->as.id) : NULL;
    return handle && !handle->read_only ? rf_array_write((rf_array){arg->as.id}, status, value)
                                        : status;
}

static rf_status take_written(rf_frame *f) {
    RF_HELD nothing = NULL;
    RF_TRY(rf_node_unset(f->device, RF_BOOL, &(rf_shape){0}, &nothing));
    for (int i = 0; i < f->routine->global_count; i++) {
        const rf_binding *binding = &info_of(f)->globals[i];
        RF_TRY(put(f, i, RF_OK, nothing));
        if (binding->origin != RF_FROM_STATIC || !f->routine->written[i]) continue;
        rf_node_release(binding->storage->value);
        binding->storage->value = NULL;
    }
    return RF_OK;
}

rf_status rf_frame_bind(rf_frame *f) {
    const rf_program_info *info = info_of(f);
    RF_TRY(check_arguments(f));
    for (int i = 0; i < f->routine->global_count; i++)
        if (info->globals[i].origin == RF_FROM_ARGUMENT &&
            is_handle(&f->args[info->globals[i].parameter]))
            RF_TRY(bind_array(f, i));
    for (int i = 0; i < info->func->body.params.count; i++)
        RF_TRY(bind_param(f, &info->params[i], &f->params[i]));
    if (!f->device) RF_TRY(rf_device_current(&f->device));
    int64_t extents[info->extents->result_count + 1];
    RF_TRY(work_out_extents(f, extents));
    for (int i = 0; i < f->routine->global_count; i++) RF_TRY(bind_memory(f, i, extents));
    RF_TRY(check_distinct(f));
    return take_written(f);
}

rf_status rf_frame_commit(rf_frame *f, rf_status status) {
    const rf_program_info *info = info_of(f);
    for (int i = 0; i < f->routine->global_count && status == RF_OK; i++) {
        const rf_arg_ *arg = written_argument(f, i);
        if (arg && arg->kind == RF_ARG_HOST_ && !f->unsent[i].data)
            status = rf_memory_download(f->memory[i],
                                        layout_of(f, &info->globals[i], &f->memory[i]->shape));
    }
    for (int i = 0; i < f->routine->global_count; i++) {
        status = put(f, i, status, f->memory[i]);
        if (status == RF_OK && info->globals[i].origin == RF_FROM_STATIC && f->routine->written[i])
            info->globals[i].storage->value = f->memory[i];
        else
            rf_node_release(f->memory[i]);
    }
    for (int i = 0; i < info->func->body.params.count; i++) rf_node_release(f->params[i].node);
    return status;
}
