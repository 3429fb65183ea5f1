// printf and its kin, as one format whose conversions fit the IR's operands (see rf_ir_say).
#include "front/typing.h"
#include "front/walk.h"

enum { MAX_OPERANDS = 32 }; // As CUDA has it.

typedef struct {
    rf_parser *p;
    rf_expr *call; // Its arguments become the operands.
    int count, taken;
    rf_expr *stream;
    rf_text out;
} formatter;

const char *rf_literal_text(const rf_expr *e) {
    e = e->kind == RF_EXPR_ADDRESS ? e->a : e;
    bool is_string = e->kind == RF_EXPR_VARIABLE && e->variable->bytes;
    return is_string && e->type->base->kind == RF_C_CHAR ? e->variable->bytes : NULL;
}

static rf_expr *take(formatter *f) {
    if (f->taken == f->count) rf_error_at(f->call->token, "this needs more arguments");
    return f->call->arguments[f->taken++];
}

static const char *take_text(formatter *f) {
    const rf_expr *e = take(f);
    if (!rf_literal_text(e))
        rf_error_at(e->token, "a device can print only text that is written in quotes here");
    return rf_literal_text(e);
}

// `options` are the flags, width and precision.
static void put_string(formatter *f, const char *options, int length) {
    rf_text spec = {.arena = f->p->arena}, padded = spec;
    rf_text_printf(&spec, "%%%.*ss", length, options);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    rf_text_printf(&padded, spec.data, take_text(f));
#pragma GCC diagnostic pop
    for (size_t i = 0; i < padded.length; i++) {
        rf_text_put(&f->out, &padded.data[i], 1);
        if (padded.data[i] == '%') rf_text_puts(&f->out, "%");
    }
}

static rf_expr *integer_operand(formatter *f, rf_expr *e, const rf_token *size, bool is_signed) {
    size_t bytes = rf_token_is(size, "hh")  ? sizeof(char)
                   : rf_token_is(size, "h") ? sizeof(short)
                   : size->length           ? sizeof(int64_t)
                                            : sizeof(int);
    e = rf_typed_cast(f->p, e, rf_ctype_of(rf_integer_type(bytes, is_signed)));
    if (bytes == sizeof(int64_t)) rf_text_puts(&f->out, "l"); // OpenCL has no "ll".
    if (bytes >= sizeof(int)) return e;
    return rf_typed_cast(f->p, e, rf_basic_type(is_signed ? RF_C_INT : RF_C_UINT));
}

static const char *after_digits(const formatter *f, const char *at) {
    size_t length = strspn(at, "0123456789");
    if (length > strlen("9999"))
        rf_error_at(f->call->token, "this width or precision is over the limit of 9999");
    return at + length;
}

// options = flag* digit* ("." digit*)?
static int options_length(const formatter *f, const char *options) {
    const char *end = after_digits(f, options + strspn(options, "-+ #0"));
    return (int)((*end == '.' ? after_digits(f, end + 1) : end) - options);
}

// conversion = "%" options size letter
static const char *conversion(formatter *f, const char *options) {
    int length = options_length(f, options);
    rf_token size = {.text = options + length, .length = (int)strspn(options + length, "hljztL")};
    char letter = size.text[size.length];
    if (letter == 's' && !size.length) {
        put_string(f, options, length);
        return size.text + 1;
    }
    if (!letter || !strchr("cdiouxXaAeEfFgG", letter))
        rf_error_at(f->call->token,
                    "a device cannot print '%%%.*s'; use conversions of numbers, "
                    "with their widths written out",
                    length + size.length + 1, options);
    if (f->call->argument_count == MAX_OPERANDS)
        rf_error_at(f->call->token, "this prints more than the limit of %d numbers; split it",
                    MAX_OPERANDS);
    rf_expr *e = rf_typed_number(f->p, take(f));
    bool is_integer = strchr("cdiouxX", letter) != NULL;
    if (is_integer != rf_ctype_is_integer(e->type))
        rf_error_at(e->token, "'%%%c' needs %s; cast this", letter,
                    is_integer ? "an integer" : "a floating number");
    rf_text_printf(&f->out, "%%%.*s", length, options);
    e = is_integer ? integer_operand(f, e, &size, strchr("cdi", letter) != NULL)
                   : rf_typed_cast(f->p, e, rf_basic_type(RF_C_DOUBLE));
    rf_text_put(&f->out, &letter, 1);
    f->call->arguments[f->call->argument_count++] = e;
    return size.text + size.length + 1;
}

static const char *format_of(formatter *f) {
    const rf_token *name = f->call->token;
    if (rf_token_is(name, "putchar")) return "%c";
    if (rf_token_is(name, "fputs")) return "%s";
    if (rf_token_among(name, "puts perror")) return "%s\n";
    if (rf_token_is(name, "fprintf")) f->stream = take(f);
    return take_text(f);
}

rf_expr *rf_typed_print(rf_parser *p, rf_expr *call) {
    formatter f = {.p = p, .call = call, .count = call->argument_count, .out.arena = p->arena};
    call->argument_count = 0;
    rf_text_puts(&f.out, "");
    for (const char *at = format_of(&f); *at;) {
        size_t plain = at[0] == '%' && at[1] == '%' ? 2 : strcspn(at, "%");
        rf_text_put(&f.out, at, plain);
        at = plain ? at + plain : conversion(&f, at + 1);
    }
    call->text = f.out.data;
    rf_expr *e = call;
    for (int i = f.count - 1; i >= f.taken; i--) // Those that are left over still run.
        if (rf_may_act(p->arena, call->arguments[i], true))
            e = rf_typed_comma(p, call->arguments[i], e);
    return f.stream && rf_may_act(p->arena, f.stream, false) ? rf_typed_comma(p, f.stream, e) : e;
}
