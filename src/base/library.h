// Shared libraries that are opened at run time, and never closed.
//
// List a library's functions once, as X(result, name, parameter types...), and then:
//     struct { FUNCTIONS(RF_LIBRARY_POINTER) } table;
//     rf_library_open("libname.so.1", RF_LIBRARY_NAMES(FUNCTIONS), &table);
#ifndef RF_BASE_LIBRARY_H
#define RF_BASE_LIBRARY_H

#include "base/error.h"

#include <limits.h>

#define RF_LIBRARY_POINTER(result, name, ...) result (*name)(__VA_ARGS__);
#define RF_LIBRARY_NAME(result, name, ...) #name,
#define RF_LIBRARY_NAMES(functions) ((const char *const[]){functions(RF_LIBRARY_NAME) NULL})

// Fails with RF_ERR_DEVICE, naming the file or function that is missing.
rf_status rf_library_open(const char *file, const char *const *names, void *table);

// Finds a library's file, if possible without the cost of loading it: one that the process has
// already, else on the loader's search path, else in the given folders, which end with NULL.
bool rf_library_locate(const char *name, const char *const *folders, char path[PATH_MAX]);

#endif
