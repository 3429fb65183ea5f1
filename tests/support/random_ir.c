#include "support/random_ir.h"

#include <math.h>

enum { DEEPEST = 4, VARIABLES = 6, ARRAYS = 3, MOST_PASSED = 3, FUEL = 5 };

// An open construct that a jump may name.
typedef struct {
    rf_instr *construct; // NULL for the function.
    int count;
    rf_dtype types[MOST_PASSED];
} target;

typedef struct {
    rf_builder builder, *b;
    uint64_t state;
    RF_LIST(rf_instr *) values, counters; // In sight.
    RF_LIST(rf_object *) objects;
    RF_LIST(target) targets;
    int depth;
    bool smooth;
} generator;

static uint64_t next_bits(uint64_t *state) {
    *state += 0x9e3779b97f4a7c15U;
    return rf_hash(state, sizeof *state);
}

static int below(generator *g, int end) { return (int)(next_bits(&g->state) % (uint64_t)end); }

#define ONE_OF(g, array) (array)[below(g, RF_LEN(array))]

uint64_t random_scalar(uint64_t *state, rf_dtype type) {
    static const double edges[] = {-0.0, 0.5, -1e30, 1e30, INFINITY, NAN};
    uint64_t bits = next_bits(state), kind = next_bits(state) % 8;
    if (type == RF_BOOL) return bits & 1;
    if (kind < 5) return rf_scalar_from_int(type, (int64_t)(bits % 9) - 2);
    if (rf_is_float(type))
        return rf_scalar_from_double(type, kind == 5 ? edges[bits % RF_LEN(edges)]
                                                     : (int16_t)bits / 1000.0);
    uint64_t greatest = rf_scalar_from_double(type, INFINITY);
    return rf_scalar_cast(kind == 5 ? bits : greatest + bits % 8 - 3, RF_U64, type);
}

bool same_scalar(rf_dtype type, uint64_t a, uint64_t b) {
    return a == b || (isnan(rf_scalar_to_double(type, a)) && isnan(rf_scalar_to_double(type, b)));
}

// ---- Values

static rf_dtype any_type(generator *g) {
    static const rf_dtype types[] = {RF_BOOL, RF_I8,  RF_I16, RF_I32, RF_I32, RF_I32, RF_I64,
                                     RF_U8,   RF_U16, RF_U32, RF_U64, RF_F32, RF_F32, RF_F64};
    rf_dtype type = ONE_OF(g, types);
    return g->smooth && (type == RF_F32 || below(g, 4)) ? RF_F64 : type;
}

static rf_instr *integer(generator *g, int value) { return rf_ir_int(g->b, RF_I32, value); }

static rf_instr *constant(generator *g, rf_dtype type) {
    if (g->smooth && rf_is_float(type)) return rf_ir_float(g->b, type, below(g, 300) / 101.0 - 1.3);
    return rf_ir_const(g->b, type, random_scalar(&g->state, type));
}

static rf_instr *recent_value(generator *g, rf_dtype type) {
    int back = below(g, below(g, 2) && g->values.count > 4 ? 4 : g->values.count);
    return rf_ir_cast(g->b, g->values.at[g->values.count - 1 - back], type);
}

static rf_instr *index_into(generator *g, const rf_object *object) {
    int count = object->count ? (int)object->count : RANDOM_GLOBAL_COUNT, kind = below(g, 8);
    if (count == 1 || (kind && (kind < 3 || !g->counters.count)))
        return integer(g, below(g, count));
    rf_instr *index = kind ? g->counters.at[below(g, g->counters.count)] : recent_value(g, RF_U32);
    return rf_ir_op(g->b, REM, rf_ir_cast(g->b, index, RF_U32), rf_ir_int(g->b, RF_U32, count));
}

static rf_instr *operand(generator *g, rf_dtype type) {
    int kind = below(g, 6);
    if (kind == 0) return constant(g, type);
    if (kind < 3) return recent_value(g, type);
    rf_object *object = g->objects.at[below(g, g->objects.count)];
    return rf_ir_cast(g->b, rf_ir_load(g->b, object, index_into(g, object), 1, NULL), type);
}

// On floats, MIN and MAX may give either zero.
static bool is_exact(rf_op op, rf_dtype type) {
    return rf_op_takes(op, type) && !(rf_is_float(type) && (op == RF_OP_MIN || op == RF_OP_MAX));
}

