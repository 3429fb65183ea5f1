// Files and directives.
#include "front/preprocess.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "front/macro.h"

extern const char rf_source_front_headers[];

typedef struct {
    const rf_token *tokens;
    bool is_closed; // By #pragma once.
} file;

typedef struct {
    rf_arena *kept, *scratch;
    const char *root; // The path that the user gave.
    rf_macros macros;
    rf_dict files;   // By identity on the disk.
    rf_dict guarded; // The system's headers that have been read, and would do nothing again.
    const rf_token *headers;
    size_t bytes;
    int depth;
    file *reading;
    rf_runs waiting; // Not yet expanded, since a macro's arguments may span an #if.
    rf_runs out;
} preprocessor;

static void read_lines(preprocessor *pp, const rf_token *token);

// ---- Output

static void emit(preprocessor *pp, const rf_token *token) {
    if (!rf_token_is(token, "__extension__"))
        rf_runs_append(pp->scratch, &pp->out, (rf_run){token, token + 1});
}

static void emit_new(preprocessor *pp, rf_token token) {
    emit(pp, rf_clone(pp->scratch, &token, 1, sizeof token));
}

static rf_token *kept_output(const preprocessor *pp) {
    const rf_run *end = pp->out.at + pp->out.count;
    size_t count = 0;
    for (const rf_run *run = pp->out.at; run < end; run++) count += (size_t)(run->end - run->first);
    rf_token *tokens = RF_NEW(pp->kept, rf_token, count), *copy = tokens;
    for (const rf_run *run = pp->out.at; run < end; run++) {
        for (const rf_token *t = run->first; t != run->end; t++, copy++) {
            *copy = *t;
            if (t->text == t->origin->text + t->offset) continue; // That is kept already.
            copy->text = rf_clone_text(pp->kept, t->text, (size_t)t->length);
        }
    }
    return tokens;
}

static void pragma(preprocessor *pp, const rf_token *at, rf_run line) {
    const rf_token *kind = line.first++;
    if (kind == line.end) return;
    if (rf_token_is(kind, "once")) pp->reading->is_closed = true;
    if (rf_token_among(kind, "push_macro pop_macro"))
        rf_error_at(kind, "Rafter has no '%.*s'; use #undef and #define", RF_SPELLING(kind));
    if (!rf_token_among(kind, "omp acc pack")) return;
    rf_token whole = rf_token_like(at, RF_TOKEN_WORD, "_Pragma");
    whole.span = line.end[-1].offset + line.end[-1].span - at->offset;
    emit_new(pp, whole);
    emit_new(pp, rf_token_like(at, RF_TOKEN_PUNCTUATOR, "("));
    emit(pp, kind);
    rf_run rest = rf_macros_expand(&pp->macros, line);
    int depth = 0;
    for (const rf_token *t = rest.first; t != rest.end && depth >= 0; t++) {
        depth += rf_token_among(t, "( [ {") - rf_token_among(t, ") ] }");
        emit(pp, t);
    }
    if (depth) rf_error_at(kind, "the brackets of this pragma do not match");
    emit_new(pp, rf_token_like(line.end - 1, RF_TOKEN_PUNCTUATOR, ")"));
}

static const rf_token *end_of(const rf_token *tokens) {
    while (tokens->kind != RF_TOKEN_END) tokens++;
    return tokens;
}

// Takes the first token off the runs, or gives NULL.
static const rf_token *take(rf_runs *runs) {
    if (runs->count && runs->at->first == runs->at->end) runs->at++, runs->count--;
    return runs->count ? runs->at->first++ : NULL;
}

static void pragma_operator(preprocessor *pp, const rf_token *at, rf_runs *rest) {
    (void)take(rest);
    const rf_token *string = take(rest), *closing = take(rest);
    if (!closing || string->kind != RF_TOKEN_STRING || !rf_token_is(closing, ")"))
        rf_error_at(at, "_Pragma needs a string in brackets");
    const rf_token *line = rf_tokenize_string(pp->scratch, string);
    rf_run words = {line, end_of(line)};
    rf_macros_spend(&pp->macros, words);
    pragma(pp, at, words);
}

