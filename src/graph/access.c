// Addresses, loads and stores.
//
// A chunk is read or written in one piece where its addresses are consecutive, which they are if no
// quotient in the address changes within it. For a GPU that is settled here, from alignment; a CPU
// finds out as it runs (see stretches.c). Otherwise each lane has its own address.
#include "graph/generate.h"

enum { SMALL_EXTENT = 4, UNKNOWN = -1 };

rf_instr *rf_index_constant(rf_generator *g, int64_t value) {
    return rf_ir_int(&g->b, g->index_type, value);
}

rf_instr *rf_index_plus(rf_generator *g, rf_instr *x, int64_t constant) {
    return rf_ir_op(&g->b, ADD, x, rf_index_constant(g, constant));
}

rf_instr *rf_index_times(rf_generator *g, rf_instr *x, int64_t constant) {
    return rf_ir_op(&g->b, MUL, x, rf_index_constant(g, constant));
}

rf_instr *rf_position(rf_generator *g, rf_op op, int axis) {
    rf_instr *position = rf_ir_cast(&g->b, rf_ir_position(&g->b, op, axis), g->index_type);
    if (op != RF_OP_BLOCK_ID || !g->backward) return position;
    rf_instr *last = rf_index_plus(g, rf_position(g, RF_OP_BLOCK_COUNT, axis), -1);
    return rf_ir_op(&g->b, SELECT, g->backward, rf_ir_op(&g->b, SUB, last, position), position);
}

rf_instr *rf_argument(rf_generator *g, rf_dtype type, uint64_t bits) {
    RF_PUSH(g->lasting, g->launch->params, bits);
    return rf_ir_param(&g->b, type);
}

rf_instr *rf_index_argument(rf_generator *g, int64_t value) {
    return rf_argument(g, g->index_type, rf_scalar_from_int(g->index_type, value));
}

// One argument for each distinct key, so that equal index arithmetic is shared.
static rf_instr *shared_argument(rf_generator *g, int64_t role, int64_t owner, int64_t value) {
    int64_t key[] = {role, owner};
    rf_instr *argument = rf_dict_get(&g->sizes, key, sizeof key);
    if (!argument)
        rf_dict_set(&g->sizes, g->b.arena, key, sizeof key, argument = rf_index_argument(g, value));
    return argument;
}

enum { EXTENT, MULTIPLIER, SHIFT, OFFSET };

rf_instr *rf_extent_value(rf_generator *g, int64_t extent) {
    return extent <= SMALL_EXTENT ? rf_index_constant(g, extent)
                                  : shared_argument(g, EXTENT, extent, extent);
}

// The step of the output that takes over the node's buffer, or else the node's own.
static int owner_of(const rf_generator *g, const rf_node *node) {
    for (int i = 0; i < g->stage->outputs.count; i++)
        if (g->stage->outputs.at[i].placement.reuses == node->position)
            return g->stage->outputs.at[i].placement.step;
    return node->position;
}

// In the reverse pass of a stencil, each saved state is read once, while the cotangent is read
// again by the next kernel.
static bool is_read_once(const rf_generator *g, const rf_node *node) {
    int loads = 0;
    for (int i = 0; i < g->stage->terms.count; i++) loads += g->stage->terms.at[i]->node == node;
    return g->is_stencil && node->kind == RF_NODE_STORED && node->record.saving && loads == 1;
}

// A CPU reads each line of memory before it writes it, unless the stores go past the caches.
static bool overflows_caches(const rf_generator *g, const rf_node *node) {
    for (int i = 0; i < g->stage->outputs.count; i++) {
        const rf_output *output = &g->stage->outputs.at[i];
        if (output->node != node) continue;
        int64_t written = rf_stage_points(g->stage, output->value->axes);
        return output->placement.reuses == RF_NO_STEP && node->kind != RF_NODE_SCATTER &&
               output->value->kind != RF_TERM_CROSS &&
               written * (int64_t)rf_dtype_size(node->type) >= rf_uncached_bytes(g->target);
    }
    return false;
}

rf_object *rf_global(rf_generator *g, const rf_node *node, bool record) {
    // An output that takes over an input's buffer is the same object, so no two objects overlap.
    int step = record ? node->position : owner_of(g, node);
    for (int i = 0; i < g->globals.count; i++)
        if (g->launch->globals.at[i].step == step && g->launch->globals.at[i].record == record)
            return g->globals.at[i];
    rf_object *object =
        rf_ir_object(&g->b, (rf_object){.type = record ? RF_I64 : rf_part_type(node->type),
                                        .passing = rf_on_cpu(g) ? overflows_caches(g, node)
                                                                : is_read_once(g, node)});
    RF_PUSH(g->lasting, g->launch->globals, (rf_bound_step){step, record});
    RF_PUSH(g->b.arena, g->globals, object);
    return object;
}

