// Streams, events and transfers, as a user sees them.
#include "support/arrays.h"

#include <pthread.h>

enum { N = 1000, MIB = 1 << 20 };

static int failures;

static void use(rf_stream stream) { assert_int_equal(rf_stream_use(stream), RF_OK); }

static rf_array filled(float value) { return stored(rf_full(RF_F32, RF_SHAPE(N), value)); }

TEST(memory_freed_on_one_stream_is_safe_to_reuse_on_another) {
    RF_SCOPE;
    rf_stream a = rf_stream_new(), b = rf_stream_new();
    use(b);
    rf_array sums[40]; // More than the pool will pass over.
    for (int k = 0; k < 40; k++) sums[k] = filled(1);
    assert_int_equal(rf_sync(), RF_OK);
    for (int k = 0; k < 40; k++) {
        rf_array ones = sums[k];
        sums[k] = stored(rf_sum(ones, RF_ALL));
        rf_free(ones);
    }
    use(a);
    for (int k = 0; k < 40; k++) filled(7);
    assert_int_equal(rf_stream_sync(a), RF_OK);
    for (int k = 0; k < 40; k++) assert_values(sums[k], N);
}

TEST(a_write_in_place_waits_for_readers_on_every_stream) {
    RF_SCOPE;
    rf_array x = filled(3), doubled[3];
    for (int k = 0; k < 3; k++) {
        use(rf_stream_new());
        doubled[k] = stored(rf_mul(x, 2));
    }
    use(rf_stream_new());
    rf_assign(x, rf_mul(x, 10));
    assert_each(x, 30);
    for (int k = 0; k < 3; k++) assert_each(doubled[k], 6);
}

TEST(a_stream_may_be_freed_while_it_is_in_use_and_has_work) {
    RF_SCOPE;
    rf_array x = filled(0);
    for (int k = 0; k < 100; k++) {
        RF_SCOPE;
        use(rf_stream_new());
        rf_assign(x, rf_add(x, 1));
        stored(x);
    }
    assert_each(rf_add(x, 1), 101);
}

// ---- Random programs, against the same on the host

enum { VARIABLES = 5, STREAMS = 4, STEPS = 400, READS = 24, WIDTH = 64 };

typedef struct {
    unsigned seed;
    rf_stream streams[STREAMS + 1]; // The last is the default.
    rf_array x[VARIABLES];
    uint32_t model[VARIABLES][WIDTH];
    uint32_t (*got)[WIDTH], wanted[READS][WIDTH];
    int reads;
} program;

static int pick(program *p, int count) { return rand_r(&p->seed) % count; }

static void finish_reads(program *p) {
    for (int first = pick(p, STREAMS + 1), k = 0; k <= STREAMS; k++)
        assert_int_equal(rf_stream_sync(p->streams[(first + k) % (STREAMS + 1)]), RF_OK);
    if (p->reads) assert_memory_equal(p->got, p->wanted, (size_t)p->reads * sizeof *p->got);
    p->reads = 0;
}

static void upload(program *p, int a) {
    for (int i = 0; i < WIDTH; i++) p->model[a][i] = (uint32_t)pick(p, 1000);
    rf_assign(p->x[a], rf_from(p->model[a], RF_U32, RF_SHAPE(WIDTH)));
}

static void take_step(program *p) {
    RF_SCOPE;
    int a = pick(p, VARIABLES), b = pick(p, VARIABLES), c = pick(p, VARIABLES), kind = pick(p, 20);
    use(p->streams[pick(p, STREAMS + 1)]);
    if (kind < 12) {
        rf_array sum = rf_add(rf_mul(p->x[b], 3), p->x[c]);
        for (int i = 0; i < WIDTH; i++) p->model[a][i] = 3 * p->model[b][i] + p->model[c][i];
        rf_assign(p->x[a], sum);
    } else if (kind < 14) {
        upload(p, a);
    } else if (kind < 18) {
        if (p->reads == READS) finish_reads(p);
        memcpy(p->wanted[p->reads], p->model[a], sizeof p->model[a]);
        assert_int_equal(rf_read_async(p->x[a], p->got[p->reads++], RF_U32, WIDTH), RF_OK);
    } else if (kind < 19) {
        assert_each(p->x[a], p->model[a][i]);
    } else {
        assert_int_equal(rf_stream_sync(p->streams[pick(p, STREAMS + 1)]), RF_OK);
    }
}