static rf_instr *smooth_expression(generator *g) {
    static const rf_op ops[] = {RF_OP_ADD, RF_OP_SUB,  RF_OP_MUL, RF_OP_MUL,    RF_OP_FMA,
                                RF_OP_SIN, RF_OP_ATAN, RF_OP_MAX, RF_OP_SELECT, RF_OP_HYPOT};
    rf_op op = ONE_OF(g, ops);
    rf_instr *args[3];
    for (int i = 0; i < rf_ops[op].arity; i++)
        args[i] = operand(g, op == RF_OP_SELECT && i == 0 ? RF_BOOL : RF_F64);
    return rf_ir_apply(g->b, op, args);
}

static rf_instr *expression(generator *g, rf_dtype type) {
    if (g->smooth && type == RF_F64) return smooth_expression(g);
    static const rf_op common[] = {RF_OP_ADD, RF_OP_SUB,  RF_OP_MUL,
                                   RF_OP_XOR, RF_OP_SQRT, RF_OP_FLOOR};
    static const rf_op comparisons[] = {RF_OP_EQ, RF_OP_NE, RF_OP_LT, RF_OP_LE};
    rf_op op = below(g, 2) ? ONE_OF(g, common) : (rf_op)below(g, RF_OP_SELECT + 1);
    rf_dtype taken = type;
    if (type == RF_BOOL && below(g, 4)) op = ONE_OF(g, comparisons), taken = any_type(g);
    if (!is_exact(op, taken)) return operand(g, type);
    rf_instr *args[3];
    for (int i = 0; i < rf_ops[op].arity; i++)
        args[i] = operand(g, op == RF_OP_SELECT && i == 0 ? RF_BOOL : taken);
    return rf_ir_cast(g->b, rf_ir_apply(g->b, op, args), type);
}

static void keep(generator *g, int count, rf_instr *const *values) {
    for (int i = 0; i < count; i++) RF_PUSH(g->b->arena, g->values, values[i]);
}

// ---- Statements

static void statements(generator *g);

static target any_signature(generator *g, rf_instr *construct) {
    target t = {construct, below(g, MOST_PASSED + 1), {0}};
    for (int i = 0; i < t.count; i++) t.types[i] = any_type(g);
    return t;
}

static rf_instr **values_for(generator *g, target t) {
    rf_instr **values = RF_NEW(g->b->arena, rf_instr *, MOST_PASSED);
    for (int i = 0; i < t.count; i++)
        values[i] = below(g, 2) ? expression(g, t.types[i]) : recent_value(g, t.types[i]);
    return values;
}

static void leave(generator *g, target t) {
    rf_ir_exit(g->b, t.construct, t.count, values_for(g, t));
}

static void leave_any(generator *g) { leave(g, g->targets.at[below(g, g->targets.count)]); }

// Statements that may exit `t`. What they define stays in sight until the caller closes it.
static void body(generator *g, target t) {
    RF_PUSH(g->b->arena, g->targets, t);
    g->depth++;
    statements(g);
    g->depth--;
    g->targets.count--;
}

static void close_construct(generator *g, const rf_instr *construct, int values_before) {
    rf_ir_close(g->b);
    g->values.count = values_before;
    keep(g, construct->result_count, construct->results);
}

static void block_or_branch(generator *g, bool branches) {
    int before = g->values.count;
    target t =
        any_signature(g, branches ? rf_ir_if(g->b, expression(g, RF_BOOL)) : rf_ir_block(g->b));
    for (int side = 0; side <= branches; side++) {
        if (side) rf_ir_else(g->b);
        g->values.count = before;
        if (below(g, 3)) body(g, t);
        if (below(g, 8))
            leave(g, t);
        else
            leave_any(g);
    }
    close_construct(g, t.construct, before);
}

static void guard(generator *g) {
    rf_ir_if(g->b, expression(g, RF_BOOL));
    leave_any(g);
    rf_ir_close(g->b);
}

static void repeat(generator *g, target t) {
    rf_instr **values = values_for(g, t);
    for (int i = 0; i < t.count; i++)
        if (!below(g, 4)) values[i] = t.construct->body[0]->params.at[i + 1];
    rf_ir_next(g->b, t.construct, t.count, values);
}

