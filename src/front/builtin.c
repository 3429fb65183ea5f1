// Calls to <math.h>, <complex.h> and the compilers' built-in functions. Each is an IR operation, a
// form that is built here, or a function rf_NAME in one of the files under kernels/.
#include <math.h>
#include <stdio.h>

#include "front/lower.h"
#include "front/typing.h"
#include "front/walk.h"

extern const char rf_source_front_builtins[], rf_source_front_complex[], rf_source_front_math[];

enum { NAME_BYTES = 32, MAX_ASSIGNED_BYTES = 1 << 20 };

typedef struct {
    rf_parser *p;
    const rf_token *at;
    char name[NAME_BYTES]; // With no prefix such as __builtin_, nor suffix for the precision.
    char suffix;           // f, l or 0.
    bool is_generic;       // Its precision is that of its arguments.
    int count;
    rf_expr **arguments;
} call;

// What a name stands for. One member is set.
typedef struct {
    rf_expr *(*form)(call *);
    const rf_op_info *operation;
    const char *source;
} meaning;

static void rename_call(call *c, const char *prefix, const char *name) {
    char renamed[NAME_BYTES];
    (void)snprintf(renamed, sizeof renamed, "%s%.30s", prefix, name);
    memcpy(c->name, renamed, sizeof renamed);
}

static rf_function *shipped(const char *source, const char *name, rf_dtype elem) {
    char full[NAME_BYTES + sizeof "rf_"];
    (void)snprintf(full, sizeof full, "rf_%s", name);
    return rf_shipped_function(source, full, elem);
}

static rf_expr *number(const call *c, int i) { return rf_typed_number(c->p, c->arguments[i]); }

// ---- Precision

// The real type that the arguments marked in `deciding` are computed in.
static rf_operand_type precision(const call *c, unsigned deciding) {
    if (c->suffix == 'l')
        rf_error_at(c->at, "devices have no long double; use '%s', which takes doubles", c->name);
    if (c->suffix || !c->is_generic) return (rf_operand_type){c->suffix ? RF_F32 : RF_F64, false};
    rf_operand_type *types = RF_NEW(c->p->arena, rf_operand_type, (size_t)c->count);
    int count = 0;
    for (int i = 0; i < c->count; i++) {
        if (!(deciding >> i & 1)) continue;
        const rf_expr *e = number(c, i);
        rf_operand_type own = {e->type->dtype, e->weak};
        // <tgmath.h> takes an integer for a double. In Rafter's own code it adopts the others'
        // type.
        if (!c->p->in_map && rf_ctype_is_integer(e->type))
            own = (rf_operand_type){RF_F64, c->p->module->is_shipped};
        types[count++] = own;
    }
    rf_operand_type type = rf_math_type(count, types);
    // NumPy's power of integers is an integer, and C's a double; a half would soon overflow.
    bool is_whole_power =
        rf_word_among(c->name, "pow") && rf_common_type(count, types).type < RF_F16;
    type.type = type.weak || is_whole_power ? RF_F64 : rf_part_type(type.type);
    return type;
}

static rf_expr *as_weak_as(const call *c, rf_operand_type type, rf_expr *e) {
    return type.weak ? rf_typed_weak(c->p, e) : e;
}

// ---- Forms

static rf_expr *absolute(call *c) {
    rf_typed_check_count(c->at, 1, c->count);
    rf_expr *x = number(c, 0);
    bool is_plain = rf_word_among(c->name, "abs"), weak = x->weak;
    if (is_plain && c->p->in_map && !rf_ctype_is_integer(x->type)) rename_call(c, "f", c->name);
    if (rf_word_among(c->name, "fabs cabs")) {
        rf_operand_type type = precision(c, 1);
        const rf_ctype *real = rf_ctype_of(type.type);
        if (c->name[0] == 'f' && !(c->is_generic && rf_is_complex(x->type->dtype)))
            return as_weak_as(c, type,
                              rf_typed_operation(c->p, c->at, RF_OP_ABS, real,
                                                 rf_typed_cast(c->p, x, real), NULL));
        x = rf_typed_cast(c->p, x, rf_complex_type(real));
        return as_weak_as(
            c, type, rf_typed_node(c->p, RF_EXPR_MODULUS, c->at, rf_real_type(x->type), x, NULL));
    }
    if (!is_plain || !c->p->in_map)
        x = rf_typed_cast(c->p, x, rf_basic_type(is_plain ? RF_C_INT : RF_C_LONG));
    if (x->type->dtype != RF_BOOL) x = rf_typed_operation(c->p, c->at, RF_OP_ABS, x->type, x, NULL);
    return weak ? rf_typed_weak(c->p, x) : x;
}

