// A chain on a CPU. A task keeps its tile of each field in a sheet of its own memory, small enough
// to stay in its core's cache, and each step is a loop over the part that is not spoilt.
#include "graph/chain/parts.h"

// At each end of a sheet, since a tap may reach past the ends of a row.
enum { MARGIN = RF_MAX_LANES };

typedef struct {
    rf_object *part[2];
} sheet;

// One vector of the tile.
typedef struct {
    rf_instr *place[RF_MAX_RANK], *at[RF_MAX_RANK]; // Of its first lane.
    rf_instr *each[RF_MAX_RANK];                    // As `at`, but for every lane.
    rf_instr *index;                                // In a sheet.
} run;

typedef struct {
    rf_chain_kernel *k;
    rf_generator *g;
    const rf_chain *chain;
    int lanes;
    int64_t stride[RF_MAX_RANK], sheet_size;
    rf_object *columns; // The coordinate of each place along a row.
    sheet *sheets;      // By field. One that only one step uses, at its own point, has none.
    RF_LIST(rf_object *) spare;
} builder;

// ---- Sheets

// Rows are an odd number of runs apart, so that they do not contend for the same sets of a cache.
static void lay_out_sheets(builder *t) {
    int64_t size = 1;
    for (int a = t->chain->inner; a >= 0; a--) {
        t->stride[a] = size;
        size *= t->chain->tile.extent[a] + (a == t->chain->inner ? t->lanes : 0);
    }
    t->sheet_size = size + 2 * MARGIN;
}

static rf_object *take_array(builder *t, rf_dtype type) {
    for (int i = 0; i < t->spare.count; i++) {
        rf_object *object = t->spare.at[i];
        if (object->type != type) continue;
        t->spare.at[i] = t->spare.at[--t->spare.count];
        return object;
    }
    return rf_ir_object(
        &t->g->b, (rf_object){.space = RF_SPACE_PRIVATE, .type = type, .count = t->sheet_size});
}

static void take_sheet(builder *t, const rf_field *field) {
    for (int p = 0; p < rf_part_count(field->node->type); p++)
        t->sheets[field->id].part[p] = take_array(t, rf_part_type(field->node->type));
}

static void return_sheet(builder *t, const rf_field *field) {
    for (int p = 0; p < 2 && t->sheets[field->id].part[p]; p++)
        RF_PUSH(t->g->b.arena, t->spare, t->sheets[field->id].part[p]);
}

static void keep(builder *t, const rf_field *field, const run *r, rf_number x) {
    rf_builder *b = &t->g->b;
    for (int p = 0; p < 2 && t->sheets[field->id].part[p]; p++)
        rf_ir_store(b, t->sheets[field->id].part[p], r->index, rf_ir_splat(b, x.part[p], t->lanes),
                    NULL);
}

// ---- Loops

static rf_instr *open_loop(builder *t, int first, rf_instr *end, int step) {
    rf_generator *g = t->g;
    return rf_ir_for(&g->b, rf_index_constant(g, first), end, rf_index_constant(g, step), 0, NULL)
        ->body[0]
        ->params.at[0];
}

// The last tile along an axis stops where the grid's halo does.
static rf_instr *tile_end(builder *t, int axis) {
    rf_generator *g = t->g;
    const rf_tile *tile = &t->chain->tile;
    rf_instr *left =
        rf_ir_op(&g->b, SUB, rf_extent_value(g, t->chain->grid.dim[axis]), t->k->origin[axis]);
    return rf_ir_op(&g->b, MIN, rf_index_constant(g, tile->extent[axis]),
                    rf_index_plus(g, left, tile->halo.before[axis] + tile->halo.after[axis]));
}

