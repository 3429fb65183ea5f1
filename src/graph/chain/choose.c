// Which runs of a plan's stages become chains: those that together make it quickest. Times are
// reckoned for one point of the grid, in bytes of memory traffic.
#include "base/shape.h"
#include "graph/chain/parts.h"

enum {
    // For each of a device's units. With fewer, the host's calls take longer than the steps do, or
    // the grid stays in a cache.
    GPU_UNIT_POINTS = 1 << 14,
    CPU_UNIT_POINTS = 1 << 17,

    MOST_STEPS = 32,
    MOST_ARGUMENTS = 80,
    MOST_CODE = 3000, // Operations. Bounds the time to compile.
    MOST_OVERWORK = 3,
    SHORT_ROW = 32, // Points. The halo of a shorter one leaves gaps in every load and store.

    LAUNCH_BYTES = 32 << 10, // That a unit could move in the time of a launch.
    OPERATIONS_FOR_A_BYTE = 10
};

static const double WORTHWHILE = 0.8; // Of the time that its steps take apart.

typedef struct {
    rf_algebra *algebra;
    const rf_order *order;
    rf_stages stages;
    int *last_reader; // By position, as is the next.
    bool *is_needed;
} chooser;

static bool is_large(const rf_stage *stage) {
    const rf_node *node = stage->outputs.at[0].node;
    const rf_target *target = &node->device->target;
    return !stage->reduced &&
           node->size / target->units >= (target->vector_bytes ? CPU_UNIT_POINTS : GPU_UNIT_POINTS);
}

static void note_reads(chooser *c, int index) {
    const rf_stage *stage = c->stages.at[index];
    for (int i = 0; i < stage->terms.count; i++)
        if (stage->terms.at[i]->kind == RF_TERM_LOAD)
            c->last_reader[stage->terms.at[i]->node->position] = index;
    const rf_node *node = stage->outputs.at[0].node;
    if (node->kind == RF_NODE_UPDATE || node->kind == RF_NODE_SCATTER)
        c->last_reader[node->inputs[0]->position] = index;
}

static rf_chain *chain_of(chooser *c, int first, int end) {
    for (int i = first; i < end; i++)
        for (int k = 0; k < c->stages.at[i]->outputs.count; k++) {
            int position = c->stages.at[i]->outputs.at[k].node->position;
            c->is_needed[position] =
                rf_step_stays(&c->order->at[position]) || c->last_reader[position] >= end;
        }
    return rf_trace_chain(c->algebra, end - first, c->stages.at + first, c->is_needed);
}

// ---- Times

static double bytes_of(const rf_field *field) { return (double)rf_dtype_size(field->node->type); }

static double launch_time(const rf_chain *chain) {
    return (double)LAUNCH_BYTES * chain->target->units / (double)rf_shape_size(&chain->grid);
}

static double arithmetic(const rf_chain_step *step) {
    double width = bytes_of(step->outputs.at[0]) > 4 ? 2 : 1;
    return width * step->stage->cost / OPERATIONS_FOR_A_BYTE;
}

// An update that reads its base at other points has to copy it first.
static double time_alone(const rf_chain *chain, const rf_chain_step *step) {
    double bytes = 0, copied = 0;
    for (int i = 0; i < step->outputs.count; i++) bytes += bytes_of(step->outputs.at[i]);
    for (int i = 0; i < step->taps.count; i++) {
        const rf_field *field = step->taps.at[i].field;
        int first = 0;
        while (step->taps.at[first].field != field) first++;
        if (first == i) bytes += bytes_of(field);
        if (first != i && field == step->base) copied = 2 * bytes_of(field);
    }
    double share = (double)rf_stage_points(step->stage, rf_stage_all(step->stage)) /
                   (double)rf_shape_size(&chain->grid);
    return launch_time(chain) + copied +
           share * (bytes > arithmetic(step) ? bytes : arithmetic(step));
}

