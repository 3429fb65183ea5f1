// The pool, over a back end that only keeps accounts.
#include "device/backend.h"
#include "device/pool.h"
#include "harness.h"

#include <stdlib.h>

#define MIB (INT64_C(1) << 20)

static int64_t held, allocations, last_capacity;

static rf_status allocate(rf_device *device, rf_buffer *buffer) {
    if (buffer->capacity > device->memory - held) return rf_fail(RF_ERR_MEMORY, "full");
    held += last_capacity = buffer->capacity;
    buffer->address = (uint64_t)++allocations << 40;
    return RF_OK;
}

static void release(rf_device *device, rf_buffer *buffer) {
    (void)device;
    held -= buffer->capacity;
}

static const rf_backend accountant = {.name = "mock", .allocate = allocate, .release = release};
static rf_device device = {.backend = &accountant, .name = "mock"};

static void open_with(int64_t memory, const char *pool_setting) {
    setenv("RAFTER_POOL_MB", pool_setting, 1);
    device.memory = memory;
    allocations = 0;
    assert_ok(rf_pool_new(&device));
    rf_counters_reset();
}

static int everything_goes_back(void **state) {
    (void)state;
    rf_pool_trim(&device);
    free(device.pool);
    return held != 0 || rf_counters_get().bytes_live != 0;
}

static rf_buffer *take(int64_t bytes) {
    rf_buffer *buffer = NULL;
    assert_ok(rf_buffer_new(&device, bytes, false, &buffer));
    return buffer;
}

static int64_t random_below(int64_t end) {
    static uint64_t state;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(state >> 20) % end;
}

TEST(rounding_wastes_a_sixteenth_at_most) {
    open_with(MIB << 20, "");
    for (int64_t bytes = 0; bytes < MIB << 19; bytes += 1 + random_below(bytes / 20 + 8)) {
        rf_buffer *buffer = take(bytes);
        assert_int_equal(buffer->bytes, bytes);
        assert_in_range(buffer->capacity, bytes, bytes + (bytes > 4096 ? bytes / 16 : 256));
        rf_buffer_release(buffer);
    }
}

TEST(live_buffers_are_aligned_and_never_overlap) {
    enum { SLOTS = 400 };
    open_with(4096 * MIB, "8");
    rf_buffer *live[SLOTS] = {0};
    int64_t bytes_live = 0;
    for (int step = 0; step < 20000; step++) {
        int64_t slot = random_below(SLOTS);
        if (live[slot]) bytes_live -= live[slot]->bytes;
        rf_buffer_release(live[slot]);
        rf_buffer *new = live[slot] =
            take(1 + random_below(random_below(3) ? 300 : 1 << random_below(23)));
        bytes_live += new->bytes;
        assert_int_equal(new->address % 256, 0);
        assert_int_equal(rf_counters_get().bytes_live, bytes_live);
        for (int i = 0; i < SLOTS; i++)
            if (live[i] && i != slot && live[i]->address < new->address + (uint64_t) new->bytes)
                assert_true(live[i]->address + (uint64_t)live[i]->bytes <= new->address);
    }
    for (int i = 0; i < SLOTS; i++) rf_buffer_release(live[i]);
    assert_in_range(held, 1, 8 * MIB);
}

TEST(a_steady_loop_sees_the_same_addresses_in_whatever_order_it_frees) {
    enum { COUNT = 60 };
    static const int64_t sizes[] = {8, 4096, 3 * MIB};
    open_with(4096 * MIB, "");
    uint64_t first[COUNT];
    for (int trip = 0; trip < 20; trip++) {
        rf_buffer *buffers[COUNT];
        for (int i = 0; i < COUNT; i++) {
            buffers[i] = take(sizes[i % RF_LEN(sizes)]);
            if (trip == 0) first[i] = buffers[i]->address;
            assert_int_equal(buffers[i]->address, first[i]);
        }
        for (int left = COUNT; left > 0; left--) {
            int64_t pick = random_below(left);
            rf_buffer_release(buffers[pick]);
            buffers[pick] = buffers[left - 1];
        }
    }
    assert_int_equal(allocations, 2 + COUNT / 3); // The small ones share a slab of each size.
}

