// The macros of the system's headers, which Rafter's preprocessor knows by name instead of reading
// them. It reads this file for each, with rf_including_NAME defined. Their types, constants and
// functions are known to the parser.

#ifdef rf_including_nothing
#define __STDC__ 1
#define __STDC_HOSTED__ 1
#define __STDC_VERSION__ 201112L
#define __GNUC__ 4
#define __GNUC_MINOR__ 2
#define __LP64__ 1
#define __linux__ 1
#define __unix__ 1
#define _LP64 1
#define __CHAR_BIT__ 8
#define __INT_MAX__ 0x7fffffff
#define __LONG_MAX__ 0x7fffffffffffffffL
#define __SIZEOF_SHORT__ 2
#define __SIZEOF_INT__ 4
#define __SIZEOF_LONG__ 8
#define __SIZEOF_LONG_LONG__ 8
#define __SIZEOF_POINTER__ 8
#define __SIZEOF_SIZE_T__ 8
#define __SIZEOF_FLOAT__ 4
#define __SIZEOF_DOUBLE__ 8
#define __ORDER_LITTLE_ENDIAN__ 1234
#define __ORDER_BIG_ENDIAN__ 4321
#define __ORDER_PDP_ENDIAN__ 3412
#define __BYTE_ORDER__ __ORDER_LITTLE_ENDIAN__
#define __FLOAT_WORD_ORDER__ __ORDER_LITTLE_ENDIAN__
#define _OPENMP 201511
#define _OPENACC 201711
#else
#define __WORDSIZE 64
#define __LITTLE_ENDIAN 1234
#define __BIG_ENDIAN 4321
#define __BYTE_ORDER __LITTLE_ENDIAN
#endif

#if defined rf_including_endian_h || defined rf_including_sys_param_h || \
    defined rf_including_sys_types_h
#define LITTLE_ENDIAN __LITTLE_ENDIAN
#define BIG_ENDIAN __BIG_ENDIAN
#define BYTE_ORDER __BYTE_ORDER
#endif

#ifdef rf_including_assert_h
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : __assert_fail(#__VA_ARGS__))
#endif
#endif

#if defined rf_including_stdint_h || defined rf_including_inttypes_h || \
    defined rf_including_rafter_h
#define INT8_C(n) n
#define INT16_C(n) n
#define INT32_C(n) n
#define INT64_C(n) n##L
#define UINT8_C(n) n
#define UINT16_C(n) n
#define UINT32_C(n) n##U
#define UINT64_C(n) n##UL
#endif

#ifdef rf_including_inttypes_h
#define PRId32 "d"
#define PRIi32 "i"
#define PRIu32 "u"
#define PRIx32 "x"
#define PRId64 "ld"
#define PRIi64 "li"
#define PRIu64 "lu"
#define PRIx64 "lx"
#endif

#ifdef rf_including_iso646_h
// clang-format off
#define and &&
#define and_eq &=
#define bitand &
#define bitor |
#define compl ~
#define not !
#define not_eq !=
#define or ||
#define or_eq |=
#define xor ^
#define xor_eq ^=
// clang-format on
#endif

// The parser knows these, but a file may test for them.
#if defined rf_including_complex_h || defined rf_including_tgmath_h
#define complex complex
#define I I
#define _Complex_I _Complex_I
#endif

#ifdef rf_including_stdbool_h
#define bool bool
#define __bool_true_false_are_defined 1
#endif

#ifdef rf_including_stdalign_h
#define alignas _Alignas
#define alignof _Alignof
#endif

#ifdef rf_including_stdnoreturn_h
#define noreturn _Noreturn
#endif

#ifdef rf_including_sys_param_h
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

#ifdef rf_including_tgmath_h
enum { rf_type_generic_ };
#endif

#ifdef rf_including_rafter_h
#define RF_CODE(...) __VA_ARGS__
#define RF_DEVICE_CODE(...) __VA_ARGS__
#define RF_PARALLEL       \
    switch (rf_parallel_) \
    default:
#define RF_SHARED static __attribute__((aligned(rf_shared_)))
#endif
