// Arrays, structs, unions, pointers and tables, against the host compiler.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "front/agree.h"

// clang-format off
RF_CODE(
    static double trace(int rows, int columns, double m[rows][columns]) {
        double s = sizeof m[0];
        for (int i = 0; i < rows; i++) s += m[i][i];
        return s;
    }
    double grids(int n, double x) {
        double m[3][4];
        for (int i = 0; i < 3; i++)
            for (int j = 0; j < 4; j++) m[i][j] = x * i + j;
        double (*row)[4] = m + n % 3;
        return m[n % 3][n % 4] + (*row)[1] + 2[m[1]] + trace(3, 4, m) + (row - m);
    }
    double sorting(int n, double x) {
        float a[200] = {0};
        for (int i = 0; i < n; i++) a[i] = (i * 7 % 5) * x;
        for (int i = 1; i < n; i++)
            for (int j = i; j > 0 && a[j - 1] > a[j]; j--) {
                float t = a[j]; a[j] = a[j - 1]; a[j - 1] = t;
            }
        return a[n / 2] + (double)a[199];
    }
    static double powers(int count, double x) {
        double p[count];
        for (int i = 0; i < count; i++) p[i] = i ? p[i - 1] * x : 1;
        return p[count - 1] + sizeof p;
    }
    double sized_by_a_caller(int n, double x) { const int count = 3; return powers(count + 1, x); }
)
// clang-format on

TEST(arrays_agree) {
    AGREES(grids);
    AGREES(sorting);
    AGREES(sized_by_a_caller);
}

// clang-format off
RF_CODE(
    typedef struct { double x, y; } point;
    typedef struct { char tag; point ends[2]; struct { short s; bool on; }; float w[3]; } segment;
    static point add(point a, point b) { a.x += b.x, a.y += b.y; return a; }
    static segment pick(int n, segment a) { if (n & 1) return a; return (segment){.s = n}; }
    static double weigh(segment s) {
        return s.tag + 2 * s.ends[0].x + 3 * s.ends[0].y + 5 * s.ends[1].x + 7 * s.ends[1].y +
               11 * s.s + 13 * s.on + 17 * s.w[0] + 19 * s.w[1] + 23 * s.w[2];
    }
    double by_value(int n, double x) {
        point p = {x, n}, q = p, r;
        r = q = add(p, add(q, p));
        p = (point){p.y, p.x};
        segment s = {'a', {p, q}, {3, true}, {1, 2, 3}};
        for (int i = 0; i < n % 3; i++) s.ends[i] = add(s.ends[i], r);
        return weigh(pick(n, s)) + pick(1, s).w[n % 3] + (n > 5 ? p : q).y;
    }
    double initialisers(int n, double x) {
        segment all[] = {
            1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
            {.w[1] = x, 4, .ends[1].y = n, 5, true},
            [4].ends = {[1] = {.y = 1, .x = 2}}, 9,
            [3] = {.ends[0].x = 5, .ends[0] = {.y = 6}, .on = 2},
            [5].ends[0] = (point){x, x}, 3,
        };
        int scalar = {n}, sparse[] = {[3] = 1, 2, [1] = 7};
        return weigh(all[n % 6]) + sizeof all + scalar + sparse[n % 5] + sizeof sparse;
    }
    double compound_literals(int n, double x) {
        double s = 0;
        for (int i = 0; i < n; i++) {
            int *fresh = (int[3]){i};
            s += ++fresh[0] + ++fresh[2] + (&(point){.y = x})->y;
        }
        return s + ++(int){n};
    }
    double large_copies(int n, double x) {
        struct { point p[100]; int last; } a = {.p[7] = {x, 1}, .last = n}, b = a;
        a.p[n].x = 9;
        return a.p[7].x + b.p[n].x + b.last;
    }
)
// clang-format on

TEST(structs_agree) {
    AGREES(by_value);
    AGREES(initialisers);
    AGREES(compound_literals);
    AGREES(large_copies);
}

