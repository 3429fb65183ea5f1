// Not a program: text for test_preprocess.c to compare with what the host's preprocessor gives.
#include "nested/once.inc"
#include "nested/../nested/once.inc"
#define HEADER(name) #name
#include HEADER(nested/guarded.inc)
#include "nested/guarded.inc"

#define self self + 1
#define ping pong ping
#define pong ping pong
#define twice(x) x x
#define same(x) x
#define nothing
#define call(f, ...) f(__VA_ARGS__)
#define open same(
self; ping; twice(self); same(same)(3); same nothing (4); call(twice, same(5)); open 6); same
(7) same;

#define text(x) #x
#define expanded(x) text(x)
text(  a  +   "b\n"  '\'' /* gone */ c
  d) text() expanded(self twice(1)) expanded(__LINE__) text(\n) expanded(a nothing b)

#define join(a, b) a ## b
#define three(a, b, c) a ## b ## c
#define sharp # ## #
join(1, 2) join(, x) join(x, ) join(,) join(se, lf) join(<, <=) join(1e, +) join(L, "wide")
three(a, , c) three(, , c) three(, ,) three(a b, c d, e f) join(twi, ce)(8) sharp join(self, 2)

#define log(format, ...) print(format, ## __VA_ARGS__)
#define named(first, rest...) [first | rest]
#define maybe(a, ...) f(a __VA_OPT__(, ) __VA_ARGS__) __VA_OPT__(a ## a)
#define all(...) #__VA_ARGS__
#define none() empty
log("a") log("b", 1, (2, 3)) named(1) named(1, 2, 3) maybe(1) maybe(1, 2) maybe(1, nothing)
all() all(a,b , c) none() none( )

#define lo\
ng(a, \
           b) a \
    b
long(__LINE__, "spl\
iced") __LINE__ __COUNTER__ __COUNTER__ __FILE__ // A comment \
that goes on.

#if 1 + 2 * 3 == 7 && -1 < 0 && -1 > 0u && (1 << 40) > 0 && 0xffffffff + 1 > 0 && 'a' == 97
arithmetic
#endif
#if defined self && defined(join) && !defined absent && absent + 1 == 1 && (0 ? 1 / 0 : 010 == 8)
definitions
#elif 1 / 0
wrong
#else
wrong
#endif
#if 0
Skipped text needn't be C. "Nor
#nonsense
#if ((
#else
#error not here
#endif
#elif same(2) > 1L
second
#endif
  #  ifndef twice
wrong
  # /* a comment
  */ else
last
#endif
#
twice(
#ifdef self
    yes
#else
    no
#endif
)
#undef self
#undef same
#define same(x) (x)
self same(1) a/**/b "/* kept */" '"' 1.e+5f .5 0x1p-3 a+++b x->y ...