// ---- How an address changes from lane to lane

int64_t rf_lane_stride(const rf_form *form, unsigned along) {
    for (int i = 0; i < form->count; i++)
        if (form->summands[i].variable->kind == RF_AXIS &&
            form->summands[i].variable->axes == along)
            return form->summands[i].scale;
    return 0;
}

// Whether a GPU's last chunk of columns has lanes past their end. Those repeat the last column.
static bool lanes_overrun(const rf_generator *g) {
    return !rf_on_cpu(g) && g->size.columns && g->size.kept % g->schedule.lanes;
}

static rf_instr *last_column(rf_generator *g) { return rf_extent_value(g, g->size.kept - 1); }

// A form's value in the first lane of a GPU's chunk, modulo the lanes.
static int residue(const rf_generator *g, const rf_form *form, unsigned along) {
    int last = g->schedule.lanes - 1;
    if (lanes_overrun(g)) return UNKNOWN;
    for (int i = 0; i < form->count; i++) {
        const rf_variable *v = form->summands[i].variable;
        if ((v->kind != RF_AXIS || v->axes != along) && (form->summands[i].scale & last))
            return UNKNOWN;
    }
    return (int)(form->constant & last);
}

// The one lane of a GPU's chunk at which a variable can change: 0 for none, or UNKNOWN.
static int variable_seam(const rf_generator *g, const rf_variable *v, unsigned along);

static int seam(const rf_generator *g, const rf_form *form, unsigned along) {
    int found = 0;
    for (int i = 0; i < form->count; i++) {
        int lane = variable_seam(g, form->summands[i].variable, along);
        if (lane == UNKNOWN || (lane && found && lane != found)) return UNKNOWN;
        if (lane) found = lane;
    }
    return found;
}

static int variable_seam(const rf_generator *g, const rf_variable *v, unsigned along) {
    int lanes = g->schedule.lanes;
    if (v->kind == RF_AXIS || !(v->axes & along)) return 0;
    if (v->kind == RF_GATHERED || rf_on_cpu(g) || seam(g, v->dividend, along) != 0) return UNKNOWN;
    int64_t stride = rf_lane_stride(v->dividend, along);
    int first = residue(g, v->dividend, along);
    if (stride == 0) return 0;
    return stride != 1 || first == UNKNOWN || v->divisor % lanes ? UNKNOWN
                                                                 : (lanes - first) % lanes;
}

// ---- Addresses

rf_reciprocal rf_reciprocal_of(int64_t divisor, rf_dtype type) {
    int shift = 63 - __builtin_clzll((uint64_t)divisor - 1);
    __extension__ unsigned __int128 power = (unsigned __int128)1
                                            << (8 * rf_dtype_size(type) + shift);
    return (rf_reciprocal){(int64_t)((power - 1) / (uint64_t)divisor + 1), shift};
}

// The index type is chosen so that this is exact.
rf_instr *rf_index_divide(rf_generator *g, rf_instr *x, int64_t divisor) {
    rf_builder *b = &g->b;
    rf_reciprocal by = rf_reciprocal_of(divisor, g->index_type);
    bool small = divisor <= SMALL_EXTENT;
    rf_instr *high = rf_ir_op(b, MULHI, x,
                              small ? rf_index_constant(g, by.multiplier)
                                    : shared_argument(g, MULTIPLIER, divisor, by.multiplier));
    return rf_ir_op(b, SHR, high,
                    small ? rf_index_constant(g, by.shift)
                          : shared_argument(g, SHIFT, divisor, by.shift));
}

static rf_instr *divide(rf_generator *g, rf_instr *x, const rf_variable *v) {
    if (v->most > 1) return rf_index_divide(g, x, v->divisor);
    return rf_ir_cast(&g->b, rf_ir_op(&g->b, LE, rf_extent_value(g, v->divisor), x), g->index_type);
}

