// The compiler, the cache or a library is missing or broken. Each trial is a process, and this one
// never calls Rafter. tests/device/test_cache.c has damaged and read-only caches.
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "trial.h"

static const char *broken_library; // Part of its name.
static bool opens_an_impostor, disk_is_full;

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
WRAP(void *, dlopen, const char *file, int flags) {
    if (file && broken_library && strstr(file, broken_library))
        file = opens_an_impostor ? "libz.so.1" : "./absent.so";
    return __real_dlopen(file, flags);
}

// Files in memory have no place on a disk.
WRAP(ssize_t, write, int fd, const void *data, size_t size) {
    struct stat file, here;
    if (!disk_is_full || fstat(fd, &file) != 0 || stat(".", &here) != 0 ||
        file.st_dev != here.st_dev)
        return __real_write(fd, data, size);
    errno = ENOSPC;
    return -1;
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

static void keep_to_this_folder(void) {
    (void)mkdir("temporary", 0700);
    setenv("TMPDIR", "temporary", 1);
    setenv("RAFTER_CACHE", "cache", 1);
}

static void assert_sum_fails(rf_status status, const char *words) {
    int open_files = count_files("/proc/self/fd");
    start_listening();
    assert_true(isnan(scenario_named("one_sum")->run()));
    assert_refused(status_heard(), status, words);
    assert_int_equal(rf_counters_get().bytes_live, 0);
    assert_int_equal(count_files("/proc/self/fd"), open_files);
    assert_int_equal(count_files("temporary"), 0);
}

static int add_up(const void *unused) {
    (void)unused;
    keep_to_this_folder();
    assert_succeeds(scenario_named("one_sum"));
    return 0;
}

#define IN_A_PROCESS(name)                                                \
    static void name##_body(void);                                        \
    static int name##_child(const void *unused) {                         \
        (void)unused;                                                     \
        keep_to_this_folder();                                            \
        name##_body();                                                    \
        return 0;                                                         \
    }                                                                     \
    TEST(name) { assert_int_equal(run_in_child(name##_child, NULL), 0); } \
    static void name##_body(void)

// ---- The compiler

// Its arguments start with -o and the output.
static void use_as_compiler(const char *script) {
    FILE *file = fopen("compiler", "w");
    assert_true(fprintf(file, "#!/bin/sh\n%s\n", script) > 0);
    assert_int_equal(fclose(file) | chmod("compiler", 0700), 0);
    setenv("RAFTER_CC", "./compiler", 1);
}

IN_A_PROCESS(a_missing_compiler_is_named_and_is_used_once_it_is_there) {
    char *path = strdup(getenv("PATH"));
    unsetenv("RAFTER_CC");
    setenv("PATH", "temporary", 1);
    assert_sum_fails(RF_ERR_DEVICE, "apt install gcc");
    setenv("PATH", path, 1);
    free(path);
    add_up(NULL);
}

IN_A_PROCESS(a_compiler_that_dies_or_writes_rubbish_poisons_nothing) {
    use_as_compiler("test -e die && kill -9 $$\n"
                    "test -e lie && echo rubbish >\"$2\" && exit\n"
                    "exec cc \"$@\"");
    assert_int_equal(mkdir("die", 0700), 0);
    assert_sum_fails(RF_ERR_COMPILE, "Killed");
    assert_int_equal(rename("die", "lie"), 0);
    assert_sum_fails(RF_ERR_COMPILE, "cannot load a kernel");
    assert_int_equal(rmdir("lie"), 0);
    add_up(NULL);
}

IN_A_PROCESS(a_full_disk_stops_a_compilation_until_there_is_room) {
    disk_is_full = true;
    assert_sum_fails(RF_ERR_FILE, "No space left on device");
    disk_is_full = false;
    add_up(NULL);
}

static int be_killed_while_compiling(const void *unused) {
    use_as_compiler("kill -9 $PPID");
    return add_up(unused);
}

TEST(a_later_process_removes_what_a_killed_compilation_left) {
    assert_int_equal(run_in_child(be_killed_while_compiling, NULL), -SIGKILL);
    assert_int_equal(count_files("temporary"), 1);
    let_hours_pass("temporary/*");
    assert_int_equal(run_in_child(add_up, NULL), 0);
    assert_int_equal(count_files("temporary"), 0);
}

// ---- The cache

// Its disk fills while the compiler runs.
static void fill_disk(int signal) {
    (void)signal;
    disk_is_full = true;
}

IN_A_PROCESS(a_cache_with_no_room_or_that_vanishes_is_only_a_miss) {
    (void)signal(SIGCHLD, fill_disk);
    add_up(NULL);
    assert_int_equal(count_files("cache/compiled"), 0);
    (void)signal(SIGCHLD, SIG_DFL);
    disk_is_full = false;
    rf_remove_tree("cache");
    assert_succeeds(scenario_named("map"));
    assert_int_equal(count_files("cache/compiled"), 1);
}

// Permissions do not bind root, who therefore hands this folder to nobody.
static void give_up_any_root(void) {
    enum { NOBODY = 65534 };
    if (geteuid() == 0) assert_int_equal(chown(".", NOBODY, NOBODY) | setuid(NOBODY), 0);
}

static int use_read_only_cache(const void *unused) {
    assert_int_equal(chmod("cache/compiled", 0500), 0);
    add_up(unused);
    assert_int_equal(rf_counters_get().compilations, 0);
    assert_succeeds(scenario_named("map"));
    assert_int_equal(rf_counters_get().compilations, 1);
    assert_int_equal(count_files("cache/compiled"), 1);
    return chmod("cache/compiled", 0700);
}

static int fill_cache_and_lock_it(const void *unused) {
    give_up_any_root();
    return run_in_child(add_up, unused) || use_read_only_cache(unused);
}

TEST(a_read_only_cache_gives_what_it_has_and_takes_nothing) {
    assert_int_equal(run_in_child(fill_cache_and_lock_it, NULL), 0);
}

static int add_up_and_clear(const void *unused) { return add_up(unused) + (int)rf_cache_clear(); }

TEST(thirty_two_processes_share_a_cache_that_some_of_them_clear) {
    pid_t children[32];
    for (int i = 0; i < RF_LEN(children); i++)
        children[i] = start_child(i % 4 ? add_up : add_up_and_clear, NULL);
    for (int i = 0; i < RF_LEN(children); i++) assert_int_equal(status_of_child(children[i]), 0);
    assert_in_range(count_files("cache/compiled"), 0, 1);
    assert_int_equal(count_files("temporary"), 0);
}

// ---- Libraries

static int work_without(const void *library) {
    broken_library = library;
    assert_succeeds(scenario_named("products"));
    assert_succeeds(scenario_named("transforms"));
    start_listening();
    const scenario *s = scenario_named("factorisations");
    if (!is_right(s, s->run())) assert_refused(status_heard(), RF_ERR_UNSUPPORTED, "apt install");
    return 0;
}

TEST(a_library_that_is_absent_or_lacks_its_functions_is_done_without_or_named) {
    static const char *const libraries[] = {"blas", "lapack", "fftw"};
    for (int i = 0; i < 2 * RF_LEN(libraries); i++) {
        opens_an_impostor = i % 2;
        assert_int_equal(run_in_child(work_without, libraries[i / 2]), 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        in_own_folder(a_missing_compiler_is_named_and_is_used_once_it_is_there),
        in_own_folder(a_compiler_that_dies_or_writes_rubbish_poisons_nothing),
        in_own_folder(a_full_disk_stops_a_compilation_until_there_is_room),
        in_own_folder(a_later_process_removes_what_a_killed_compilation_left),
        in_own_folder(a_cache_with_no_room_or_that_vanishes_is_only_a_miss),
        in_own_folder(a_read_only_cache_gives_what_it_has_and_takes_nothing),
        in_own_folder(thirty_two_processes_share_a_cache_that_some_of_them_clear),
        in_own_folder(a_library_that_is_absent_or_lacks_its_functions_is_done_without_or_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
