// Every kind of statement and call, against the host compiler.
#include <stdbool.h>

#include "front/agree.h"

// clang-format off
RF_CODE(
    double counted(int n, double x) {
        double s = 0;
        for (int i = 0, j = n; i < j; i++, j--) s += x * i - j;
        for (unsigned char c = 250; c != 3; c++) s += c;
        return s;
    }
    double breaks_and_continues(int n, double x) {
        int i = 0;
        while (true) {
            if (++i > n) break;
            if (i % 3 == 0) continue;
            for (int j = 0;; j++) {
                if (j == i) break;
                if (j & 1) continue;
                if (x > 40) return -x;
                x += j;
            }
        }
        return x + i;
    }
    double tests_last(int n, double x) {
        do {
            if (n == 4) continue;
            x = x / 2 + n;
        } while (n-- > 2);
        do x++; while (0);
        while (n-- > 0);
        return x + n;
    }
    double scopes(int n, double x) {
        typedef int T;
        T y = n;
        { double T = x; { int x = 3; y += x * T; } }
        for (T y = 0; y < 2; y++) { T y = 5; x += y; }
        if (n) if (n > 5) x += 1; else x += 2;
        return x + y;
    }
)
// clang-format on

TEST(loops_agree) {
    AGREES(counted);
    AGREES(breaks_and_continues);
    AGREES(tests_last);
    AGREES(scopes);
}

// clang-format off
RF_CODE(
    double falls_through(int n, double x) {
        switch (n) {
            int skipped;
        case 0: x += 1;
        case 1: case 2: skipped = 4; x *= skipped; break;
        default: x -= 3;
        case 7: { x *= 5; if (x < 0) break; }
        case 'a' - 88: return x + 100;
        case 11 ... 13: x = -x;
        }
        return x;
    }
    double switches_in_loops(int n, double x) {
        for (long i = -2; i < n; i++) {
            switch (i % 4) {
            case -1: continue;
            case 1:
                switch (n) { case 5: x += 7; break; case 6: continue; }
                x += 1;
                __attribute__((fallthrough));
            case 2: for (;;) { x /= 2; break; } break;
            }
            x += 0.5;
        }
        switch (n) default: x += 1;
        switch (n) {}
        return x;
    }
    double cases_in_branches(int n, double x) {
        switch ((unsigned char)(n * 40)) {
        case 0:
            if (x > 0) {
        case 40: x += 10;
            } else {
                x -= 1;
        case 24: x *= 3;
            }
            { x += 2; case 80: x += 4; }
        }
        return x;
    }
)
// clang-format on

TEST(switches_agree) {
    AGREES(falls_through);
    AGREES(switches_in_loops);
    AGREES(cases_in_branches);
}

// clang-format off
RF_CODE(
    double forward(int n, double x) {
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 4; j++) {
                if (i * j == n) goto found;
                if (i + j == n) goto next;
                x += 1;
            next:;
            }
        if (n == 7) goto end;
        x = -x;
    found:
        x *= 2;
    end:
        return x;
    }
    double backward(int n, double x) {
        int i = 0;
    again:
        x += i;
        int j = 0;
    inner:
        if (++j < i) { x *= 0.9; goto inner; }
        if (++i < n) goto again;
        return x;
    }
    double state_machine(int n, double x) {
        if (n & 1) goto odd;
    even:
        x += 1;
        if (--n < 0) goto done;
    odd:
        x *= 1.5;
        if (--n >= 0) goto even;
    done:
        return x;
    }
    double into_branches(int n, double x) {
        if (n == 3) goto inside;
        if (n == 4) goto chosen;
        if (n > 8) {
            x += 1;
        inside:
            x *= 2;
            if (n == 9) goto other;
        } else {
            x -= 5;
        other:
            x += 0.25;
        }
        switch (n) {
        case 1: x += 3;
        chosen: x += 6; break;
        case 2: n = 1; goto inside;
        }
        return x + ({ if (x > 30) goto out; 2; });
    out:
        return -1;
    }
)
// clang-format on

TEST(gotos_agree) {
    AGREES(forward);
    AGREES(backward);
    AGREES(state_machine);
    AGREES(into_branches);
}

// clang-format off
RF_CODE(
    static double later(double);
    static inline int twice(int n) { return 2 * n; }
    __attribute__((noinline)) static short narrow(char c, float f) { return c + f; }
    static void nothing(void) {}
    static void clamp(double *x) { if (*x < 2) return; *x = 2; }
    static int bump(int n) { n += 3; return n; }
    double calls(int n, double x) {
        nothing(), clamp(&x);
        return later(twice(twice(n))) + narrow(n, x) + bump(n) + n + (*twice)(1);
    }
    static double later(double y) { return y / 3; }
)
// clang-format on

TEST(calls_agree) { AGREES(calls); }

// clang-format off
RF_CODE(
    double from_another_block(int n, double x) { return twice(n) + later(x); }
)
// clang-format on

TEST(blocks_see_earlier_ones) { AGREES(from_another_block); }

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loops_agree),
        cmocka_unit_test(switches_agree),
        cmocka_unit_test(gotos_agree),
        cmocka_unit_test(calls_agree),
        cmocka_unit_test(blocks_see_earlier_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
