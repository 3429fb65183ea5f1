#include "base/library.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

rf_status rf_library_open(const char *file, const char *const *names, void *table) {
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (!library) return rf_fail(RF_ERR_DEVICE, "%s", dlerror());
    for (size_t i = 0; names[i]; i++) {
        void *function = dlsym(library, names[i]);
        if (!function) return rf_fail(RF_ERR_DEVICE, "%s has no function %s", file, names[i]);
        memcpy((char *)table + i * sizeof function, &function, sizeof function);
    }
    return RF_OK;
}

static bool ask_loader(const char *name, int flags, char path[PATH_MAX]) {
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE | flags);
    struct link_map *map;
    return library && dlinfo(library, RTLD_DI_LINKMAP, &map) == 0 && realpath(map->l_name, path);
}

static bool look_in(const char *folder, const char *name, char path[PATH_MAX]) {
    char candidate[PATH_MAX];
    return folder[0] == '/' && snprintf(candidate, PATH_MAX, "%s/%s", folder, name) < PATH_MAX &&
           realpath(candidate, path);
}

// The program's run path, LD_LIBRARY_PATH and the system's folders; not ldconfig's cache.
static bool look_on_search_path(const char *name, char path[PATH_MAX]) {
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo sizes;
    if (!program || dlinfo(program, RTLD_DI_SERINFOSIZE, &sizes) != 0) return false;
    Dl_serinfo *search = malloc(sizes.dls_size + sizeof sizes);
    if (!search) return false;
    *search = sizes;
    bool found = false;
    if (dlinfo(program, RTLD_DI_SERINFO, search) == 0) {
        const Dl_serpath *folders = search->dls_serpath;
        for (unsigned i = 0; i < search->dls_cnt && !found; i++)
            found = look_in(folders[i].dls_name, name, path);
    }
    free(search);
    return found;
}

bool rf_library_locate(const char *name, const char *const *folders, char path[PATH_MAX]) {
    if (ask_loader(name, RTLD_NOLOAD, path) || look_on_search_path(name, path)) return true;
    for (; *folders; folders++)
        if (look_in(*folders, name, path)) return true;
    return ask_loader(name, 0, path);
}
