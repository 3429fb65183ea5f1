// Prints constructs and jumps.
//
// A construct's results and carried values are variables declared before it, which a jump assigns.
// Labels stand just outside a closing brace, so that no goto passes a declaration, as C++ demands.
//
// With no goto, a label is a flag. A jump sets it and breaks, and it is tested after each construct
// that the break leaves, until the target is reached. A branch that is left early is a `do` loop.
#include <assert.h>

#include "emit/printer.h"
#include "ir/build.h"

enum { VARIABLE = 'c' }; // The letter of names that are assigned more than once.

// A construct that is being printed.
typedef struct scope {
    const rf_instr *construct;
    struct scope *outer;
    const char *exit_label, *next_label; // NULL until a goto needs them.

} scope;

static void print_region(rf_printer *p, const rf_region *region, scope *s);

static void declare(rf_printer *p, const rf_instr *value, const rf_instr *initial) {
    rf_held held = p->values[value->id] = rf_new_held(p, value->type, value->lanes);
    for (int k = 0; k < held.count; k++) {
        held.parts[k] = rf_new_name(p, VARIABLE);
        rf_print_line(p, "%s %s%s%s;", rf_type_name(p, held.type, held.lanes), held.parts[k],
                      initial ? " = " : "", initial ? rf_held_value(p, initial).parts[k] : "");
    }
}

// All at once: a variable that is read here is copied before any is written.
static void assign(rf_printer *p, rf_instr *const *variables, const rf_instr *jump) {
    RF_LIST(const char *) statements = {0};
    for (int i = 0; i < jump->arg_count; i++) {
        rf_held to = p->values[variables[i]->id], from = rf_held_value(p, jump->args[i]);
        for (int k = 0; k < to.count; k++) {
            const char *part = from.parts[k];
            if (part == to.parts[k]) continue;
            if (*part == VARIABLE && rf_is_loop(jump->target))
                part = rf_define(p, to.type, to.lanes, part);
            RF_PUSH(p->arena, statements, rf_format(p, "%s = %s;", to.parts[k], part));
        }
    }
    for (int i = 0; i < statements.count; i++) rf_print_line(p, "%s", statements.at[i]);
}

// ---- Without goto

static bool is_left_early(const rf_printer *p, const rf_instr *branch) {
    const rf_instr_list *exits = &p->jumps[branch->id].exits;
    for (int i = 0; i < exits->count; i++)
        if (exits->at[i]->region->owner != branch) return true;
    return false;
}

static bool stops_break(const rf_printer *p, const rf_instr *construct) {
    return rf_is_loop(construct) || (p->jumps && is_left_early(p, construct));
}

// The outermost construct that holds the jump and would stop a break short of its target, or NULL.
static const rf_instr *last_obstacle(const rf_printer *p, const rf_instr *jump) {
    const rf_instr *found = NULL;
    for (const rf_instr *c = jump->region->owner; c != jump->target; c = c->region->owner)
        if (stops_break(p, c)) found = c;
    return found;
}

static const char *declare_flag(rf_printer *p, const rf_instr_list *jumps) {
    for (int i = 0; i < jumps->count; i++) {
        if (!last_obstacle(p, jumps->at[i])) continue;
        const char *flag = rf_new_name(p, 'L');
        rf_print_line(p, "bool %s = false;", flag);
        return flag;
    }
    return NULL;
}

static void pass_on(rf_printer *p, const rf_instr *left, const rf_instr_list *jumps,
                    const char *flag) {
    for (int i = 0; i < jumps->count; i++) {
        const rf_instr *jump = jumps->at[i];
        if (jump->id < left->id || jump->id > rf_end_of(left)) continue;
        bool continues = jump->op == RF_OP_NEXT && last_obstacle(p, jump) == left;
        rf_print_line(p, "if (%s) %s;", flag, continues ? "continue" : "break");
        return;
    }
}

static void pass_jumps_on(rf_printer *p, const rf_instr *left, const scope *around) {
    for (; around; around = around->outer) {
        const rf_jumps *jumps = &p->jumps[around->construct->id];
        pass_on(p, left, &jumps->exits, around->exit_label);
        pass_on(p, left, &jumps->nexts, around->next_label);
    }
}

// ---- Printing

