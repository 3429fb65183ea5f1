// Calls to the functions of <rafter/kernel.h>, and to those of the C library that programs need.
#include "front/typing.h"
#include "front/walk.h"

extern const char rf_source_front_random[];

typedef struct intrinsic intrinsic;

typedef struct {
    rf_parser *p;

    rf_expr *e;
} call;

struct intrinsic {
    const char *names;
    // A letter for each: `i` an int, `l` a long, `b` a bool, `z` a size, `n` any number, `p` any
    // pointer, `r` a pointer to real numbers, `w` the same but not const, `e` what the first points
    // to, and `-` (once at most) anything, whose value is dropped. NULL leaves them to `finish`.
    const char *takes;
    rf_ckind gives;
    rf_intrinsic intrinsic;
    rf_op op;
    rf_expr *(*finish)(call *);
    const char *remedy; // For RF_MAP.
};

static rf_expr *like_argument(call *c) {
    const rf_ctype *type = c->e->arguments[0]->type;
    c->e->type = rf_basic_type((type->base ? type->base : type)->kind);
    return c->e;
}

static rf_expr *convert(call *c) { return rf_typed_cast(c->p, c->e->arguments[0], c->e->type); }

static rf_expr *nothing(call *c) { return rf_typed_integer(c->p, c->e->token, RF_C_INT, 0); }

// Memory is known by the variable that first points to it, as in `p = (float *)malloc(n)`.
static rf_expr *allocation(call *c) {
    const rf_token *name = c->e->token;
    while (name > c->p->function->definition && !rf_token_among(name, "= ; {")) name--;
    name = rf_token_is(name, "=") && name[-1].kind == RF_TOKEN_WORD ? name - 1 : c->e->token;
    c->e->text = rf_clone_text(c->p->lasting, name->text, (size_t)name->length);
    c->e->type = rf_pointer_type(c->p->arena, name, c->e->type);
    return c->e;
}

// posix_memalign(&p, alignment, size) is (p = malloc(size), 0).
static rf_expr *allocation_into(call *c) {
    rf_parser *p = c->p;
    rf_expr *e = c->e, *address = e->arguments[0];
    while (address->kind == RF_EXPR_CAST) address = address->a;
    if (!address->type->base || address->type->base->kind != RF_C_POINTER)
        rf_error_at(address->token, "the address of a pointer is needed here");
    const rf_variable *owner = rf_root_of(address);
    e->arguments++, e->argument_count--;
    allocation(c);
    if (owner) e->text = rf_clone_text(p->lasting, owner->name, strlen(owner->name));
    rf_expr *store = rf_typed_assign(p, e->token, rf_typed_dereference(p, e->token, address), e);
    return rf_typed_node(p, RF_EXPR_COMMA, e->token, rf_basic_type(RF_C_INT), store, nothing(c));
}

static rf_expr *clock_reading(call *c) {
    c->p->reads_clock = true;
    return c->e;
}

static rf_expr *failure(call *c) {
    rf_expr *e = c->e;
    int index = rf_token_is(e->token, "__assert_rtn") ? 3 : 0; // Apple's has it last.
    const char *condition = e->argument_count > index ? rf_literal_text(e->arguments[index]) : NULL;
    rf_text text = {.arena = c->p->arena};
    if (condition)
        rf_text_printf(&text, "the assertion `%s` failed", condition);
    else
        rf_text_printf(&text, "it called %.*s", RF_SPELLING(e->token));
    e->text = text.data;
    e->argument_count = 0;
    return e;
}

static rf_expr *print(call *c) { return rf_typed_print(c->p, c->e); }

static rf_expr *call_in(const call *c, const char *source, rf_dtype elem) {
    const rf_token *at = c->e->token;
    const char *name = rf_clone_text(c->p->arena, at->text, (size_t)at->length);
    return rf_typed_call(c->p, at, rf_shipped_function(source, name, elem), c->e->argument_count,
                         c->e->arguments);
}

static rf_expr *draw(call *c) { return call_in(c, rf_source_front_random, RF_F64); }

static rf_expr *tile_product(call *c) {
    rf_expr **arguments = c->e->arguments;
    rf_dtype factors = arguments[1]->type->base->dtype;
    rf_dtype sums = factors == RF_I8 ? RF_I32 : factors == RF_F64 ? RF_F64 : RF_F32;
    if (factors != RF_I8 && !rf_is_float(factors))
        rf_error_at(arguments[1]->token, "tiles of %s cannot be multiplied; convert them",
                    rf_dtype_name(factors));
    if (arguments[3]->type->base->dtype != factors)
        rf_error_at(arguments[3]->token, "this tile must be of %s, as the other factor is",
                    rf_dtype_name(factors));
    if (arguments[0]->type->base->dtype != sums)
        rf_error_at(arguments[0]->token, "products of %s are summed in %s", rf_dtype_name(factors),
                    rf_dtype_name(sums));
    return c->e;
}

