// rafter info: what this machine has for Rafter, and what it lacks.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

static void print_line(const rf_component *component, void *context) {
    (void)context;
    printf("%-9s %-10s %s%s\n", component->kind, component->name,
           component->found ? "" : "missing: ", component->detail);
    if (*component->remedy) printf("%-20s to get it: %s\n", "", component->remedy);
}

static void print_json_string(const char *before, const char *text) {
    printf("%s\"", before);
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (*at < ' ' || *at == '"' || *at == '\\')
            printf("\\u%04x", *at);
        else
            putchar(*at);
    }
    putchar('"');
}

static void print_json_object(const rf_component *component, void *context) {
    int *printed = context;
    printf("%s\n    ", (*printed)++ ? "," : "");
    print_json_string("{\"kind\": ", component->kind);
    print_json_string(", \"name\": ", component->name);
    printf(", \"found\": %s", component->found ? "true" : "false");
    print_json_string(", \"detail\": ", component->detail);
    print_json_string(", \"remedy\": ", component->remedy);
    putchar('}');
}

static void print_json(const char *device) {
    print_json_string("{\n  \"version\": ", RF_VERSION);
    printf(",\n  \"device\": ");
    if (device)
        print_json_string("", device);
    else
        printf("null");
    printf(",\n  \"components\": [");
    rf_survey(print_json_object, &(int){0});
    puts("\n  ]\n}");
}

static int info(int argc, char **argv) {
    bool json = argc > 1 && strcmp(argv[1], "--json") == 0;
    if (argc > 1 + json) return misuse("unexpected argument '%s'", argv[1 + json]);
    const char *device = rf_current_device();
    if (json) {
        print_json(device);
    } else {
        printf("Rafter %s, computing on %s\n\n", RF_VERSION, device ? device : "no device");
        rf_survey(print_line, NULL);
    }
    return device ? EXIT_SUCCESS : EXIT_FAILURE;
}

const subcommand info_command = {
    .name = "info",
    .synopsis = "[--json]",
    .summary = "List the devices, compilers and libraries found, and how to get the rest",
    .details = "  --json         print it for a program to read\n",
    .run = info,
};
