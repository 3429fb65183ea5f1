// rafter cache: where compiled code is kept, and how much.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

static int cache(int argc, char **argv) {
    bool clear = argc > 1 && strcmp(argv[1], "clear") == 0;
    if (argc > 1 + clear) return misuse("unexpected argument '%s'", argv[1 + clear]);
    if (clear && rf_cache_clear() != RF_OK) return EXIT_FAILURE;
    rf_cache_info info = rf_cache_get();
    if (!info.directory) return fail("there is no place for a cache; set RAFTER_CACHE to a folder");
    printf("%s\n%" PRId64 " %s, %.1f MiB of at most %.0f MiB\n", info.directory, info.entries,
           info.entries == 1 ? "entry" : "entries", (double)info.bytes / (1 << 20),
           (double)info.limit / (1 << 20));
    if (!info.usable && info.limit > 0)
        puts("not in use: it must be a folder that you, and only you, can write to");
    return EXIT_SUCCESS;
}

const subcommand cache_command = {
    .name = "cache",
    .synopsis = "[clear]",
    .summary = "Say where compiled code is kept and how much, or clear it",
    .details = "The cache is under $RAFTER_CACHE, else $XDG_CACHE_HOME/rafter, else\n"
               "~/.cache/rafter. Clearing it is always safe.\n",
    .run = cache,
};
