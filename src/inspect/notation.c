#include "inspect/notation.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/decimal.h"
#include "inspect/inspection.h"
#include "passes/flow.h"

enum { LONGEST_INLINED = 60 }; // In bytes.

// How tightly an expression binds, as in C.
typedef enum { CHOICE, BITS, COMPARISON, SUM, PRODUCT, PREFIX, ATOM } binding;

typedef struct {
    const char *text;
    binding binds;
} term;

typedef struct {
    rf_text *text;
    rf_arena *arena;
    const rf_legend *legend;
    rf_jumps *jumps;
    int depth, temporaries;
    rf_dict homes; // From a name to the region where it was last given.

    // By id.
    const char **wanted;
    term *terms;
    int *uses; // One from another region counts twice, so that nothing is moved into a loop.
} writer;

static const char *RF_PRINTF(2) format(writer *w, const char *pattern, ...) {
    va_list args;
    va_start(args, pattern);
    rf_text text = {.arena = w->arena};
    rf_text_vprintf(&text, pattern, args);
    va_end(args);
    return text.data;
}

#define LINE(w, ...) \
    rf_text_printf((w)->text, "%*s%s\n", 4 * (w)->depth, "", format(w, __VA_ARGS__))

// ---- Expressions

static term constant(writer *w, const rf_instr *value) {
    const char *text;
    if (rf_is_float(value->type))
        text =
            format(w, "%s",
                   rf_float_text(rf_scalar_to_double(value->type, value->bits), value->type).text);
    else if (value->type == RF_BOOL)
        text = value->bits ? "true" : "false";
    else if (rf_is_signed(value->type))
        text = format(w, "%" PRId64, rf_scalar_to_int(value->type, value->bits));
    else
        text = format(w, "%" PRIu64, value->bits);
    return (term){text, *text == '-' ? PREFIX : ATOM};
}

static term term_of(writer *w, const rf_instr *value) {
    return rf_ir_is_const(value) ? constant(w, value) : w->terms[value->id];
}

static const char *within(writer *w, term t, binding least) {
    return t.binds < least ? format(w, "(%s)", t.text) : t.text;
}

static term infix(writer *w, term left, const char *symbol, term right) {
    binding binds = strchr("*/%", *symbol) ? PRODUCT : strchr("+-", *symbol) ? SUM : COMPARISON;
    if (strchr("&|^", *symbol) || (symbol[0] == symbol[1] && *symbol != '=')) binds = BITS;
    // Few remember how the operators on bits rank among themselves.
    binding least = binds == BITS ? COMPARISON : binds;
    return (term){
        format(w, "%s %s %s", within(w, left, least), symbol, within(w, right, binds + 1)), binds};
}

static const char *listed(writer *w, int count, rf_instr *const *values) {
    const char *text = "";
    for (int i = 0; i < count; i++)
        text = format(w, "%s%s%s", text, i ? ", " : "", term_of(w, values[i]).text);
    return text;
}

static const char *element(writer *w, const rf_instr *access) {
    return format(w, "%s[%s]", w->legend->objects[access->object->id],
                  term_of(w, access->args[0]).text);
}

static term call(writer *w, const rf_instr *instr) {
    char *name = (char *)format(w, "%s", rf_ops[instr->op].name);
    for (char *c = name; *c; c++) *c = (char)(isupper((unsigned char)*c) ? *c | ' ' : *c);
    const char *operands = listed(w, instr->arg_count, instr->args);
    if (instr->object)
        operands = format(w, "%s, %s", element(w, instr),
                          listed(w, instr->arg_count - 1, instr->args + 1));
    if (rf_is_position(instr)) operands = format(w, "%d", (int)instr->bits);
    return (term){format(w, "%s(%s)", name, operands), ATOM};
}

