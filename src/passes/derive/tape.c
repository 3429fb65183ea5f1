// Reverses a loop of any length in bounded private memory.
//
// The tape has a row for each trip, which holds what that trip needs from those before it: carried
// values, and what it loads from arrays that the loop writes. If the trips are not known to fit,
// they are taken in chunks of a tape's length. The last chunk is still on the tape when the loop
// ends; each earlier one is run again from a stack of checkpoints, placed by the binomial rule of
// Griewank (1992). With s of them, C(s + t, s) chunks take at most t more runs.
#include "passes/derive/reverse.h"
#include "passes/derive/rules.h"
#include "passes/derive/structure.h"

// A GPU reserves private memory for every thread that it can hold, so these are small.
enum {
    WHOLE_TAPE_BYTES = 8192,
    CHUNK_BYTES = 4096,
    MOST_ROWS_IN_CHUNK = 256,
    CHECKPOINT_BYTES = 1024,
    FEWEST_CHECKPOINTS = 6,
    MOST_CHECKPOINTS = 32,
};

// Rows of the state at the start of a trip: a column for each needed carried value and each array.
typedef struct {
    rf_object_list arrays;
    rf_object **value_columns, **array_columns;
} table;

struct rf_tape {
    const rf_instr *loop, *stop;
    rf_instr_list values; // The carried ones that are needed.
    rf_instr_list loads;  // Needed, and made at most once in a trip: these spare a row their array.
    rf_object_list written; // All the private arrays that the loop writes.
    rf_instr_list flowing;  // Whose cotangents the way back carries.

    bool chunked;
    int rows, spare_checkpoints;
    table tape, checkpoints;
    rf_object **load_columns, *positions; // The chunk that each checkpoint starts.
    rf_instr *trips, *stopped;
};

static rf_instr *int32(rf_builder *b, int64_t value) { return rf_ir_int(b, RF_I32, value); }
static rf_instr *int64(rf_builder *b, int64_t value) { return rf_ir_int(b, RF_I64, value); }

static rf_instr *plus(rf_builder *b, rf_instr *x, int64_t y) {
    return rf_ir_op(b, ADD, x, rf_ir_int(b, x->type, y));
}

static rf_instr *count_to(rf_builder *b, rf_instr *end, int count, rf_instr *const *initial) {
    return rf_ir_for(b, rf_ir_int(b, end->type, 0), end, rf_ir_int(b, end->type, 1), count,
                     initial);
}

// ---- What to keep, and where

static bool contains(rf_object_list arrays, const rf_object *array) {
    for (int i = 0; i < arrays.count; i++)
        if (arrays.at[i] == array) return true;
    return false;
}

static void include(rf_arena *arena, rf_object_list *arrays, const rf_object *array) {
    if (!contains(*arrays, array)) RF_PUSH(arena, *arrays, array);
}

static const rf_instr *innermost_loop(const rf_instr *instr) {
    do instr = instr->region->owner;
    while (!rf_is_loop(instr));
    return instr;
}

static int position_of(const rf_tape *t, const rf_instr *param) {
    return (int)param->bits - (t->loop->op == RF_OP_FOR);
}

static void find_state(rf_reverser *r, rf_tape *t) {
    rf_arena *arena = r->c.b->arena;
    rf_instr_list needs = rf_find_needs(r->analyst, t->loop), loads = {0};
    for (int i = 0; i < needs.count; i++) {
        const rf_instr *value = needs.at[i];
        if (value->op == RF_OP_PARAM && value->region->owner == t->loop &&
            position_of(t, value) >= 0)
            RF_PUSH(arena, t->values, value);
        if (value->op != RF_OP_LOAD || !contains(t->written, value->object)) continue;
        RF_PUSH(arena, loads, value);
        include(arena, &t->checkpoints.arrays, value->object);
        if (innermost_loop(value) != t->loop) include(arena, &t->tape.arrays, value->object);
    }
    for (int i = 0; i < loads.count; i++)
        if (!contains(t->tape.arrays, loads.at[i]->object)) RF_PUSH(arena, t->loads, loads.at[i]);
}

static int64_t bytes_of(rf_instr_list values, rf_object_list arrays) {
    int64_t bytes = 0;
    for (int i = 0; i < values.count; i++) bytes += (int64_t)rf_dtype_size(values.at[i]->type);
    for (int i = 0; i < arrays.count; i++)
        bytes += arrays.at[i]->count * (int64_t)rf_dtype_size(arrays.at[i]->type);
    return bytes;
}

