typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
#define RF_HELPER static __device__ __forceinline__

// rf_scratch: shared memory whose size comes with the launch.
extern __shared__ __align__(16) char rf_scratch[];

// rf_bitcast: the same bits as another type.
template <class To, class From> RF_HELPER To rf_bitcast(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// rf_vector: lanes that move as one word, since the compiler splits the accesses of a plain struct.
template <int Bytes> struct rf_word;
template <> struct rf_word<2> { typedef u16 type; };
template <> struct rf_word<4> { typedef u32 type; };
template <> struct rf_word<8> { typedef uint2 type; };
template <> struct rf_word<16> { typedef uint4 type; };

template <class Lane, int Lanes> struct rf_vector {
    typedef typename rf_word<sizeof(Lane) * Lanes>::type word;
    Lane lane[Lanes];
    __device__ __forceinline__ Lane operator[](int i) const { return lane[i]; }
};

// rf_load: one access. With hint 1 the cache is not to keep it; with 2, to fetch the whole line.
template <class Vector, int Hint> RF_HELPER Vector rf_load(const void *address) {
#if __CUDA_ARCH__ >= 800 && defined __CUDACC_RTC__
    if (Hint == 2 && sizeof(Vector) == 16) {
        uint4 v;
        asm volatile("ld.global.L2::128B.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                     : "l"(address));
        return rf_bitcast<Vector, uint4>(v);
    }
#endif
    const typename Vector::word *word = (const typename Vector::word *)address;
    return rf_bitcast<Vector, typename Vector::word>(Hint == 1 ? __ldcs(word) : *word);
}

// rf_store: one access.
template <class Vector> RF_HELPER void rf_store(void *address, Vector value) {
    *(typename Vector::word *)address = rf_bitcast<typename Vector::word, Vector>(value);
}

// rf_hypot: CUDA's own overflows for the largest double, however small the other side is.
RF_HELPER f64 rf_hypot(f64 a, f64 b) {
    f64 longer = fmax(fabs(a), fabs(b));
    return fmin(fabs(a), fabs(b)) < longer * 0x1p-27 ? longer : hypot(a, b);
}

// rf_least: NaN if either is.
RF_HELPER f32 rf_least(f32 a, f32 b) {
#if __CUDA_ARCH__ >= 800
    f32 result;
    asm("min.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    return result;
#else
    return a < b || a != a ? a : b;
#endif
}

// rf_greatest: NaN if either is.
RF_HELPER f32 rf_greatest(f32 a, f32 b) {
#if __CUDA_ARCH__ >= 800
    f32 result;
    asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    return result;
#else
    return a > b || a != a ? a : b;
#endif
}

// rf_widen_f16: exact.
RF_HELPER f32 rf_widen_f16(u16 x) {
    f32 result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(x));
    return result;
}

// rf_round_f16: to nearest even.
RF_HELPER u16 rf_round_f16(f32 x) {
    u16 result;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(x));
    return result;
}

// rf_round_double_f16: to nearest even, once.
RF_HELPER u16 rf_round_double_f16(f64 x) {
    u16 result;
    asm("cvt.rn.f16.f64 %0, %1;" : "=h"(result) : "d"(x));
    return result;
}

// rf_round_bf16: to nearest even.
RF_HELPER u16 rf_round_bf16(f32 x) {
#if __CUDA_ARCH__ >= 800
    u16 result;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result) : "f"(x));
    return result;
#else
    u32 bits = rf_bitcast<u32, f32>(x);
    return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
}

// rf_mma_f16: a b + c, by the whole warp.
template <class A, class B, class C> RF_HELPER C rf_mma_f16(A a, B b, C c) {
    uint4 x = rf_bitcast<uint4, A>(a);
    uint2 y = rf_bitcast<uint2, B>(b);
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(c.lane[0]), "+f"(c.lane[1]), "+f"(c.lane[2]), "+f"(c.lane[3])
        : "r"(x.x), "r"(x.y), "r"(x.z), "r"(x.w), "r"(y.x), "r"(y.y));
    return c;
}

// rf_mma_bf16: a b + c, by the whole warp.
template <class A, class B, class C> RF_HELPER C rf_mma_bf16(A a, B b, C c) {
    uint4 x = rf_bitcast<uint4, A>(a);
    uint2 y = rf_bitcast<uint2, B>(b);
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(c.lane[0]), "+f"(c.lane[1]), "+f"(c.lane[2]), "+f"(c.lane[3])
        : "r"(x.x), "r"(x.y), "r"(x.z), "r"(x.w), "r"(y.x), "r"(y.y));
    return c;
}

// rf_mma_i8: a b + c, by the whole warp. It wraps.
template <class A, class B, class C> RF_HELPER C rf_mma_i8(A a, B b, C c) {
    uint2 x = rf_bitcast<uint2, A>(a);
    u32 y = rf_bitcast<u32, B>(b);
    asm("mma.sync.aligned.m16n8k16.row.col.s32.s8.s8.s32 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+r"(c.lane[0]), "+r"(c.lane[1]), "+r"(c.lane[2]), "+r"(c.lane[3])
        : "r"(x.x), "r"(x.y), "r"(y));
    return c;
}

// rf_atomic_f32: adds. The hardware flushes subnormals, which can matter only to a tiny term.
RF_HELPER f32 rf_atomic_f32(f32 *address, f32 value) {
    if (!(fabsf(value) < 0x1p-100f)) return atomicAdd(address, value);
    if (value == 0) // It can change only a negative zero, so the thread need not wait to see.
        return rf_bitcast<f32, u32>(
            atomicCAS((u32 *)address, 0x80000000u, rf_bitcast<u32, f32>(value)));
    for (u32 seen = *(volatile u32 *)address;;) {
        u32 expected = seen;
        f32 old = rf_bitcast<f32, u32>(expected);
        u32 sum = rf_bitcast<u32, f32>(old + value);
        if (sum == expected || (seen = atomicCAS((u32 *)address, expected, sum)) == expected)
            return old;
    }
}

// rf_exchange: gives the old value.
template <class T, class Word> RF_HELPER T rf_exchange(T *address, T value) {
    return rf_bitcast<T, Word>(atomicExch((Word *)address, rf_bitcast<Word, T>(value)));
}

// rf_swap_word: compare-and-swap of the bits, which gives the old value.
template <class T, class Word> RF_HELPER T rf_swap_word(T *address, T value, T expected) {
    return rf_bitcast<T, Word>(
        atomicCAS((Word *)address, rf_bitcast<Word, T>(expected), rf_bitcast<Word, T>(value)));
}

// rf_swap_part: likewise for part of a word, whose other parts may change meanwhile.
template <class Part> RF_HELPER Part rf_swap_part(Part *address, Part value, Part expected) {
    u32 offset = (u64)address & 3, shift = 8 * offset;
    u32 *word = (u32 *)((char *)address - offset);
    u32 mask = (u32)((1u << 8 * sizeof(Part)) - 1) << shift;
    for (u32 seen = *(volatile u32 *)word;;) {
        u32 before = seen;
        if ((Part)(before >> shift) != expected) return (Part)(before >> shift);
        seen = atomicCAS(word, before, (before & ~mask) | ((u32)value << shift & mask));
        if (seen == before) return expected;
    }
}