// clang-format off
RF_CODE(
    static void swap(double **a, double **b) { double *t = *a; *a = *b; *b = t; }
    static int *larger(int *a, int *b) { if (*a > *b) return a; return *b > 12 ? NULL : b; }
    double walking(int n, double x) {
        int a[16], *p = a, *end = a + 16, s = 0;
        while (p < end) *p = end - p, p++;
        for (p = &a[n]; p != a;) s += *--p;
        p += 3, p -= 1;
        return s + p[-1] + *(1 + p) + (p >= a + n) + (&a[n] - p);
    }
    double chosen(int n, double x) {
        int a = 5, b = n, c[3] = {0}, *none = 0;
        int *p = n % 3 == 0 ? &a : n % 3 == 1 ? &b : c + 2, *q = larger(&a, &b);
        *p += 2;
        if (q) *q *= 2;
        return a + 10 * b + 100 * c[2] + (p == q) + 2 * (q != NULL) + 4 * !none + 8 * (p == &a);
    }
    double swapped(int n, double x) {
        double u[4] = {x, 1, 2, 3}, v[4], w[4] = {0}, *from = u, *to = v, *spare = w;
        for (int t = 0; t < n; t++) {
            for (int i = 0; i < 4; i++) to[i] = (from[i] + from[(i + 1) % 4]) / 2;
            swap(&from, &to);
            swap(&to, &spare);
        }
        return from[0] + u[1] + w[2];
    }
    struct node { double value; struct node *next; };
    double linked(int n, double x) {
        struct node last = {x, NULL}, pool[16], *head = &last;
        for (int i = 0; i < n; i++) pool[i] = (struct node){i, head}, head = &pool[i];
        double s = 0;
        for (const struct node *p = head; p; p = p->next) s = s / 2 + p->value;
        return s;
    }
    typedef struct { int count; float *data; const char *name; } span;
    static void scale(void *context) { span *s = context; while (s->count--) s->data[s->count] *= *s->name; }
    double held_in_structs(int n, double x) {
        float a[2] = {1, 2}, b[3] = {3, 4, 5};
        span spans[] = {{2, a, "a"}, {3, b, "b"}}, copy = spans[n & 1];
        scale(&copy);
        point points[3] = {{1, 2}, {3, 4}, {5, 6}};
        double *member = &points[n % 3].y;
        *member = x;
        return a[1] + b[2] + points[1].y + ((point *)((char *)member - offsetof(point, y)))->x;
    }
)
// clang-format on

TEST(pointers_agree) {
    AGREES(walking);
    AGREES(chosen);
    AGREES(swapped);
    AGREES(linked);
    AGREES(held_in_structs);
}

// clang-format off
RF_CODE(
    typedef union { float f; uint32_t u; uint8_t bytes[4]; struct { uint16_t low, high; }; } word;
    double punning(int n, double x) {
        word w = {x}, v = {.u = 0x3f800000};
        w.bytes[n % 3] ^= 0x10;
        v.high += n;
        word copy = n & 1 ? v : w;
        return (double)w.f + w.u + copy.low + v.f;
    }
    double tagged(int n, double x) {
        struct { bool real; union { double d; int i[2]; int *p; } as; } v = {n & 1}, w;
        if (v.real) v.as.d = x; else v.as.p = &n;
        w = v;
        return w.real ? w.as.d + w.as.i[1] : *w.as.p;
    }
    double bit_fields(int n, double x) {
        struct { unsigned a : 3; int b : 5; char c; bool on : 1; uint64_t wide : 40; unsigned : 2, all : 32; }
            s = {n, -n, 'c', n, .all = -1}, t;
        s.a += 6, s.b *= 3, s.wide = 0xffffffffffULL - n;
        t = s;
        int stored = t.a = 9 + n, before = t.b++;
        union { struct { unsigned fraction : 23, exponent : 8, sign : 1; }; float f; } parts = {.f = x};
        return (s.a - 8 < 0) + 2 * s.a + 16 * t.b + t.c + t.on + (double)t.wide + t.all + stored + before +
               parts.exponent + parts.sign;
    }
    double bytes(int n, double x) {
        double a[3] = {x, 1, 2}, b[3];
        uint64_t bits;
        memcpy(&bits, &x, sizeof bits);
        memcpy(b, a, sizeof a);
        memset(a, 0, 2 * sizeof *a);
        int filled[4] = {0};
        memset(filled, 1, n);
        char text[8];
        memcpy(text, &b[0], 8);
        memcpy(&b[1], text, 8);
        return (bits >> 40) + a[0] + a[2] + b[1] + filled[n / 4] + ((unsigned char *)&x)[n % 8];
    }
)
// clang-format on

TEST(overlays_agree) {
    AGREES(punning);
    AGREES(tagged);
    AGREES(bit_fields);
    AGREES(bytes);
}

