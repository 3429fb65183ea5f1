#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "device/cpu/machine.h"
#include "device/launcher.h"

static int cores_of(pid_t process) {
    cpu_set_t allowed;
    bool known = sched_getaffinity(process, sizeof allowed, &allowed) == 0;
    return known ? CPU_COUNT(&allowed) : get_nprocs();
}

rf_machine_limits rf_machine(void) {
    rf_machine_limits limits = rf_cgroup_limits("/proc/self/cgroup", "/sys/fs/cgroup");
    // A launcher may have given each rank cores of its own, or several ranks the same. So they
    // share out the machine's, which in a container are those of its first process.
    int ranks = rf_placing_of_process().local_size, all = cores_of(ranks > 1 ? 1 : 0);
    limits.cores = (all < limits.cores ? all : limits.cores) / ranks;
    if (limits.cores < 1) limits.cores = 1;
    if (cores_of(0) < limits.cores) limits.cores = cores_of(0);
    struct sysinfo info;
    if (sysinfo(&info) != 0) return limits;
    int64_t bytes = (int64_t)((info.totalram + info.totalswap) * info.mem_unit);
    if (bytes < limits.bytes) limits.bytes = bytes;
    return limits;
}

void rf_machine_model(char *name, size_t room) {
    char model[96] = "CPU", line[256];
    FILE *file = fopen("/proc/cpuinfo", "re");
    while (file && fgets(line, sizeof line, file) &&
           sscanf(line, "model name : %95[^\n]", model) < 1) {
    }
    if (file) (void)fclose(file);
    (void)snprintf(name, room, "%s", model);
}

// The kernel lists them from the first to the last, in kibibytes.
static int64_t last_listed_cache(void) {
    int64_t bytes = 0;
    for (int index = 0;; index++) {
        char path[64], size[32];
        (void)snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%d/size", index);
        FILE *file = fopen(path, "re");
        if (!file) return bytes;
        if (fgets(size, sizeof size, file)) bytes = strtoll(size, NULL, 10) << 10;
        (void)fclose(file);
    }
}

// Only where the kernel lists none is the C library asked: for an AMD processor it gives the total
// of the whole package's caches, of which a core reaches one.
int64_t rf_machine_cache_bytes(void) {
    int64_t listed = last_listed_cache();
    if (listed > 0) return listed;
    long third = sysconf(_SC_LEVEL3_CACHE_SIZE), second = sysconf(_SC_LEVEL2_CACHE_SIZE);
    return third > 0 ? third : second > 0 ? second : 0;
}