// The more that earlier loops have taken, the less this one gets.
static void choose_sizes(rf_reverser *r, rf_tape *t) {
    int64_t row = bytes_of(t->values, t->tape.arrays) + bytes_of(t->loads, (rf_object_list){0});
    int64_t state = bytes_of(t->values, t->checkpoints.arrays);
    if (!state) return;
    int64_t spare = CHECKPOINT_BYTES / state;
    t->spare_checkpoints = spare < FEWEST_CHECKPOINTS ? FEWEST_CHECKPOINTS
                           : spare > MOST_CHECKPOINTS ? MOST_CHECKPOINTS
                                                      : (int)spare;
    int64_t trips = rf_most_trips(t->loop), thrift = 1 + r->tape_bytes / WHOLE_TAPE_BYTES;
    t->chunked = trips < 0 || trips * row > WHOLE_TAPE_BYTES / thrift + FEWEST_CHECKPOINTS * state;
    t->rows = t->chunked ? MOST_ROWS_IN_CHUNK : trips ? (int)trips : 1;
    while (t->chunked && t->rows > 1 && t->rows * row > CHUNK_BYTES / thrift) t->rows /= 2;
    r->tape_bytes += t->rows * row;
}

static rf_object *new_column(rf_builder *b, rf_dtype type, int64_t count, const char *name) {
    return rf_ir_object(
        b, (rf_object){.space = RF_SPACE_PRIVATE, .type = type, .count = count, .name = name});
}

static rf_object **new_columns(rf_builder *b, rf_instr_list values, int rows, const char *name) {
    rf_object **columns = RF_NEW(b->arena, rf_object *, (size_t)values.count);
    for (int i = 0; i < values.count; i++)
        columns[i] = new_column(b, values.at[i]->type, rows, name);
    return columns;
}

static void allocate(rf_builder *b, const rf_tape *t, table *to, int rows, const char *name) {
    to->value_columns = new_columns(b, t->values, rows, name);
    to->array_columns = RF_NEW(b->arena, rf_object *, (size_t)to->arrays.count);
    for (int i = 0; i < to->arrays.count; i++)
        to->array_columns[i] =
            new_column(b, to->arrays.at[i]->type, rows * to->arrays.at[i]->count, name);
}

static rf_tape *plan(rf_reverser *r, const rf_instr *loop, rf_reach reach) {
    rf_builder *b = r->c.b;
    rf_tape *t = RF_NEW(b->arena, rf_tape, 1);
    *t = (rf_tape){.loop = loop, .stop = rf_stop_of(loop), .flowing = reach.values};
    rf_carried carried = rf_carried_by(loop);
    for (int i = 0; i < carried.count; i++)
        if (r->active.values[carried.params[i]->id])
            RF_PUSH(b->arena, t->flowing, carried.params[i]);
    for (int i = 0; i < reach.arrays.count; i++)
        if (rf_writes_between(r->analyst, reach.arrays.at[i], loop->id, rf_end_of(loop)).count)
            RF_PUSH(b->arena, t->written, reach.arrays.at[i]);
    find_state(r, t);
    choose_sizes(r, t);
    if (r->is_for_show && t->chunked) t->chunked = false, t->rows = MOST_ROWS_IN_CHUNK;
    allocate(b, t, &t->tape, t->rows, "tape");
    t->load_columns = new_columns(b, t->loads, t->rows, "tape");
    if (!t->chunked) return t;
    allocate(b, t, &t->checkpoints, t->spare_checkpoints + 1, "checkpoints");
    t->positions = new_column(b, RF_I64, t->spare_checkpoints + 1, "positions");
    return t;
}

// ---- The present state is what the copier holds for the loop's params and arrays.

static void save(rf_reverser *r, const rf_tape *t, const table *to, rf_instr *row) {
    rf_builder *b = r->c.b;
    for (int i = 0; i < t->values.count; i++)
        rf_ir_store(b, to->value_columns[i], row, rf_copied(&r->c, t->values.at[i]), NULL);
    for (int i = 0; i < to->arrays.count; i++)
        rf_copy_row(b, to->arrays.at[i]->count, to->array_columns[i], row,
                    r->c.objects[to->arrays.at[i]->id], NULL);
}