rf_instr *rf_variable_at(rf_generator *g, rf_chunk *chunk, const rf_variable *v, rf_instr *lane) {
    if (v->kind == RF_AXIS) {
        rf_instr *first = v->axes == RF_KEPT ? chunk->kept : chunk->reduced;
        if (v->axes != chunk->along) return first;
        rf_instr *at = rf_ir_op(&g->b, ADD, first, lane);
        return lanes_overrun(g) ? rf_ir_op(&g->b, MIN, at, last_column(g)) : at;
    }
    if (chunk->stretch && v->kind == RF_QUOTIENT)
        return rf_variable_at(g, chunk->stretch, v, rf_index_constant(g, 0));
    if (variable_seam(g, v, chunk->along) == 0) lane = rf_index_constant(g, 0);
    if (v->kind == RF_QUOTIENT) return divide(g, rf_form_at(g, chunk, v->dividend, lane), v);
    const rf_pack *indices = rf_value(g, chunk, v->term);
    if (indices->staged) return rf_ir_load(&g->b, indices->staged, lane, 1, NULL);
    return rf_pack_at(indices, rf_ir_is_const(lane) ? (int)lane->bits : 0).part[0];
}

rf_instr *rf_form_at(rf_generator *g, rf_chunk *chunk, const rf_form *form, rf_instr *lane) {
    rf_builder *b = &g->b;
    rf_instr *sum = rf_index_constant(g, 0);
    for (int i = 0; i < form->count; i++) {
        rf_summand s = form->summands[i];
        rf_instr *value = rf_variable_at(g, chunk, s.variable, lane);
        rf_instr *product =
            rf_ir_op(b, MUL, value, rf_extent_value(g, s.scale < 0 ? -s.scale : s.scale));
        sum = rf_ir_apply(b, s.scale < 0 ? RF_OP_SUB : RF_OP_ADD, (rf_instr *[]){sum, product});
    }
    return form->constant
               ? rf_ir_op(b, ADD, sum, shared_argument(g, OFFSET, (intptr_t)form, form->constant))
               : sum;
}

static rf_instr *form_in_lane(rf_generator *g, rf_chunk *chunk, const rf_form *form, int lane) {
    return rf_form_at(g, chunk, form, rf_index_constant(g, lane));
}

// Whether no quotient changes within a CPU's chunk. Each is monotonic once those in it hold still,
// so its ends tell. Also computes gathered indices, which must be ready before any branch.
static rf_instr *holds_still(rf_generator *g, rf_chunk *chunk, const rf_form *form) {
    rf_builder *b = &g->b;
    rf_instr *still = rf_ir_int(b, RF_BOOL, 1);
    for (int i = 0; i < form->count && !chunk->stretch; i++) {
        const rf_variable *v = form->summands[i].variable;
        if (v->kind == RF_GATHERED && rf_value(g, chunk, v->term)->staged)
            still = rf_ir_int(b, RF_BOOL, 0);
        if (v->kind != RF_QUOTIENT) continue;
        still = rf_ir_op(b, AND, still, holds_still(g, chunk, v->dividend));
        if (!rf_lane_stride(v->dividend, chunk->along)) continue;
        rf_instr *first = rf_variable_at(g, chunk, v, rf_index_constant(g, 0));
        rf_instr *last = rf_variable_at(g, chunk, v, rf_index_constant(g, g->schedule.lanes - 1));
        still = rf_ir_op(b, AND, still, rf_ir_op(b, EQ, first, last));
    }
    return still;
}

// ---- Runs of consecutive elements, of any type

static rf_instr *part_index(rf_generator *g, rf_dtype type, rf_instr *index) {
    return rf_ir_op(&g->b, MUL, index, rf_index_constant(g, rf_part_count(type)));
}

static rf_instr *load_run(rf_generator *g, rf_object *object, rf_dtype type, rf_instr *index,
                          int lanes) {
    return rf_ir_load(&g->b, object, part_index(g, type, index), lanes * rf_part_count(type), NULL);
}

static rf_number elements_of(rf_generator *g, rf_instr *run, rf_dtype type, int first, int lanes) {
    rf_number x = {.type = type};
    int parts = rf_part_count(type);
    for (int p = 0; p < parts; p++)
        x.part[p] = rf_ir_pick(&g->b, run, first * parts + p, parts, lanes);
    return x;
}

static rf_instr *run_of(rf_generator *g, rf_number x, int lanes) {
    rf_instr *real = rf_ir_splat(&g->b, x.part[0], lanes);
    return rf_is_complex(x.type) ? rf_ir_zip(&g->b, real, rf_ir_splat(&g->b, x.part[1], lanes))
                                 : real;
}

