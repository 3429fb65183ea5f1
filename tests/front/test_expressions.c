// Every kind of expression and literal, against the host compiler.
#include <float.h>
#include <limits.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "front/agree.h"

// clang-format off
#define KIND(e) _Generic((e), char: 1, signed char: 2, int: 3, long: 4, long long: 5, \
    unsigned long long: 6, double: 7, float: 8, char *: 9, const char *: 10, long double: 11)
#define LARGER(a, b) ({ __typeof__(a) a_ = (a); __auto_type b_ = (b); a_ > b_ ? a_ : b_; })
// clang-format on

// clang-format off
RF_CODE(
    double integers(int n, double x) {
        int k = x * 10;
        return k / (n + 1) + k % (n + 2) * 3 - (n << 3 >> 1) + (k >> 2) + (k & n | ~k ^ 5) + -n + +k + !n;
    }
    double conversions(int n, double x) {
        unsigned char c = 200 + n * 9;
        signed char s = c;
        bool b = x;
        uint32_t u = -n;
        short h = c * 300;
        return c + c + s + b + (bool)256 + u / 7 + h + (-1 < 1U) + (-1L < 1U) + (-1LL < 1UL) +
               (uint16_t)~c + (float)x + (int64_t)x + (u + 1L) + ((uint64_t)-n >> 40) + (c << 20);
    }
    double assignments(int n, double x) {
        int a = n, b;
        uint8_t c = 250;
        bool flag = false;
        a += b = 3; a -= 1; a *= 2.5; a /= 2; a %= 11; a <<= 2; a >>= 1; a &= 29; a |= 64; a ^= n;
        c += n;
        flag += 2, flag--, flag--;
        x += a += b += 2;
        double before = x++, after = --x;
        int old = c--;
        return a + 100 * c + flag + before * after + old;
    }
    double sequencing(int n, double x) {
        int calls = 0;
        int r = (n > 3 && ++calls) + 2 * (n < 9 || (calls += 10)) + 4 * (x && n);
        r += n % 2 ? calls++, 7 : n % 3 ? 8 : 9;
        n > 2 ? (void)calls++ : (void)0;
        return (calls++, r + 100 * calls) + (n > 4 ? 1 : x) + (n ? -1 : 1U) + (x >= 1) + (x != 0.3);
    }
)
// clang-format on

TEST(operators_agree) {
    AGREES(integers);
    AGREES(conversions);
    AGREES(assignments);
    AGREES(sequencing);
}

// clang-format off
RF_CODE(
    double numbers(int n, double x) {
        const double values[] = {017, 0x1F, 0b101, 1e3, .5, 5., 0x1.8p1, 0x.1P+4f, 0.1f, 1E-2L,
                                 4294967295, -0x80000000, -2147483648, 18446744073709551615ULL,
                                 1.00000005960464477539062500001f, 0xeL + 1};
        return values[n];
    }
    double limits(int n, double x) {
        const double values[16] = {DBL_MAX, DBL_EPSILON * 1e16, DBL_TRUE_MIN > 0, FLT_MAX, INT_MIN,
                                   UINT_MAX, INT64_MIN, SIZE_MAX, UINT64_C(1) << 63, CHAR_MIN};
        return values[n];
    }
    double characters(int n, double x) {
        const int values[] = {'a', '\n', '\0', '\\', '\'', '"', '\x41', '\101', '\377', 'ab', '\t',
                              L'é', u'\u20ac', U'\U0001F600', '\a', '\?'};
        return values[n];
    }
    double strings(int n, double x) {
        const char *s = "ab" "c\x01\n\"\\" u8"é\u20ac" "0123";
        char copy[20] = "hello", exact[3] = "abc", braced[] = {"xy"};
        copy[1] = 'u';
        return s[n] + 3 * copy[n] + exact[n % 3] + sizeof braced + "0123456789abcdef"[n] +
               u"a\U0001F600"[n % 4] + L"é" "z"[n % 3] + sizeof "a\0b";
    }
    double digraphs(int n, double x) <% int a<:2:> = <%n, 2%>; return a<:n & 1:>; %>
)
// clang-format on

