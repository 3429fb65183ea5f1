// Calls, the limits on inlined code, and the ways into the lowering.
#include "front/lower.h"

#include "front/parse.h"

enum { MAX_DEPTH = 4 * RF_MAX_NESTING, MAX_WORK = 1 << 23 };

void rf_lower_spend(rf_lowerer *l, const rf_token *at, int64_t work) {
    l->findings->work += work;
    if (l->findings->work > MAX_WORK ||
        (!l->wants_constant && l->b.func->value_count > RF_MAX_OPERATIONS))
        rf_error_at(at,
                    "with every call inlined, this is over the limit of %d operations; call "
                    "large functions from fewer places, as in a loop",
                    RF_MAX_OPERATIONS);
}

void rf_lower_descend(rf_lowerer *l, const rf_token *at) {
    rf_lower_spend(l, at, 1);
    if (++l->findings->depth > MAX_DEPTH)
        rf_error_at(at,
                    "with every call inlined, this nests deeper than the limit of %d; flatten "
                    "the calls",
                    RF_MAX_NESTING);
}

// ---- Joins

rf_join rf_join_new(rf_lowerer *l, const rf_token *at, const rf_ctype *type) {
    rf_join join = {.type = type, .result = rf_lower_zero(l, type)};
    if (rf_ctype_is_aggregate(type))
        join.result.address = rf_memory_automatic(l, at, "result", type, rf_size_in_bytes(type));
    return join;
}

void rf_join_bring(rf_lowerer *l, const rf_token *at, rf_join *join, rf_datum value) {
    const rf_ctype *type = join->type;
    rf_address *result = &join->result.address;
    if (rf_ctype_is_aggregate(type))
        rf_memory_store(l, &(rf_lvalue){at, type, NULL, *result}, &value);
    else if (!join->construct)
        join->result = value;
    if (!join->construct) return;
    if (type->kind == RF_C_POINTER) {
        result->targets = rf_targets_union(l, at, result->targets, value.address.targets);
        rf_ir_exit(&l->b, join->construct, 2,
                   (rf_instr *[]){value.address.which, value.address.offset});
    } else {
        rf_ir_exit(&l->b, join->construct, type->dtype ? rf_part_count(type->dtype) : 0,
                   value.number.part);
    }
}

rf_datum rf_join_close(rf_lowerer *l, rf_join *join) {
    if (!join->construct) return join->result;
    rf_ir_close(&l->b);
    rf_instr **results = join->construct->results;
    if (join->type->kind == RF_C_POINTER)
        join->result.address.which = results[0], join->result.address.offset = results[1];
    else
        for (int i = 0; i < join->construct->result_count; i++)
            join->result.number.part[i] = results[i];
    return join->result;
}

// ---- Calls

static bool returns_only_at_end(const rf_function *function) {
    const rf_stmt *body = function->body;
    if (function->return_count == 0) return true;
    return function->return_count == 1 && !function->labels.count &&
           body->items.at[body->items.count - 1]->kind == RF_STMT_RETURN;
}

// Runs a function whose params are bound in the frame.
static rf_datum run(rf_lowerer *l, rf_frame *frame) {
    const rf_function *function = frame->function;
    rf_join *returns = &frame->returns;
    *returns = rf_join_new(l, function->body->first, function->type->base);
    if (!returns_only_at_end(function)) returns->construct = rf_ir_block(&l->b);
    l->frame = frame;
    rf_threading outside = l->threading;
    l->threading.in_team |= function->is_for_team;
    if (function->type->signature->extents)
        rf_lower_statement(l, function->type->signature->extents);
    rf_lower_statement(l, function->body);
    l->threading = outside;
    l->frame = frame->caller;
    if (returns->construct && rf_ctype_is_scalar(returns->type)) // It may run off its end.
        rf_join_bring(l, function->body->last, returns, returns->result);
    return rf_join_close(l, returns);
}

rf_datum rf_lower_call(rf_lowerer *l, const rf_expr *call) {
    rf_datum *arguments = RF_NEW(l->b.arena, rf_datum, (size_t)call->argument_count);
    for (int i = 0; i < call->argument_count; i++)
        arguments[i] = rf_lower_value(l, call->arguments[i]);
    return rf_lower_inline(l, call, arguments);
}