// What is not needed gets a stand-in, which only code that will be pruned can see.
static void restore(rf_reverser *r, const rf_tape *t, const table *from, rf_instr *row) {
    rf_builder *b = r->c.b;
    rf_carried carried = rf_carried_by(t->loop);
    rf_copy_bind(&r->c, carried.count, carried.params, NULL);
    for (int i = 0; i < t->values.count; i++)
        r->c.values[t->values.at[i]->id] = rf_ir_load(b, from->value_columns[i], row, 1, NULL);
    for (int i = 0; i < t->written.count; i++)
        r->c.objects[t->written.at[i]->id] = rf_ir_object(b, *t->written.at[i]);
    for (int i = 0; i < from->arrays.count; i++)
        rf_copy_row(b, from->arrays.at[i]->count, r->c.objects[from->arrays.at[i]->id], NULL,
                    from->array_columns[i], row);
}

// With a NULL row, loads are plain again.
static void tape_loads(rf_reverser *r, const rf_tape *t, rf_instr *row, bool reads) {
    for (int i = 0; i < t->loads.count; i++)
        r->taped[t->loads.at[i]->id] = (rf_taped_load){row ? t->load_columns[i] : NULL, row, reads};
}

static void bind_counter(rf_reverser *r, const rf_tape *t, rf_instr *trip) {
    if (t->loop->op != RF_OP_FOR) return;
    rf_builder *b = r->c.b;
    rf_instr **bounds = rf_copied_args(&r->c, t->loop);
    rf_instr *offset = rf_ir_op(b, MUL, rf_ir_cast(b, trip, bounds[0]->type), bounds[2]);
    r->c.values[t->loop->body[0]->params.at[0]->id] = rf_ir_op(b, ADD, bounds[0], offset);
}

// Records the trip in that row, unless it is NULL.
static void run_trip(rf_reverser *r, const rf_tape *t, rf_instr *row) {
    if (row) save(r, t, &t->tape, row);
    tape_loads(r, t, row, false);
    for (const rf_instr *instr = t->loop->body[0]->first; instr->next && instr != t->stop;
         instr = instr->next)
        rf_copy_or_rewrite(&r->c, instr);
    tape_loads(r, t, NULL, false);
}

// ---- The first run

// The copied operands, then the trips so far and whether the loop has stopped.
static rf_instr **with_progress(rf_reverser *r, const rf_instr *instr, rf_instr *trips,
                                bool stops) {
    rf_instr **args = RF_NEW(r->c.b->arena, rf_instr *, (size_t)instr->arg_count + 2);
    for (int i = 0; i < instr->arg_count; i++) args[i] = rf_copied(&r->c, instr->args[i]);
    args[instr->arg_count] = trips;
    args[instr->arg_count + 1] = rf_ir_int(r->c.b, RF_BOOL, stops);
    return args;
}

rf_tape *rf_record_loop(rf_reverser *r, const rf_instr *loop, rf_reach reach) {
    rf_copier *c = &r->c;
    rf_builder *b = c->b;
    rf_tape *t = plan(r, loop, reach);
    rf_carried carried = rf_carried_by(loop);
    rf_instr **args = with_progress(r, loop, int64(b, 0), false);
    if (t->chunked) {
        rf_copy_bind(c, carried.count, carried.params, args + loop->arg_count - carried.count);
        save(r, t, &t->checkpoints, int32(b, 0));
        rf_ir_store(b, t->positions, int32(b, 0), int64(b, 0), NULL);
    }
    rf_instr *copy = rf_copy_open(c, loop, loop->arg_count + 2, args);
    rf_copy_bind(c, loop->body[0]->params.count, loop->body[0]->params.at, b->region->params.at);
    rf_instr *trip = rf_carried_by(copy).params[carried.count];
    rf_instr *row = rf_ir_cast(b, trip, RF_I32), *done = plus(b, trip, 1);
    run_trip(r, t, t->chunked ? rf_ir_op(b, AND, row, int32(b, t->rows - 1)) : row);
    if (t->stop) {
        const rf_instr *leave = t->stop->body[0]->last;
        rf_ir_if(b, rf_copied(c, t->stop->args[0]));
        rf_ir_exit(b, copy, leave->arg_count + 2, with_progress(r, leave, done, true));
        rf_ir_close(b);
    }
    rf_ir_next(b, copy, carried.count + 2, with_progress(r, loop->body[0]->last, done, false));
    rf_ir_close(b);
    rf_copy_bind(c, loop->result_count, loop->results, copy->results);
    t->trips = t->stop ? copy->results[loop->result_count] : rf_count_trips(b, args);
    t->stopped = t->stop && loop->op == RF_OP_FOR ? copy->results[loop->result_count + 1]
                                                  : rf_ir_int(b, RF_BOOL, t->stop != NULL);
    return t;
}