static rf_object *staging(rf_generator *g, rf_dtype type) {
    return rf_ir_object(&g->b,
                        (rf_object){.space = RF_SPACE_PRIVATE,
                                    .type = rf_part_type(type),
                                    .count = (int64_t)g->schedule.lanes * rf_part_count(type)});
}

static rf_instr *open_lane_loop(rf_generator *g, rf_instr *first) {
    rf_instr *end = rf_index_constant(g, g->schedule.lanes);
    return rf_ir_for(&g->b, first, end, rf_index_constant(g, 1), 0, NULL)->body[0]->params.at[0];
}

// ---- Loads

static rf_instr *fetch_run(rf_generator *g, const rf_term *term, rf_instr *index, int lanes) {
    rf_builder *b = &g->b;
    if (term->kind == RF_TERM_LOAD)
        return load_run(g, rf_global(g, term->node, false), term->node->type, index, lanes);
    return rf_ir_op(b, ADD, rf_ir_cast(b, index, RF_I64), rf_ir_lane_id(b, RF_I64, lanes));
}

static rf_number fetch_one(rf_generator *g, const rf_term *term, rf_instr *index) {
    return elements_of(g, fetch_run(g, term, index, 1), term->node->type, 0, 1);
}

static rf_instr *fetch_lane_by_lane(rf_generator *g, rf_chunk *chunk, const rf_term *term,
                                    const rf_form *address) {
    rf_dtype type = term->node->type;
    rf_object *lanes = staging(g, type);
    rf_instr *lane = open_lane_loop(g, rf_index_constant(g, 0));
    rf_instr *element = fetch_run(g, term, rf_form_at(g, chunk, address, lane), 1);
    rf_ir_store(&g->b, lanes, part_index(g, type, lane), element, NULL);
    rf_ir_close(&g->b);
    return load_run(g, lanes, type, rf_index_constant(g, 0), g->schedule.lanes);
}

static rf_number fetch_on_cpu(rf_generator *g, rf_chunk *chunk, const rf_term *term,
                              const rf_form *address) {
    rf_builder *b = &g->b;
    int lanes = g->schedule.lanes;
    if (rf_is_narrow(g, chunk, term->node, address))
        return (rf_number){term->node->type, {rf_fetch_narrow(g, chunk, term, address)}};
    int64_t stride = rf_lane_stride(address, chunk->along);
    rf_instr *still = holds_still(g, chunk, address), *run;
    bool known = rf_ir_is_const(still);
    if ((stride != 0 && stride != 1) || (known && !still->bits))
        return elements_of(g, fetch_lane_by_lane(g, chunk, term, address), term->node->type, 0,
                           lanes);
    rf_instr *branch = known ? NULL : rf_ir_if(b, still),
             *first = form_in_lane(g, chunk, address, 0);
    run = stride ? fetch_run(g, term, first, lanes) : run_of(g, fetch_one(g, term, first), lanes);
    if (branch) {
        rf_ir_exit(b, branch, 1, &run);
        rf_ir_else(b);
        run = g->by_stretches && term->kind == RF_TERM_LOAD && !rf_is_complex(term->node->type)
                  ? rf_load_by_stretches(g, chunk, rf_global(g, term->node, false), address)
                  : fetch_lane_by_lane(g, chunk, term, address);
        rf_ir_exit(b, branch, 1, &run);
        rf_ir_close(b);
        run = branch->results[0];
    }
    return elements_of(g, run, term->node->type, 0, lanes);
}

// In elements, from the start of its buffer.
static int64_t offset_of(const rf_node *node) {
    return node->kind == RF_NODE_STORED
               ? node->as.stored.span.offset / (int64_t)rf_dtype_size(node->type)
               : 0;
}

// How far a GPU's chunk starts past an aligned run of the node's memory. It may then be read as the
// end of one aligned run and the start of another. UNKNOWN if it cannot be.
static int misalignment(const rf_generator *g, const rf_chunk *chunk, const rf_node *node,
                        const rf_form *address) {
    int lanes = g->schedule.lanes;
    int first = residue(g, address, chunk->along), changes_at = seam(g, address, chunk->along);
    int64_t offset = offset_of(node);
    if (rf_lane_stride(address, chunk->along) != 1 || first == UNKNOWN || changes_at == UNKNOWN)
        return UNKNOWN;
    if (changes_at == 0 && (first + offset) % lanes == 0) return 0;
    bool runs_exist = first && offset % lanes == 0 && node->size % lanes == 0;
    return runs_exist && (changes_at == 0 || changes_at == lanes - first) ? first : UNKNOWN;
}