rf_datum rf_lower_inline(rf_lowerer *l, const rf_expr *call, const rf_datum *arguments) {
    rf_function *function = call->function;
    for (const rf_frame *frame = l->frame; frame; frame = frame->caller)
        if (frame->function == function)
            rf_error_at(call->token,
                        "'%s' is recursive, and devices have no call stack; write it "
                        "as a loop, with a local array for a stack if need be",
                        function->name);
    rf_parse_body(function);
    rf_frame frame = {.caller = l->frame, .function = function, .call = call->token};
    const rf_signature *signature = function->type->signature;
    for (int i = 0; i < signature->params.count; i++)
        rf_lower_bind(l, &frame, signature->params.at[i], arguments[i]);
    return run(l, &frame);
}

void rf_lower_begin(rf_lowerer *l, const char *name) {
    l->b = rf_ir_begin(l->findings->arena, name);
    l->automatics_made = 0;
    l->findings->is_stale = false;
}

void rf_lower_return(rf_lowerer *l, rf_frame *frame) {
    if (l->interface) rf_rows_start(l);
    rf_number result = run(l, frame).number;
    if (l->interface) rf_rows_finish(l);
    rf_ir_exit(&l->b, NULL, result.type ? rf_part_count(result.type) : 0, result.part);
    l->findings->work += l->b.func->value_count;
}

// ---- Functions of numbers

void rf_lower_note_use(rf_lowerer *l, const rf_variable *operand, rf_dtype type) {
    if (l->wants_constant || !operand->weak) return;
    int i = 0;
    while (l->frame->function->type->signature->params.at[i] != operand) i++;
    bool is_single = (!l->used_as[i] || l->used_as[i] == type) && !operand->needs_storage;
    l->used_as[i] = is_single ? type : operand->type->dtype;
}

static void attempt(rf_lowerer *l, const rf_function *function, const rf_dtype *operands) {
    const rf_signature *signature = function->type->signature;
    rf_lower_begin(l, function->name);
    rf_frame frame = {.function = function, .call = function->body->first};
    for (int i = 0; i < signature->params.count; i++)
        rf_lower_bind(l, &frame, signature->params.at[i],
                      (rf_datum){.number = rf_number_param(&l->b, operands[i])});
    rf_lower_return(l, &frame);
}

void rf_lower_function(rf_arena *arena, rf_function *function, rf_scalar_function *out) {
    const rf_signature *signature = function->type->signature;
    rf_findings findings = {.arena = arena};
    rf_lowerer l = {.findings = &findings};
    *out = (rf_scalar_function){.result = function->type->base->dtype};
    for (int i = 0; i < signature->params.count; i++)
        out->operands[i] = signature->params.at[i]->type->dtype;
    do {
        attempt(&l, function, out->operands);
        for (int i = 0; i < signature->params.count; i++) {
            if (!l.used_as[i] || l.used_as[i] == out->operands[i]) continue;
            out->operands[i] = l.used_as[i];
            findings.is_stale = true;
        }
    } while (findings.is_stale);
    out->func = rf_ir_finish(&l.b);
}

// ---- Constants

typedef struct {
    rf_findings findings;
    const rf_expr *e;
    const rf_instr *value; // NULL unless it is constant.
} evaluation;

static void evaluate(void *context) {
    evaluation *job = context;
    rf_lowerer l = {.b = rf_ir_begin(job->findings.arena, "constant"),
                    .findings = &job->findings,
                    .frame = &(rf_frame){0},
                    .wants_constant = true};
    const rf_instr *value = rf_lower_real(&l, job->e);
    if (!l.met_unknown && rf_ir_is_const(value)) job->value = value;
}

bool rf_constant_bits(const rf_expr *e, uint64_t *bits) {
    if (e->kind == RF_EXPR_LITERAL) return *bits = e->bits[0], true;
    rf_arena arena = {0};
    evaluation job = {.findings.arena = &arena, .e = e};
    rf_status status = rf_attempt(evaluate, &job);
    bool is_constant = job.value != NULL;
    if (is_constant) *bits = job.value->bits;
    rf_arena_free(&arena);
    if (status != RF_OK) rf_abandon(status);
    return is_constant;
}

bool rf_constant_real(const rf_expr *e, double *value) {
    uint64_t bits;
    if (!rf_constant_bits(e, &bits)) return false;
    *value = rf_scalar_to_double(e->type->dtype, bits);
    return true;
}