static void flush(preprocessor *pp) {
    rf_runs rest = rf_macros_expand_all(&pp->macros, pp->waiting);
    pp->waiting.count = 0;
    for (const rf_token *t; (t = take(&rest));) {
        if (rf_token_is(t, "_Pragma"))
            pragma_operator(pp, t, &rest);
        else
            emit(pp, t);
    }
}

// ---- Files

typedef struct {
    rf_arena *arena;
    rf_bytes bytes;
    const char *text;
} copying;

static void copy_text(void *context) {
    copying *job = context;
    char *text = rf_clone_text(job->arena, job->bytes.data, job->bytes.size);
    for (char *end = text; (end = strchr(end, '\r')); end++)
        if (end[1] != '\n') *end = '\n'; // As compilers read it.
    job->text = text;
}

static const rf_token *tokens_of(preprocessor *pp, const char *text, const char *path) {
    rf_origin origin = {text, rf_clone_text(pp->kept, path, strlen(path)), 1, .is_file = true};
    return rf_tokenize(pp->scratch, rf_clone(pp->kept, &origin, 1, sizeof origin));
}

static const rf_token *load(preprocessor *pp, const char *path) {
    copying job = {.arena = pp->kept};
    rf_status status = rf_file_read(path, &job.bytes);
    if (status != RF_OK) rf_abandon(status);
    status = rf_attempt(copy_text, &job);
    free(job.bytes.data);
    if (status != RF_OK) rf_abandon(status);
    if (strlen(job.text) != job.bytes.size)
        rf_abandon(rf_fail(RF_ERR_COMPILE, "%s is not C source; save it as UTF-8 text", path));
    static const char mark[] = "\xef\xbb\xbf";
    if (!strncmp(job.text, mark, strlen(mark))) job.text += strlen(mark);
    return tokens_of(pp, job.text, path);
}

static file *open_file(preprocessor *pp, const char *path) {
    struct stat about = {0};
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
        rf_abandon(rf_fail(RF_ERR_FILE, "%s is not a plain file", path));
    const uint64_t identity[] = {about.st_dev, about.st_ino};
    file *f = rf_dict_get(&pp->files, identity, sizeof identity);
    if (f) return f;
    pp->bytes += (size_t)about.st_size;
    if (pp->bytes > RF_MAX_SOURCE_BYTES)
        rf_abandon(rf_fail(RF_ERR_COMPILE,
                           "%s, with what it includes, is over the limit of 4 MiB; split it, or "
                           "pass large tables as arrays",
                           pp->root));
    f = RF_NEW(pp->scratch, file, 1);
    f->tokens = load(pp, path);
    rf_dict_set(&pp->files, pp->scratch, identity, sizeof identity, f);
    return f;
}

static void read_file(preprocessor *pp, file *f) {
    file *outer = pp->reading;
    rf_numbering numbering = pp->macros.numbering;
    pp->reading = f, pp->macros.numbering = (rf_numbering){0};
    if (!f->is_closed) read_lines(pp, f->tokens);
    pp->reading = outer, pp->macros.numbering = numbering;
}

static void read_system_header(preprocessor *pp, const char *name) {
    rf_text text = {.arena = pp->scratch};
    rf_text_printf(&text, "rf_including_%s",
                   strncmp(name, "rafter/", strlen("rafter/")) ? name : "rafter.h");
    for (char *c = text.data; (c = strpbrk(c, "./")); c++) *c = '_';
    rf_token flag = rf_token_like(pp->headers, RF_TOKEN_WORD, text.data);
    if (rf_dict_get(&pp->guarded, text.data, text.length)) return;
    if (strcmp(name, "assert.h") != 0)
        rf_dict_set(&pp->guarded, pp->scratch, text.data, text.length, text.data);
    rf_macro_define(&pp->macros, (rf_run){&flag, &flag + 1});
    read_lines(pp, pp->headers);
    rf_macro_forget(&pp->macros, &flag);
}

