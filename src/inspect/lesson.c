// The `grad` stage: a trace of steps v1, v2, ..., and its derivatives in terms of those steps.
//
// The derivative passes keep no record of which value is the derivative of which, so the steps are
// dyed: each is multiplied by a param of its own, which stands for 1. Wherever that param turns up
// afterwards, a MUL is the step itself, and a CHAIN is the step's whole tangent or cotangent.
#include <string.h>

#include "inspect/inspection.h"
#include "inspect/notation.h"
#include "passes/derive.h"
#include "passes/flow.h"
#include "passes/passes.h"

static const char DOT[] = "\u0307", BAR[] = "\u0304"; // Over the character before.

// Starts the name of each of the primal's objects, so that what precedes it tells a shadow.
#define OWN "@"

typedef struct {
    rf_arena *arena;
    const rf_exhibit *exhibit;
    int own_params;              // The dyes follow these.
    RF_LIST(const char *) names; // Of the params; a dye's is that of its step.
    int steps;
} lesson;

static const char *numbered(rf_arena *arena, const char *stem, int number) {
    rf_text text = {.arena = arena};
    rf_text_printf(&text, "%s%d", stem, number);
    return text.data;
}

static const char *accented(rf_arena *arena, const char *name, const char *accent) {
    int first = 1;
    while ((name[first] & 0xc0) == 0x80) first++;
    rf_text text = {.arena = arena};
    rf_text_printf(&text, "%.*s%s%s", first, name, accent, name + first);
    return text.data;
}

static bool is_zero(const rf_instr *value) {
    return rf_ir_is_const(value) && rf_scalar_to_double(value->type, value->bits) == 0;
}

// ---- Dyeing

static rf_instr *dye(rf_copier *c, rf_instr *value, const char *name) {
    lesson *l = c->context;
    if (!rf_op_takes(RF_OP_FMA, value->type) || rf_ir_is_const(value)) return value;
    RF_PUSH(l->arena, l->names, name ? name : numbered(l->arena, "v", ++l->steps));
    return rf_ir_op(c->b, MUL, value, rf_ir_param(c->b, value->type));
}

static void dye_all(rf_copier *c, int count, rf_instr *const *old, rf_instr *const *copies) {
    for (int i = 0; i < count; i++) c->values[old[i]->id] = dye(c, copies[i], old[i]->text);
}

static void dye_construct(rf_copier *c, const rf_instr *old) {
    rf_instr *copy = rf_copy_open(c, old, old->arg_count, rf_copied_args(c, old));
    const rf_region *body = old->body[0];
    rf_copy_bind(c, body->params.count, body->params.at, copy->body[0]->params.at);
    dye_all(c, body->params.count, body->params.at, copy->body[0]->params.at);
    rf_copy_region(c, body);
    if (old->body[1]) {
        rf_ir_else(c->b);
        rf_copy_region(c, old->body[1]);
    }
    rf_ir_close(c->b);
    rf_copy_bind(c, old->result_count, old->results, copy->results);
    if (copy->results) dye_all(c, old->result_count, old->results, copy->results);
}

static bool dye_step(rf_copier *c, const rf_instr *instr) {
    rf_instr **value = &c->values[instr->id];
    if (instr->body[0]) {
        dye_construct(c, instr);
    } else if (instr->op == RF_OP_FMA && is_zero(instr->args[2])) { // A term of a sum.
        *value = dye(c, rf_ir_apply(c->b, RF_OP_MUL, rf_copied_args(c, instr)), NULL);
    } else if (instr->op == RF_OP_FMA) { // Two steps, as it was written.
        rf_instr **x = rf_copied_args(c, instr);
        *value =
            dye(c, rf_ir_op(c->b, ADD, x[2], dye(c, rf_ir_op(c->b, MUL, x[0], x[1]), NULL)), NULL);
    } else {
        rf_copy_instr(c, instr);
        bool is_step = instr->type && (rf_ops[instr->op].effect != RF_WRITES || !instr->object);
        if (is_step) *value = dye(c, *value, NULL);
    }
    return true;
}

