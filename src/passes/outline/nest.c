// Studies what each value of a section depends on: which loops can be collapsed into one grid,
// which elements are the same in every trip, and which branches only pick between objects.
#include "passes/outline/parts.h"

// What a value depends on: a bit for the counter of each level, and these. 0 is invariant.
enum { ON_MEMORY = 1 << RF_MOST_LEVELS, ON_OTHER = 2 << RF_MOST_LEVELS };

enum { FEWEST_TRIPS = 16 }; // An unmarked loop that is known to be shorter stays in its thread.

typedef struct {
    rf_arena *arena;
    rf_outline *outline;
    rf_section *section;
    unsigned *depends; // By id.
    int level;         // Being considered.
} study;

static unsigned depends(const study *s, const rf_instr *value) { return s->depends[value->id]; }

static bool is_shared_access(const study *s, const rf_instr *instr) {
    return instr->object && s->outline->is_shared[instr->object->id];
}

static void note_dependence(const rf_instr *instr, void *context) {
    const study *s = context;
    unsigned *own = &s->depends[instr->id];
    if (rf_ops[instr->op].effect != RF_PURE) *own = ON_MEMORY;
    for (int i = 0; i < instr->arg_count; i++) *own |= depends(s, instr->args[i]);
    for (int i = 0; i < instr->result_count; i++) s->depends[instr->results[i]->id] = ON_OTHER;
    if (!instr->body[0]) return;
    rf_instr **params = instr->body[0]->params.at;
    for (int i = 0; i < instr->body[0]->params.count; i++) s->depends[params[i]->id] = ON_OTHER;
    for (int level = 0; level < s->section->depth; level++)
        if (s->section->loops[level] == instr) s->depends[params[0]->id] = 1u << level;
}

// ---- Collapsing

static bool writes_object(const rf_instr *instr, const void *object) {
    return instr->object == object && instr->op != RF_OP_LOAD;
}

static bool breaks(const rf_instr *instr, const void *loop) { return rf_is_exit_of(instr, loop); }

static bool passes_through(const rf_instr *outer, const rf_instr *inner) {
    rf_carried outside = rf_carried_by(outer), inside = rf_carried_by(inner);
    int passed = 0;
    for (int i = 0; i < inside.count; i++)
        for (int k = 0; k < outside.count; k++)
            passed +=
                inside.initial[i] == outside.params[k] && inner->next->args[k] == inner->results[i];
    return passed == inside.count && passed == outside.count;
}

// The loop that is all that a trip does, but for working out values that can be worked out again.
static const rf_instr *only_inner_loop(const rf_instr *outer, const rf_instr *nest) {
    const rf_instr *inner = outer->body[0]->first;
    while (rf_ops[inner->op].effect == RF_PURE ||
           (inner->op == RF_OP_LOAD && !rf_holds_any(nest, writes_object, inner->object)))
        inner = inner->next;
    bool is_all = inner->op == RF_OP_FOR && inner->next->op == RF_OP_NEXT &&
                  !rf_can_escape(inner) && !rf_holds_any(inner, breaks, inner);
    return is_all && passes_through(outer, inner) ? inner : NULL;
}

// As in y[i] += a[i][j]: the inner loop sums into an element that the outer one picks.
static bool stores_across_level(const rf_instr *instr, const void *context) {
    const study *s = context;
    if (instr->op != RF_OP_STORE || !is_shared_access(s, instr)) return false;
    unsigned on = depends(s, instr->args[0]);
    return on && !(on >> s->level & 1);
}

// Whether the index differs in each trip of the level.
static bool is_distinct(const study *s, const rf_instr *index) {
    index = rf_unwiden(index);
    if (index == s->section->loops[s->level]->body[0]->params.at[0]) return true;
    if (index->op != RF_OP_ADD && index->op != RF_OP_SUB && index->op != RF_OP_MUL) return false;
    for (int side = 0; side < 2; side++) {
        const rf_instr *other = index->args[!side];
        bool is_steady = index->op == RF_OP_MUL
                             ? rf_ir_is_const(other)
                             : !(depends(s, other) & (1u << s->level | ON_OTHER));
        if (is_steady) return is_distinct(s, index->args[side]);
    }
    return false;
}

static bool reaches_elsewhere(const rf_instr *instr, const void *context) {
    const rf_instr *store = context;
    return instr->object == store->object && !rf_same_value(instr->args[0], store->args[0]);
}

static bool may_tie_trips(const rf_instr *instr, const void *context) {
    const study *s = context;
    if (rf_ops[instr->op].effect != RF_WRITES || instr->op == RF_OP_FAIL) return false;
    return instr->op != RF_OP_STORE || !is_shared_access(s, instr) ||
           !is_distinct(s, instr->args[0]) ||
           rf_holds_any(s->section->loops[s->level], reaches_elsewhere, instr);
}

static bool is_short(const rf_instr *loop) {
    const rf_instr *end = loop->args[1];
    return rf_ir_is_const(end) && rf_scalar_to_int(end->type, end->bits) < FEWEST_TRIPS;
}