static void list_columns(builder *t) {
    rf_generator *g = t->g;
    int inner = t->chain->inner, count = t->chain->tile.extent[inner];
    t->columns = rf_ir_object(
        &g->b, (rf_object){.space = RF_SPACE_PRIVATE, .type = g->index_type, .count = count});
    rf_instr *first = open_loop(t, 0, rf_index_constant(g, count), t->lanes);
    rf_instr *places = rf_ir_op(&g->b, ADD, first, rf_ir_lane_id(&g->b, g->index_type, t->lanes));
    rf_ir_store(&g->b, t->columns, first,
                rf_ir_splat(&g->b, rf_chain_coordinate(t->k, inner, places), t->lanes), NULL);
    rf_ir_close(&g->b);
}

// Spoilt rows are left out. Spoilt columns are not, so that runs stay aligned.
static run open_runs(builder *t, const rf_margins *spoilt) {
    rf_generator *g = t->g;
    int inner = t->chain->inner;
    run r = {.index = rf_index_constant(g, MARGIN)};
    for (int a = 0; a < t->chain->grid.rank; a++) {
        if (a == inner) {
            r.place[a] = open_loop(t, 0, tile_end(t, a), t->lanes);
            r.at[a] = rf_ir_load(&g->b, t->columns, r.place[a], 1, NULL);
            r.each[a] = rf_ir_load(&g->b, t->columns, r.place[a], t->lanes, NULL);
        } else {
            rf_instr *end = tile_end(t, a), *after = rf_index_constant(g, spoilt->after[a]);
            end = rf_ir_op(&g->b, SUB, rf_ir_op(&g->b, MAX, end, after), after);
            r.place[a] = open_loop(t, spoilt->before[a], end, 1);
            r.each[a] = r.at[a] = rf_chain_coordinate(t->k, a, r.place[a]);
        }
        r.index = rf_ir_op(&g->b, ADD, r.index, rf_index_times(g, r.place[a], t->stride[a]));
    }
    t->k->loads = (rf_dict){0};
    return r;
}

static void close_runs(builder *t) {
    for (int a = 0; a < t->chain->grid.rank; a++) rf_ir_close(&t->g->b);
}

// ---- Global memory

static rf_instr *row_end(builder *t, const rf_field *field) {
    return rf_extent_value(t->g, field->node->shape.dim[t->chain->inner]);
}

static rf_instr *lies_in_row(builder *t, const rf_field *field, const run *r) {
    return rf_ir_op(&t->g->b, LE, rf_index_plus(t->g, r->at[t->chain->inner], t->lanes),
                    row_end(t, field));
}

static rf_instr *part_index(builder *t, const rf_field *field, const run *r) {
    return rf_index_times(t->g, rf_field_index(t->k, field, r->at, 1),
                          rf_part_count(field->node->type));
}

static rf_number load_run(builder *t, const rf_field *field, const run *r) {
    rf_builder *b = &t->g->b;
    rf_number x = {.type = field->node->type};
    int parts = rf_part_count(x.type);
    rf_instr *branch = rf_ir_if(b, lies_in_row(t, field, r));
    rf_instr *whole = rf_ir_load(b, rf_global(t->g, field->node, false), part_index(t, field, r),
                                 t->lanes * parts, NULL);
    for (int p = 0; p < parts; p++) x.part[p] = rf_ir_pick(b, whole, p, parts, t->lanes);
    rf_ir_exit(b, branch, parts, x.part);
    rf_ir_else(b);
    x = rf_chain_load(t->k, field->node, rf_field_index(t->k, field, r->each, 1));
    rf_ir_exit(b, branch, parts, x.part);
    rf_ir_close(b);
    for (int p = 0; p < parts; p++) x.part[p] = branch->results[p];
    return x;
}

