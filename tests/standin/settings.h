// The STANDIN_ variables of README.md. They are read at each use, so a test may change them.
#ifndef STANDIN_SETTINGS_H
#define STANDIN_SETTINGS_H

#include <limits.h>

#pragma GCC visibility push(hidden)

long setting(const char *name, long otherwise);
int injected_failure(const char *function); // Counts this call; 0 if it is to succeed.
void name_temporary(char path[PATH_MAX], const char *suffix); // A template for mkstemps.

// One line on stderr. Gives the code.
int complain(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));

#pragma GCC visibility pop

// Has the compiler compare a function as Rafter declares it with NVIDIA's declaration.
#define REDECLARE(result, name, ...) result name(__VA_ARGS__);

#endif
