// inject.c: a user's own CUDA C or PTX becomes a function, once its parameters are known to be
// those of the C prototype. The driver would take any others on trust.
#include "device/cuda/gpu.h"
#include "emit/emit.h"
#include "front/token.h"

#include <stdlib.h>

extern const char rf_source_device_prototype[];

typedef struct {
    rf_arena arena;
    rf_gpu *gpu;
    const rf_injection *code;
    rf_binary compiled;
} preparation;

static const char *cuda_type(rf_dtype type) {
    static const char *const names[RF_DTYPE_END] = {"void *",
                                                    [RF_BOOL] = "bool",
                                                    [RF_I8] = "signed char",
                                                    [RF_I16] = "short",
                                                    [RF_I32] = "int",
                                                    [RF_I64] = "long long",
                                                    [RF_U8] = "unsigned char",
                                                    [RF_U16] = "unsigned short",
                                                    [RF_U32] = "unsigned",
                                                    [RF_U64] = "unsigned long long",
                                                    [RF_F16] = "unsigned short",
                                                    [RF_BF16] = "unsigned short",
                                                    [RF_F32] = "float",
                                                    [RF_F64] = "double",
                                                    [RF_C64] = "float2",
                                                    [RF_C128] = "double2"};
    return names[type];
}

// "int, float, void *"
static const char *prototype(preparation *p) {
    rf_text text = {.arena = &p->arena};
    rf_text_puts(&text, "");
    for (int i = 0; i < p->code->parameter_count; i++)
        rf_text_printf(&text, "%s%s", i ? ", " : "", cuda_type(p->code->parameters[i].type));
    return text.data;
}

static void compile_cuda(void *context) {
    preparation *p = context;
    const rf_injection *code = p->code;
    rf_text source = {.arena = &p->arena};
    rf_text_printf(&source, "typedef %s rf_elem;\n", cuda_type(code->elem));
    rf_emit_line_directive(&source, 1, code->path);
    rf_text_printf(&source,
                   "%s\n\n#line 1 \"RF_INJECT\"\n%s"
                   "static_assert(rf_same<decltype(rf_parameters_of(%s)),\n"
                   "    decltype(rf_parameters_of((void (*)(%s))0))>::is,\n"
                   "    \"%s must have the parameters of the C prototype: (%s)\");\n",
                   code->source, rf_source_device_prototype, code->entry, prototype(p), code->entry,
                   prototype(p));
    rf_must(rf_nvrtc_compile_file(&p->gpu->compiler, source.data, code->path, &p->compiled));
}

// ---- PTX: `.entry NAME ( .param .u32 n, ... )`

static int bits_of_parameter(const rf_token *token) {
    for (; token->kind != RF_TOKEN_END && !rf_token_among(token, ", )"); token++)
        if (token->text[0] == '.' &&
            rf_token_among(token + 1, "b8 b16 b32 b64 u8 u16 u32 u64 s8 s16 s32 s64 f16 f32 f64"))
            return (int)strtol(token[1].text + 1, NULL, 10);
    return 0;
}

static void check_ptx(void *context) {
    preparation *p = context;
    const rf_injection *code = p->code;
    const rf_token *token =
        rf_tokenize(&p->arena, &(rf_origin){.text = code->source, .file = code->path, .line = 1});
    while (token->kind != RF_TOKEN_END &&
           !(rf_token_is(token, "entry") && rf_token_is(token + 1, code->entry)))
        token++;
    if (token->kind == RF_TOKEN_END)
        rf_abandon(rf_fail(RF_ERR_COMPILE, "%s has no `.entry %s`", code->path, code->entry));
    int count = 0;
    bool fits = true;
    for (const rf_token *at = token + 2, *end = rf_token_skip(at); at < end; at++) {
        if (!rf_token_is(at, "param")) continue;
        rf_dtype type = count < code->parameter_count ? code->parameters[count].type : 0;
        fits &= bits_of_parameter(at) == (type ? 8 * (int)rf_dtype_size(type) : 64);
        count++;
    }
    if (!fits || count != code->parameter_count)
        rf_error_at(token + 1, "%s must have the parameters of the C prototype: (%s)", code->entry,
                    prototype(p));
}

// ---- Loading

static rf_status load_image(const rf_gpu *gpu, const rf_injection *code, const void *image,
                            CUfunction *out) {
    RF_BIND(&gpu->common);
    char log[1024] = "";
    CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)sizeof log}; // NOLINT(performance-no-int-to-ptr)
    CUmodule module;
    rf_status status =
        RF_CUDA(cuModuleLoadDataEx, &module, image, RF_LEN(options), options, values);
    if (status != RF_OK && *log)
        return rf_fail(RF_ERR_COMPILE, "the driver could not compile %s:\n%s", code->path, log);
    RF_TRY(status);
    if (rf_cuda.cuModuleGetFunction(out, module, code->entry) == CUDA_SUCCESS) return RF_OK;
    return rf_fail(
        RF_ERR_COMPILE,
        "%s has no kernel that the driver knows as %s; declare it `extern \"C\" __global__`",
        code->path, code->entry);
}

rf_status rf_cuda_inject(rf_gpu *gpu, const rf_injection *code, CUfunction *out) {
    const char *extension = strrchr(code->path, '.');
    bool is_ptx = extension && strcmp(extension, ".ptx") == 0;
    preparation p = {.gpu = gpu, .code = code};
    rf_status status = rf_attempt(is_ptx ? check_ptx : compile_cuda, &p);
    if (status == RF_OK)
        status = load_image(gpu, code, is_ptx ? code->source : p.compiled.data, out);
    free(p.compiled.data);
    rf_arena_free(&p.arena);
    return status;
}