// A cache serves much of a halo, and some of the arithmetic waits for no memory.
static double time_together(const rf_chain *chain) {
    double overwork = rf_tile_overwork(chain), bytes = 0, work = 0;
    bool is_narrow = chain->grid.dim[chain->inner] < SHORT_ROW;
    double loading = is_narrow ? overwork : (2 + overwork) / 3, storing = is_narrow ? overwork : 1;
    for (int i = 0; i < chain->fields.count; i++) {
        const rf_field *field = chain->fields.at[i];
        bytes += bytes_of(field) * (field->loaded ? loading : field->stored * storing);
        if (field->shifted || chain->target->vector_bytes)
            work += overwork * bytes_of(field) / OPERATIONS_FOR_A_BYTE;
    }
    for (int i = 0; i < chain->steps.count; i++) {
        const rf_chain_step *step = &chain->steps.at[i];
        int picks = (step->base != NULL) + 2 * step->others.count;
        work += overwork * (arithmetic(step) + (double)picks / OPERATIONS_FOR_A_BYTE);
    }
    return launch_time(chain) + (bytes > work ? bytes + work / 4 : work + bytes / 4);
}

// A GPU's kernel has a copy of every step for each point of a patch.
static bool compiles_quickly(const rf_chain *chain) {
    int cost = 0;
    for (int i = 0; i < chain->steps.count; i++) {
        const rf_chain_step *step = &chain->steps.at[i];
        cost += step->stage->cost + step->taps.count + step->others.count;
    }
    return cost * (chain->target->vector_bytes ? 4 : rf_patch_points(chain)) <= MOST_CODE;
}

// Other stages may work in place, which a chain never does.
static bool is_stencil(const rf_chain *chain) {
    for (int i = 0; i < chain->fields.count; i++)
        if (chain->fields.at[i]->shifted && !chain->fields.at[i]->loaded) return true;
    return false;
}

// Each state then passes through memory anyway, which a CPU does quicker whole than tile by tile.
static bool moves_saved_states(const rf_chain *chain) {
    int count = 0;
    for (int i = 0; i < chain->fields.count; i++) {
        const rf_field *field = chain->fields.at[i];
        count += (field->loaded || field->stored) && field->node->record.saving;
    }
    return count > 1;
}

// The time that it saves, or 0 if that is too little to be sure of.
static double gain_from(const rf_chain *chain) {
    if (!is_stencil(chain) || (chain->target->vector_bytes && moves_saved_states(chain))) return 0;
    double apart = 0, together = time_together(chain);
    for (int i = 0; i < chain->steps.count; i++) apart += time_alone(chain, &chain->steps.at[i]);
    return together <= WORTHWHILE * apart ? apart - together : 0;
}

// ---- The best division

typedef struct {
    const rf_chain *chain; // Or NULL.
    double gain;           // Of it and of all that follow.
} start;

static start best_start(chooser *c, int first, const start *later) {
    start best = {.gain = later[first + 1].gain};
    if (!is_large(c->stages.at[first])) return best;
    for (int end = first + 2; end <= c->stages.count && end - first <= MOST_STEPS; end++) {
        if (!is_large(c->stages.at[end - 1])) continue;
        rf_chain *chain = chain_of(c, first, end);
        if (!chain || chain->arguments > MOST_ARGUMENTS || !rf_choose_tile(chain) ||
            rf_tile_overwork(chain) > MOST_OVERWORK || !compiles_quickly(chain))
            break;
        double gain = gain_from(chain);
        if (gain > 0 && gain + later[end].gain > best.gain)
            best = (start){chain, gain + later[end].gain};
    }
    return best;
}

const rf_chain **rf_choose_chains(rf_algebra *algebra, const rf_order *order, rf_stages stages) {
    rf_arena *arena = algebra->arena;
    chooser c = {algebra, order, stages, RF_NEW(arena, int, (size_t)order->count),
                 RF_NEW(arena, bool, (size_t)order->count)};
    for (int i = 0; i < stages.count; i++) note_reads(&c, i);
    start *starts = RF_NEW(arena, start, (size_t)stages.count + 1);
    for (int i = stages.count - 1; i >= 0; i--) starts[i] = best_start(&c, i, starts);
    const rf_chain **chosen = RF_NEW(arena, const rf_chain *, (size_t)stages.count);
    for (int i = 0; i < stages.count; i += chosen[i] ? chosen[i]->steps.count : 1)
        chosen[i] = starts[i].chain;
    return chosen;
}