static void *run_program(void *seed) {
    RF_SCOPE;
    program p = {.seed = *(unsigned *)seed};
    bool pinned = p.seed / 2 % 2;
    p.got = pinned ? rf_pinned_alloc(sizeof p.wanted) : malloc(sizeof p.wanted);
    for (int k = 0; k < STREAMS; k++) p.streams[k] = rf_stream_new();
    for (int a = 0; a < VARIABLES; a++) {
        p.x[a] = rf_zeros(RF_U32, RF_SHAPE(WIDTH));
        upload(&p, a);
    }
    for (int step = 0; step < STEPS; step++) {
        take_step(&p);
        assert_int_equal(rf_eval_all(VARIABLES, p.x), RF_OK);
    }
    finish_reads(&p);
    (pinned ? rf_pinned_free : free)(p.got);
    return NULL;
}

TEST(random_programs_give_what_they_would_on_one_stream) {
    for (unsigned seed = 0; seed < 8; seed++) {
        setenv("STANDIN_OVERTAKE", seed % 2 ? "1" : "0", 1);
        run_program(&seed);
    }
    unsetenv("STANDIN_OVERTAKE");
}

// Together they have more streams than a device has queues.
TEST(threads_use_and_wait_for_their_own_streams) {
    pthread_t threads[10];
    unsigned seeds[10];
    for (unsigned k = 0; k < 10; k++) {
        seeds[k] = 100 + k;
        assert_int_equal(pthread_create(&threads[k], NULL, run_program, &seeds[k]), 0);
    }
    for (int k = 0; k < 10; k++) assert_int_equal(pthread_join(threads[k], NULL), 0);
}

// ---- Transfers

static void round_trip(int64_t bytes, bool pinned, bool wait) {
    RF_SCOPE;
    unsigned char *memory = pinned ? rf_pinned_alloc(2 * bytes + 3) : malloc(2 * bytes + 3);
    unsigned char *sent = memory + 1, *received = sent + bytes + 1;
    for (int64_t i = 0; i < bytes; i++) sent[i] = (unsigned char)(i % 251);
    memset(received - 1, 0xff, bytes + 2);
    rf_stream up = rf_stream_new(), down = rf_stream_new();
    use(up);
    rf_array x = (wait ? rf_from : rf_from_async)(sent, RF_U8, RF_SHAPE(bytes));
    if (wait) memset(sent, 0, bytes);
    use(down);
    assert_int_equal((wait ? rf_read : rf_read_async)(x, received, RF_U8, bytes), RF_OK);
    if (!wait) assert_int_equal(rf_stream_sync(down), RF_OK);
    for (int64_t i = 0; i < bytes; i++)
        if (received[i] != i % 251) fail_msg("byte %" PRId64 " of %" PRId64, i, bytes);
    assert_true(received[-1] == 0xff && received[bytes] == 0xff);
    (pinned ? rf_pinned_free : free)(memory);
}

TEST(any_size_goes_there_and_back_whole) {
    static const int64_t sizes[] = {0, 1, 4097, MIB / 4 - 1, MIB / 4 + 1, MIB + 3, 9 * MIB + 1};
    for (size_t k = 0; k < sizeof sizes / sizeof *sizes; k++)
        for (int how = 0; how < 4; how++) round_trip(sizes[k], how & 1, how & 2);
    round_trip(35 * MIB + 5, false, false); // More than can be staged at once.
}

TEST(an_asynchronous_read_converts_and_keeps_its_order) {
    RF_SCOPE;
    double host[N];
    assert_int_equal(rf_read_async(filled(1), host, RF_F64, N), RF_OK);
    assert_int_equal(rf_read_async(filled(2), host, RF_F64, N), RF_OK);
    assert_each(rf_from_async(host, RF_F64, RF_SHAPE(N)), 2);
}

