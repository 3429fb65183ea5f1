// What a parallel loop may do to a variable outside it, against the host compiler.
#include <complex.h>

#include "calls.h"

enum { N = 203 };
#define KINDS 24

// clang-format off
RF_CODE(
    void arithmetic(int n, const int x[n], double out[KINDS]) {
        double sum = 3, negative = 0, product = 0.5, squares = 0, inner = 0;
        float narrow = 1;
        short few = 2;
        long odd = 0;
        unsigned wrapped = 3;
        RF_PARALLEL for (int i = 0; i < n; i++) {
            sum = x[i] + sum;
            negative -= x[i];
            product *= x[i] > 0 ? 2 : 0.5;
            squares += (double)x[i] * x[i];
            narrow += x[i] * 0.5;
            few += (short)x[i];
            wrapped *= (unsigned)(2 * x[i] + 1);
            for (int k = 0; k < x[i]; k++) {
                if (k == 7) break;
                inner += k;
            }
            if (x[i] % 2 == 0) continue;
            odd++;
        }
        out[0] = sum, out[1] = negative, out[2] = product, out[3] = squares, out[4] = narrow;
        out[5] = few, out[6] = (double)odd, out[7] = wrapped, out[8] = inner;
    }

    void extremes(int n, const int x[n], double out[KINDS]) {
        int most = -100, least = 100, most_odd = -100, floor = 50, chosen = -100;
        double widest = 0, lowest = 100, highest = -100;
        float single = 100;
        RF_PARALLEL for (int i = 0; i < n; i++) {
            if (x[i] > most) most = x[i];
            least = least < x[i] ? least : x[i];
            if (i % 2 && x[i] >= most_odd) most_odd = x[i];
            if (x[i] > chosen && x[n - 1 - i] < 0) chosen = x[i];
            if (floor < x[i]) floor = x[i];
            if (fabs(x[i] - 0.5) > widest) widest = fabs(x[i] - 0.5);
            lowest = fmin(lowest, x[i]);
            highest = fmax(x[i], highest);
            if (x[i] / 3.0 < single) single = (float)(x[i] / 3.0);
        }
        out[0] = most, out[1] = least, out[2] = most_odd, out[3] = floor, out[4] = widest;
        out[5] = lowest, out[6] = highest, out[7] = single, out[8] = chosen;
    }

    // C compares an int as unsigned if the other operand is, and the two zeros are equal.
    void converted(int n, const int x[n], double out[KINDS]) {
        int longest = 0, shortest = -1;
        unsigned signed_most = 0;
        double zero = 1;
        RF_PARALLEL for (int i = 0; i < n; i++) {
            size_t length = (size_t)(x[i] + 20);
            longest = (int)(length > (size_t)longest ? length : (size_t)longest);
            shortest = (int)(length < (size_t)shortest ? length : (size_t)shortest);
            signed_most = (unsigned)(x[i] > (int)signed_most ? x[i] : (int)signed_most);
            if (x[i] > 0) zero = -0.0;
        }
        out[0] = longest, out[1] = shortest, out[2] = signed_most, out[3] = zero;
    }

    // Only an operator that is reached makes 0 or 1 of a number.
    void truths(int n, const int x[n], double out[KINDS]) {
        int any = 5, all = 5, never = 5, quiet = 5, unset = 0, twice = 2;
        double real = 2.5;
        out[7] = -4;
        RF_PARALLEL for (int i = 0; i < n; i++) {
            any = any || x[i] == 9;
            all = all && x[i] < 99;
            if (x[i] > 99) never = never || x[i], real = real && x[i], out[7] = out[7] || x[i];
            if (i == 7) quiet = quiet || x[i] > 99;
            unset = unset || x[i] > 99;
            for (int k = 0; k < x[i]; k++) twice = twice && k < 99;
        }
        out[0] = any, out[1] = all, out[2] = never, out[3] = quiet, out[4] = unset;
        out[5] = twice, out[6] = real;
    }

    void logical(int n, const int x[n], double out[KINDS]) {
        unsigned ors = 64, ands = ~0u, xors = 5;
        int all_small = 1, all_positive = 1, any_nine = 0, any_ten = 0, seen = 3, unseen = 3;
        bool sorted = true, has_zero = false, flagged = false;
        RF_PARALLEL for (int i = 0; i < n; i++) {
            ors |= 1u << (x[i] & 3);
            ands &= (unsigned)x[i] | 48;
            xors ^= (unsigned)(x[i] * i);
            all_small = all_small && x[i] < 10;
            all_positive = x[i] > 0 && all_positive;
            any_nine = any_nine || x[i] == 9;
            any_ten = x[i] == 10 || any_ten;
            sorted &= i == 0 || x[i - 1] <= x[i];
            has_zero = has_zero || !x[i];
            if (x[i] == 4) flagged = true;
            if (x[i] == 2) seen = 1;
            if (x[i] == 20) unseen = 0;
        }
        out[0] = ors, out[1] = ands, out[2] = xors, out[3] = all_small, out[4] = all_positive;
        out[5] = any_nine, out[6] = any_ten, out[7] = sorted, out[8] = has_zero, out[9] = flagged;
        out[10] = seen, out[11] = unseen;
    }

    void elements(int n, const int x[n], double out[KINDS]) {
        int one = n % 5 + 3, same = 3 + n % 5 * (n > -1), nowhere = 2 * n;
        double pair[2] = {1, 2};
        RF_PARALLEL for (int i = 0; i < n; i++) {
            out[0] += x[i];
            if (x[i] > out[1]) out[1] = x[i];
            if (i % 3 == 0) out[2] -= x[i];
            out[one] += 1;
            out[same] += 2;
            if (x[i] == 99) out[nowhere] += 1;
            pair[0] += x[i];
            pair[1] += i;
        }
        out[10] = pair[0], out[11] = pair[1];
        RF_PARALLEL for (int i = 0; i < n; i++)
            RF_PARALLEL for (int j = 0; j < 20; j++) out[12] += x[i] * j;
        for (int k = 14; k < 18; k++)
            RF_PARALLEL for (int j = 10; j < k; j++) out[k] += out[j];
    }

    double complex spiral(int n, double complex start, const float complex z[n]) {
        RF_PARALLEL for (int i = 0; i < n; i++) start += z[i] * z[i];
        return start;
    }

    void histogram(int n, const int x[n], int bins[19]) {
        RF_PARALLEL for (int i = 0; i < n; i++) rf_atomic_add(&bins[x[i] + 9], 1);
    }

    int keeps_last(int n, const int x[n]) {
        int last = 0;
        RF_PARALLEL for (int i = 0; i < n; i++) last = x[i];
        return last;
    }
    int scans(int n, int x[n]) {
        int running = 0;
        RF_PARALLEL for (int i = 0; i < n; i++) x[i] = running += x[i];
        return 0;
    }
    int mixes(int n, const int x[n]) {
        int hash = 0;
        RF_PARALLEL for (int i = 0; i < n; i++) hash = hash * 31 + x[i];
        return hash;
    }
    int alternates(int n, const int x[n]) {
        int flipped = 0;
        RF_PARALLEL for (int i = 0; i < n; i++) flipped = x[i] - flipped;
        return flipped;
    }
    int truncates(int n, const int x[n]) {
        int whole = 0;
        RF_PARALLEL for (int i = 0; i < n; i++) whole += x[i] * 0.3;
        return whole;
    }
    int finds_most(int n, const int x[n]) {
        int most = 0, where = 0;
        RF_PARALLEL for (int i = 0; i < n; i++)
            if (x[i] > most) most = x[i], where = i;
        return where;
    }
    int compares_another(int n, const int x[n]) {
        int best = 0;
        RF_PARALLEL for (int i = 1; i < n; i++)
            if (x[i] > best) best = x[i - 1];
        return best;
    }
    int stops_at_a_limit(int n, const int x[n]) {
        int load = 0;
        RF_PARALLEL for (int i = 0; i < n; i++)
            if (load < 20) load += x[i];
        return load;
    }
    int sets_two_ways(int n, const int x[n]) {
        int sign = 0;
        RF_PARALLEL for (int i = 0; i < n; i++) {
            if (x[i] > 5) sign = 1;
            if (x[i] < -5) sign = -1;
        }
        return sign;
    }
    void overwrites(int n, const int x[n], int out[1]) {
        RF_PARALLEL for (int i = 0; i < n; i++)
            if (x[i] > 0) out[0] = x[i];
    }
)
// clang-format on

