// A user's function as a program: its body, and the extents that its parameters declare.
#include "front/fallback.h"
#include "front/walk.h"

static void begin(rf_lowerer *l, rf_frame *frame, rf_parameter *parameters) {
    const rf_signature *signature = frame->function->type->signature;
    rf_lower_begin(l, frame->function->name);
    *l->interface = (rf_interface){.lasting = l->interface->lasting};
    l->frame = frame;
    for (int i = 0; i < signature->params.count; i++)
        parameters[i] = rf_external_parameter(l, signature->params.at[i], i);
}

static rf_func *lower_body(rf_lowerer *l, const rf_function *function, rf_parameter *parameters) {
    do {
        rf_frame frame = {.function = function, .call = function->definition};
        begin(l, &frame, parameters);
        rf_lower_return(l, &frame);
    } while (l->findings->is_stale);
    return rf_ir_finish(&l->b);
}

// The caller computes extents on the host, from numbers alone.
static bool is_computable(rf_arena *arena, const rf_expr *extent) {
    rf_nodes nodes = rf_nodes_of(arena, extent);
    for (int i = 0; i < nodes.expressions.count; i++) {
        const rf_expr *e = nodes.expressions.at[i];
        if (e->kind == RF_EXPR_DEREFERENCE || e->kind == RF_EXPR_INTRINSIC ||
            e->kind == RF_EXPR_ASSIGN || (e->kind == RF_EXPR_CALL && !e->function->is_shipped) ||
            (e->kind == RF_EXPR_VARIABLE && rf_is_state(e->variable)))
            return false;
    }
    return true;
}

static void leave_unchecked(rf_interface *interface, int position) {
    for (int i = 0; i < interface->globals.count; i++)
        for (int axis = 0; axis < interface->globals.at[i].rank; axis++)
            if (interface->globals.at[i].extents[axis] == position)
                interface->globals.at[i].extents[axis] = RF_UNDECLARED;
}

// Takes a copy of the body's lowerer, whose findings decide what the params are.
static rf_func *lower_extents(rf_lowerer l, const rf_function *function, rf_parameter *parameters) {
    rf_arena *arena = l.findings->arena;
    rf_interface *body = l.interface;
    l.interface = &(rf_interface){.lasting = arena};
    begin(&l, &(rf_frame){.function = function, .call = function->definition}, parameters);
    rf_instr **counts = RF_NEW(arena, rf_instr *, (size_t)body->axes.count);
    for (int i = 0; i < body->axes.count; i++) {
        const rf_ctype *array = body->axes.at[i];
        const rf_expr *extent = array->extent ? array->extent->initial.at[0].value : NULL;
        counts[i] = rf_ir_int(&l.b, RF_I64, array->count);
        if (extent && is_computable(arena, extent))
            counts[i] = rf_lower_real(&l, extent);
        else if (extent)
            leave_unchecked(body, i);
    }
    rf_ir_exit(&l.b, NULL, body->axes.count, counts);
    // Nothing reads the globals, so the passes will drop them once they are not kept for a caller.
    for (int i = 0; i < l.b.func->objects.count; i++)
        if (l.b.func->objects.at[i]->space == RF_SPACE_GLOBAL)
            l.b.func->objects.at[i]->space = RF_SPACE_PRIVATE;
    return rf_ir_finish(&l.b);
}

typedef struct {
    rf_arena *scratch, *lasting;
    const rf_function *function;
    rf_fallbacks fallbacks;
    rf_program_info *out;
} job;

static void lower_afresh(void *context) {
    job *j = context;
    const rf_function *function = j->function;
    int count = function->type->signature->params.count;
    rf_parameter *parameters = RF_NEW(j->lasting, rf_parameter, (size_t)count);
    rf_interface interface = {.lasting = j->lasting};
    rf_lowerer l = {.findings = &(rf_findings){.arena = j->scratch},
                    .interface = &interface,
                    .fallbacks = &j->fallbacks};
    j->fallbacks.states.count = j->fallbacks.warnings.count = 0;
    const rf_func *func = lower_body(&l, function, parameters);
    rf_fallback_check_states(&l, func);
    *j->out = (rf_program_info){.func = func,
                                .extents = lower_extents(l, function, parameters),
                                .result = function->type->base->dtype,
                                .parameter_count = count,
                                .parameters = parameters,
                                .globals = interface.globals.at,
                                .params = interface.params.at};
}

void rf_lower_program(rf_arena *scratch, rf_arena *lasting, const rf_function *function,
                      rf_program_info *out) {
    job j = {.scratch = scratch, .lasting = lasting, .function = function, .out = out};
    for (;;) {
        int chosen = j.fallbacks.chosen.count;
        rf_status status = rf_attempt(lower_afresh, &j);
        if (status == RF_OK) break;
        if (j.fallbacks.chosen.count == chosen) rf_abandon(status);
    }
    rf_fallback_report(&j.fallbacks);
}