static rf_expr *make_complex(call *c) {
    rf_typed_check_count(c->at, 2, c->count);
    c->is_generic = rf_word_among(c->name, "complex");
    c->suffix = rf_word_among(c->name, "CMPLXF") ? 'f' : 0;
    rf_operand_type type = precision(c, 3);
    const rf_ctype *whole = rf_complex_type(rf_ctype_of(type.type)), *part = rf_real_type(whole);
    return as_weak_as(c, type,
                      rf_typed_node(c->p, RF_EXPR_COMPLEX, c->at, whole,
                                    rf_typed_cast(c->p, number(c, 0), part),
                                    rf_typed_cast(c->p, number(c, 1), part)));
}

static rf_expr *special_value(call *c) {
    bool is_nan = rf_word_among(c->name, "nan");
    rf_typed_check_count(c->at, is_nan, c->count);
    return rf_typed_weak(c->p,
                         rf_typed_float(c->p, c->at, c->suffix == 'f' ? RF_C_FLOAT : RF_C_DOUBLE,
                                        is_nan ? NAN : INFINITY));
}

static rf_expr *count_bits(call *c) {
    rf_typed_check_count(c->at, 1, c->count);
    rf_op op = c->name[0] == 'p' ? RF_OP_POPCOUNT : c->name[1] == 'l' ? RF_OP_CLZ : RF_OP_CTZ;
    bool is_long = c->name[strlen(c->name) - 1] == 'l';
    rf_expr *x = rf_typed_cast(c->p, number(c, 0), rf_basic_type(is_long ? RF_C_ULONG : RF_C_UINT));
    return rf_typed_cast(c->p, rf_typed_operation(c->p, c->at, op, x->type, x, NULL),
                         rf_basic_type(RF_C_INT));
}

static rf_expr *call_shipped(call *c, const char *source);

static const rf_ctype *element_of(const rf_expr *pointer) {
    return pointer->type->base ? rf_innermost(pointer->type->base) : rf_basic_type(RF_C_VOID);
}

// How many of the destination's elements a memcpy or memset assigns, or 0 if it works in bytes.
static int64_t whole_elements(const call *c, bool copies) {
    const rf_ctype *element = element_of(c->arguments[0]), *source = element_of(c->arguments[1]);
    int64_t size = rf_size_in_bytes(element);
    double bytes, filler;
    bool has_source = copies ? rf_alignment(source) >= rf_alignment(element)
                             : rf_constant_real(number(c, 1), &filler) && filler == 0;
    if (size && has_source && rf_constant_real(number(c, 2), &bytes) && bytes > 0 &&
        bytes < MAX_ASSIGNED_BYTES && (int64_t)bytes % size == 0)
        return (int64_t)bytes / size;
    return 0;
}

// Its pointers keep their types, for memory that has no bytes to move.
static rf_expr *move_any_amount(call *c) {
    rf_expr *e = call_shipped(c, rf_source_front_builtins);
    e->kind = RF_EXPR_INTRINSIC;
    e->intrinsic = RF_INTRINSIC_MOVE;
    for (int i = 0; i < 2; i++)
        if (e->arguments[i]->type->base && c->arguments[i]->type->base)
            e->arguments[i] = c->arguments[i];
    return e;
}

// A move that starts at a member and runs past its end is one of the bytes of the whole struct.
static rf_expr *widened_to_whole(const call *c, rf_expr *pointer) {
    rf_parser *p = c->p;
    const rf_expr *address = rf_uncast(pointer);
    double bytes;
    if (address->kind != RF_EXPR_ADDRESS || !rf_constant_real(number(c, 2), &bytes)) return pointer;
    rf_expr *whole = address->a;
    int64_t offset = 0;
    for (;
         whole->kind == RF_EXPR_MEMBER && whole->a->type->record && rf_size_in_bytes(whole->type) &&
         bytes > (double)(rf_size_in_bytes(whole->type) - offset);
         whole = whole->a)
        offset += whole->member->offset;
    if (whole == address->a) return pointer;
    rf_expr *start = rf_typed_cast(p, rf_typed_address(p, c->at, whole),
                                   rf_pointer_type(p->arena, c->at, rf_basic_type(RF_C_CHAR)));
    return rf_typed_binary(p, c->at, RF_OP_ADD, start,
                           rf_typed_integer(p, c->at, RF_C_LONG, offset));
}

