// Numbers, characters and strings.
#include <errno.h>
#include <stdlib.h>

#include "front/typing.h"

static _Noreturn void malformed(const rf_token *token) {
    rf_error_at(token, "'%.*s' is not a number that C can read", RF_SPELLING(token));
}

static bool is_hexadecimal(const char *text) { return text[0] == '0' && text[1] == 'x'; }

static rf_expr *integer(rf_parser *p, const rf_token *token, const char *text) {
    bool is_binary = text[0] == '0' && text[1] == 'b';
    char *suffix;
    errno = 0;
    uint64_t value = strtoull(is_binary ? text + 2 : text, &suffix, is_binary ? 2 : 0);
    if (errno)
        rf_error_at(token, "this integer does not fit 64 bits; write it as a floating number");
    rf_token rest = {.kind = RF_TOKEN_WORD, .text = suffix, .length = (int)strlen(suffix)};
    if (*suffix && !rf_token_among(&rest, "u l ul lu ll ull llu")) malformed(token);
    bool is_unsigned = strchr(suffix, 'u') != NULL;
    int kind = RF_C_INT + 2 * (rest.length - is_unsigned);
    for (; kind < RF_C_ULLONG; kind++) {
        rf_dtype type = rf_basic_type((rf_ckind)kind)->dtype;
        bool is_allowed = rf_is_signed(type) ? !is_unsigned : is_unsigned || text[0] == '0';
        if (is_allowed &&
            value <= UINT64_MAX >> (64 - 8 * rf_dtype_size(type) + rf_is_signed(type)))
            break;
    }
    if (p->in_map && value <= INT64_MAX) kind = RF_C_LONG;
    return rf_typed_integer(p, token, (rf_ckind)kind, (int64_t)value);
}

static rf_expr *floating(rf_parser *p, const rf_token *token, const char *text) {
    static const struct {
        const char *suffix;
        rf_ckind kind;
    } kinds[] = {{"", RF_C_DOUBLE},    {"f", RF_C_FLOAT},   {"l", RF_C_LONG_DOUBLE},
                 {"f16", RF_C_HALF},   {"f32", RF_C_FLOAT}, {"f64", RF_C_DOUBLE},
                 {"bf16", RF_C_BFLOAT}};
    char *suffix;
    void *locale = rf_locale_enter();
    float single = strtof(text, NULL);
    double value = strtod(text, &suffix);
    rf_locale_leave(locale);
    for (int i = 0; i < RF_LEN(kinds); i++)
        if (!strcmp(suffix, kinds[i].suffix))
            return rf_typed_float(p, token, kinds[i].kind,
                                  kinds[i].kind == RF_C_FLOAT ? single : value);
    malformed(token);
}

static rf_expr *number(rf_parser *p, const rf_token *token) {
    char *text = RF_NEW(p->arena, char, (size_t)token->length + 1), *end = text;
    int imaginary_marks = 0;
    for (int i = 0; i < token->length; i++) {
        char c = token->text[i];
        if (c >= 'A' && c <= 'Z') c = (char)(c - 'A' + 'a');
        if (c == 'i' || c == 'j')
            imaginary_marks++;
        else
            *end++ = c;
    }
    if (imaginary_marks > 1 ||
        (imaginary_marks && (token->text[token->length - 1] | 0x20) < 'a' && !strchr(text, 'f')))
        malformed(token);
    if (!imaginary_marks && !strpbrk(text, is_hexadecimal(text) ? ".p" : ".e"))
        return integer(p, token, text);
    rf_expr *e = floating(p, token, text);
    if (imaginary_marks) {
        const rf_ctype *type = rf_complex_type(e->type);
        e->bits[1] = rf_scalar_cast(e->bits[0], e->type->dtype, rf_part_type(type->dtype));
        e->bits[0] = 0;
        e->type = type;
    }
    return e;
}

// ---- Characters and strings

typedef RF_LIST(uint32_t) code_units;

static const rf_ctype *unit_type(const rf_token *token) {
    if (token->text[0] == 'u' && token->text[1] != '8') return rf_basic_type(RF_C_USHORT);
    if (token->text[0] == 'U') return rf_basic_type(RF_C_UINT);
    if (token->text[0] == 'L') return rf_ctype_of(rf_integer_type(sizeof(wchar_t), WCHAR_MIN < 0));
    return rf_basic_type(RF_C_CHAR);
}