static void print_jump(rf_printer *p, const rf_instr *jump, scope *s) {
    const rf_instr *target = jump->target;
    if (!target) {
        if (s) rf_print_line(p, "return;");
        return;
    }
    assert(s); // The target encloses it.
    bool leaves = jump->op == RF_OP_EXIT;
    assign(p, leaves ? target->results : rf_carried_by(target).params, jump);
    if (s->construct == target && leaves != rf_is_loop(target)) return; // The brace goes there.
    if (stops_break(p, target) && !last_obstacle(p, jump)) {
        rf_print_line(p, leaves ? "break;" : "continue;");
        return;
    }
    for (; s->construct != target; s = s->outer) assert(s->outer);
    const char **label = leaves ? &s->exit_label : &s->next_label;
    if (!*label) *label = rf_new_name(p, 'L');
    rf_print_line(p, p->jumps ? "%s = true; break;" : "goto %s;", *label);
}

static void print_body(rf_printer *p, const rf_region *region, scope *s) {
    p->depth++;
    print_region(p, region, s);
    p->depth--;
}

static const char *scalar(rf_printer *p, const rf_instr *value) {
    return rf_held_value(p, value).parts[0];
}

static void print_for_head(rf_printer *p, const rf_instr *loop) {
    const rf_instr *counter = loop->body[0]->params.at[0];
    rf_held held = p->values[counter->id] = rf_new_held(p, counter->type, 1);
    const char *name = held.parts[0] = rf_new_name(p, 'k');
    rf_print_line(p, "for (%s %s = %s; %s < %s; %s += %s) {{", rf_type_name(p, held.type, 1), name,
                  scalar(p, loop->args[0]), name, scalar(p, loop->args[1]), name,
                  scalar(p, loop->args[2]));
}

static void print_loop(rf_printer *p, const rf_instr *loop, scope *s) {
    int bounds = loop->op == RF_OP_FOR ? RF_FOR_BOUNDS : 0;
    for (int i = bounds; i < loop->arg_count; i++) {
        const rf_instr *carried = rf_carried_by(loop).params[i - bounds];
        declare(p, carried, loop->args[i]);
        if (bounds) p->values[loop->results[i - bounds]->id] = p->values[carried->id];
    }
    if (bounds)
        print_for_head(p, loop);
    else
        rf_print_line(p, "for (;;) {{");
    if (p->jumps) s->next_label = declare_flag(p, &p->jumps[loop->id].nexts);
    print_body(p, loop->body[0], s);
    if (s->next_label && !p->jumps)
        rf_print_line(p, "} %s:; }", s->next_label);
    else
        rf_print_line(p, "}}");
}

static bool does_nothing(const rf_region *region) {
    const rf_instr *first = region->first;
    return first->op == RF_OP_EXIT && first->target == region->owner && !first->arg_count;
}

static void print_branch(rf_printer *p, const rf_instr *construct, scope *s) {
    bool wrapped = stops_break(p, construct);
    const char *start = wrapped ? "do { " : "";
    if (construct->op == RF_OP_IF)
        rf_print_line(p, "%sif (%s) {", start, scalar(p, construct->args[0]));
    else
        rf_print_line(p, "%s{", start);
    print_body(p, construct->body[0], s);
    if (construct->body[1] && !does_nothing(construct->body[1])) {
        rf_print_line(p, "} else {");
        print_body(p, construct->body[1], s);
    }
    rf_print_line(p, wrapped ? "}} while (false);" : "}");
}

static void print_construct(rf_printer *p, const rf_instr *construct, scope *outer) {
    scope s = {.construct = construct, .outer = outer};
    if (construct->op != RF_OP_FOR)
        for (int i = 0; i < construct->result_count; i++) declare(p, construct->results[i], NULL);
    if (p->jumps) s.exit_label = declare_flag(p, &p->jumps[construct->id].exits);
    (rf_is_loop(construct) ? print_loop : print_branch)(p, construct, &s);
    if (!p->jumps && s.exit_label) rf_print_line(p, "%s:;", s.exit_label);
    if (p->jumps && stops_break(p, construct)) pass_jumps_on(p, construct, outer);
}

static void print_region(rf_printer *p, const rf_region *region, scope *s) {
    RF_EACH_INSTR (instr, region) {
        if (instr->place && instr->place->line) p->place = instr->place;
        switch (rf_ops[instr->op].effect) {
        case RF_NESTS: print_construct(p, instr, s); break;
        case RF_JUMPS: print_jump(p, instr, s); break;
        default: rf_print_operation(p, instr);
        }
    }
}

void rf_print_control(rf_printer *p, const rf_func *kernel) {
    if (p->dialect->lacks_goto) p->jumps = rf_find_jumps(p->arena, kernel);
    print_region(p, &kernel->body, NULL);
}