static bool is_system_header(const char *name) {
    static const char names[] =
        "assert.h complex.h ctype.h errno.h fenv.h float.h inttypes.h iso646.h limits.h locale.h "
        "math.h setjmp.h signal.h stdalign.h stdarg.h stdatomic.h stdbool.h stddef.h stdint.h "
        "stdio.h stdlib.h stdnoreturn.h string.h tgmath.h threads.h time.h uchar.h wchar.h "
        "wctype.h endian.h getopt.h malloc.h pthread.h strings.h unistd.h sys/param.h "
        "sys/resource.h sys/stat.h sys/time.h sys/types.h mpi.h omp.h openacc.h rafter.h "
        "rafter/kernel.h";
    return rf_word_among(name, names);
}

// One that is no part of the C library may include any that is.
static rf_headers headers_behind(const char *name) {
    bool is_foreign =
        !is_system_header(name) || rf_word_among(name, "mpi.h rafter.h rafter/kernel.h");
    return is_foreign ? RF_ALL_HEADERS : rf_predefined_header(name);
}

// The path of a file that another names, or NULL if there is none.
static const char *find_beside(rf_arena *arena, const char *neighbour, const char *name) {
    const char *slash = name[0] == '/' ? NULL : strrchr(neighbour, '/');
    rf_text path = {.arena = arena};
    rf_text_printf(&path, "%.*s%s", slash ? (int)(slash + 1 - neighbour) : 0, neighbour, name);
    return stat(path.data, &(struct stat){0}) == 0 ? path.data : NULL;
}

static const char *header_name(preprocessor *pp, const rf_token *at, rf_run line, bool *is_local) {
    if (line.first != line.end && line.first->kind == RF_TOKEN_WORD)
        line = rf_macros_expand(&pp->macros, line);
    const rf_token *t = line.first;
    *is_local = t != line.end && t->kind == RF_TOKEN_STRING && t->length > 2;
    if (*is_local) return rf_clone_text(pp->scratch, t->text + 1, (size_t)t->length - 2);
    rf_text name = {.arena = pp->scratch};
    if (t != line.end && rf_token_is(t, "<"))
        for (t++; t != line.end && !rf_token_is(t, ">"); t++)
            rf_text_put(&name, t->text, (size_t)t->length);
    if (t == line.end || !name.length) rf_error_at(at, "#include needs \"a file\" or <a header>");
    return name.data;
}

static void include(preprocessor *pp, const rf_token *at, rf_run line) {
    bool is_local;
    const char *name = header_name(pp, at, line, &is_local);
    const char *path = is_local ? find_beside(pp->scratch, at->origin->file, name) : NULL;
    if (!path && !is_system_header(name)) path = find_beside(pp->scratch, pp->root, name);
    if (!path && is_local && !is_system_header(name))
        rf_error_at(line.first,
                    "there is no file \"%.200s\" beside this one; give its path from here", name);
    if (++pp->depth > RF_MAX_NESTING)
        rf_error_at(at, "includes nest deeper than the limit of %d; does a file include itself?",
                    RF_MAX_NESTING);
    if (!path) pp->macros.headers |= headers_behind(name);
    if (path)
        read_file(pp, open_file(pp, path));
    else
        read_system_header(pp, name);
    pp->depth--;
}

// ---- Directives

// One #if, with its #elif and #else groups.
typedef struct {
    const rf_token *opening;
    bool is_active, is_decided, has_else;
} conditional;

typedef RF_LIST(conditional) conditionals;

static bool is_active(const conditionals *open) {
    return !open->count || open->at[open->count - 1].is_active;
}

static const rf_token *macro_name(const rf_token *directive, rf_run line) {
    if (line.first == line.end || line.first->kind != RF_TOKEN_WORD)
        rf_error_at(directive, "#%.*s needs the name of a macro", RF_SPELLING(directive));
    return line.first;
}

static bool holds(preprocessor *pp, const rf_token *directive, rf_run line) {
    if (rf_token_is(directive, "else")) return true;
    if (rf_token_among(directive, "if elif"))
        return rf_condition_holds(&pp->macros, directive, line);
    return rf_macro_exists(&pp->macros, macro_name(directive, line)) ==
           rf_token_among(directive, "ifdef elifdef");
}

