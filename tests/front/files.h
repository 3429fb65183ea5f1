// Source files for a test, in a folder of its own that is the working one.
#ifndef RF_TEST_FRONT_FILES_H
#define RF_TEST_FRONT_FILES_H

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "support/test.h"

static char folder[] = "front-XXXXXX";

static inline int enter_folder(void **state) {
    (void)state;
    return !mkdtemp(folder) || chdir(folder);
}

static inline int remove_entry(const char *path, const struct stat *about, int kind,
                               struct FTW *at) {
    (void)about, (void)kind, (void)at;
    return remove(path);
}

static inline int remove_folder(void **state) {
    (void)state;
    return chdir("..") || nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static inline const char *written(const char *path, const char *text) {
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
    return path;
}

#endif