static void store_run(builder *t, const rf_field *field, const run *r, rf_number x) {
    rf_generator *g = t->g;
    rf_builder *b = &g->b;
    rf_object *object = rf_global(g, field->node, false);
    rf_instr *owned = rf_ir_int(b, RF_BOOL, true), *whole = rf_ir_splat(b, x.part[0], t->lanes);
    int parts = rf_part_count(x.type);
    if (parts > 1) whole = rf_ir_zip(b, whole, rf_ir_splat(b, x.part[1], t->lanes));
    for (int a = 0; a < t->chain->grid.rank; a++)
        owned = rf_ir_op(b, AND, owned, rf_chain_owns(t->k, field, a, r->place[a]));
    rf_ir_if(b, owned);
    rf_instr *index = part_index(t, field, r);
    rf_ir_if(b, lies_in_row(t, field, r));
    rf_ir_store(b, object, index, whole, NULL);
    rf_ir_else(b);
    rf_instr *left = rf_ir_op(b, SUB, row_end(t, field), r->at[t->chain->inner]);
    rf_ir_store(b, object, index, whole,
                rf_ir_op(b, LT, rf_ir_lane_id(b, g->index_type, whole->lanes),
                         rf_index_times(g, left, parts)));
    rf_ir_close(b);
    rf_ir_close(b);
}

// ---- Steps

static void load_sheet(builder *t, const rf_field *field) {
    take_sheet(t, field);
    run r = open_runs(t, &field->spoilt);
    keep(t, field, &r, load_run(t, field, &r));
    close_runs(t);
}

static rf_number tapped(builder *t, const rf_field *field, const int *offset, const run *r) {
    const sheet *own = &t->sheets[field->id];
    if (!own->part[0]) return load_run(t, field, r);
    int64_t apart = 0;
    for (int a = 0; a <= t->chain->inner; a++) apart += offset[a] * t->stride[a];
    rf_number x = {.type = field->node->type};
    for (int p = 0; p < rf_part_count(x.type); p++)
        x.part[p] = rf_ir_load(&t->g->b, own->part[p], rf_index_plus(t->g, r->index, apart),
                               t->lanes, NULL);
    return x;
}

static void take_step(builder *t, const rf_chain_step *step) {
    rf_number *given = RF_NEW(t->g->b.arena, rf_number, (size_t)step->taps.count + 1);
    rf_number *outputs = RF_NEW(t->g->b.arena, rf_number, (size_t)step->outputs.count);
    for (int i = 0; i < step->outputs.count; i++)
        if (step->outputs.at[i]->last > step->outputs.at[i]->first)
            take_sheet(t, step->outputs.at[i]);
    run r = open_runs(t, &step->spoilt);
    for (int i = 0; i < step->taps.count; i++)
        given[i] = tapped(t, step->taps.at[i].field, step->taps.at[i].offset, &r);
    if (step->base) given[step->taps.count] = tapped(t, step->base, (int[RF_MAX_RANK]){0}, &r);
    rf_chain_compute(t->k, step, r.each, given, outputs);
    for (int i = 0; i < step->outputs.count; i++) {
        keep(t, step->outputs.at[i], &r, outputs[i]);
        if (step->outputs.at[i]->stored) store_run(t, step->outputs.at[i], &r, outputs[i]);
    }
    close_runs(t);
}

void rf_build_chain_for_cpu(rf_chain_kernel *k) {
    const rf_chain *chain = k->chain;
    builder t = {.k = k,
                 .g = &k->g,
                 .chain = chain,
                 .lanes = chain->tile.lanes,
                 .sheets = RF_NEW(k->g.b.arena, sheet, (size_t)chain->fields.count)};
    lay_out_sheets(&t);
    list_columns(&t);
    for (int step = 0; step < chain->steps.count; step++) {
        for (int i = 0; i < chain->fields.count; i++) {
            const rf_field *field = chain->fields.at[i];
            if (field->first == step && field->loaded && (field->shifted || field->last > step))
                load_sheet(&t, field);
        }
        take_step(&t, &chain->steps.at[step]);
        for (int i = 0; i < chain->fields.count; i++)
            if (chain->fields.at[i]->last == step) return_sheet(&t, chain->fields.at[i]);
    }
}