TEST(a_bad_index_under_an_asynchronous_read_is_reported_by_the_wait) {
    RF_SCOPE;
    rf_stream stream = rf_stream_new();
    use(stream);
    float taken;
    rf_array bad = rf_take(filled(1), VECTOR(RF_I64, N), 0);
    assert_int_equal(rf_read_async(bad, &taken, RF_F32, 1), RF_OK);
    assert_refused(rf_stream_sync(stream), RF_ERR_ARGUMENT, "index 1000");
    assert_int_equal(rf_stream_sync(stream), RF_OK);
}

// ---- Events

TEST(an_event_stands_for_the_work_before_it_even_through_other_streams) {
    RF_SCOPE;
    float host[N] = {0};
    rf_stream a = rf_stream_new(), b = rf_stream_new(), c = rf_stream_new();
    use(a);
    rf_read_async(filled(4), host, RF_F32, N);
    assert_int_equal(rf_event_sync(rf_event_record()), RF_OK);
    assert_true(host[0] == 4 && host[N - 1] == 4);

    rf_read_async(filled(5), host, RF_F32, N);
    assert_int_equal(rf_stream_wait(b, rf_event_record()), RF_OK);
    use(b);
    rf_event passed_on = rf_event_record();
    assert_int_equal(rf_stream_wait(c, passed_on), RF_OK);
    rf_free(passed_on);
    assert_int_equal(rf_stream_sync(c), RF_OK);
    assert_true(host[0] == 5 && host[N - 1] == 5);
}

TEST(events_tell_the_time_between_them) {
    RF_SCOPE;
    rf_event start = rf_event_record();
    filled(1);
    rf_event end = rf_event_record();
    double seconds = rf_event_seconds(start, end);
    assert_true(seconds > 0);
    assert_true(rf_event_seconds(start, end) == seconds);

    const char *device = rf_current_device();
    assert_int_equal(rf_use(strcmp(device, "cpu") ? "cpu" : "check"), RF_OK);
    assert_int_equal(rf_stream_wait(RF_DEFAULT_STREAM, end), RF_OK);
    assert_true(isnan(rf_event_seconds(start, rf_event_record())));
    assert_non_null(strstr(rf_last_error(), "no clock in common"));
    assert_int_equal(rf_use(device), RF_OK);
}

TEST(misuse_is_named) {
    RF_SCOPE;
    rf_stream freed = rf_stream_new();
    rf_free(freed);
    assert_refused(rf_stream_use(freed), RF_ERR_HANDLE, "was freed");
    assert_refused(rf_stream_sync((rf_stream){filled(1).id}), RF_ERR_HANDLE, "expected a stream");
    assert_refused(rf_event_sync((rf_event){0}), RF_ERR_HANDLE, "zeroed");
    assert_refused(rf_read_async(filled(1), NULL, RF_F32, N), RF_ERR_ARGUMENT, "NULL");
    assert_null(rf_pinned_alloc(SIZE_MAX));
    assert_non_null(strstr(rf_last_error(), "no room to pin"));

    int before = failures;
    void *memory = rf_pinned_alloc(0);
    assert_non_null(memory);
    rf_pinned_free(memory);
    rf_pinned_free(NULL);
    assert_int_equal(failures, before);
    rf_pinned_free(memory);
    assert_non_null(strstr(rf_last_error(), "freed already"));
}

int main(void) {
    unsetenv("RAFTER_POOL_MB"); // Giving memory back waits for every stream.
    rf_on_error(count_failure, &failures);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_freed_on_one_stream_is_safe_to_reuse_on_another),
        cmocka_unit_test(a_write_in_place_waits_for_readers_on_every_stream),
        cmocka_unit_test(a_stream_may_be_freed_while_it_is_in_use_and_has_work),
        cmocka_unit_test(random_programs_give_what_they_would_on_one_stream),
        cmocka_unit_test(threads_use_and_wait_for_their_own_streams),
        cmocka_unit_test(any_size_goes_there_and_back_whole),
        cmocka_unit_test(an_asynchronous_read_converts_and_keeps_its_order),
        cmocka_unit_test(a_bad_index_under_an_asynchronous_read_is_reported_by_the_wait),
        cmocka_unit_test(an_event_stands_for_the_work_before_it_even_through_other_streams),
        cmocka_unit_test(events_tell_the_time_between_them),
        cmocka_unit_test(misuse_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