// One of a few interleaved components, such as x among x, y and z. Whole aligned runs are read, and
// the compiler shares them among the components.
static bool is_interleaved(const rf_generator *g, const rf_chunk *chunk, const rf_term *term,
                           const rf_form *address) {
    int64_t stride = rf_lane_stride(address, chunk->along), lanes = g->schedule.lanes;
    if (term->kind != RF_TERM_LOAD || stride < 2 || stride > SMALL_EXTENT ||
        address->constant < 0 || address->constant >= stride)
        return false;
    for (int i = 0; i < address->count; i++)
        if (address->summands[i].scale % stride) return false;
    return offset_of(term->node) % lanes == 0 && term->node->size % stride == 0 &&
           seam(g, address, chunk->along) == 0 && residue(g, address, chunk->along) != UNKNOWN;
}

static rf_pack fetch_interleaved(rf_generator *g, rf_chunk *chunk, const rf_term *term,
                                 const rf_form *address) {
    int lanes = g->schedule.lanes, stride = (int)rf_lane_stride(address, chunk->along);
    rf_instr *first = form_in_lane(
        g, chunk,
        rf_form_add(g->algebra, address, -1, rf_form_constant(g->algebra, address->constant)), 0);
    rf_instr *runs[SMALL_EXTENT] = {0};
    for (int r = 0; r < stride; r++)
        runs[r] = fetch_run(g, term, rf_index_plus(g, first, (int64_t)r * lanes), lanes);
    rf_pack pack = {.count = lanes};
    for (int lane = 0, at = (int)address->constant; lane < lanes; lane++, at += stride)
        pack.at[lane] = elements_of(g, runs[at / lanes], term->node->type, at % lanes, 1);
    return pack;
}

static rf_pack fetch_on_gpu(rf_generator *g, rf_chunk *chunk, const rf_term *term,
                            const rf_form *address) {
    // Whole runs may hold other threads' elements, which must not be read while they are written.
    bool in_place = owner_of(g, term->node) != term->node->position;
    if (!in_place && is_interleaved(g, chunk, term, address))
        return fetch_interleaved(g, chunk, term, address);
    int lanes = g->schedule.lanes;
    bool uniform = !rf_lane_stride(address, chunk->along) && !seam(g, address, chunk->along);
    int skew = term->kind == RF_TERM_LOAD ? misalignment(g, chunk, term->node, address) : UNKNOWN;
    if (in_place && skew) skew = UNKNOWN;
    rf_pack pack = {.count = uniform ? 1 : lanes};
    rf_instr *run = NULL;
    for (int lane = 0; lane < pack.count; lane++) {
        int within = (lane + skew) % lanes;
        if (skew == UNKNOWN) {
            pack.at[lane] = fetch_one(g, term, form_in_lane(g, chunk, address, lane));
            continue;
        }
        if (lane == 0 || within == 0) {
            rf_instr *index = form_in_lane(g, chunk, address, lane);
            run = fetch_run(g, term, rf_ir_op(&g->b, SUB, index, rf_index_constant(g, within)),
                            lanes);
        }
        pack.at[lane] = elements_of(g, run, term->node->type, within, 1);
    }
    return pack;
}

static bool has_lanes(const rf_generator *g, const rf_chunk *chunk, const rf_form *address) {
    return g->schedule.lanes > 1 && (address->axes & chunk->along);
}

rf_pack rf_fetch(rf_generator *g, rf_chunk *chunk, const rf_term *term) {
    const rf_form *address = rf_form_substitute(g->algebra, term->address, g->flat);
    if (!has_lanes(g, chunk, address))
        return (rf_pack){1, {fetch_one(g, term, form_in_lane(g, chunk, address, 0))}, NULL};
    if (rf_on_cpu(g)) return (rf_pack){1, {fetch_on_cpu(g, chunk, term, address)}, NULL};
    return fetch_on_gpu(g, chunk, term, address);
}

// ---- Stores

typedef struct {
    rf_chunk *chunk;
    const rf_node *node;
    const rf_form *address;
    rf_instr *offset;
} destination;

rf_instr *rf_task_owns(rf_generator *g, rf_chunk *chunk, const rf_form *address, rf_instr *lane) {
    rf_builder *b = &g->b;
    if (!g->by_stretches) return rf_ir_int(b, RF_BOOL, 1);
    rf_instr *row = rf_variable_at(g, chunk, rf_gathered_in(address), lane);
    rf_instr *last = rf_index_plus(g, rf_position(g, RF_OP_BLOCK_COUNT, 2), -1);
    return rf_ir_op(b, EQ, rf_ir_op(b, AND, row, last), rf_position(g, RF_OP_BLOCK_ID, 2));
}

