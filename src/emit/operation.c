// Prints the instructions that do not steer control, one part of a value at a time.
#include <assert.h>
#include <string.h>

#include "emit/printer.h"
#include "ir/build.h"

// ---- Moving lanes

typedef struct {
    const char *part;
    int lane;
} lane_source;

static lane_source lane_of(rf_held x, int lane) {
    return (lane_source){x.parts[lane / x.lanes], lane % x.lanes};
}

static const char *define_list(rf_printer *p, rf_dtype type, int lanes, const char *const *items) {
    rf_text list = {.arena = p->arena};
    for (int i = 0; i < lanes; i++) rf_text_printf(&list, i ? ", %s" : "%s", items[i]);
    const char *spelling = p->dialect->vector_value ? p->dialect->vector_value : "{$0}";
    rf_blanks blanks = {.type = type, .lanes = lanes, .operands = {list.data}};
    return rf_define(p, type, lanes, rf_fill(p, spelling, blanks));
}

static const char *read_lane(rf_printer *p, lane_source s) {
    const char *spelling = p->dialect->vector_lane ? p->dialect->vector_lane : "$0[$i]";
    return rf_fill(p, spelling, (rf_blanks){.axis = s.lane, .operands = {s.part}});
}

// One part, made of lanes of parts like those of x.
static const char *shuffle(rf_printer *p, rf_held x, const lane_source *sources, int lanes) {
    const char *first = sources[0].part, *second = first, *items[RF_MAX_LANES];
    bool unmoved = lanes == x.lanes, from_two = true;
    rf_text order = {.arena = p->arena};
    for (int i = 0; i < lanes; i++) {
        lane_source s = sources[i];
        if (second == first) second = s.part;
        from_two &= s.part == first || s.part == second;
        unmoved &= s.part == first && s.lane == i;
        rf_text_printf(&order, ", %d", s.lane + (s.part == first ? 0 : x.lanes));
        items[i] = read_lane(p, s);
    }
    if (unmoved) return first;
    if (lanes == 1) return rf_define(p, x.type, 1, items[0]);
    if (!from_two || !p->dialect->simd) return define_list(p, x.type, lanes, items);
    return rf_define(p, x.type, lanes,
                     rf_format(p, "__builtin_shufflevector(%s, %s%s)", first, second, order.data));
}

// Lanes first, first + step, ... of x, `total` in all, in parts of `lanes`.
static rf_held pick(rf_printer *p, rf_held x, int first, int step, int total, int lanes) {
    rf_held out = {x.type, lanes, total / lanes, RF_NEW(p->arena, const char *, (size_t)total)};
    for (int k = 0; k < out.count; k++) {
        lane_source sources[RF_MAX_LANES] = {0};
        for (int i = 0; i < lanes; i++) sources[i] = lane_of(x, first + (k * lanes + i) * step);
        out.parts[k] = shuffle(p, x, sources, lanes);
    }
    return out;
}

static rf_held regroup(rf_printer *p, rf_held x, int lanes) {
    return lanes == x.lanes ? x : pick(p, x, 0, 1, x.count * x.lanes, lanes);
}

static rf_held print_pick(rf_printer *p, const rf_instr *instr, rf_held x) {
    int lanes = rf_part_lanes(p->dialect, x.type, instr->lanes);
    rf_held out = pick(p, x, rf_ir_pick_first(instr), rf_ir_pick_step(instr), instr->lanes, lanes);
    if (lanes == 1 && out.type != instr->type) {
        out.type = RF_BOOL;
        out.parts[0] = rf_define(p, RF_BOOL, 1, out.parts[0]);
    }
    return out;
}

static rf_held print_zip(rf_printer *p, const rf_instr *instr, const rf_held *x) {
    rf_held out = rf_new_held(p, instr->type, instr->lanes);
    for (int k = 0; k < out.count; k++) {
        lane_source sources[RF_MAX_LANES] = {0};
        for (int i = 0; i < out.lanes; i++) sources[i] = lane_of(x[i % 2], (k * out.lanes + i) / 2);
        out.parts[k] = shuffle(p, x[0], sources, out.lanes);
    }
    return out;
}