TEST(mapped_buffers_share_slabs_of_their_own) {
    open_with(4096 * MIB, "");
    rf_buffer *plain = take(8), *mapped[2];
    for (int i = 0; i < 2; i++) assert_ok(rf_buffer_new(&device, 8, true, &mapped[i]));
    assert_true(mapped[0]->mapped && mapped[1]->mapped && !plain->mapped);
    assert_int_equal(allocations, 2);
    rf_buffer_release(plain);
    for (int i = 0; i < 2; i++) rf_buffer_release(mapped[i]);
}

TEST(idle_memory_stays_in_proportion_to_what_was_needed) {
    open_with(MIB << 20, "");
    for (int64_t bytes = MIB; bytes <= 200 * MIB; bytes += MIB) rf_buffer_release(take(bytes));
    assert_in_range(held, 200 * MIB, (256 + 4 * 200) * MIB);
    int64_t before = allocations;
    rf_buffer_release(take(200 * MIB)); // It is the oldest that have gone.
    assert_int_equal(allocations, before);
}

TEST(idle_memory_stays_under_a_quarter_of_the_device) {
    open_with(400 * MIB, "");
    rf_buffer_release(take(64 * MIB));
    rf_buffer_release(take(128 * MIB));
    assert_int_equal(held, 64 * MIB);
}

TEST(a_full_device_gets_idle_memory_back_and_then_an_exact_request) {
    open_with(1000 * MIB, "");
    rf_buffer_release(take(200 * MIB));
    rf_buffer *all = take(1000 * MIB), *more = NULL;
    assert_int_equal(held, 1000 * MIB);
    assert_fails(rf_buffer_new(&device, 1, false, &more), RF_ERR_MEMORY, "mock has no room for 1 ");
    assert_null(more);
    rf_buffer_release(all);
    assert_fails(rf_buffer_new(&device, INT64_C(1) << 62, false, &more), RF_ERR_MEMORY, "no room");
}

TEST(with_no_pool_allocations_are_exact_and_go_straight_back) {
    open_with(MIB, "0");
    rf_buffer *buffer = take(13);
    assert_int_equal(last_capacity, 13);
    rf_buffer_release(buffer);
    assert_int_equal(held, 0);
}

TEST(counters_follow_references_and_bytes_asked_for) {
    open_with(4096 * MIB, "");
    rf_buffer *a = take(1000), *b = take(33);
    b->refs++;
    rf_buffer_release(a);
    rf_buffer_release(b);
    assert_int_equal(rf_counters_get().bytes_live, 33);
    assert_int_equal(rf_counters_get().bytes_peak, 1033);
    rf_counters_reset();
    assert_int_equal(rf_counters_get().bytes_peak, 33);
    rf_buffer_release(b);
}

#define POOL_TEST(name) cmocka_unit_test_teardown(name, everything_goes_back)

int main(void) {
    const struct CMUnitTest tests[] = {
        POOL_TEST(rounding_wastes_a_sixteenth_at_most),
        POOL_TEST(live_buffers_are_aligned_and_never_overlap),
        POOL_TEST(a_steady_loop_sees_the_same_addresses_in_whatever_order_it_frees),
        POOL_TEST(mapped_buffers_share_slabs_of_their_own),
        POOL_TEST(idle_memory_stays_in_proportion_to_what_was_needed),
        POOL_TEST(idle_memory_stays_under_a_quarter_of_the_device),
        POOL_TEST(a_full_device_gets_idle_memory_back_and_then_an_exact_request),
        POOL_TEST(with_no_pool_allocations_are_exact_and_go_straight_back),
        POOL_TEST(counters_follow_references_and_bytes_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