static void for_loop(generator *g) {
    int before = g->values.count;
    target t = any_signature(g, NULL);
    rf_instr *end = below(g, 2) ? integer(g, below(g, 5))
                                : rf_ir_op(g->b, AND, operand(g, RF_I32), integer(g, 3));
    rf_instr *first = integer(g, below(g, 3) - 1), *step = integer(g, 1 + below(g, 2));
    t.construct = rf_ir_for(g->b, first, end, step, t.count, values_for(g, t));
    keep(g, t.count + 1, g->b->region->params.at);
    RF_PUSH(g->b->arena, g->counters, g->b->region->params.at[0]);
    if (!below(g, 4)) {
        rf_ir_if(g->b, expression(g, RF_BOOL));
        repeat(g, t);
        rf_ir_close(g->b);
    }
    body(g, t);
    repeat(g, t);
    g->counters.count--;
    close_construct(g, t.construct, before);
}

static rf_object *variable(generator *g, rf_instr *value) {
    rf_object *object =
        rf_ir_object(g->b, (rf_object){.space = RF_SPACE_PRIVATE, .type = value->type, .count = 1});
    rf_ir_store(g->b, object, integer(g, 0), value, NULL);
    return object;
}

static rf_instr *value_of(generator *g, rf_object *object) {
    return rf_ir_load(g->b, object, integer(g, 0), 1, NULL);
}

static void change(generator *g, rf_object *object, rf_op op, int amount) {
    rf_instr *args[] = {value_of(g, object), rf_ir_int(g->b, object->type, amount)};
    rf_ir_store(g->b, object, integer(g, 0), rf_ir_apply(g->b, op, args), NULL);
}

static void leave_unless(generator *g, target t, rf_instr *condition) {
    rf_ir_if(g->b, rf_ir_op(g->b, NOT, condition));
    leave(g, t);
    rf_ir_close(g->b);
}

// As the front end writes it. A wild one may overflow or run for ever, so it has fuel as well.
static void c_loop(generator *g, bool wild) {
    static const rf_dtype types[] = {RF_I8, RF_U8, RF_I32, RF_U32, RF_I64};
    int before = g->values.count;
    bool rising = below(g, 3);
    rf_dtype type = wild ? ONE_OF(g, types) : RF_I32;
    rf_instr *(*limit)(generator *, rf_dtype) = below(g, 2) ? constant : operand;
    rf_instr *low = wild ? limit(g, type) : integer(g, 0);
    rf_instr *high = wild ? limit(g, type) : integer(g, below(g, 4));
    if (wild && g->counters.count && below(g, 2))
        high = rf_ir_cast(g->b, g->counters.at[g->counters.count - 1], type);
    rf_object *counter = variable(g, rising ? low : high), *fuel = variable(g, integer(g, FUEL));
    target t = any_signature(g, rf_ir_block(g->b));
    rf_ir_loop(g->b, 0, NULL);
    rf_instr *i = value_of(g, counter);
    rf_dtype compared = wild && !below(g, 3) ? ONE_OF(g, types) : type;
    rf_instr *sides[] = {rf_ir_cast(g->b, rising ? i : low, compared),
                         rf_ir_cast(g->b, rising ? high : i, compared)};
    rf_instr *test = rf_ir_apply(g->b, below(g, 2) ? RF_OP_LT : RF_OP_LE, sides);
    keep(g, 1, &i);
    leave_unless(g, t, below(g, 4) ? test : rf_ir_op(g->b, AND, test, expression(g, RF_BOOL)));
    if (wild) leave_unless(g, t, rf_ir_cast(g->b, value_of(g, fuel), RF_BOOL));
    change(g, fuel, RF_OP_SUB, 1);
    RF_PUSH(g->b->arena, g->counters, i);
    RF_PUSH(g->b->arena, g->targets, t);
    body(g, (target){.construct = rf_ir_block(g->b)});
    g->targets.count--;
    g->counters.count--;
    rf_ir_close(g->b);
    change(g, counter, rising ? RF_OP_ADD : RF_OP_SUB, below(g, 4) ? 1 : 3);
    rf_ir_close(g->b);
    g->values.count = before;
    leave(g, t);
    close_construct(g, t.construct, before);
    keep(g, 1, (rf_instr *[]){value_of(g, counter)});
}

static void assignment(generator *g) {
    rf_object *object =
        g->objects.at[1 + below(g, g->objects.count - 1)]; // The first is the table.
    rf_instr *value = expression(g, object->type);
    rf_ir_store(g->b, object, index_into(g, object), value, NULL);
    keep(g, 1, &value);
}