// SPLAT, PACK or LANE_ID.
static rf_held print_vector(rf_printer *p, const rf_instr *instr, const rf_held *x) {
    rf_held out = rf_new_held(p, instr->type, instr->lanes);
    bool splats = instr->op == RF_OP_SPLAT;
    for (int k = 0; k < out.count; k++) {
        const char *items[RF_MAX_LANES];
        for (int i = 0; i < out.lanes; i++) {
            int lane = k * out.lanes + i;
            items[i] = instr->arg_count ? x[splats ? 0 : lane].parts[0] : rf_format(p, "%d", lane);
            if (out.type != instr->type) items[i] = rf_format(p, "-%s", items[i]);
        }
        out.parts[k] = splats && k ? out.parts[0] : define_list(p, out.type, out.lanes, items);
    }
    return out;
}

// ---- Arithmetic

// Applies a spelling to each part of the operands, which are parted alike.
static rf_held map(rf_printer *p, rf_op op, const char *spelling, rf_dtype type, int count,
                   const rf_held *x) {
    rf_held out = {type, x->lanes, x->count, RF_NEW(p->arena, const char *, (size_t)x->count)};
    rf_blanks blanks = {.op = op, .type = type, .from = x->type, .lanes = x->lanes};
    for (int k = 0; k < out.count; k++) {
        for (int i = 0; i < count; i++) blanks.operands[i] = x[i].parts[k];
        out.parts[k] = rf_define(p, type, out.lanes, rf_fill(p, spelling, blanks));
    }
    return out;
}

static rf_held convert(rf_printer *p, rf_held x, rf_dtype to) {
    int total = x.count * x.lanes, lanes = rf_part_lanes(p->dialect, to, total);
    const char *spelling = rf_find_spelling(p->dialect, RF_OP_CAST, to, x.type, total);
    if (!spelling) spelling = total == 1 ? "($t)$0" : "__builtin_convertvector($0, $t)";
    if (lanes < x.lanes) x = regroup(p, x, lanes);
    return regroup(p, map(p, RF_OP_CAST, spelling, to, 1, &x), lanes);
}

static rf_held resize_mask(rf_printer *p, rf_held mask, rf_dtype like) {
    for (size_t size; (size = rf_dtype_size(mask.type)) != rf_dtype_size(like);)
        mask = convert(p, mask,
                       rf_integer_type(size < rf_dtype_size(like) ? 2 * size : size / 2, true));
    return mask;
}

static rf_held print_bitcast(rf_printer *p, rf_held x, rf_dtype to) {
    bool plain = x.lanes > 1 || !(RF_TYPES_REAL & (1u << x.type | 1u << to));
    const char *spelling =
        plain ? "($t)$0" : rf_find_spelling(p->dialect, RF_OP_BITCAST, to, x.type, 1);
    return map(p, RF_OP_BITCAST, spelling, to, 1, &x);
}

// Signed overflow is undefined, and C computes a narrow scalar as a signed int.
static const char *wrapping(rf_printer *p, rf_op op, rf_held x) {
    size_t size = rf_dtype_size(x.type);
    const char *as =
        rf_type_name(p, rf_integer_type(x.lanes == 1 && size < 4 ? 4 : size, false), x.lanes);
    if (op == RF_OP_NEG) return rf_format(p, "($t)-(%s)$0", as);
    return rf_format(p, "($t)((%s)$0 %s (%s)$1)", as, rf_ops[op].symbol, as);
}

// NULL if there is none, which can be so only for vectors.
static const char *spell(rf_printer *p, rf_op op, rf_held x) {
    const char *spelling = rf_find_spelling(p->dialect, op, x.type, 0, x.lanes);
    if (spelling) return spelling;
    const rf_op_info *info = &rf_ops[op];
    bool scalar = x.lanes == 1;
    if (op == RF_OP_SELECT) return scalar ? "$0 ? $1 : $2" : "($t)($0 & ($a)$1 | ~$0 & ($a)$2)";
    if (op == RF_OP_NOT && x.type == RF_BOOL) return "!$0";
    if (info->function && scalar)
        return rf_format(p, "%s(%.*s)", p->dialect->math, 4 * info->arity - 2, "$0, $1, $2");
    if (!info->symbol) return NULL;
    bool overflows =
        op == RF_OP_ADD || op == RF_OP_SUB || op == RF_OP_MUL || op == RF_OP_NEG || op == RF_OP_SHL;
    if (overflows && rf_is_integer(x.type)) return wrapping(p, op, x);
    if (info->arity == 1) return rf_format(p, "%s$0", info->symbol);
    bool gives_mask = info->takes == RF_CLASS_COMPARED && !scalar;
    return rf_format(p, gives_mask ? "($t)($0 %s $1)" : "$0 %s $1", info->symbol);
}

