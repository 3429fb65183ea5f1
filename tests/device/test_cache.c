// The kernel cache on disk. Each run of a kernel is a process, and this one opens no device.
#include "base/file.h"
#include "device/cache.h"
#include "device/setting.h"
#include "harness.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NOBODY = 65534, EITHER = -1 };

static int term, compilations;

static void add_and_count(void) {
    for (int i = 0; i < 2; i++) assert_int_equal(add_on_device(i, term), i + term);
    if (compilations != EITHER) assert_int_equal(rf_counters_get().compilations, compilations);
}

static void run(int with_term, int expected_compilations) {
    term = with_term;
    compilations = expected_compilations;
    finish(start(add_and_count));
}

typedef struct {
    char text[PATH_MAX];
} path;

static path in_cache(const char *name) {
    path p;
    (void)snprintf(p.text, sizeof p.text, "%s/%s", rf_cache_get().directory, name);
    return p;
}

static path entry(size_t which) {
    glob_t found;
    assert_int_equal(glob(in_cache("*.kernel").text, 0, NULL, &found), 0);
    assert_true(which < found.gl_pathc);
    path p = in_cache(strrchr(found.gl_pathv[which], '/') + 1);
    globfree(&found);
    return p;
}

static void put(const char *file, const void *data, size_t size) {
    assert_ok(rf_file_replace(file, data, size, (rf_file_options){.skip_sync = true}));
}

static void store(const char *key, size_t size) {
    rf_binary binary = {calloc(size, 1), size};
    rf_cache_store(key, binary);
    free(binary.data);
}

static bool is_cached(const char *key) {
    rf_binary binary = {0};
    bool hit = rf_cache_load(key, &binary);
    free(binary.data);
    return hit;
}

// ---- Through the device

TEST(only_a_changed_kernel_is_compiled_again) {
    run(4, 1);
    run(4, 0);
    run(5, 1);
    assert_int_equal(rf_cache_get().entries, 2);
}

TEST(many_processes_share_an_empty_cache) {
    pid_t children[32];
    term = 1;
    compilations = EITHER;
    for (int i = 0; i < RF_LEN(children); i++) children[i] = start(add_and_count);
    for (int i = 0; i < RF_LEN(children); i++) finish(children[i]);
    assert_int_equal(rf_cache_get().entries, 1);
    run(1, 0);
}

TEST(swapped_and_truncated_entries_are_compiled_again) {
    run(4, 1);
    run(5, 1);
    path first = entry(0), second = entry(1), spare = in_cache("spare");
    assert_int_equal(rename(first.text, spare.text), 0);
    assert_int_equal(rename(second.text, first.text), 0);
    assert_int_equal(rename(spare.text, second.text), 0);
    run(4, 1);
    run(5, 1);
    assert_int_equal(truncate(first.text, 1000) | truncate(second.text, 1000), 0);
    run(4, 1);
    run(4, 0);
}

TEST(an_entry_that_the_device_rejects_is_compiled_again) {
    run(4, 1);
    rf_bytes file;
    assert_ok(rf_file_read(entry(0).text, &file));
    const char *key =
        memmem(file.data, file.size, "Rafter " RF_VERSION, strlen("Rafter " RF_VERSION));
    assert_non_null(key);
    store(key, 4096);
    free(file.data);
    run(4, 1);
    run(4, 0);
}

TEST(a_cache_that_cannot_be_made_is_only_a_miss) {
    path file = in_cache("file");
    put(file.text, "", 0);
    setenv("RAFTER_CACHE", file.text, 1);
    run(4, 1);
    assert_false(rf_cache_get().usable);
    assert_int_equal(rf_cache_clear(), RF_OK);
}

// ---- Entries alone

TEST(any_damage_to_an_entry_is_a_miss) {
    store("key", 20);
    path file = entry(0);
    rf_bytes whole;
    assert_ok(rf_file_read(file.text, &whole));
    for (size_t i = 0; i < whole.size; i++) {
        put(file.text, whole.data, i);
        assert_false(is_cached("key"));
        whole.data[i] ^= 1;
        put(file.text, whole.data, whole.size);
        assert_false(is_cached("key"));
        whole.data[i] ^= 1;
    }
    put(file.text, whole.data, whole.size);
    assert_true(is_cached("key"));
    free(whole.data);
}