// False if it is another kind of directive.
static bool branch(preprocessor *pp, conditionals *open, const rf_token *directive, rf_run line) {
    if (rf_token_among(directive, "if ifdef ifndef")) {
        conditional fresh = {directive, .is_decided = !is_active(open)};
        RF_PUSH(pp->scratch, *open, fresh);
    } else if (!rf_token_among(directive, "elif elifdef elifndef else endif")) {
        return false;
    }
    if (!open->count) rf_error_at(directive, "there is no #if before this");
    if (rf_token_is(directive, "endif")) return open->count--;
    conditional *c = &open->at[open->count - 1];
    if (c->has_else) rf_error_at(directive, "this comes after its #if's #else");
    c->has_else = rf_token_is(directive, "else");
    c->is_active = !c->is_decided && holds(pp, directive, line);
    c->is_decided |= c->is_active;
    return true;
}

// line = digits string?
static void renumber(preprocessor *pp, const rf_token *directive, rf_run line) {
    int next_line = line.end[-1].line + 1;
    line = rf_macros_expand(&pp->macros, line);
    const rf_token *t = line.first;
    const char *digits =
        t == line.end ? "" : rf_clone_text(pp->scratch, t->text, (size_t)t->length);
    char *end;
    long long number = strtoll(digits, &end, 10);
    if (end == digits || *end || number > UINT32_MAX)
        rf_error_at(directive, "#line needs the number of the next line");
    pp->macros.numbering.shift = number - next_line;
    if (++t != line.end && t->kind == RF_TOKEN_STRING) pp->macros.numbering.file = t;
}

static void act(preprocessor *pp, const rf_token *directive, rf_run line) {
    flush(pp);
    if (rf_token_is(directive, "define")) {
        rf_macro_define(&pp->macros, (rf_run){macro_name(directive, line), line.end});
    } else if (rf_token_is(directive, "undef")) {
        rf_macro_forget(&pp->macros, macro_name(directive, line));
    } else if (rf_token_is(directive, "include")) {
        include(pp, directive, line);
    } else if (rf_token_is(directive, "pragma")) {
        pragma(pp, directive - 1, line);
    } else if (rf_token_is(directive, "error")) {
        const rf_token *last = line.end - 1;
        rf_error_at(directive - 1, "#%.*s", (int)(last->text + last->length - directive->text),
                    directive->text);
    } else if (rf_token_is(directive, "line")) {
        renumber(pp, directive, line);
    } else if (directive->kind == RF_TOKEN_NUMBER) { // As a preprocessor leaves it.
        renumber(pp, directive, (rf_run){directive, line.end});
    } else if (!rf_token_among(directive, "warning ident")) {
        rf_error_at(directive, "there is no directive '#%.*s'", RF_SPELLING(directive));
    }
}

static void read_lines(preprocessor *pp, const rf_token *token) {
    conditionals open = {0};
    while (token->kind != RF_TOKEN_END) {
        const rf_token *end = token + 1;
        while (end->kind != RF_TOKEN_END && !end->starts_line) end++;
        rf_macros_spend(&pp->macros, (rf_run){token, end});
        if (!rf_token_is(token, "#")) {
            if (is_active(&open)) rf_runs_append(pp->scratch, &pp->waiting, (rf_run){token, end});
        } else if (token + 1 < end) {
            rf_run line = {token + 2, end};
            if (!branch(pp, &open, token + 1, line) && is_active(&open)) act(pp, token + 1, line);
        }
        token = end;
    }
    if (open.count) rf_error_at(open.at[open.count - 1].opening, "this has no #endif");
    flush(pp);
}

rf_token *rf_preprocess(rf_arena *kept, rf_arena *scratch, const char *path, const char *text) {
    static const rf_origin headers = {rf_source_front_headers, "Rafter's headers", 1, true};
    preprocessor pp = {.kept = kept,
                       .scratch = scratch,
                       .root = path,
                       .macros.arena = scratch,
                       .headers = rf_tokenize(scratch, &headers)};
    read_system_header(&pp, "nothing");
    if (text) text = rf_clone_text(kept, text, strlen(text));
    file *root = text ? &(file){.tokens = tokens_of(&pp, text, path)} : open_file(&pp, path);
    read_file(&pp, root);
    emit(&pp, end_of(root->tokens));
    return kept_output(&pp);
}