static rf_expr *tangent(call *c) {
    const rf_expr *e = c->e, *of = e->argument_count > 1 ? e->arguments[0] : NULL;
    bool fits = of && of->kind == RF_EXPR_CALL && e->argument_count <= of->argument_count;
    for (int i = 0; fits && i < of->argument_count; i++) {
        const rf_ctype *array = of->function->type->signature->params.at[i]->declared;
        fits = array && array->count > 0 && rf_is_float(array->base->dtype);
    }
    for (int i = 1; fits && i < e->argument_count; i++)
        e->arguments[i] = rf_typed_cast(c->p, e->arguments[i], of->arguments[i - 1]->type);
    if (!fits)
        rf_error_at(e->token, "this takes a call whose parameters are floating arrays of fixed "
                              "sizes, and then directions for the first of them");
    return c->e;
}

static const char in_kernel[] = "run the function with RF_LAUNCH";
static const char on_host[] = "return the value, and print it on the host";
static const char on_stack[] = "use a local array of fixed size";

// clang-format off
#define POSITION(name, gives, op) \
    {name, "i", gives, RF_INTRINSIC_POSITION, RF_OP_##op, NULL, in_kernel}
#define POLL(name, takes, gives, op) \
    {name, takes, gives, RF_INTRINSIC_POLL, RF_OP_##op, NULL, in_kernel}
#define SHUFFLE(name, op) {name, "ni", 0, RF_INTRINSIC_SHUFFLE, RF_OP_##op, like_argument, in_kernel}
#define ATOMIC(name, takes, op) \
    {name, takes, 0, RF_INTRINSIC_ATOMIC, RF_OP_##op, like_argument, NULL}
#define TEAM(name, op) \
    {name, "", RF_C_INT, RF_INTRINSIC_TEAM, RF_OP_##op, NULL, "run the function with RF_CALL"}
// clang-format on

static const intrinsic intrinsics[] = {
    POSITION("rf_global_id", RF_C_LONG, GLOBAL_ID),
    POSITION("rf_thread_id", RF_C_INT, THREAD_ID),
    POSITION("rf_block_id", RF_C_INT, BLOCK_ID),
    POSITION("rf_block_dim", RF_C_INT, BLOCK_DIM),
    POSITION("rf_block_count", RF_C_INT, BLOCK_COUNT),
    {"rf_warp_size", "", RF_C_INT, RF_INTRINSIC_WARP_SIZE, .remedy = in_kernel},
    {"rf_warp_lane", "", RF_C_INT, RF_INTRINSIC_WARP_LANE, .remedy = in_kernel},
    {"rf_barrier", "", RF_C_VOID, RF_INTRINSIC_BARRIER, .remedy = in_kernel},
    POLL("rf_warp_ballot", "b", RF_C_ULONG, BALLOT),
    POLL("rf_warp_any", "b", RF_C_BOOL, OR),
    POLL("rf_warp_all", "b", RF_C_BOOL, AND),
    POLL("rf_warp_match", "n", RF_C_ULONG, MATCH),
    SHUFFLE("rf_warp_shuffle", SHUFFLE),
    SHUFFLE("rf_warp_shuffle_xor", SHUFFLE_XOR),
    SHUFFLE("rf_warp_shuffle_up", SUB),
    SHUFFLE("rf_warp_shuffle_down", ADD),
    {"rf_tile_multiply_add", "wrlrl", RF_C_VOID, RF_INTRINSIC_TILE, RF_OP_MMA, tile_product,
     in_kernel},
    {"rf_tile_load", "wrl", RF_C_VOID, RF_INTRINSIC_TILE, RF_OP_LOAD, .remedy = in_kernel},
    {"rf_tile_store", "wlr", RF_C_VOID, RF_INTRINSIC_TILE, RF_OP_STORE, .remedy = in_kernel},
    ATOMIC("rf_atomic_add", "pe", ADD),
    ATOMIC("rf_atomic_min", "pe", MIN),
    ATOMIC("rf_atomic_max", "pe", MAX),
    ATOMIC("rf_atomic_exchange", "pe", ATOMIC_EXCHANGE),
    ATOMIC("rf_atomic_cas", "pee", ATOMIC_CAS),
    {"rf_from_half rf_from_bfloat16", "n", RF_C_FLOAT, .finish = convert},
    {"rf_to_half", "n", RF_C_HALF, .finish = convert},
    {"rf_to_bfloat16", "n", RF_C_BFLOAT, .finish = convert},
    {"rf_tangent_", NULL, RF_C_VOID, RF_INTRINSIC_TANGENT, .finish = tangent, .remedy = in_kernel},
    {"rf_rng_split rf_draw_uniform rf_draw_normal", NULL, .finish = draw},

    {"printf fprintf puts fputs putchar perror", NULL, RF_C_INT, RF_INTRINSIC_SAY, RF_OP_PRINT,
     print, on_host},
    {"__assert_fail __assert_rtn abort exit", NULL, RF_C_VOID, RF_INTRINSIC_SAY, RF_OP_FAIL,
     failure, "return a value that marks the failure"},
    {"malloc", "z", RF_C_VOID, RF_INTRINSIC_ALLOCATE, .finish = allocation, .remedy = on_stack},
    {"calloc", "zz", RF_C_VOID, RF_INTRINSIC_ALLOCATE, .finish = allocation, .remedy = on_stack},
    {"aligned_alloc", "-z", RF_C_VOID, RF_INTRINSIC_ALLOCATE, .finish = allocation,
     .remedy = on_stack},
    {"posix_memalign", "p-z", RF_C_VOID, RF_INTRINSIC_ALLOCATE, .finish = allocation_into,
     .remedy = on_stack},
    {"free", "p", RF_C_VOID, RF_INTRINSIC_FREE, .remedy = on_stack},
    TEAM("omp_get_thread_num", THREAD_ID),
    TEAM("omp_get_num_threads", BLOCK_DIM),
    TEAM("omp_get_max_threads", BLOCK_COUNT),
    {"omp_get_wtime", "", RF_C_DOUBLE, RF_INTRINSIC_CLOCK, .finish = clock_reading,
     .remedy = "time the call from the host"},
    {"fflush omp_set_num_threads omp_set_dynamic", "-", .finish = nothing},
};

static const intrinsic *find(const rf_token *name) {
    for (int i = 0; i < RF_LEN(intrinsics); i++)
        if (rf_token_among(name, intrinsics[i].names)) return &intrinsics[i];
    return NULL;
}

bool rf_intrinsic_exists(const rf_token *name) { return find(name) != NULL; }

static rf_expr *argument_as(rf_parser *p, char letter, rf_expr *e, const rf_expr *first) {
    switch (letter) {
    case 'i': return rf_typed_cast(p, e, rf_basic_type(RF_C_INT));
    case 'l': return rf_typed_cast(p, e, rf_basic_type(RF_C_LONG));
    case 'b': return rf_typed_condition(p, e);
    case 'z': return rf_typed_cast(p, e, rf_basic_type(RF_C_ULONG));
    case 'n': return rf_typed_number(p, e);
    case 'p':
        if (e->type->kind != RF_C_POINTER) rf_error_at(e->token, "an address is needed here");
        return e;
    case 'r':
    case 'w':
        if (e->type->kind != RF_C_POINTER || !e->type->base->dtype ||
            rf_is_complex(e->type->base->dtype))
            rf_error_at(e->token, "the address of a real number is needed here");
        if (letter == 'w' && e->type->base->is_const)
            rf_error_at(e->token, "this is written, so it cannot be const");
        return e;
    default:
        if (!first->type->base->dtype || first->type->base->is_const)
            rf_error_at(first->token, "this must point to a number that is not const");
        return rf_typed_cast(p, e, first->type->base);
    }
}

rf_expr *rf_intrinsic_call(rf_parser *p, const rf_token *name, int count, rf_expr **arguments) {
    const intrinsic *about = find(name);
    if (!p->function || (p->in_map && about->remedy))
        rf_error_at(name, "'%.*s' cannot run here; %s", RF_SPELLING(name),
                    p->function ? about->remedy : "call it in a function");
    rf_expr *e = rf_typed_node(p, RF_EXPR_INTRINSIC, name, rf_basic_type(about->gives), NULL, NULL);
    e->intrinsic = about->intrinsic, e->op = about->op, e->remedy = about->remedy;
    e->arguments = arguments;
    if (about->takes) rf_typed_check_count(name, (int)strlen(about->takes), count);
    rf_expr *dropped = NULL;
    for (int i = 0; i < count; i++) {
        if (about->takes && about->takes[i] == '-') {
            dropped = arguments[i];
            continue;
        }
        arguments[e->argument_count++] =
            about->takes ? argument_as(p, about->takes[i], arguments[i], arguments[0])
                         : arguments[i];
    }
    if (about->finish) e = about->finish(&(call){p, e});
    // A mere call there, as for the number of threads, often asks what only the host can tell.
    return dropped && rf_may_act(p->arena, dropped, false) ? rf_typed_comma(p, dropped, e) : e;
}