static term expression(writer *w, const rf_instr *instr) {
    term x[3] = {{"", ATOM}, {"", ATOM}, {"", ATOM}};
    for (int i = 0; i < instr->arg_count && i < 3; i++) x[i] = term_of(w, instr->args[i]);
    const char *symbol = rf_ops[instr->op].symbol;
    switch (instr->op) {
    case RF_OP_LOAD: return (term){element(w, instr), ATOM};
    case RF_OP_FMA:
    case RF_OP_CHAIN: {
        term product = strcmp(x[1].text, "1") == 0 ? x[0] : infix(w, x[0], "*", x[1]);
        return strcmp(x[2].text, "0") == 0 ? product : infix(w, x[2], "+", product);
    }
    case RF_OP_SELECT:
        return (term){
            format(w, "%s ? %s : %s", within(w, x[0], BITS), within(w, x[1], BITS), x[2].text),
            CHOICE};
    case RF_OP_CAST:
        return (term){format(w, "%s(%s)", rf_dtype_name(instr->type), x[0].text), ATOM};
    case RF_OP_NEG:
    case RF_OP_NOT:
        return (term){
            format(w, "%s%s", instr->type == RF_BOOL ? "!" : symbol, within(w, x[0], ATOM)),
            PREFIX};
    default: return symbol ? infix(w, x[0], symbol, x[1]) : call(w, instr);
    }
}

// ---- Names

// The width of an index is of no interest here.
static const rf_instr *passed_by(const writer *w, const rf_instr *instr) {
    bool resizes = instr->op == RF_OP_CAST && rf_is_integer(instr->type) &&
                   rf_is_integer(instr->args[0]->type) && rf_dtype_size(instr->type) >= 4;
    return resizes ? instr->args[0] : w->legend->passed[instr->id];
}

// A value that is passed on under a name takes that name itself, if it has none.
static void survey(const rf_instr *instr, void *context) {
    writer *w = context;
    const rf_instr *passed = passed_by(w, instr);
    for (int i = 0; i < instr->arg_count; i++)
        w->uses[instr->args[i]->id] += 1 + (instr->args[i]->region != instr->region);
    if (!passed || rf_ir_is_const(passed) || w->wanted[passed->id]) return;
    w->wanted[passed->id] = w->wanted[instr->id];
    w->wanted[instr->id] = NULL;
}

static bool is_visible(const rf_region *home, const rf_region *from) {
    while (from != home && from->owner) from = from->owner->region;
    return from == home;
}

// A name that is already in use, as when a step is recomputed, gains a prime.
static const char *give_name(writer *w, const rf_instr *value, const rf_region *region) {
    const char *name = w->wanted[value->id];
    if (!name) name = value->op == RF_OP_PARAM ? value->text : NULL;
    if (!name) name = format(w, "%c%d", rf_is_integer(value->type) ? 'i' : 't', ++w->temporaries);
    for (const rf_region *home;
         (home = rf_dict_get(&w->homes, name, strlen(name))) && is_visible(home, region);)
        name = format(w, "%s'", name);
    rf_dict_set(&w->homes, w->arena, name, strlen(name), (void *)region);
    w->terms[value->id] = (term){name, ATOM};
    return name;
}

// ---- Statements

// The load in `x[i] = x[i] + y`, where nothing comes between.
static bool is_updated(const rf_instr *load) {
    const rf_instr *sum = load->next, *store = sum->next;
    return sum->op == RF_OP_ADD && sum->args[0] == load && store->op == RF_OP_STORE &&
           store->args[1] == sum;
}

static void write_value(writer *w, const rf_instr *instr) {
    const rf_instr *passed = passed_by(w, instr);
    term value = passed ? term_of(w, passed) : expression(w, instr);
    bool acts = rf_ops[instr->op].effect == RF_WRITES;
    bool may_move = !acts && !(instr->object && instr->object->written && !is_updated(instr));
    bool is_brief = w->uses[instr->id] < 2
                        ? strlen(value.text) <= LONGEST_INLINED
                        : passed && !strchr(value.text, '[') && value.binds == ATOM;
    if (acts && !w->uses[instr->id])
        LINE(w, "%s", value.text);
    else if (may_move && is_brief && !w->wanted[instr->id])
        w->terms[instr->id] = value;
    else
        LINE(w, "%s = %s", give_name(w, instr, instr->region), value.text);
}

// All at once, as in Python.
static void assign(writer *w, int count, rf_instr *const *to, rf_instr *const *from) {
    rf_instr **changed = RF_NEW(w->arena, rf_instr *, 2 * (size_t)count),
             **values = changed + count;
    int kept = 0;
    for (int i = 0; i < count; i++) {
        if (strcmp(term_of(w, to[i]).text, term_of(w, from[i]).text) == 0) continue;
        changed[kept] = to[i];
        values[kept++] = from[i];
    }
    if (kept) LINE(w, "%s = %s", listed(w, kept, changed), listed(w, kept, values));
}