static rf_func *dyed(lesson *l) {
    const rf_func *source = l->exhibit->kernel.func;
    for (int i = 0; i < l->own_params; i++) {
        const char *name = l->exhibit->param_names[i];
        RF_PUSH(l->arena, l->names, name ? name : numbered(l->arena, "p", i));
    }
    // The second copy numbers the dyes before all instructions, as passes expect of params.
    rf_func *func = rf_rewrite(l->arena, rf_rewrite(l->arena, source, dye_step, l), NULL, NULL);
    for (int i = 0; i < func->objects.count; i++) {
        rf_object *object = func->objects.at[i];
        rf_text name = {.arena = l->arena};
        rf_text_printf(&name, OWN "%s", object->name ? object->name : numbered(l->arena, "m", i));
        object->name = name.data;
    }
    return func;
}

// ---- Reading the dye

typedef struct {
    const lesson *lesson;
    const char *accent;
    rf_legend legend;
} reading;

static void name_value(const rf_instr *instr, void *context) {
    reading *r = context;
    const lesson *l = r->lesson;
    static const char *const ids[] = {"i", "j", "k"};
    if (instr->op == RF_OP_GLOBAL_ID) r->legend.values[instr->id] = ids[instr->bits];
    bool is_link = instr->op == RF_OP_CHAIN && is_zero(instr->args[2]);
    for (int i = 0; i < 2 && (is_link || instr->op == RF_OP_MUL); i++) {
        const rf_instr *factor = instr->args[i];
        int position = (int)factor->bits;
        if (factor->op != RF_OP_PARAM || factor->region->owner || position < l->own_params ||
            position >= l->names.count)
            continue;
        const char *step = l->names.at[position];
        r->legend.values[instr->id] = is_link ? accented(l->arena, step, r->accent) : step;
        r->legend.passed[instr->id] = instr->args[!i];
    }
}

static const char *object_name(const reading *r, const rf_func *func, int id) {
    rf_arena *arena = r->lesson->arena;
    const char *name = func->objects.at[id]->name, *own = name ? strstr(name, OWN) : NULL;
    if (!own) return numbered(arena, name ? name : "m", id);
    rf_text text = {.arena = arena};
    rf_text_puts(&text, own > name ? accented(arena, own + 1, r->accent) : own + 1);
    for (int i = 0; i < id; i++)
        if (func->objects.at[i]->name && strcmp(func->objects.at[i]->name, name) == 0)
            rf_text_puts(&text, "'");
    return text.data;
}

static const char *result_name(const lesson *l, int position) {
    const rf_grid_kernel *kernel = &l->exhibit->kernel;
    bool has_y = false;
    for (int i = 0; i < l->names.count; i++) has_y |= l->names.at[i][0] == 'y';
    const char *stem = kernel->is_loop ? "term" : has_y ? "out" : "y";
    return kernel->func->result_count > 1 ? numbered(l->arena, stem, position + 1) : stem;
}

// An adjoint allows for threads along every axis, which the primal may never look at.
static bool drop_unused_axis(rf_copier *c, const rf_instr *instr) {
    if (!rf_is_position(instr) || (int)instr->bits < *(const int *)c->context) return false;
    bool counts = instr->op == RF_OP_BLOCK_DIM || instr->op == RF_OP_BLOCK_COUNT ||
                  instr->op == RF_OP_GLOBAL_COUNT;
    c->values[instr->id] = rf_ir_int(c->b, instr->type, counts);
    return true;
}

static rf_bound_kernel tidied(const lesson *l, rf_bound_kernel part) {
    int axes = rf_axes_used(l->exhibit->kernel.func);
    part.kernel.func =
        rf_simplify(l->arena, rf_rewrite(l->arena, part.kernel.func, drop_unused_axis, &axes));
    return part;
}