static void statements(generator *g) {
    int objects_before = g->objects.count;
    for (int left = g->depth ? 1 + below(g, 4) : 6; left > 0; left--) {
        int kind = below(g, g->depth < DEEPEST ? 10 + 3 * g->depth : 6);
        if (kind == 0 && g->depth) {
            guard(g);
        } else if (kind == 1) {
            rf_object *local = variable(g, expression(g, any_type(g)));
            RF_PUSH(g->b->arena, g->objects, local);
        } else if (kind == 6 || kind == 10) {
            block_or_branch(g, below(g, 4));
        } else if (kind == 7) {
            for_loop(g);
        } else if (kind == 8 || kind == 9) {
            c_loop(g, kind == 9);
        } else {
            assignment(g);
        }
    }
    g->objects.count = objects_before;
}

static void add_objects(generator *g, random_options options) {
    static const int32_t table[] = {3, -1, 4, 1, -5};
    rf_object constants = {
        .space = RF_SPACE_CONSTANT, .type = RF_I32, .count = RF_LEN(table), .data = table};
    RF_PUSH(g->b->arena, g->objects, rf_ir_object(g->b, constants));
    if (options.has_global)
        RF_PUSH(g->b->arena, g->objects,
                rf_ir_object(g->b, (rf_object){.space = RF_SPACE_GLOBAL, .type = RF_I32}));
    for (int i = 0; i < VARIABLES + ARRAYS; i++) {
        rf_object like = {.space = RF_SPACE_PRIVATE, .type = any_type(g)};
        like.count = i < VARIABLES ? 1 : 2 + below(g, 3);
        rf_object *object = rf_ir_object(g->b, like);
        RF_PUSH(g->b->arena, g->objects, object);
        for (int k = 0; k < object->count; k++)
            if (!options.reads_unset || below(g, 2))
                rf_ir_store(g->b, object, integer(g, k), recent_value(g, object->type), NULL);
    }
}

// A hash of every variable, so that a wrong one shows. Floats go in as integers, without NaNs.
static rf_instr *digest(generator *g) {
    rf_instr *hash = rf_ir_int(g->b, RF_I64, 0), *factor = rf_ir_int(g->b, RF_I64, 1000003);
    for (int i = 1; i < g->objects.count; i++)
        for (int k = 0; k < g->objects.at[i]->count && below(g, 8); k++) {
            rf_instr *element = rf_ir_load(g->b, g->objects.at[i], integer(g, k), 1, NULL);
            element = rf_ir_cast(g->b, element, RF_I64);
            hash = rf_ir_op(g->b, ADD, rf_ir_op(g->b, MUL, hash, factor), element);
        }
    return hash;
}

// A weighted sum of every variable.
static rf_instr *smooth_digest(generator *g) {
    rf_instr *sum = constant(g, RF_F64);
    for (int i = 1; i < g->objects.count; i++)
        for (int k = 0; k < g->objects.at[i]->count && below(g, 8); k++) {
            rf_instr *element = rf_ir_load(g->b, g->objects.at[i], integer(g, k), 1, NULL);
            if (element->type == RF_F64)
                sum = rf_ir_op(g->b, FMA, element, constant(g, RF_F64), sum);
        }
    return sum;
}

rf_func *random_function(rf_arena *arena, random_options options) {
    generator g = {
        .builder = rf_ir_begin(arena, "random"), .b = &g.builder, .smooth = options.smooth};
    g.state = rf_hash(&options.seed, sizeof options.seed);
    for (int i = 0; i < RANDOM_PARAMS; i++)
        keep(&g, 1, (rf_instr *[]){rf_ir_param(g.b, g.smooth ? RF_F64 : any_type(&g))});
    add_objects(&g, options);
    target function = {.count = RANDOM_RESULTS, .types = {g.smooth ? RF_F64 : RF_I64}};
    for (int i = 1; i < RANDOM_RESULTS; i++) function.types[i] = g.smooth ? RF_F64 : any_type(&g);
    RF_PUSH(arena, g.targets, function);
    statements(&g);
    rf_instr **results = values_for(&g, function);
    results[0] = g.smooth ? smooth_digest(&g) : digest(&g);
    rf_ir_exit(g.b, NULL, RANDOM_RESULTS, results);
    return rf_ir_finish(g.b);
}