static void write_jump(writer *w, const rf_instr *jump) {
    const rf_instr *target = jump->target;
    if (!target) {
        for (int i = 0; i < jump->arg_count; i++)
            LINE(w, "%s = %s", w->legend->results[i], term_of(w, jump->args[i]).text);
        if (jump->region->owner) LINE(w, "return");
        return;
    }
    bool leaves = jump->op == RF_OP_EXIT;
    assign(w, jump->arg_count, leaves ? target->results : rf_carried_by(target).params, jump->args);
    if (jump->region->owner != target || leaves == rf_is_loop(target))
        LINE(w, "%s L%d", leaves ? "leave" : "continue", target->id);
}

static bool needs_label(const writer *w, const rf_instr *construct) {
    rf_jumps jumps = w->jumps[construct->id];
    for (int i = 0; i < jumps.exits.count; i++)
        if (rf_is_loop(construct) || jumps.exits.at[i]->region->owner != construct) return true;
    for (int i = 0; i < jumps.nexts.count; i++)
        if (jumps.nexts.at[i]->region->owner != construct) return true;
    return false;
}

static const char *heading(writer *w, const rf_instr *construct) {
    if (construct->op == RF_OP_IF) return format(w, "if %s", term_of(w, construct->args[0]).text);
    if (construct->op != RF_OP_FOR) return construct->op == RF_OP_LOOP ? "repeat" : "do";
    const char *counter = give_name(w, construct->body[0]->params.at[0], construct->body[0]);
    const char *step = term_of(w, construct->args[2]).text;
    return format(w, "for %s <= %s < %s%s", within(w, term_of(w, construct->args[0]), SUM), counter,
                  within(w, term_of(w, construct->args[1]), SUM),
                  strcmp(step, "1") == 0 ? "" : format(w, " by %s", step));
}

static void write_region(writer *w, const rf_region *region);

static void write_construct(writer *w, const rf_instr *construct) {
    rf_carried carried = rf_carried_by(construct);
    for (int i = 0; i < carried.count; i++)
        LINE(w, "%s = %s", give_name(w, carried.params[i], construct->region),
             term_of(w, carried.initial[i]).text);
    bool is_counted = construct->op == RF_OP_FOR;
    for (int i = 0; i < construct->result_count && !is_counted; i++)
        give_name(w, construct->results[i], construct->region);
    for (int i = 0; i < construct->result_count && is_counted; i++)
        w->terms[construct->results[i]->id] = term_of(w, carried.params[i]);

    const char *label = needs_label(w, construct) ? format(w, "L%d: ", construct->id) : "";
    LINE(w, "%s%s:", label, heading(w, construct));
    write_region(w, construct->body[0]);
    const rf_region *other = construct->body[1];
    if (other && !(rf_is_exit_of(other->first, construct) && !other->first->arg_count)) {
        LINE(w, "else:");
        write_region(w, other);
    }
    for (int i = 0; i < construct->result_count && is_counted; i++)
        if (w->wanted[construct->results[i]->id])
            LINE(w, "%s = %s", give_name(w, construct->results[i], construct->region),
                 term_of(w, carried.params[i]).text);
}

static void write_region(writer *w, const rf_region *region) {
    size_t before = w->text->length;
    w->depth++;
    RF_EACH_INSTR (instr, region) {
        if (rf_ops[instr->op].effect == RF_JUMPS)
            write_jump(w, instr);
        else if (instr->body[0])
            write_construct(w, instr);
        else if (instr->op == RF_OP_STORE)
            LINE(w, "%s = %s", element(w, instr), term_of(w, instr->args[1]).text);
        else
            write_value(w, instr);
    }
    if (w->text->length == before) LINE(w, "pass");
    w->depth--;
}

void rf_print_notation(rf_text *text, const rf_func *func, const rf_legend *legend) {
    rf_arena *arena = text->arena;
    size_t count = (size_t)func->value_count;
    writer w = {.text = text,
                .arena = arena,
                .legend = legend,
                .jumps = rf_find_jumps(arena, func),
                .wanted = rf_clone(arena, legend->values, count, sizeof(char *)),
                .terms = RF_NEW(arena, term, count),
                .uses = RF_NEW(arena, int, count)};
    for (int i = 0; i < func->body.params.count; i++)
        give_name(&w, func->body.params.at[i], &func->body);
    rf_ir_walk(&func->body, survey, &w);
    write_region(&w, &func->body);
}
