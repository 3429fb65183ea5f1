// Studies what each value of a section depends on: which loops can be collapsed into one grid,
// which elements are the same in every trip, and which branches only pick between objects.
#include <assert.h>

#include "passes/outline/parts.h"

// What a value depends on: a bit for the counter of each level, and these. 0 is invariant.
enum { ON_MEMORY = 1 << RF_MOST_LEVELS, ON_OTHER = 2 << RF_MOST_LEVELS };

enum { FEWEST_TRIPS = 16 }; // An unmarked loop that is known to be shorter stays in its thread.

typedef struct {
    rf_arena *arena;
    rf_outline *outline;
    rf_section *section;
    unsigned *depends;   // By id.
    const rf_tags *tags; // By id.
    int level;           // Being considered.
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

// The one term of a sum that depends on a level's counter, or else the part that holds them all.
static const rf_instr *term_with(const study *s, const rf_instr *sum, int level) {
    sum = rf_unwiden(sum);
    if (sum->op != RF_OP_ADD && sum->op != RF_OP_SUB) return sum;
    bool left = depends(s, sum->args[0]) >> level & 1,
         right = depends(s, sum->args[1]) >> level & 1;
    return left == right ? sum : term_with(s, sum->args[right], level);
}

static bool counts_by_ones(const study *s, const rf_instr *index, int level) {
    return term_with(s, index, level) == s->section->loops[level]->body[0]->params.at[0];
}

// What the index moves by in each trip of the level, if that is a factor in it; otherwise NULL.
static const rf_instr *stride_of(const study *s, const rf_instr *index, int level) {
    const rf_instr *term = term_with(s, index, level);
    for (int side = 0; side < 2 && term->op == RF_OP_MUL; side++)
        if (counts_by_ones(s, term->args[side], level) && !depends(s, term->args[!side]))
            return rf_unwiden(term->args[!side]);
    return NULL;
}

static int64_t constant_or(const rf_instr *value, int64_t otherwise) {
    return rf_ir_is_const(value) ? rf_scalar_to_int(value->type, value->bits) : otherwise;
}

// Whether the counter stays in [0, length).
static bool stays_below(const rf_instr *loop, const rf_instr *length) {
    const rf_instr *end = rf_unwiden(loop->args[1]);
    if (constant_or(loop->args[0], -1) < 0) return false;
    if (end->op == RF_OP_SUB && rf_is_signed(end->type) && constant_or(end->args[1], -1) >= 0)
        end = rf_unwiden(end->args[0]);
    return rf_same_value(end, length) || constant_or(end, INT64_MAX) <= constant_or(length, -1);
}

// Whether no two trips of the level share an index: each has one element, or one row.
static bool is_distinct(const study *s, const rf_instr *index) {
    int level = s->level;
    unsigned deeper = (depends(s, index) & ~(unsigned)ON_MEMORY) >> (level + 1);
    const rf_instr *stride = stride_of(s, index, level);
    if (!deeper) return counts_by_ones(s, index, level) || (stride && rf_ir_is_const(stride));
    return deeper == 1 && level + 1 < s->section->depth && stride &&
           counts_by_ones(s, index, level + 1) && stays_below(s->section->loops[level + 1], stride);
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

static bool can_collapse(const study *s) {
    const rf_instr *loop = s->section->loops[s->level];
    for (int i = 0; i < RF_FOR_BOUNDS; i++)
        if (depends(s, loop->args[i])) return false;
    if (rf_is_parallel(loop)) return !rf_holds_any(loop, stores_across_level, s);
    return constant_or(loop->args[1], FEWEST_TRIPS) >= FEWEST_TRIPS &&
           !rf_holds_any(loop, may_tie_trips, s);
}

// ---- Cells

typedef struct {
    unsigned pinned;     // The levels whose counter has one value here.
    bool is_picked;      // Whether a trip gets here depends on its counters alone.
    bool is_matched;     // It depends on an equality, as in a search or through a chosen pointer.
    const rf_instr *tag; // The value last compared with a constant, and
    rf_tags tags;        // what it can still be.
} guard;

// Narrows a guard to one side of a branch. Gives false if that side never runs.
static bool enter_side(const study *s, const rf_instr *branch, int side, guard *g) {
    if (branch->op != RF_OP_IF || branch->args[0]->op != RF_OP_EQ) return true;
    const rf_instr *test = branch->args[0], *tag = test->args[0];
    rf_tags tags = tag == g->tag ? g->tags : s->tags[tag->id], tested = rf_tag_of(test->args[1]);
    if (tags == RF_ANY_TAG || tested == RF_ANY_TAG) return true;
    g->tag = tag;
    g->tags = tags & (side ? ~tested : tested);
    return g->tags != 0;
}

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
    assert(section->cells.at || !section->cells.room);
    rf_cell cell = {store->object, store->args[0]};
    unsigned levels = (1u << section->depth) - 1;
    if (depends(s, cell.index) || (g.pinned & levels) == levels || rf_cell_of(section, store))
        return;
    bool is_rare = g.is_picked || (g.is_matched && !rf_ir_is_const(store->args[1]));
    if (!is_rare || rf_holds_any(section->loops[0], loads, &cell))
        RF_PUSH(s->arena, section->cells, cell);
}

static void find_cells(const study *s, const rf_region *region, guard g) {
    RF_EACH_INSTR (instr, region) {
        if (instr->op == RF_OP_STORE && is_shared_access(s, instr)) consider_store(s, instr, g);
        for (int side = 0; side < 2 && instr->body[side]; side++) {
            guard inner = g;
            unsigned on = instr->op == RF_OP_IF ? depends(s, instr->args[0]) : 0;
            inner.is_picked |= on && on < ON_MEMORY;
            inner.is_matched |= on && instr->args[0]->op == RF_OP_EQ;
            if (on && side == 0) inner.pinned |= pinned_by(s, instr->args[0]);
            if (enter_side(s, instr, side, &inner)) find_cells(s, instr->body[side], inner);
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
               .level = 1};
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
        s.tags = rf_find_tags(arena, outline->func);
        find_cells(&s, nest->body[0], (guard){0});
    }
    for (int level = 0; level < section->depth; level++)
        for (int i = 0; i < RF_FOR_BOUNDS; i++) give_to_host(&s, section->loops[level]->args[i]);
    for (int i = 0; i < section->cells.count; i++) give_to_host(&s, section->cells.at[i].index);
    for (int i = 0; i < section->choices.count; i++) give_to_host(&s, section->choices.at[i]);
}