// clang-format off
RF_CODE(
    static const int size = 4;
    extern const float weights[];
    const float weights[] = {0.5f, 1.0f / 3, -2, 1 << 4};
    static const struct element { const char *name; bool metal; double mass; short shells[3]; unsigned group : 5; }
        elements[] = {{"H", false, 1.008, {1}, 1}, {"Li", true, 6.94, {2, 1}, 1}, [3] = {"Ne", .group = 18}};
    static const float *const rows[] = {weights, weights + 2, &weights[1]};
    static const int *const unnamed = (const int[]){4, 5, 6};
    static const struct node ring[2] = {{1, (struct node *)&ring[1]}, {2, (struct node *)ring}};
    double tables(int n, double x) {
        static const uint8_t squares[4][4] = {{0, 1, 4, 9}, {16, 25}, [3][3] = 225};
        struct element e = elements[n % size];
        double local = x;
        const double *either = n & 1 ? &local : &elements[1].mass;
        return (double)weights[n % size] + squares[n / 4][n % 4] + e.metal + e.mass + e.shells[1] +
               e.group + (e.name ? e.name[1] : -1) + rows[n % 3][1] + *either + unnamed[n % 3] +
               ring[n & 1].next->value;
    }
)
// clang-format on

TEST(tables_agree) { AGREES(tables); }

// clang-format off
RF_CODE(
    double promoted_fields(int n, double x) {
        struct { unsigned small : 5; unsigned long whole : 32; } f = {1, 0xffffffff};
        int assigned = (f.small = n) - 7 < 0, stepped = ++f.small - 9 < 0;
        return assigned + 2 * stepped + 4.0 * (f.whole + n);
    }
    enum { HUGE_ONE = 0xfffffffffffffff0, HUGE_NEXT };
    enum { WIDE = 1L << 40 };
    enum { NEGATIVE = -1, HIGH = 0x80000000, HIGHER };
    double large_constants(int n, double x) {
        return (HUGE_NEXT >> 60) + 16 * (WIDE > -n) + 32 * (HIGHER > -n) + 64 * (NEGATIVE < n);
    }
    typedef struct { float x, y, z; } spaced __attribute__((aligned(16)));
    typedef __attribute__((aligned(8))) short loose;
    struct holder { char tag; loose s; char more; spaced at; };
    extern const int declared_longer[5];
    const int declared_longer[] = {1, 2};
    double layouts(int n, double x) {
        struct holder h = {1, n, 2, {x, n, 3}};
        return offsetof(struct holder, s) + 16 * offsetof(struct holder, at) + 512 * sizeof h +
               _Alignof(spaced) + h.s + h.at.y + declared_longer[n % 5] + sizeof declared_longer;
    }
    static int bump(int *p) { *p += 10; return 1; }
    double call_before_update(int n, double x) {
        int a[2] = {n, n};
        n += bump(&n);
        a[n & 1] *= 2 + bump(&a[n & 1]);
        return n + 100 * a[0] + 10000 * a[1];
    }
    static double element(int n, const double *p) { return ((const double (*)[n])p)[1][1]; }
    double extents_in_expressions(int n, double x) {
        double a[20], sum = 0;
        for (int i = 0; i < 20; i++) a[i] = i * x;
        n++;
        if (sizeof(int[n]) > 20) sum += element(n, a);
        for (int i = 1; sizeof(char[i]) < n; i++) sum += (n & 1 ? (double (*)[i])a : 0) != 0;
        __typeof__((double (*)[n])a) rows = (void *)a;
        sum += rows[1][0] + sizeof *(char (*)[n])a + (double (*)[n]){(void *)a}[1][0];
        return sum + (n *= 2, sizeof(int[n]));
    }
    double moves_over_members(int n, double x) {
        struct { int a; struct { float b; short c[2]; }; double d; } s = {n, {2, {3, 4}}, x}, t = s;
        memset(&s.a, 0, 10);
        memcpy(t.c, s.c, 2 * sizeof(short));
        t.d = n;
        memcpy(&s.b, &t.b, 16);
        return s.a + s.b + 10 * s.c[0] + 100 * s.c[1] + 1000 * s.d;
    }
    static void point_at(void **pointer, void *target) { *pointer = target; }
    double pointers_seen_as_others(int n, double x) {
        float a[20], *plain;
        for (int i = 0; i < 20; i++) a[i] = i;
        struct { int count; float *at; } list, copy;
        union { float *number; char *byte; } either = {a + n};
        point_at((void **)&plain, a + n);
        point_at((void **)&list.at, a + 1);
        list.count = 0, copy = list;
        either.byte += 8;
        return *plain + 20 * copy.at[n] + 400 * *either.number;
    }
)
// clang-format on

TEST(corners_agree) {
    AGREES(promoted_fields);
    AGREES(large_constants);
    AGREES(layouts);
    AGREES(call_before_update);
    AGREES(extents_in_expressions);
    AGREES(moves_over_members);
    AGREES(pointers_seen_as_others);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arrays_agree),   cmocka_unit_test(structs_agree),
        cmocka_unit_test(pointers_agree), cmocka_unit_test(overlays_agree),
        cmocka_unit_test(tables_agree),   cmocka_unit_test(corners_agree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