static uint32_t digits(const char **at, uint32_t base, int most) {
    static const char all[] = "0123456789abcdef";
    uint32_t value = 0;
    for (; most > 0; most--, ++*at) {
        const char *digit = memchr(all, **at >= 'A' ? **at | 0x20 : **at, base);
        if (!digit) break;
        value = value * base + (uint32_t)(digit - all);
    }
    return value;
}

// What follows a backslash, other than a universal character name.
static uint32_t escape(const char **at) {
    static const char letters[] = "abfnrtve", meanings[] = "\a\b\f\n\r\t\v\033";
    if (**at >= '0' && **at <= '7') return digits(at, 8, 3);
    char c = *(*at)++;
    if (c == 'x') return digits(at, 16, INT32_MAX);
    const char *letter = strchr(letters, c);
    return (unsigned char)(letter ? meanings[letter - letters] : c);
}

static uint32_t decode_utf8(const char **at) {
    uint32_t point = (unsigned char)*(*at)++;
    if (point >= 0xc0) point &= point >= 0xf0 ? 0x07 : point >= 0xe0 ? 0x0f : 0x1f;
    while ((**at & 0xc0) == 0x80) point = point << 6 | (*(*at)++ & 0x3f);
    return point;
}

static void encode(rf_arena *arena, code_units *units, uint32_t point, size_t size) {
    if (size == 2 && point > 0xffff) {
        RF_PUSH(arena, *units, 0xd800 + ((point - 0x10000) >> 10));
        point = 0xdc00 + (point & 0x3ff);
    }
    int trailing = size > 1 ? 0 : (point > 0x7f) + (point > 0x7ff) + (point > 0xffff);
    RF_PUSH(arena, *units, (trailing ? 0xff80U >> trailing & 0xff : 0) | point >> 6 * trailing);
    while (trailing--) RF_PUSH(arena, *units, 0x80 | (point >> 6 * trailing & 0x3f));
}

static void unquote(rf_arena *arena, const rf_token *token, size_t size, code_units *units) {
    const char *end = token->text + token->length - 1, *at = token->text;
    while (*at != *end) at++;
    for (at++; at < end;) {
        if (at[0] == '\\' && (at[1] == 'u' || at[1] == 'U')) {
            at += 2;
            encode(arena, units, digits(&at, 16, at[-1] == 'u' ? 4 : 8), size);
        } else if (at[0] == '\\') {
            at++;
            RF_PUSH(arena, *units, escape(&at));
        } else {
            if (size == 1)
                RF_PUSH(arena, *units, (unsigned char)*at++);
            else
                encode(arena, units, decode_utf8(&at), size);
        }
    }
}

static rf_expr *character(rf_parser *p, const rf_token *token) {
    const rf_ctype *type = unit_type(token);
    code_units units = {0};
    unquote(p->arena, token, rf_dtype_size(type->dtype), &units);
    if (!units.count) rf_error_at(token, "there is no character between these quotes");
    if (type->kind != RF_C_CHAR) return rf_typed_integer(p, token, type->kind, units.at[0]);
    uint32_t value = 0;
    for (int i = 0; i < units.count; i++) value = value << 8 | (units.at[i] & 0xff);
    return rf_typed_integer(p, token, RF_C_INT, units.count == 1 ? (char)value : (int32_t)value);
}

static rf_expr *string(rf_parser *p) {
    const rf_token *first = p->token;
    const rf_ctype *type = unit_type(first);
    for (const rf_token *t = first; t->kind == RF_TOKEN_STRING && type->kind == RF_C_CHAR; t++)
        type = unit_type(t);
    size_t size = rf_dtype_size(type->dtype);
    code_units units = {0};
    while (p->token->kind == RF_TOKEN_STRING) unquote(p->arena, p->token++, size, &units);
    char *bytes = rf_alloc(p->arena, (size_t)units.count + 1, size);
    for (int i = 0; i < units.count; i++) memcpy(bytes + (size_t)i * size, &units.at[i], size);
    return rf_typed_string(p, first, type, bytes, units.count + 1);
}

rf_expr *rf_parse_literal(rf_parser *p) {
    if (p->token->kind == RF_TOKEN_STRING) return string(p);
    const rf_token *token = p->token++;
    return rf_typed_weak(p,
                         token->kind == RF_TOKEN_NUMBER ? number(p, token) : character(p, token));
}