TEST(literals_agree) {
    AGREES(numbers);
    AGREES(limits);
    AGREES(characters);
    AGREES(strings);
    AGREES(digraphs);
}

// clang-format off
RF_CODE(
    enum colour { RED, GREEN = 5, BLUE, LAST = BLUE * 2 + sizeof(int), };
    typedef enum { BELOW = -1, ABOVE = 1 } side;
    struct padded { char c; double d; short s[3]; alignas(16) char e; };
    struct bits { char c; int a : 5, : 0, b : 30; long d : 40; };
    _Static_assert(sizeof(struct padded) == 48 && LAST == 16, "layout");
    double enums(int n, double x) {
        enum colour c = n;
        side s = n % 2 ? BELOW : ABOVE;
        return (c == BLUE) + LAST * s + (c - 1 > 0) + (RED - 1 > 0);
    }
    double sizes(int n, double x) {
        _Static_assert(alignof(struct padded) == 16, "in a block");
        int grid[3][5], untouched = 0;
        const size_t values[] = {
            sizeof grid, sizeof grid[0], sizeof(grid + 0), sizeof untouched++, sizeof(int (*)[4]),
            sizeof(int *[4]), sizeof 'a', sizeof((char)1 + (char)1), sizeof(struct bits),
            offsetof(struct padded, s[2]), _Alignof(float _Complex), sizeof(long double),
            sizeof(char[]){1, 2, 3}, sizeof(union { char c[5]; int i; }), sizeof(1 ? 1 : 1.0f),
            sizeof(struct { char c; } __attribute__((aligned(8))))};
        return values[n] + untouched;
    }
    static int of_int(int n) { return n + 1; }
    static int of_double(double x) { return 2; }
    double generics(int n, double x) {
        const char c = 0;
        const int values[16] = {KIND(c), KIND((signed char)c), KIND(c + c), KIND(1L), KIND(1LL),
                                KIND(1L + 1ULL), KIND(1U + 1L), KIND(x), KIND(1.0f * n), KIND("s"),
                                KIND(&c), KIND(n < 1), KIND(1.0L), KIND(1UL + 1LL)};
        return values[n] + 100 * _Generic(n, int: of_int, default: of_double)(n);
    }
)
// clang-format on

TEST(types_agree) {
    AGREES(enums);
    AGREES(sizes);
    AGREES(generics);
}

// clang-format off
RF_CODE(
    double extensions(int n, double x) {
        __auto_type half = x / 2;
        __typeof__(&half) p = &half;
        __typeof__(int[2]) pair __attribute__((aligned(16), unused)) = {n, 3};
        register volatile int kept = __extension__ 4;
        _Pragma("GCC unroll 2") for (int i = 0; i < 2; i++) kept += i;
        return LARGER(*p, 1) + LARGER(pair[0]++, pair[1]) + kept + __builtin_expect(n, 0) +
               __builtin_choose_expr(__builtin_types_compatible_p(long, int64_t), 1, 2.5);
    }
    double bit_counts(int n, double x) {
        unsigned u = n * 2654435761U | 64;
        unsigned long long w = (unsigned long long)u << n;
        return __builtin_clz(u) + 64 * __builtin_ctzll(w) + 4096 * __builtin_popcountl(w) +
               __builtin_clzll(w) + __builtin_ffs(n) + __builtin_parity(u) + __builtin_bswap32(u) +
               (__builtin_bswap64(w) >> 30);
    }
)
// clang-format on

TEST(extensions_agree) {
    AGREES(extensions);
    AGREES(bit_counts);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_agree),
        cmocka_unit_test(literals_agree),
        cmocka_unit_test(types_agree),
        cmocka_unit_test(extensions_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