// An assignment keeps the elements' type, so it is faster than moving bytes.
static rf_expr *move_memory(call *c) {
    rf_parser *p = c->p;
    rf_typed_check_count(c->at, 3, c->count);
    bool copies = rf_word_among(c->name, "memcpy");
    for (int i = 0; i <= copies; i++) c->arguments[i] = widened_to_whole(c, c->arguments[i]);
    int64_t count = whole_elements(c, copies);
    if (!count) return move_any_amount(c);
    const rf_ctype *array = rf_array_type(p->arena, c->at, element_of(c->arguments[0]), count);
    const rf_ctype *pointer = rf_pointer_type(p->arena, c->at, array);
    rf_expr *sides[2] = {0};
    for (int i = 0; i <= copies; i++)
        sides[i] = rf_typed_dereference(p, c->at, rf_typed_cast(p, c->arguments[i], pointer));
    return rf_typed_cast(p, rf_typed_node(p, RF_EXPR_ASSIGN, c->at, array, sides[0], sides[1]),
                         rf_pointer_type(p->arena, c->at, rf_basic_type(RF_C_VOID)));
}

static rf_expr *unknown_size(call *c) { return rf_typed_integer(c->p, c->at, RF_C_ULONG, -1); }

// ---- Names

static bool find_exactly(const char *name, meaning *out) {
    static const struct {
        const char *names;
        rf_expr *(*form)(call *);
    } forms[] = {{"abs labs llabs fabs cabs", absolute},
                 {"complex CMPLX CMPLXF", make_complex},
                 {"inf huge_val nan", special_value},
                 {"clz clzl clzll ctz ctzl ctzll popcount popcountl popcountll", count_bits},
                 {"object_size", unknown_size},
                 {"memcpy memset", move_memory}};
    *out = (meaning){0};
    for (int i = 0; i < RF_LEN(forms); i++)
        if (rf_word_among(name, forms[i].names)) return (out->form = forms[i].form);
    if (rf_word_among(name, "nearbyint")) name = "rint";
    for (int op = 0; op < RF_OP_COUNT; op++)
        if (rf_ops[op].function && !strcmp(rf_ops[op].function, name))
            return (out->operation = &rf_ops[op]);
    return false;
}

static bool find_shipped(const char *name, meaning *out) {
    const char *sources[] = {rf_source_front_builtins,
                             name[0] == 'c' ? rf_source_front_complex : rf_source_front_math};
    for (int i = 0; i < RF_LEN(sources); i++)
        if (shipped(sources[i], name, RF_F64)) return (out->source = sources[i]);
    return false;
}

static bool strip_prefix(call *c, const char *prefix) {
    if (strncmp(c->name, prefix, strlen(prefix)) != 0) return false;
    rename_call(c, "", c->name + strlen(prefix));
    return true;
}

// Apple's headers make isnan into __inline_isnanf and its like, and memcpy into a call of
// __builtin___memcpy_chk, with the room that there is as one more argument.
static void undo_apples_macros(call *c) {
    if (strip_prefix(c, "__inline_") ||
        (rf_word_among(c->name, "__fpclassifyf __fpclassifyd __fpclassifyl") &&
         strip_prefix(c, "__"))) {
        if (c->name[0]) c->name[strlen(c->name) - 1] = '\0';
    } else if (rf_word_among(c->name, "__memcpy_chk __memset_chk")) {
        strip_prefix(c, "__");
        *strchr(c->name, '_') = '\0';
        c->count -= c->count > 0;
    }
}

// Whether an included file's <tgmath.h> covers the name.
static bool has_generic_macro(const call *c) {
    static const char mark[] = "rf_type_generic_";
    return rf_dict_get(&c->p->module->scope.symbols, mark, strlen(mark)) &&
           !rf_word_among(c->name,
                          "cabs cacos casin catan ccos csin ctan cacosh casinh catanh ccosh "
                          "csinh ctanh cexp clog cpow csqrt");
}

// Sets the call's name and suffix. Shipped sources come last, since they must be read to be asked.
static bool resolve(call *c, meaning *out) {
    if (c->at->kind != RF_TOKEN_WORD || c->at->length >= NAME_BYTES) return false;
    memcpy(c->name, c->at->text, (size_t)c->at->length);
    if (c->p->module->is_shipped) strip_prefix(c, "rf_");
    c->is_generic |= strip_prefix(c, "__tg_") || c->p->in_map || c->p->module->is_shipped;
    if (strip_prefix(c, "__builtin_") && rf_word_among(c->name, "fpclassify"))
        rename_call(c, "", "classify");
    undo_apples_macros(c);
    if (!c->name[0]) return false;
    if (c->p->in_map && rf_word_among(c->name, "isinf_sign")) rename_call(c, "", "isinf");
    c->is_generic |=
        !strncmp(c->name, "is", 2) || rf_word_among(c->name, "signbit fpclassify classify");

    c->is_generic |= has_generic_macro(c);

    char stem[NAME_BYTES] = {0};
    size_t length = strlen(c->name);
    bool has_suffix = length > 1 && strchr("fl", c->name[length - 1]);
    if (has_suffix) memcpy(stem, c->name, length - 1);
    if (find_exactly(c->name, out)) return true;
    if (c->p->module->is_shipped && rf_word_among(c->name, "chain"))
        return (out->operation = &rf_ops[RF_OP_CHAIN]);
    if (!has_suffix || !find_exactly(stem, out)) {
        if (find_shipped(c->name, out)) return true;
        if (!has_suffix || !find_shipped(stem, out)) return false;
    }
    c->suffix = c->name[length - 1];
    c->name[length - 1] = '\0';
    return true;
}