static void put_run(rf_generator *g, const destination *to, rf_instr *lane, rf_instr *run) {
    rf_builder *b = &g->b;
    rf_object *object = rf_global(g, to->node, false);
    rf_instr *index = rf_form_at(g, to->chunk, to->address, lane);
    index = part_index(g, to->node->type, to->offset ? rf_ir_op(b, ADD, index, to->offset) : index);
    if (to->node->kind != RF_NODE_SCATTER) {
        rf_ir_store(b, object, index, run, NULL);
        return;
    }
    if (rf_on_cpu(g)) {
        rf_ir_if(b, rf_task_owns(g, to->chunk, to->address, lane));
        rf_instr *present = rf_ir_load(b, object, index, run->lanes, NULL);
        rf_ir_store(b, object, index, rf_real_apply(b, RF_OP_ADD, present, run), NULL);
        rf_ir_close(b);
        return;
    }
    for (int p = 0; p < run->lanes; p++)
        rf_ir_atomic(b, RF_OP_ATOMIC_ADD, object, rf_ir_op(b, ADD, index, rf_index_constant(g, p)),
                     rf_ir_pick(b, run, p, 1, 1));
}

static void put_on_gpu(rf_generator *g, const destination *to, const rf_pack *value) {
    int lanes = g->schedule.lanes, parts = rf_part_count(to->node->type);
    if (misalignment(g, to->chunk, to->node, to->address) != 0) {
        for (int lane = 0; lane < lanes; lane++) {
            if (lanes_overrun(g))
                rf_ir_if(&g->b, rf_ir_op(&g->b, LE, rf_index_plus(g, to->chunk->kept, lane),
                                         last_column(g)));
            put_run(g, to, rf_index_constant(g, lane), run_of(g, rf_pack_at(value, lane), 1));
            if (lanes_overrun(g)) rf_ir_close(&g->b);
        }
        return;
    }
    rf_instr *scalars[2 * RF_MAX_COPIES];
    for (int i = 0; i < lanes * parts; i++)
        scalars[i] = rf_pack_at(value, i / parts).part[i % parts];
    put_run(g, to, rf_index_constant(g, 0), rf_ir_pack(&g->b, lanes * parts, scalars));
}

static void put_on_cpu(rf_generator *g, const destination *to, rf_number value) {
    rf_builder *b = &g->b;
    rf_instr *zero = rf_index_constant(g, 0),
             *repeats = to->chunk->repeats ? to->chunk->repeats : zero;
    rf_instr *run = run_of(g, value, g->schedule.lanes);
    rf_instr *at_once =
        rf_ir_op(b, AND, holds_still(g, to->chunk, to->address), rf_ir_op(b, EQ, repeats, zero));
    if (rf_lane_stride(to->address, to->chunk->along) != 1) at_once = rf_ir_int(b, RF_BOOL, 0);
    bool known = rf_ir_is_const(at_once);
    if (!known) rf_ir_if(b, at_once);
    if (!known || at_once->bits) put_run(g, to, zero, run);
    if (!known) rf_ir_else(b);
    if (!known || !at_once->bits) {
        rf_object *lanes = staging(g, value.type);
        rf_ir_store(b, lanes, zero, run, NULL);
        rf_instr *lane = open_lane_loop(g, repeats);
        put_run(g, to, lane, load_run(g, lanes, value.type, lane, 1));
        rf_ir_close(b);
    }
    if (!known) rf_ir_close(b);
}

void rf_put(rf_generator *g, rf_chunk *chunk, const rf_node *node, const rf_form *address,
            rf_instr *offset, const rf_pack *value) {
    destination to = {chunk, node, address, offset};
    if (chunk->valid) rf_ir_if(&g->b, chunk->valid);
    if (!has_lanes(g, chunk, address))
        put_run(g, &to, rf_index_constant(g, 0), run_of(g, value->at[0], 1));
    else if (rf_on_cpu(g) && !offset && node->kind != RF_NODE_SCATTER &&
             rf_is_narrow(g, chunk, node, address))
        rf_put_narrow(g, chunk, node, address, value->at[0].part[0]);
    else if (rf_on_cpu(g))
        put_on_cpu(g, &to, value->at[0]);
    else
        put_on_gpu(g, &to, value);
    if (chunk->valid) rf_ir_close(&g->b);
}
