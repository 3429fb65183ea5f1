// RF_INJECT: the user's own code for a device stands in for a kernel at RF_LAUNCH.
#include <rafter/inspect.h>
#include <stdlib.h>
#include <string.h>

#include "array/call/frame.h"
#include "base/file.h"

typedef struct {
    const char *path, *source;
    rf_dict kernels; // By routine, since each type for rf_elem has its own.
} replacement;

static rf_arena arena;
static rf_dict units; // To a dict of replacements, by the kernel's name.

// Structs are stored by member, and complex numbers passed in parts, as no C prototype shows.
static rf_injected_parameter find_argument(const rf_routine *routine, int position) {
    const rf_program_info *info = routine->info;
    const rf_parameter *parameter = &info->parameters[position];
    bool is_array = parameter->takes == RF_TAKES_NUMBERS && !parameter->has_pointers;
    for (int i = 0; is_array && i < routine->global_count; i++) {
        if (info->globals[i].parameter != position) continue;
        if (info->globals[i].is_const || routine->written[i]) return (rf_injected_parameter){0, i};
        rf_abandon(rf_fail(RF_ERR_ARGUMENT,
                           "the C of %s never writes `%s`, so injected code may not; declare it "
                           "const, or have the C do the same work",
                           info->func->name, parameter->name));
    }
    for (int i = 0; parameter->takes == RF_TAKES_NUMBER && i < info->func->body.params.count; i++)
        if (info->params[i].parameter == position && !rf_is_complex(info->params[i].type))
            return (rf_injected_parameter){info->params[i].type, routine->global_count + i};
    rf_abandon(rf_fail(RF_ERR_UNSUPPORTED,
                       "injected code takes real numbers and arrays of numbers, and `%s` of %s is "
                       "neither; pass its parts",
                       parameter->name, info->func->name));
}

typedef struct {
    replacement *with;
    const rf_routine *routine;
    rf_grid_kernel *kernel;
} pairing;

static void pair(void *context) {
    pairing *p = context;
    const rf_program_info *info = p->routine->info;
    for (int i = 0; i < p->routine->global_count; i++)
        if (info->globals[i].origin != RF_FROM_ARGUMENT)
            rf_abandon(
                rf_fail(RF_ERR_UNSUPPORTED,
                        "injected code cannot reach `%s`, which %s uses; make it a parameter",
                        info->globals[i].name, info->func->name));
    rf_injected_parameter *parameters =
        RF_NEW(&arena, rf_injected_parameter, (size_t)info->parameter_count);
    for (int i = 0; i < info->parameter_count; i++) parameters[i] = find_argument(p->routine, i);
    rf_injection code = {p->with->path,    p->with->source,       info->func->name,
                         p->routine->elem, info->parameter_count, parameters};
    p->kernel = rf_clone(&arena, &p->routine->whole, 1, sizeof *p->kernel);
    p->kernel->injection = rf_clone(&arena, &code, 1, sizeof code);
    rf_dict_set(&p->with->kernels, &arena, &p->routine, sizeof(void *), p->kernel);
}

rf_status rf_kernel_to_launch(const rf_unit *unit, const rf_routine *routine,
                              const rf_thread_grid *grid, const rf_grid_kernel **out) {
    const char *name = routine->info->func->name;
    const rf_dict *names = rf_dict_get(&units, &unit, sizeof(void *));
    pairing p = {names ? rf_dict_get(names, name, strlen(name)) : NULL, routine, NULL};
    *out = &routine->whole;
    if (!p.with) return RF_OK;
    if (!grid->block[0])
        return rf_fail(RF_ERR_ARGUMENT,
                       "%s is injected, and so runs in whole blocks; give the grid a .block", name);
    p.kernel = rf_dict_get(&p.with->kernels, &routine, sizeof(void *));
    if (!p.kernel) RF_TRY(rf_attempt(pair, &p));
    *out = p.kernel;
    return RF_OK;
}

typedef struct {
    const rf_unit *unit;
    const rf_routine *routine;
    const char *path;
    rf_bytes file;
} request;

static void enrol(void *context) {
    const request *r = context;
    replacement *with = NULL;
    if (r->path) {
        with = RF_NEW(&arena, replacement, 1);
        with->path = rf_clone_text(&arena, r->path, strlen(r->path));
        with->source = rf_clone_text(&arena, r->file.data, r->file.size);
        pair(&(pairing){with, r->routine, NULL});
    }
    rf_dict *names = rf_dict_get(&units, &r->unit, sizeof(void *));
    if (!names)
        rf_dict_set(&units, &arena, &r->unit, sizeof(void *), names = RF_NEW(&arena, rf_dict, 1));
    const char *name = r->routine->info->func->name;
    rf_dict_set(names, &arena, name, strlen(name), with);
}

rf_status rf_inject_(void *unit, const char *name, const char *path) {
    RF_ENTER_AS("RF_INJECT");
    rf_routine *routine;
    RF_TRY(rf_routine_of(*(rf_unit **)unit, name, RF_F64, &routine));
    request r = {*(rf_unit **)unit, routine, path, {0}};
    if (path) RF_TRY(rf_file_read(path, &r.file));
    rf_status status = rf_attempt(enrol, &r);
    free(r.file.data);
    return status;
}