// ---- Running again

// Takes the present state through `count` trips, none of them the last.
static void advance(rf_reverser *r, const rf_tape *t, rf_instr *first, rf_instr *count,
                    bool tapes) {
    rf_builder *b = r->c.b;
    rf_instr *const *params = (rf_instr *const *)t->values.at;
    rf_instr **values = RF_NEW(b->arena, rf_instr *, (size_t)t->values.count);
    for (int i = 0; i < t->values.count; i++) values[i] = rf_copied(&r->c, params[i]);
    rf_instr *loop = count_to(b, count, t->values.count, values), *row = b->region->params.at[0];
    rf_copy_bind(&r->c, t->values.count, params, rf_carried_by(loop).params);
    bind_counter(r, t, rf_ir_op(b, ADD, first, rf_ir_cast(b, row, RF_I64)));
    run_trip(r, t, tapes ? row : NULL);
    for (int i = 0; i < t->values.count; i++)
        values[i] = rf_copied(&r->c, t->loop->body[0]->last->args[position_of(t, params[i])]);
    rf_ir_next(b, loop, t->values.count, values);
    rf_ir_close(b);
    rf_copy_bind(&r->c, t->values.count, params, loop->results);
}

// How many of the chunks to pass before the next checkpoint. For the least t with
// C(spare + t, spare) >= chunks, it leaves C(spare - 1 + t, spare - 1) to the other spare ones.
static rf_instr *choose_stride(rf_builder *b, rf_instr *chunks, rf_instr *spare) {
    rf_instr *search = rf_ir_loop(b, 2, (rf_instr *[]){int64(b, 1), int64(b, 1)});
    rf_instr *runs = b->region->params.at[0], *before = b->region->params.at[1];
    rf_instr *reach =
        rf_ir_op(b, DIV, rf_ir_op(b, MUL, before, rf_ir_op(b, ADD, spare, runs)), runs);
    rf_ir_if(b, rf_ir_op(b, LE, chunks, reach));
    rf_ir_exit(b, search, 1, (rf_instr *[]){rf_ir_op(b, SUB, reach, before)});
    rf_ir_close(b);
    rf_ir_next(b, search, 2, (rf_instr *[]){plus(b, runs, 1), reach});
    rf_ir_close(b);
    return rf_ir_op(b, MAX, rf_ir_op(b, SUB, chunks, search->results[0]), int64(b, 1));
}

// Puts a chunk on the tape, given the top checkpoint. Gives the top for the chunk before it.
static rf_instr *refill(rf_reverser *r, const rf_tape *t, rf_instr *chunk, rf_instr *top) {
    rf_builder *b = r->c.b;
    rf_instr *rows = int64(b, t->rows), *seek = rf_ir_loop(b, 1, &top);
    top = b->region->params.at[0];
    rf_instr *at = rf_ir_load(b, t->positions, top, 1, NULL);
    restore(r, t, &t->checkpoints, top);
    rf_instr *first = rf_ir_op(b, MUL, at, rows);
    rf_ir_if(b, rf_ir_op(b, EQ, at, chunk));
    rf_ir_exit(b, seek, 1, &top);
    rf_ir_close(b);
    rf_instr *spare = rf_ir_cast(b, rf_ir_op(b, SUB, int32(b, t->spare_checkpoints), top), RF_I64);
    rf_instr *stride = choose_stride(b, plus(b, rf_ir_op(b, SUB, chunk, at), 1), spare);
    advance(r, t, first, rf_ir_op(b, MUL, stride, rows), false);
    top = plus(b, top, 1);
    save(r, t, &t->checkpoints, top);
    rf_ir_store(b, t->positions, top, rf_ir_op(b, ADD, at, stride), NULL);
    rf_ir_next(b, seek, 1, &top);
    rf_ir_close(b);
    restore(r, t, &t->checkpoints, seek->results[0]);
    advance(r, t, rf_ir_op(b, MUL, chunk, rows), int32(b, t->rows), true);
    return plus(b, seek->results[0], -1);
}

// ---- The way back

static rf_instr *only_if(rf_builder *b, rf_instr *condition, rf_instr *cotangent) {
    if (!cotangent) return NULL;
    return rf_ir_op(b, SELECT, condition, cotangent, rf_ir_const(b, cotangent->type, 0));
}

