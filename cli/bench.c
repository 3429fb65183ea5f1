// rafter bench: verifies and times the workloads of bench/.
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"
#include "command.h"

typedef struct {
    int64_t shrink;
    bool json;
    char **names;
    int name_count;
} request;

static bool is_workload(const char *name) {
    for (int index = 0; bench_name(index); index++)
        if (strcmp(name, bench_name(index)) == 0) return true;
    return false;
}

static int unknown_workload(const char *name) {
    int status = misuse("'%s' is not a workload", name);
    fputs("workloads:", stderr);
    for (int index = 0; bench_name(index); index++) fprintf(stderr, " %s", bench_name(index));
    fputc('\n', stderr);
    return status;
}

static bool parse_shrink(const char *text, int64_t *shrink) {
    char *end;
    errno = 0;
    *shrink = strtoll(text, &end, 10);
    return !errno && !*end && *shrink >= 1;
}

static int parse(int argc, char **argv, request *wanted) {
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'}, {"shrink", required_argument, NULL, 's'}, {0}};
    for (int option; (option = getopt_long(argc, argv, ":", options, NULL)) != -1;) {
        if (option == 'j')
            wanted->json = true;
        else if (option == '?')
            return optopt ? misuse("the options are --shrink K and --json")
                          : misuse("unknown option '%s'", argv[optind - 1]);
        else if (option == ':' || !parse_shrink(optarg, &wanted->shrink))
            return misuse("--shrink needs a whole number, 1 or more");
    }
    wanted->names = argv + optind;
    wanted->name_count = argc - optind;
    for (int i = 0; i < wanted->name_count; i++)
        if (!is_workload(wanted->names[i])) return unknown_workload(wanted->names[i]);
    return EXIT_SUCCESS;
}

static bool is_wanted(const request *wanted, const char *name) {
    for (int i = 0; i < wanted->name_count; i++)
        if (strcmp(wanted->names[i], name) == 0) return true;
    return wanted->name_count == 0;
}

static double gigabytes_per_second(const bench_figures *figures) {
    return (double)figures->least_bytes / figures->seconds / 1e9;
}

// In these two, figures is NULL if the workload failed.
static void print_json(const char *name, const char *device, const bench_figures *figures) {
    printf("{\"workload\": \"%s\", \"peer\": \"rafter\", \"device\": \"%s\"", name, device);
    if (figures)
        printf(", \"seconds\": %.6g, \"first_call_seconds\": %.6g", figures->seconds,
               figures->first_call_seconds);
    else
        printf(", \"error\": \"failed\"");
    if (figures && figures->least_bytes)
        printf(", \"gigabytes_per_second\": %.6g, \"peak_bytes\": %" PRId64
               ", \"launches\": %" PRId64 ", \"compilations\": %" PRId64,
               gigabytes_per_second(figures), figures->peak_bytes, figures->launches,
               figures->compilations);
    puts("}");
}

static void print_row(const char *name, const char *device, const bench_figures *figures) {
    printf("%-14s %-7s", name, device);
    if (figures)
        printf(" %13.1f %13.1f", figures->seconds * 1e6, figures->first_call_seconds * 1e3);
    else
        printf(" %13s", "failed");
    if (figures && figures->least_bytes)
        printf(" %8.1f %8" PRId64 " %9.2f", gigabytes_per_second(figures), figures->launches,
               (double)figures->peak_bytes / (1 << 20));
    putchar('\n');
}

static int bench(int argc, char **argv) {
    if (bench_is_cold_start_child()) return bench_first_result();
    request wanted = {.shrink = 1};
    int status = parse(argc, argv, &wanted);
    if (status != EXIT_SUCCESS) return status;

    if (!wanted.json)
        printf("%-14s %-7s %13s %13s %8s %8s %9s\n", "workload", "device", "microseconds",
               "first call ms", "GB/s", "launches", "peak MiB");
    for (int index = 0; bench_name(index); index++) {
        if (!is_wanted(&wanted, bench_name(index))) continue;
        fflush(stdout);
        bench_figures figures;
        bool measured = bench_run(index, wanted.shrink, &figures);
        const char *device = rf_current_device(); // Only now: cold_start needs it unopened.
        if (!device) return EXIT_FAILURE;
        (wanted.json ? print_json : print_row)(bench_name(index), device,
                                               measured ? &figures : NULL);
        if (!measured) status = EXIT_FAILURE;
    }
    return status;
}

const subcommand bench_command = {
    .name = "bench",
    .synopsis = "[NAME ...] [--shrink K] [--json]",
    .summary = "Check and then time standard workloads",
    .details = "  --shrink K  divide each workload's size by K\n"
               "  --json      print a line of JSON for each, in place of the table\n\n"
               "Each answer is checked against a reference in float64. A time is that of one\n"
               "call, the median of seven batches. GB/s counts each input and result once.\n"
               "At full size the workloads need 4 GiB of memory.\n",
    .run = bench,
};