// With many trips, with one, and with none.
#define assert_matches_host(function)                                                 \
    for (int n = N; n >= 0; n = n > 1 ? 1 : n - 1) {                                  \
        int x[N];                                                                     \
        double got[KINDS] = {0}, want[KINDS] = {0};                                   \
        FILL(x, 1);                                                                   \
        function(n, x, want);                                                         \
        assert_ok(RF_CALL(function, n, x, got));                                      \
        for (int k = 0; k < KINDS; k++)                                               \
            if (got[k] != want[k])                                                    \
                fail_msg("%d trips: result %d is %g, not %g", n, k, got[k], want[k]); \
    }

TEST(sums_and_products) { assert_matches_host(arithmetic); }
TEST(minima_and_maxima) { assert_matches_host(extremes); }
TEST(converted_accumulators) { assert_matches_host(converted); }
TEST(bitwise_and_logical_forms) { assert_matches_host(logical); }
TEST(unreached_logical_forms) { assert_matches_host(truths); }
TEST(fixed_elements) { assert_matches_host(elements); }

TEST(complex_sums) {
    RF_SCOPE;
    float complex z[N];
    for (int i = 0; i < N; i++) z[i] = (float)(i % 7) + (float)(i % 5) * I;
    double complex start = 1 + 2 * I, want = spiral(N, start, z), got = 0;
    assert_ok(rf_read(RF_CALL_VALUE(spiral, N, start, z), &got, RF_C128, 1));
    assert_true(got == want);
    got = 0;
    rf_array held = rf_from(&start, RF_C128, RF_SHAPE(1));
    assert_ok(rf_read(RF_CALL_VALUE(spiral, N, held, z), &got, RF_C128, 1));
    assert_true(got == want);
}