// The cotangents of the loop's params come in as those of what the trip passes on.
static void reverse_trip(rf_reverser *r, const rf_tape *t, rf_instr *trip) {
    rf_builder *b = r->c.b;
    rf_carried carried = rf_carried_by(t->loop);
    rf_instr **seeds = RF_NEW(b->arena, rf_instr *, (size_t)carried.count);
    for (int i = 0; i < carried.count; i++) {
        seeds[i] = r->cotangents[carried.params[i]->id];
        r->cotangents[carried.params[i]->id] = NULL;
    }
    rf_sweep sweep = rf_sweep_forward(r, t->loop->body[0]);
    for (int i = 0; i < carried.count; i++)
        rf_add_cotangent(r, t->loop->body[0]->last->args[i], seeds[i]);
    rf_instr *stops = rf_ir_op(b, AND, rf_ir_op(b, EQ, plus(b, trip, 1), t->trips), t->stopped);
    for (int i = 0; t->stop && i < t->loop->result_count; i++)
        rf_add_cotangent(r, t->stop->body[0]->last->args[i],
                         only_if(b, stops, r->cotangents[t->loop->results[i]->id]));
    rf_sweep_back(r, sweep);
}

// Goes back through the trips that are on the tape.
static void reverse_trips(rf_reverser *r, const rf_tape *t, rf_instr *first, rf_instr *count) {
    rf_builder *b = r->c.b;
    if (t->rows) count = rf_ir_cast(b, count, RF_I32);
    rf_instr *last = plus(b, count, -1);
    rf_instr *loop = count_to(b, count, t->flowing.count, rf_get_cotangents(r, t->flowing));
    rf_set_cotangents(r, t->flowing, rf_carried_by(loop).params);
    rf_instr *row = rf_ir_op(b, SUB, last, b->region->params.at[0]);
    rf_instr *trip = rf_ir_op(b, ADD, first, rf_ir_cast(b, row, RF_I64));
    restore(r, t, &t->tape, row);
    bind_counter(r, t, trip);
    tape_loads(r, t, row, true);
    reverse_trip(r, t, trip);
    tape_loads(r, t, NULL, false);
    rf_ir_next(b, loop, t->flowing.count, rf_get_cotangents(r, t->flowing));
    rf_ir_close(b);
    rf_set_cotangents(r, t->flowing, loop->results);
}

static void reverse_chunks(rf_reverser *r, const rf_tape *t) {
    rf_builder *b = r->c.b;
    int count = t->flowing.count; // The top checkpoint is carried after these.
    rf_instr *rows = int64(b, t->rows), **carried = rf_get_cotangents(r, t->flowing);
    rf_instr *chunks = rf_ir_op(b, DIV, plus(b, t->trips, t->rows - 1), rows);
    carried[count] = int32(b, 0);
    rf_instr *loop = count_to(b, chunks, count + 1, carried), *done = b->region->params.at[0];
    rf_set_cotangents(r, t->flowing, rf_carried_by(loop).params);
    rf_instr *top = rf_carried_by(loop).params[count];
    rf_instr *chunk = rf_ir_op(b, SUB, plus(b, chunks, -1), done);

    rf_instr *earlier = rf_ir_if(b, rf_ir_op(b, LT, int64(b, 0), done));
    rf_ir_exit(b, earlier, 1, (rf_instr *[]){refill(r, t, chunk, top)});
    rf_ir_else(b);
    rf_ir_exit(b, earlier, 1, &top);
    rf_ir_close(b);

    rf_instr *first = rf_ir_op(b, MUL, chunk, rows);
    reverse_trips(r, t, first, rf_ir_op(b, MIN, rf_ir_op(b, SUB, t->trips, first), rows));
    carried = rf_get_cotangents(r, t->flowing);
    carried[count] = earlier->results[0];
    rf_ir_next(b, loop, count + 1, carried);
    rf_ir_close(b);
    rf_set_cotangents(r, t->flowing, loop->results);
}

void rf_reverse_loop(rf_reverser *r, const rf_tape *t) {
    rf_builder *b = r->c.b;
    rf_carried carried = rf_carried_by(t->loop);
    for (int i = 0; t->loop->op == RF_OP_FOR && i < carried.count; i++)
        rf_add_cotangent(
            r, carried.params[i],
            only_if(b, rf_ir_op(b, NOT, t->stopped), r->cotangents[t->loop->results[i]->id]));
    if (t->chunked)
        reverse_chunks(r, t);
    else
        reverse_trips(r, t, int64(b, 0), t->trips);
    for (int i = 0; i < carried.count; i++)
        rf_add_cotangent(r, carried.initial[i], r->cotangents[carried.params[i]->id]);
}