// Without roles it is the primal.
static void print_part(rf_text *text, const lesson *l, rf_bound_kernel part, const char *accent) {
    const rf_func *func = part.kernel.func;
    rf_arena *arena = l->arena;
    reading r = {l,
                 accent,
                 {.values = RF_NEW(arena, const char *, (size_t)func->value_count),
                  .objects = RF_NEW(arena, const char *, (size_t)func->objects.count),
                  .passed = RF_NEW(arena, const rf_instr *, (size_t)func->value_count),
                  .results = RF_NEW(arena, const char *, (size_t)func->result_count)}};
    bool backwards = accent == BAR;
    for (int i = 0; i < func->body.params.count; i++) {
        const char **name = &r.legend.values[func->body.params.at[i]->id];
        int of = part.params ? part.params[i].index : i;
        if (i < l->names.count)
            *name = i < l->own_params ? l->names.at[i] : "1";
        else
            *name = accented(arena, backwards ? result_name(l, of) : l->names.at[of], accent);
    }
    for (int i = 0; i < func->result_count; i++) {
        int of = part.results ? part.results[i].index : i;
        r.legend.results[i] =
            accented(arena, backwards ? l->names.at[of] : result_name(l, of), accent);
    }
    for (int i = 0; i < func->objects.count; i++) r.legend.objects[i] = object_name(&r, func, i);
    rf_ir_walk(&func->body, name_value, &r);
    rf_print_notation(text, func, &r.legend);
}

// ---- The whole

// Every floating input varies, and every floating output matters. False if there are none of one.
static bool mark_all(const lesson *l, const rf_grid_kernel *kernel, rf_kernel_activity *out) {
    const rf_func *func = kernel->func;
    bool *params = RF_NEW(l->arena, bool, (size_t)func->body.params.count);
    bool *results = RF_NEW(l->arena, bool, (size_t)func->result_count);
    bool *inputs = RF_NEW(l->arena, bool, (size_t)func->objects.count);
    bool *outputs = RF_NEW(l->arena, bool, (size_t)func->objects.count);
    bool varies = false, matters = false;
    for (int i = 0; i < l->own_params; i++)
        varies |= params[i] = rf_is_float(func->body.params.at[i]->type);
    for (int i = 0; i < func->result_count; i++)
        matters |= results[i] =
            rf_is_float(func->result_types[i]) && kernel->combine[i] == RF_OP_ADD;
    for (int i = 0; i < func->objects.count && func->objects.at[i]->space == RF_SPACE_GLOBAL; i++) {
        varies |= inputs[i] = rf_is_float(func->objects.at[i]->type);
        matters |= outputs[i] = inputs[i] && func->objects.at[i]->written;
    }
    *out = (rf_kernel_activity){params, inputs, results, outputs, .is_for_show = true};
    return varies && matters;
}

void rf_print_lesson(rf_text *text, const rf_exhibit *exhibit) {
    lesson l = {text->arena, exhibit, exhibit->kernel.func->body.params.count, .steps = 0};
    rf_grid_kernel kernel = exhibit->kernel;
    kernel.func = dyed(&l);
    rf_text_puts(text, "\nPrimal:\n");
    print_part(text, &l, (rf_bound_kernel){.kernel = kernel}, "");
    rf_kernel_activity activity;
    if (!mark_all(&l, &kernel, &activity)) {
        rf_text_puts(text, "\nThere is no derivative, which needs a floating input and output.\n");
        return;
    }
    rf_text_printf(text, "\nTangent, by forward mode (v%s is how fast v moves as the inputs do):\n",
                   DOT);
    print_part(text, &l, rf_kernel_tangent(l.arena, &kernel, activity).main, DOT);
    rf_text_printf(
        text, "\nAdjoint, by reverse mode (v%s is how fast the outputs move as v does):\n", BAR);
    print_part(text, &l, tidied(&l, rf_kernel_adjoint(l.arena, &kernel, activity).main), BAR);
}
