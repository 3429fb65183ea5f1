// rafter check: runs a program on the check device, and reports what that found.
//
// The library appends each finding, ended by a NUL, to the file that RAFTER_FINDINGS names, so
// nothing that the program does with errors can hide one. An empty entry says that a kernel ran.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"

static bool is_c_file(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, ".c") == 0;
}

// `program` has a spare word before it.
static int become(int count, char **program) {
    if (is_c_file(program[0])) return run_command.run(count + 1, program - 1);
    execvp(program[0], program);
    return fail("cannot run %s: %s", program[0], strerror(errno));
}

// An interrupt ends only the program, so that its findings so far are still reported.
static bool run_to_end(int count, char **program) {
    void (*before)(int) = signal(SIGINT, SIG_IGN);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGINT, before);
        _exit(become(count, program));
    }
    int status = -1;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        fail("cannot run %s: %s", program[0], strerror(errno));
    else if (WIFSIGNALED(status))
        fail("%s was ended by a signal: %s", program[0], strsignal(WTERMSIG(status)));
    else if (status != 0)
        fail("%s ended with status %d", program[0], WEXITSTATUS(status));
    signal(SIGINT, before);
    return status == 0;
}

// Gives how many there are. One that recurs, as in a time loop, is shown once.
static int report_findings(FILE *journal) {
    enum { MOST_SHOWN = 100 };
    char *shown[MOST_SHOWN], *entry = NULL;
    size_t room = 0;
    int count = 0, distinct = 0;
    bool ran = false;
    for (; getdelim(&entry, &room, '\0', journal) > 0; ran = true) {
        if (!*entry) continue;
        count++;
        int i = 0;
        while (i < distinct && strcmp(shown[i], entry) != 0) i++;
        if (i < distinct || distinct == MOST_SHOWN) continue;
        shown[distinct++] = format_text("%s", entry);
        fail("finding %d: %s", distinct, entry);
    }
    if (!ran)
        fail("no kernel ran, so nothing was checked");
    else if (count == 0)
        fail("no findings");
    else if (count > distinct)
        fail("%d findings in all", count);
    while (distinct > 0) free(shown[--distinct]);
    free(entry);
    return count;
}

static int check(int argc, char **argv) {
    int first = first_operand(argc, argv);
    if (!first) return EXIT_USAGE;
    if (argc <= first) return misuse("name a program");

    // The program may change its folder.
    char *name = format_text("%s/rafter-findings-XXXXXX", temporary_folder());
    int fd = mkostemp(name, O_CLOEXEC);
    char *path = fd < 0 ? NULL : realpath(name, NULL);
    FILE *journal = path ? fdopen(fd, "r") : NULL;
    int status = EXIT_FAILURE;
    if (!journal || setenv("RAFTER_FINDINGS", path, 1) || setenv("RAFTER_DEVICE", "check", 1) ||
        setenv("RAFTER_LINE_INFO", "1", 1)) {
        fail("cannot make a file in %s: %s", temporary_folder(), strerror(errno));
    } else {
        bool succeeded = run_to_end(argc - first, argv + first);
        if (report_findings(journal) == 0 && succeeded) status = EXIT_SUCCESS;
    }
    if (journal) fclose(journal);
    if (fd >= 0) unlink(name);
    free(path);
    free(name);
    return status;
}

const subcommand check_command = {
    .name = "check",
    .synopsis = "-- PROGRAM [ARGS]",
    .summary = "Run a program on the check device, which finds faults in kernels",
    .details = "It needs no GPU. It finds accesses out of bounds, reads of unset memory, races,\n"
               "barriers that not all threads reach, and parallel loops whose iterations depend\n"
               "on each other. The command fails if there is a finding, or if the program fails.\n"
               "PROGRAM may be a C file, as for `rafter run`. The device is an interpreter, so\n"
               "use small sizes. It stands in for whichever device is asked for.\n",
    .run = check,
    .runs_program = true,
};