static bool can_collapse(const study *s) {
    const rf_instr *loop = s->section->loops[s->level];
    for (int i = 0; i < RF_FOR_BOUNDS; i++)
        if (depends(s, loop->args[i])) return false;
    if (rf_is_parallel(loop)) return !rf_holds_any(loop, stores_across_level, s);
    return !is_short(loop) && !rf_holds_any(loop, may_tie_trips, s);
}

// ---- Cells

typedef struct {
    unsigned pinned; // The levels whose counter has one value here.
    bool is_picked;  // Whether a trip gets here depends on its counters alone.
} guard;

static unsigned pinned_by(const study *s, const rf_instr *condition) {
    if (condition->op == RF_OP_AND)
        return pinned_by(s, condition->args[0]) | pinned_by(s, condition->args[1]);
    for (int side = 0; side < 2 && condition->op == RF_OP_EQ; side++)
        if (rf_unwiden(condition->args[side])->op == RF_OP_PARAM &&
            !depends(s, condition->args[!side]))
            return depends(s, condition->args[side]);
    return 0;
}

static bool accesses(const rf_instr *instr, const rf_cell *cell) {
    return (instr->op == RF_OP_LOAD || instr->op == RF_OP_STORE) && instr->object == cell->object &&
           rf_same_value(instr->args[0], cell->index);
}

static bool loads(const rf_instr *instr, const void *cell) {
    return instr->op == RF_OP_LOAD && accesses(instr, cell);
}

const rf_cell *rf_cell_of(const rf_section *section, const rf_instr *access) {
    for (int i = 0; i < section->cells.count; i++)
        if (accesses(access, &section->cells.at[i])) return &section->cells.at[i];
    return NULL;
}

// A store that one trip makes, as for a boundary, is an ordinary one.
static void consider_store(const study *s, const rf_instr *store, guard g) {
    rf_section *section = s->section;
    rf_cell cell = {store->object, store->args[0]};
    unsigned levels = (1u << section->depth) - 1;
    if (depends(s, cell.index) || (g.pinned & levels) == levels || rf_cell_of(section, store))
        return;
    if (!g.is_picked || rf_holds_any(section->loops[0], loads, &cell))
        RF_PUSH(s->arena, section->cells, cell);
}

static void find_cells(const study *s, const rf_region *region, guard g) {
    RF_EACH_INSTR (instr, region) {
        if (instr->op == RF_OP_STORE && is_shared_access(s, instr)) consider_store(s, instr, g);
        for (int side = 0; side < 2 && instr->body[side]; side++) {
            guard inner = g;
            unsigned on = instr->op == RF_OP_IF ? depends(s, instr->args[0]) : 0;
            inner.is_picked |= on && on < ON_MEMORY;
            if (on && side == 0) inner.pinned |= pinned_by(s, instr->args[0]);
            find_cells(s, instr->body[side], inner);
        }
    }
}

// ---- Choices

static const rf_object *first_object(const rf_instr *instr) {
    while (rf_ops[instr->op].effect == RF_PURE) instr = instr->next;
    return instr->op == RF_OP_IF ? first_object(instr->body[0]->first) : instr->object;
}

static void note_choice(const rf_instr *instr, void *context) {
    const study *s = context;
    if (instr->op != RF_OP_IF || s->section->choices.count == RF_MOST_CHOICES) return;
    const rf_instr *condition = instr->args[0];
    if (condition->op != RF_OP_EQ || depends(s, condition)) return;
    bool rejoins = rf_is_exit_of(instr->body[0]->last, instr);
    const rf_object *one = first_object(instr->body[0]->first);
    const rf_object *other = first_object(rejoins ? instr->body[1]->first : instr->next);
    if (one && other && one != other) rf_list_add_once(s->arena, &s->section->choices, condition);
}

static void give_to_host(const study *s, const rf_instr *value) {
    if (s->outline->section_of[value->id] != s->section) return;
    s->outline->section_of[value->id] = NULL;
    for (int i = 0; i < value->arg_count; i++) give_to_host(s, value->args[i]);
    RF_PUSH(s->arena, s->section->prelude, value);
}

void rf_study_section(rf_arena *arena, rf_outline *outline, rf_section *section) {
    study s = {arena, outline, section, RF_NEW(arena, unsigned, (size_t)outline->func->value_count),
               1};
    const rf_instr *nest = section->members.at[0];
    for (const rf_instr *loop = rf_is_parallel(nest) ? nest : NULL;
         loop && section->depth < RF_MOST_LEVELS; loop = only_inner_loop(loop, nest))
        section->loops[section->depth++] = loop;
    for (int i = 0; i < section->members.count; i++) {
        rf_walk_instr(section->members.at[i], note_dependence, &s);
        rf_walk_instr(section->members.at[i], note_choice, &s);
    }
    if (section->depth) {
        while (s.level < section->depth && can_collapse(&s)) s.level++;
        section->depth = s.level;
        find_cells(&s, nest->body[0], (guard){0});
    }
    for (int level = 0; level < section->depth; level++)
        for (int i = 0; i < RF_FOR_BOUNDS; i++) give_to_host(&s, section->loops[level]->args[i]);
    for (int i = 0; i < section->cells.count; i++) give_to_host(&s, section->cells.at[i].index);
    for (int i = 0; i < section->choices.count; i++) give_to_host(&s, section->choices.at[i]);
}
