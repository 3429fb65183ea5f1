// The functions of <rafter/kernel.h>, printf and assert, as the host's preprocessor leaves them.
#undef NDEBUG
#include <assert.h>
#include <complex.h>
#include <stdio.h>
#include <unistd.h>

#include "support/arrays.h"

enum { THREADS = 128 };

// clang-format off
RF_CODE(
    void positions(int out[4][6][5]) {
        int *own = out[rf_global_id(1)][rf_global_id(0)];
        for (int axis = 0; axis < 2; axis++)
            own[axis] = 10 * rf_block_id(axis) + rf_thread_id(axis);
        own[2] = 10 * rf_block_dim(0) + rf_block_dim(1);
        own[3] = 10 * rf_block_count(0) + rf_block_count(1);
        own[4] = rf_block_dim(2) + (int)rf_global_id(2);
    }

    void warps(int64_t out[128][10]) {
        int t = rf_thread_id(1) * 8 + rf_thread_id(0);
        int64_t own[] = {rf_warp_size(),
                         rf_warp_lane(),
                         rf_warp_shuffle(t, 1),
                         (int64_t)rf_warp_shuffle_xor(t + 0.5, rf_warp_size() - 1),
                         rf_warp_shuffle_up(t, 2),
                         rf_warp_shuffle_down(t, 3),
                         __builtin_popcountll(rf_warp_ballot(t % 2 == 0)),
                         __builtin_popcountll(rf_warp_match(t >> 1)),
                         rf_warp_any(t == 1),
                         rf_warp_all(t != 1)};
        for (int k = 0; k < 10; k++) out[t][k] = own[k];
    }

    void atomics(rf_elem cells[5], int winners[1]) {
        rf_elem t = (rf_elem)rf_global_id(0);
        rf_atomic_add(&cells[0], t);
        rf_atomic_min(cells + 1, t + 2);
        rf_atomic_max(&cells[2], t);
        if (rf_atomic_exchange(&cells[3], 9) == 5) rf_atomic_add(winners, 1);
        if (rf_atomic_cas(&cells[4], 5, 7) == 5) rf_atomic_add(winners, 10);
    }

    typedef struct {
        float weight;
        short tags[2];
    } item;
    void reversed(const rf_half x[8], rf_bfloat16 y[8], float complex z[8]) {
        RF_SHARED item items[8];
        int t = rf_thread_id(0);
        items[t] = (item){rf_from_half(x[t]), {(short)t, 2}};
        rf_barrier();
        item other = items[7 - t];
        y[t] = rf_to_bfloat16(other.weight * other.tags[1] + other.tags[0]);
        z[t] *= I;
    }

    void speaks(int n) {
        if (rf_global_id(0) == 1)
            printf("%d%% %5.2f|%-4s|%hhu %zx %c\n", n, n / 4.0f, "a%", 257, (size_t)n << 32, 'z');
        assert(n % 2 == 0);
    }
)
// clang-format on

TEST(threads_know_their_positions) {
    RF_SCOPE;
    int out[4][6][5];
    assert_int_equal(RF_LAUNCH(positions, RF_GRID(.threads = {6, 4}, .block = {2, 4}), out), RF_OK);
    for (int y = 0; y < 4; y++)
        for (int x = 0; x < 6; x++) {
            const int expected[] = {10 * (x / 2) + x % 2, y, 24, 31, 1};
            assert_memory_equal(out[y][x], expected, sizeof expected);
        }
}

TEST(warps_exchange_values) {
    int64_t out[THREADS][10];
    assert_int_equal(RF_LAUNCH(warps, RF_GRID(.threads = {8, 16}, .block = {8, 16}), out), RF_OK);
    int64_t size = out[0][0];
    assert_in_range(size, 2, 64);
    for (int t = 0; t < THREADS; t++) {
        int64_t lane = t % size;
        const int64_t expected[] = {size,
                                    lane,
                                    t - lane + 1,
                                    t ^ (size - 1),
                                    lane < 2 ? t : t - 2,
                                    lane + 3 < size ? t + 3 : t,
                                    size / 2,
                                    2,
                                    t < size,
                                    t >= size};
        assert_memory_equal(out[t], expected, sizeof expected);
    }
}

TEST(atomics_take_each_type) {
    const rf_dtype types[] = {RF_I16, RF_U32, RF_I64, RF_F16, RF_F32, RF_F64};
    for (size_t k = 0; k < sizeof types / sizeof *types; k++) {
        RF_SCOPE;
        rf_array cells = rf_full(types[k], RF_SHAPE(5), 5), winners = rf_zeros(RF_I32, RF_SHAPE(1));
        assert_int_equal(RF_LAUNCH(atomics, RF_GRID(.threads = {40}), cells, winners), RF_OK);
        assert_values(cells, 785, 2, 39, 9, 7);
        assert_each(winners, 11);
    }
}

TEST(structs_halves_and_complex_numbers_are_elements) {
    RF_SCOPE;
    rf_array y = rf_zeros(RF_BF16, RF_SHAPE(8)), z = rf_cast(rf_arange(RF_F32, 8), RF_C64);
    assert_int_equal(
        RF_LAUNCH(reversed, RF_GRID(.threads = {8}, .block = {8}), rf_arange(RF_F16, 8), y, z),
        RF_OK);
    assert_each(y, 3 * (7 - i));
    assert_each(rf_imag(z), i);
    assert_each(rf_real(z), 0);
}

TEST(a_kernel_prints_and_asserts) {
    char text[80] = "";
    FILE *capture = tmpfile();
    int saved = dup(STDOUT_FILENO), heard = 0;
    assert_int_equal(fflush(stdout), 0);
    dup2(fileno(capture), STDOUT_FILENO);
    rf_on_error(count_failure, &heard);
    RF_LAUNCH(speaks, RF_GRID(.threads = {3}), 6);
    rf_status spoken = rf_sync();
    (void)fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    rewind(capture);
    assert_int_equal(spoken, RF_OK);
    assert_non_null(fgets(text, sizeof text, capture));
    assert_int_equal(fclose(capture), 0);
    assert_string_equal(text, "6%  1.50|a%  |1 600000000 z\n");

    rf_status status = RF_LAUNCH(speaks, RF_GRID(.threads = {1}), 7);
    assert_refused(status ? status : rf_sync(), RF_ERR_KERNEL, "`n % 2 == 0` failed");
    rf_on_error(NULL, NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_know_their_positions), cmocka_unit_test(warps_exchange_values),
        cmocka_unit_test(atomics_take_each_type),
        cmocka_unit_test(structs_halves_and_complex_numbers_are_elements),
        cmocka_unit_test(a_kernel_prints_and_asserts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