bool rf_builtin_exists(const rf_parser *p, const rf_token *name) {
    // Uncalled, these are words that people give to variables.
    if (rf_token_among(name, "inf nan complex classify expect parity") &&
        !rf_token_is(name + 1, "("))
        return false;
    return resolve(&(call){.p = (rf_parser *)p, .at = name}, &(meaning){0});
}

// ---- Calls

static rf_expr *call_shipped(call *c, const char *source) {
    const rf_signature *signature = shipped(source, c->name, RF_F64)->type->signature;
    rf_typed_check_count(c->at, signature->params.count, c->count);
    unsigned deciding = 0;
    for (int i = 0; i < c->count; i++)
        if (rf_part_type(signature->params.at[i]->type->dtype) == RF_F64) deciding |= 1U << i;
    rf_operand_type type = deciding ? precision(c, deciding) : (rf_operand_type){RF_F64, false};
    bool widens = rf_is_half(type.type) && source != rf_source_front_builtins;
    rf_expr *e = rf_typed_call(c->p, c->at, shipped(source, c->name, widens ? RF_F32 : type.type),
                               c->count, c->arguments);
    if (widens && e->type->dtype == RF_F32) e = rf_typed_cast(c->p, e, rf_ctype_of(type.type));
    return as_weak_as(c, type, e->type->dtype == RF_BOOL ? rf_typed_truth(c->p, e) : e);
}

static rf_expr *call_operation(call *c, const rf_op_info *operation) {
    rf_typed_check_count(c->at, operation->arity, c->count);
    rf_op op = (rf_op)(operation - rf_ops);
    rf_operand_type type = precision(c, ~0U);
    if (op == RF_OP_NEXTAFTER && rf_is_half(type.type)) {
        rename_call(c, "", "nextafter_half");
        return call_shipped(c, rf_source_front_builtins);
    }
    const rf_ctype *real = rf_ctype_of(type.type);
    rf_expr *operands[3] = {0};
    for (int i = 0; i < c->count; i++) operands[i] = rf_typed_cast(c->p, number(c, i), real);
    rf_expr *e = rf_typed_operation(c->p, c->at, op, real, operands[0], operands[1]);
    e->c = operands[2];
    return as_weak_as(c, type, e);
}

// A generic function of real numbers stands for its complex namesake if it is given any.
static bool needs_namesake(const call *c, const meaning *m) {
    if (!c->is_generic || c->suffix || m->form) return false;
    if (m->source && c->name[0] == 'c' && !rf_word_among(c->name, "classify")) return false;
    for (int i = 0; i < c->count; i++)
        if (rf_is_complex(c->arguments[i]->type->dtype)) return true;
    return false;
}

rf_expr *rf_builtin_call(rf_parser *p, const rf_token *name, bool is_generic, int count,
                         rf_expr **arguments) {
    call c = {.p = p, .at = name, .is_generic = is_generic, .count = count, .arguments = arguments};
    meaning m;
    if (!resolve(&c, &m)) rf_parse_unknown(p, name);
    if (needs_namesake(&c, &m)) {
        rename_call(&c, "c", c.name);
        if (!find_shipped(c.name, &m))
            rf_error_at(name,
                        "'%s' is not defined for complex numbers; apply it to creal and cimag",
                        c.name + 1);
    }
    if (m.form) return m.form(&c);
    return m.source ? call_shipped(&c, m.source) : call_operation(&c, m.operation);
}

rf_expr *rf_builtin_divide(rf_parser *p, const rf_token *at, const rf_ctype *type, rf_expr *a,
                           rf_expr *b) {
    rf_function *divide = shipped(rf_source_front_complex, "cdiv", rf_part_type(type->dtype));
    return rf_typed_call(p, at, divide, 2, (rf_expr *[]){a, b});
}