static rf_held lane_by_lane(rf_printer *p, rf_op op, const rf_held *x) {
    rf_held out = rf_new_held(p, x->type, x->count * x->lanes);
    const char *spelling = spell(p, op, (rf_held){.type = x->type, .lanes = 1});
    assert(spelling);
    rf_blanks blanks = {.op = op, .type = x->type, .from = x->type, .lanes = 1};
    for (int k = 0; k < out.count; k++) {
        for (int i = 0; i < rf_ops[op].arity; i++)
            blanks.operands[i] = rf_format(p, "%s[l]", x[i].parts[k]);
        out.parts[k] = rf_define(p, out.type, out.lanes, "{0}");
        rf_print_line(p, "for (int l = 0; l < %d; l++) %s[l] = %s;", out.lanes, out.parts[k],
                      rf_fill(p, spelling, blanks));
    }
    return out;
}

static rf_held print_lanewise(rf_printer *p, const rf_instr *instr, rf_held *x) {
    rf_op op = instr->op;
    rf_held last = x[instr->arg_count - 1];
    const char *spelling = spell(p, op, last);
    if (!spelling) return lane_by_lane(p, op, x);
    if (instr->lanes == 1) return map(p, op, spelling, instr->type, instr->arg_count, x);
    if (op == RF_OP_SELECT) x[0] = resize_mask(p, x[0], last.type);
    if (rf_ops[op].takes != RF_CLASS_COMPARED)
        return map(p, op, spelling, last.type, instr->arg_count, x);
    rf_dtype mask_type = rf_integer_type(rf_dtype_size(last.type), true);
    return resize_mask(p, map(p, op, spelling, mask_type, 2, x), p->mask_type);
}

static rf_held print_any(rf_printer *p, rf_held mask) {
    rf_text all = {.arena = p->arena};
    for (int k = 0; k < mask.count; k++) rf_text_printf(&all, k ? " | %s" : "%s", mask.parts[k]);
    rf_blanks blanks = {.type = RF_BOOL, .from = mask.type, .lanes = mask.lanes};
    blanks.operands[0] = rf_define(p, mask.type, mask.lanes, all.data);
    const char *spelling = rf_find_spelling(p->dialect, RF_OP_ANY, mask.type, 0, mask.lanes);
    rf_held out = rf_new_held(p, RF_BOOL, 1);
    out.parts[0] = rf_define(p, RF_BOOL, 1, rf_fill(p, spelling, blanks));
    return out;
}

// ---- Memory and threads

static rf_held full_mask(rf_printer *p, rf_held like) {
    rf_dtype type = rf_integer_type(rf_dtype_size(like.type), true);
    rf_held mask = rf_new_held(p, type, like.count * like.lanes);
    for (int k = 0; k < mask.count; k++)
        mask.parts[k] = rf_format(p, "(~(%s){0})", rf_type_name(p, type, mask.lanes));
    return mask;
}

