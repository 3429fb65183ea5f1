// From return addresses to source lines, by addr2line, which comes with the C compiler. Without it,
// or without debugging information, a row has only its name or its function.
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/system.h"
#include "measure/profile/ledger.h"
#include "measure/report/words.h"

// The program or library that an account's caller is in, if it has yet to be located.
static rf_image image_of(const rf_account *account) {
    bool wanted = account->caller && !account->location.line;
    return wanted ? rf_image_at(account->caller->address) : (rf_image){0};
}

typedef struct {
    rf_arena *arena;
    char *text;
} copying;

static void copy_text(void *context) {
    copying *c = context;
    c->text = rf_clone_text(c->arena, c->text, strlen(c->text));
}

// What the program prints, or NULL.
static char *output_of(rf_arena *arena, char *const *words) {
    int file = rf_nameless_file();
    if (file < 0) return NULL;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, file, STDOUT_FILENO) ||
                posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child;
    if (!error && posix_spawnp(&child, words[0], &actions, NULL, words, rf_environment()) == 0)
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR) {
        }
    posix_spawn_file_actions_destroy(&actions);
    char path[32];
    (void)snprintf(path, sizeof path, "/dev/fd/%d", file);
    lseek(file, 0, SEEK_SET); // On macOS, opening that shares the position.
    rf_bytes output = {0};
    if (rf_file_read(path, &output) != RF_OK) rf_failure_forget();
    close(file);
    copying copy = {arena, output.data};
    rf_status status = output.data ? rf_attempt(copy_text, &copy) : RF_OK;
    free(output.data);
    rf_must(status);
    return copy.text;
}

// Three lines: "0x1234", "main", and "/home/x.c:12 (discriminator 1)". What is unknown is "??". A
// path may have lines of its own, so it ends at the next address.
static rf_location read_location(char **text) {
    rf_location location = {"", "", 0};
    (void)strsep(text, "\n");
    char *function = strsep(text, "\n"), *file = *text;
    *text = file ? strstr(file, "\n0x0000") : NULL;
    if (*text) *(*text)++ = '\0';
    char *colon = file ? strrchr(file, ':') : NULL;
    if (!colon) return location;
    if (strcmp(function, "??") != 0) location.function = function;
    *colon = '\0';
    location.line = (int)strtol(colon + 1, NULL, 10);
    if (location.line) location.file = file;
    return location;
}

static void locate_in(rf_ledger *ledger, rf_image image, rf_image *images) {
    rf_arena *arena = &ledger->arena;
    const char *const start[] = {"addr2line", "--functions", "--demangle", "--addresses",
                                 rf_words(arena, "--exe=%s", image.file)};
    RF_LIST(const char *) words = {0};
    for (int i = 0; i < RF_LEN(start); i++) RF_PUSH(arena, words, start[i]);
    for (int i = 0; i < ledger->accounts.count; i++) {
        if (images[i].file != image.file) continue;
        uintptr_t after_call = (uintptr_t)ledger->accounts.at[i]->caller->address;
        RF_PUSH(arena, words, rf_words(arena, "%#" PRIxPTR, after_call - 1 - image.bias));
    }
    RF_PUSH(arena, words, NULL);
    char *text = output_of(arena, (char *const *)words.at);
    for (int i = 0; i < ledger->accounts.count; i++) {
        if (images[i].file != image.file) continue;
        ledger->accounts.at[i]->location = read_location(&text);
        images[i].file = NULL;
    }
}

void rf_ledger_locate(rf_ledger *ledger) {
    int count = ledger->accounts.count;
    rf_image *images = RF_NEW(&ledger->arena, rf_image, (size_t)count);
    for (int i = 0; i < count; i++) images[i] = image_of(ledger->accounts.at[i]);
    for (int i = 0; i < count; i++)
        if (images[i].file) locate_in(ledger, images[i], images);
}