TEST(varying_elements_take_atomics) {
    int x[N], got[19] = {0}, want[19] = {0};
    FILL(x, 2);
    histogram(N, x, want);
    assert_ok(RF_CALL(histogram, N, x, got));
    assert_same(got, want);
}

TEST(any_other_write_is_an_error_that_names_the_variable) {
    RF_SCOPE;
    int x[N];
    FILL(x, 3);
    assert_refused(RF_CALL(keeps_last, N, x), RF_ERR_COMPILE, "share `last`");
    assert_refused(RF_CALL(keeps_last, N, x), RF_ERR_COMPILE, "declare it inside the loop");
    assert_refused(RF_CALL(scans, N, x), RF_ERR_COMPILE, "share `running`");
    assert_refused(RF_CALL(mixes, N, x), RF_ERR_COMPILE, "share `hash`");
    assert_refused(RF_CALL(mixes, N, x), RF_ERR_COMPILE, "hash * 31");
    assert_refused(RF_CALL(alternates, N, x), RF_ERR_COMPILE, "share `flipped`");
    assert_refused(RF_CALL(truncates, N, x), RF_ERR_COMPILE, "share `whole`");
    assert_refused(RF_CALL(finds_most, N, x), RF_ERR_COMPILE, "share `most`");
    assert_refused(RF_CALL(compares_another, N, x), RF_ERR_COMPILE, "share `best`");
    assert_refused(RF_CALL(stops_at_a_limit, N, x), RF_ERR_COMPILE, "share `load`");
    assert_refused(RF_CALL(sets_two_ways, N, x), RF_ERR_COMPILE, "share `sign`");
    rf_array out = rf_zeros(RF_I32, RF_SHAPE(1));
    assert_refused(RF_CALL(overwrites, N, x, out), RF_ERR_COMPILE, "share one element of `out`");
    assert_int_equal(rf_status_of(out), RF_ERR_COMPILE);
}

int main(void) {
    keep_quiet();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_and_products),
        cmocka_unit_test(minima_and_maxima),
        cmocka_unit_test(converted_accumulators),
        cmocka_unit_test(bitwise_and_logical_forms),
        cmocka_unit_test(unreached_logical_forms),
        cmocka_unit_test(fixed_elements),
        cmocka_unit_test(complex_sums),
        cmocka_unit_test(varying_elements_take_atomics),
        cmocka_unit_test(any_other_write_is_an_error_that_names_the_variable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