static rf_held print_access(rf_printer *p, const rf_instr *instr, const rf_held *args) {
    rf_held out = rf_new_held(p, instr->object->type, instr->lanes), index = args[0], x[4];
    bool stores = instr->op == RF_OP_STORE, gathers = index.lanes > 1;
    bool masked = rf_is_masked_access(instr);
    int count = 1;
    if (masked || gathers)
        x[count++] =
            masked ? resize_mask(p, args[instr->arg_count - 1], out.type) : full_mask(p, out);
    for (int i = 1; i < instr->arg_count - masked; i++) x[count++] = args[i];
    if (gathers) x[count++] = regroup(p, index, out.lanes);
    rf_dtype from = gathers ? index.type : masked ? RF_BOOL : 0;
    const char *spelling = rf_find_spelling(p->dialect, instr->op, out.type, from, out.lanes);
    bool fills_register = out.lanes * (int)rf_dtype_size(out.type) == p->dialect->vector_bytes;
    if (stores && !from && fills_register && instr->object->passing && p->dialect->streaming_store)
        spelling = p->dialect->streaming_store;
    if (instr->op == RF_OP_ATOMIC_ADD && rf_is_integer(out.type) && p->dialect->atomic_load &&
        rf_ir_is_const(instr->args[1]) && !instr->args[1]->bits)
        spelling = p->dialect->atomic_load;
    if (!spelling) {
        assert(out.lanes == 1 && !rf_is_atomic_op(instr->op));
        spelling = stores ? "$0 = $1" : "$0";
    }
    const char *object = p->objects[instr->object->id], *first = gathers ? "0" : index.parts[0];
    rf_blanks blanks = {.op = instr->op,
                        .type = out.type,
                        .lanes = out.lanes,
                        .axis = instr->object->whole_lines ? 2 : instr->object->passing,
                        .space = instr->object->space};
    for (int k = 0; k < out.count; k++) {
        // An offset from the address, unlike a sum with the index, cannot wrap.
        blanks.operands[0] = k && !gathers
                                 ? rf_format(p, "(%s + %s)[%d]", object, first, k * out.lanes)
                                 : rf_format(p, "%s[%s]", object, first);
        for (int i = 1; i < count; i++) blanks.operands[i] = x[i].parts[k];
        const char *text = rf_fill(p, spelling, blanks);
        if (stores)
            rf_print_line(p, "%s;", text);
        else
            out.parts[k] = rf_define(p, out.type, out.lanes, text);
    }
    return out;
}

static rf_held print_thread_operation(rf_printer *p, const rf_instr *instr, const rf_held *x) {
    rf_held out = rf_new_held(p, instr->type ? instr->type : RF_I32, instr->lanes);
    rf_blanks blanks = {
        .type = out.type, .from = x->type, .lanes = out.lanes, .axis = (int)instr->bits};
    for (int i = 0; i < instr->arg_count; i++) blanks.operands[i] = x[i].parts[0];
    const char *text =
        rf_fill(p, rf_find_spelling(p->dialect, instr->op, out.type, x->type, out.lanes), blanks);
    if (instr->type)
        out.parts[0] = rf_define(p, out.type, out.lanes, text);
    else
        rf_print_line(p, "%s;", text);
    return out;
}

// The format is the user's: nothing in it may end the literal, or form a trigraph.
static void print_printf(rf_printer *p, const rf_instr *instr, const rf_held *x) {
    rf_text call = {.arena = p->arena};
    rf_text_printf(&call, "%s(\"", rf_find_spelling(p->dialect, RF_OP_PRINT, RF_I32, 0, 1));
    for (const unsigned char *c = (const unsigned char *)instr->text; *c; c++)
        rf_text_printf(&call, *c < ' ' || *c > '~' || strchr("\"\\?", *c) ? "\\%03o" : "%c", *c);
    rf_text_puts(&call, "\"");
    for (int i = 0; i < instr->arg_count; i++) rf_text_printf(&call, ", %s", x[i].parts[0]);
    rf_print_line(p, "%s);", call.data);
}

static rf_held print(rf_printer *p, const rf_instr *instr, rf_held *x) {
    if (rf_ops[instr->op].arity) return print_lanewise(p, instr, x);
    if (instr->object) return print_access(p, instr, x);
    switch (instr->op) {
    case RF_OP_CAST: return convert(p, x[0], instr->type);
    case RF_OP_BITCAST: return print_bitcast(p, x[0], instr->type);
    case RF_OP_SPLAT:
    case RF_OP_PACK:
    case RF_OP_LANE_ID: return print_vector(p, instr, x);
    case RF_OP_PICK: return print_pick(p, instr, x[0]);
    case RF_OP_ZIP: return print_zip(p, instr, x);
    case RF_OP_ANY: return print_any(p, x[0]);
    case RF_OP_PRINT: print_printf(p, instr, x); return (rf_held){0};
    default: return print_thread_operation(p, instr, x);
    }
}

void rf_print_operation(rf_printer *p, const rf_instr *instr) {
    rf_held *x = RF_NEW(p->arena, rf_held, (size_t)instr->arg_count + 1);
    for (int i = 0; i < instr->arg_count; i++) x[i] = rf_held_value(p, instr->args[i]);
    p->values[instr->id] = print(p, instr, x);
}