TEST(the_cache_is_private_and_unused_if_others_can_write_to_it) {
    setenv("RAFTER_CACHE", in_cache("not/there/yet").text, 1);
    store("key", 20);
    struct stat folder, file;
    assert_int_equal(stat(in_cache("").text, &folder) | stat(entry(0).text, &file), 0);
    assert_int_equal((folder.st_mode | file.st_mode) & 077, 0);
    assert_true(is_cached("key"));
    assert_int_equal(chmod(in_cache("").text, 0770), 0);
    assert_false(is_cached("key"));
    assert_false(rf_cache_get().usable);
}

PROCESS_TEST(a_read_only_cache_still_gives_hits) {
    if (geteuid() == 0) { // Root may write anywhere.
        assert_int_equal(chown(rf_setting("RAFTER_CACHE"), NOBODY, NOBODY), 0);
        assert_int_equal(seteuid(NOBODY), 0);
    }
    store("old", 20);
    assert_int_equal(chmod(in_cache("").text, 0500), 0);
    store("new", 20);
    assert_true(is_cached("old"));
    assert_false(is_cached("new"));
    assert_int_equal(rf_cache_clear(), RF_ERR_FILE);
    assert_int_equal(chmod(in_cache("").text, 0700), 0);
}

PROCESS_TEST(the_least_recently_used_entries_make_room) {
    setenv("RAFTER_CACHE_MB", "1", 1);
    store("favourite", 100000);
    for (int i = 0; i < 12; i++) {
        char key[] = {(char)('a' + i), 0};
        usleep(12000); // File times are coarse.
        assert_true(is_cached("favourite"));
        store(key, 200000);
        assert_true(is_cached(key));
        assert_in_range(rf_cache_get().bytes, 300000, 1 << 20);
    }
    assert_false(is_cached("a"));
}

PROCESS_TEST(small_entries_respect_the_limit_too) {
    setenv("RAFTER_CACHE_MB", "1", 1);
    for (int i = 0; i < 600; i++) {
        char key[16];
        (void)snprintf(key, sizeof key, "%d", i);
        store(key, 5000);
        if (i % 10 == 0) assert_in_range(rf_cache_get().bytes, 5000, 1 << 20);
    }
}

PROCESS_TEST(a_limit_of_zero_turns_the_cache_off) {
    setenv("RAFTER_CACHE_MB", "0", 1);
    store("key", 20);
    assert_false(is_cached("key"));
    assert_int_equal(rf_cache_get().entries, 0);
}

TEST(clearing_spares_what_is_not_rafters) {
    store("key", 20);
    put(in_cache("notes.txt").text, "mine", 4);
    assert_int_equal(rf_cache_clear(), RF_OK);
    assert_false(is_cached("key"));
    assert_int_equal(access(in_cache("notes.txt").text, F_OK), 0);
}

PROCESS_TEST(the_place_follows_the_environment) {
    path home = in_cache("home");
    setenv("RAFTER_CACHE", "", 1);
    setenv("HOME", home.text, 1);
    unsetenv("XDG_CACHE_HOME");
    assert_string_equal(rf_cache_get().directory + strlen(home.text), "/.cache/rafter/compiled");
    setenv("XDG_CACHE_HOME", home.text, 1);
    assert_string_equal(rf_cache_get().directory + strlen(home.text), "/rafter/compiled");
    unsetenv("XDG_CACHE_HOME");
    unsetenv("HOME");
    assert_null(rf_cache_get().directory);
}

int main(void) {
    const char *device = getenv("RAFTER_DEVICE");
    if (device && strcmp(device, "check") == 0) {
        puts("Skipped: the check device compiles nothing.");
        return 77;
    }
    const struct CMUnitTest tests[] = {
        with_own_cache(only_a_changed_kernel_is_compiled_again),
        with_own_cache(many_processes_share_an_empty_cache),
        with_own_cache(swapped_and_truncated_entries_are_compiled_again),
        with_own_cache(an_entry_that_the_device_rejects_is_compiled_again),
        with_own_cache(a_cache_that_cannot_be_made_is_only_a_miss),
        with_own_cache(any_damage_to_an_entry_is_a_miss),
        with_own_cache(the_cache_is_private_and_unused_if_others_can_write_to_it),
        with_own_cache(a_read_only_cache_still_gives_hits),
        with_own_cache(the_least_recently_used_entries_make_room),
        with_own_cache(small_entries_respect_the_limit_too),
        with_own_cache(a_limit_of_zero_turns_the_cache_off),
        with_own_cache(clearing_spares_what_is_not_rafters),
        with_own_cache(the_place_follows_the_environment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
