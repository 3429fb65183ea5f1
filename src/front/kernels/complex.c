// The functions of <complex.h>, and the further ones that arrays have. Infinities, NaN, signed
// zeros and branch cuts follow Annex G of the C standard. Throughout, z is x + iy.
//
// These are differentiated as they are written. So wherever a function is smooth, no case may give
// a constant for what varies, and fabs, fmax and copysign, which have corners, may not touch it.
#include "front/kernels/host.h"

static rf_elem by_type(double for_float, double for_double) {
    return (rf_elem)(sizeof(rf_elem) == sizeof(float) ? for_float : for_double);
}

static rf_elem epsilon(void) { return by_type(0x1p-23, 0x1p-52); }
static rf_elem exp_limit(void) { return by_type(88, 709); } // exp of this does not overflow.
static rf_elem ln2(void) { return (rf_elem)0.69314718055994530942; }
static rf_elem half_pi(void) { return (rf_elem)1.57079632679489661923; }

static rf_elem side_of(rf_elem x) { return copysign((rf_elem)1, x); }

static rf_complex_elem make(rf_elem x, rf_elem y) { return __builtin_complex(x, y); }
static rf_complex_elem times_i(rf_complex_elem z) { return make(-cimag(z), creal(z)); }
static rf_complex_elem over_i(rf_complex_elem z) { return make(cimag(z), -creal(z)); }

static rf_complex_elem scaled(rf_complex_elem z, rf_elem factor) {
    return make(creal(z) * factor, cimag(z) * factor);
}

static rf_complex_elem product(rf_complex_elem z, rf_complex_elem w) {
    rf_elem x = creal(z), y = cimag(z), u = creal(w), v = cimag(w);
    return make(x * u - y * v, x * v + y * u);
}

static _Bool is_infinite(rf_complex_elem z) { return isinf(creal(z)) || isinf(cimag(z)); }
static _Bool is_finite(rf_complex_elem z) { return isfinite(creal(z)) && isfinite(cimag(z)); }
static rf_elem larger_part(rf_complex_elem z) { return fmax(fabs(creal(z)), fabs(cimag(z))); }

// A power of four that keeps sums of the parts finite, and their low digits from underflowing.
static rf_elem safe_scale(rf_complex_elem z) {
    rf_elem size = larger_part(z);
    if (size > by_type(0x1p125, 0x1p1021)) return (rf_elem)0.25;
    return size < by_type(0x1p-102, 0x1p-969) ? by_type(0x1p48, 0x1p106) : 1;
}

// For an infinite z: each infinite part as 1, and the other as 0, with their signs.
static rf_complex_elem direction(rf_complex_elem z) {
    rf_elem x = creal(z), y = cimag(z);
    return make(copysign((rf_elem)(isinf(x) != 0), x), copysign((rf_elem)(isinf(y) != 0), y));
}

rf_elem rf_cabs(rf_complex_elem z) { return hypot(creal(z), cimag(z)); }

rf_elem rf_carg(rf_complex_elem z) { return atan2(cimag(z), creal(z)); }

rf_complex_elem rf_cproj(rf_complex_elem z) {
    return is_infinite(z) ? make((rf_elem)INFINITY, copysign((rf_elem)0, cimag(z))) : z;
}

rf_complex_elem rf_csign(rf_complex_elem z) {
    rf_elem x = creal(z), y = cimag(z);
    if (x == 0 && y == 0) return make(0, 0);
    if (isinf(x) && !isinf(y)) return make(side_of(x), 0);
    if (isinf(y) && !isinf(x)) return make(0, side_of(y));
    z = scaled(z, safe_scale(z));
    rf_elem size = rf_cabs(z);
    return make(creal(z) / size, cimag(z) / size);
}

// ---- Division

// Smith's method: dividing through by the larger part of w avoids squaring it.
static rf_complex_elem quotient(rf_complex_elem z, rf_complex_elem w) {
    rf_elem x = creal(z), y = cimag(z), u = creal(w), v = cimag(w);
    _Bool wide = fabs(u) >= fabs(v);
    rf_elem major = wide ? u : v, minor = wide ? v : u;
    rf_elem ratio = minor / major, divisor = major + minor * ratio;
    rf_elem real = wide ? x + y * ratio : x * ratio + y;
    rf_elem imaginary = wide ? y - x * ratio : y * ratio - x;
    return make(real / divisor, imaginary / divisor);
}

rf_complex_elem rf_cdiv(rf_complex_elem z, rf_complex_elem w) {
    rf_elem above = safe_scale(z), below = safe_scale(w);
    rf_complex_elem q = scaled(quotient(scaled(z, above), scaled(w, below)), below / above);
    if (!isnan(creal(q)) || !isnan(cimag(q))) return q;

    if (creal(w) == 0 && cimag(w) == 0) return scaled(z, copysign((rf_elem)INFINITY, creal(w)));
    if (is_infinite(z) && is_finite(w))
        return scaled(product(direction(z), conj(w)), (rf_elem)INFINITY);
    if (is_finite(z) && is_infinite(w))
        return scaled(product(scaled(z, above), conj(direction(w))), 0);
    return q;
}

rf_complex_elem rf_creciprocal(rf_complex_elem z) { return rf_cdiv(make(1, 0), z); }

// ---- Roots and logarithms

rf_complex_elem rf_csqrt(rf_complex_elem z) {
    rf_elem x = creal(z), y = cimag(z), scale = safe_scale(z);
    if (isinf(y)) return make(fabs(y), y);
    // Of the two parts, this one comes without cancellation.
    rf_elem major = sqrt(((x < 0 ? -x : x) * scale + rf_cabs(scaled(z, scale))) / 2) / sqrt(scale);
    rf_elem minor = major == 0 ? y : y / (2 * major);
    return x < 0 ? scaled(make(minor, major), side_of(y)) : make(major, minor);
}

// |z|^2 - 1, with the rounding errors of the squares put back, since near 1 all else cancels.
static rf_elem norm_less_one(rf_complex_elem z) {
    _Bool wide = fabs(creal(z)) >= fabs(cimag(z));
    rf_elem major = wide ? creal(z) : cimag(z), minor = wide ? cimag(z) : creal(z);
    rf_elem p = major * major, q = minor * minor, half = (rf_elem)0.5;
    rf_elem rounded = p < half ? (p - half) + (q - half) : (p - 1) + q;
    return rounded + fma(major, major, -p) + fma(minor, minor, -q);
}

static rf_elem log_of_size(rf_complex_elem z) {
    rf_elem scale = safe_scale(z), size = rf_cabs(scaled(z, scale));
    if (size > (rf_elem)0.7 && size < (rf_elem)1.4) return log1p(norm_less_one(z)) / 2;
    return scale == 1 ? log(size) : log(size) - log(scale);
}

rf_complex_elem rf_clog(rf_complex_elem z) { return make(log_of_size(z), rf_carg(z)); }

rf_complex_elem rf_clog2(rf_complex_elem z) {
    return scaled(rf_clog(z), (rf_elem)1.44269504088896340736);
}

rf_complex_elem rf_clog10(rf_complex_elem z) {
    return scaled(rf_clog(z), (rf_elem)0.43429448190325182765);
}

rf_complex_elem rf_clog1p(rf_complex_elem z) {
    rf_elem x = creal(z), y = cimag(z);
    rf_complex_elem w = make(1 + x, y);
    _Bool small = larger_part(z) < (rf_elem)0.5;
    return make(small ? log1p(x * (2 + x) + y * y) / 2 : log_of_size(w), rf_carg(w));
}

// ---- Exponentials

// factor * e^x, where e^x alone may overflow. A factor of zero prevails over anything.
static rf_elem times_exp(rf_elem factor, rf_elem x) {
    rf_elem limit = exp_limit(), most = exp(limit);
    _Bool once = x > limit, twice = x > 2 * limit;
    rf_elem rest = exp(x - (twice ? 2 * limit : once ? limit : 0));
    rf_elem whole = factor * (once ? most : 1) * (twice ? most : 1) * rest;
    return factor == 0 && isnan(whole) ? factor : whole;
}

rf_complex_elem rf_cexp(rf_complex_elem z) {
    rf_elem x = creal(z), y = cimag(z);
    if (isinf(x) && !isfinite(y)) return x < 0 ? make(0, 0) : make(x, (rf_elem)NAN);
    return make(times_exp(cos(y), x), times_exp(sin(y), x));
}

rf_complex_elem rf_cexpm1(rf_complex_elem z) {
    rf_elem x = creal(z), y = cimag(z), sine = sin(y / 2);
    rf_complex_elem w = rf_cexp(z);
    return make(fabs(x) < 1 ? expm1(x) * cos(y) - 2 * sine * sine : creal(w) - 1, cimag(w));
}

static rf_complex_elem whole_power(rf_complex_elem z, int n) {
    for (; n % 2 == 0; n /= 2) z = product(z, z);
    rf_complex_elem power = z;
    for (n /= 2; n != 0; n /= 2) {
        z = product(z, z);
        if (n % 2 != 0) power = product(power, z);
    }
    return power;
}

// sum + z w, which is just sum if w is 0.
static rf_complex_elem plus_product(rf_complex_elem sum, rf_complex_elem z, rf_complex_elem w) {
    rf_elem x = creal(z), y = cimag(z), u = creal(w), v = cimag(w);
    return make(chain(x, u, chain(y, -v, creal(sum))), chain(x, v, chain(y, u, cimag(sum))));
}

rf_complex_elem rf_cpow(rf_complex_elem z, rf_complex_elem w) {
    rf_elem u = creal(w), v = cimag(w);
    _Bool vanishes = creal(z) == 0 && cimag(z) == 0 && u > 0;
    if (v != 0 || !(fabs(u) < 100) || u != trunc(u))
        return vanishes ? make(0, 0) : rf_cexp(product(w, rf_clog(z)));

    // Multiplying is exact where it can be: i squared is -1.
    rf_complex_elem power =
        u == 0 ? make(1, 0) : whole_power(u < 0 ? rf_creciprocal(z) : z, (int)u);
    if (vanishes) power = make(creal(power) + 0, cimag(power) + 0); // Positive zeros.
    // The factor z^(w - trunc(u)) is 1, but it gives the derivatives by w.
    rf_complex_elem rest = plus_product(make(0, 0), rf_clog(z), make(u - trunc(u), v));
    rf_elem size = exp(creal(rest));
    return plus_product(power, power, make(size * cos(cimag(rest)) - 1, size * sin(cimag(rest))));
}

// ---- Hyperbolic and trigonometric functions

// a cosh x + i b sinh x. A factor of zero prevails over an infinity or NaN.
static rf_complex_elem hyperbolic(rf_elem x, rf_elem a, rf_elem b) {
    _Bool large = fabs(x) > exp_limit();
    rf_elem near = large ? copysign(exp_limit(), x) : x;
    rf_elem even = a == 0 && isnan(x) ? a : a * cosh(near);
    rf_elem odd = b == 0 && isnan(x) ? b * side_of(x) : x == 0 && isnan(b) ? x : b * sinh(near);
    if (!large) return make(even, odd);
    rf_elem beyond = fabs(x) - exp_limit();
    return make(times_exp(even, beyond), times_exp(odd, beyond));
}

rf_complex_elem rf_ccosh(rf_complex_elem z) {
    rf_elem x = creal(z), y = cimag(z);
    if (isinf(x) && !isfinite(y)) return make(fabs(x), (rf_elem)NAN);
    return hyperbolic(x, cos(y), sin(y));
}

rf_complex_elem rf_csinh(rf_complex_elem z) {
    rf_elem x = creal(z), y = cimag(z);
    if (isinf(x) && !isfinite(y)) return make(x, (rf_elem)NAN);
    rf_complex_elem swapped = hyperbolic(x, sin(y), cos(y));
    return make(cimag(swapped), creal(swapped));
}

rf_complex_elem rf_ctanh(rf_complex_elem z) {
    rf_elem x = creal(z), y = cimag(z), sine = sin(y), cosine = cos(y);
    if (isinf(x) && !isfinite(y)) return make(side_of(x), copysign((rf_elem)0, y));
    if (fabs(x) > 20 && isfinite(y)) { // The real part has rounded to 1.
        rf_elem decay = exp(-fabs(x));
        return make(side_of(x), 4 * sine * cosine * decay * decay);
    }
    rf_elem odd = sinh(x), divisor = odd * odd + cosine * cosine;
    return make(x == 0 && !isfinite(y) ? x : odd * cosh(x) / divisor,
                y == 0 && isnan(x) ? y : sine * cosine / divisor);
}

rf_complex_elem rf_ccos(rf_complex_elem z) { return rf_ccosh(times_i(z)); }

rf_complex_elem rf_csin(rf_complex_elem z) { return over_i(rf_csinh(times_i(z))); }

rf_complex_elem rf_ctan(rf_complex_elem z) { return over_i(rf_ctanh(times_i(z))); }

// ---- Their inverses

// Beyond this, 1 is lost beside z^2.
static _Bool is_large(rf_complex_elem z) { return larger_part(z) > 1 / epsilon(); }

// What asin and acos share, for x + i|y|. Kahan's formulas, from the roots of 1 - z and 1 + z, have
// no cancellation and respect the cuts.
typedef struct {
    rf_elem asin, acos, imaginary;
} arcs;

static arcs arcs_of(rf_complex_elem z) {
    rf_elem x = creal(z), y = cimag(z) * side_of(cimag(z));
    if (is_large(z)) return (arcs){atan2(x, y), atan2(y, x), log_of_size(z) + ln2()};
    rf_complex_elem less = rf_csqrt(make(1 - x, y)), more = rf_csqrt(make(1 + x, y));
    rf_elem a = creal(less), b = cimag(less), c = creal(more), d = cimag(more);
    rf_elem imaginary = asinh(a * d + b * c);
    if (x == 0 && isnan(y)) return (arcs){x, half_pi(), imaginary};
    return (arcs){atan2(x, a * c + b * d), 2 * atan2(a, c), imaginary};
}

rf_complex_elem rf_casin(rf_complex_elem z) {
    arcs w = arcs_of(z);
    return make(w.asin, w.imaginary * side_of(cimag(z)));
}

rf_complex_elem rf_cacos(rf_complex_elem z) {
    arcs w = arcs_of(z);
    return make(w.acos, -w.imaginary * side_of(cimag(z)));
}

rf_complex_elem rf_casinh(rf_complex_elem z) { return over_i(rf_casin(times_i(z))); }

rf_complex_elem rf_cacosh(rf_complex_elem z) {
    arcs w = arcs_of(z);
    return make(w.imaginary, w.acos * side_of(cimag(z)));
}

rf_complex_elem rf_catanh(rf_complex_elem z) {
    rf_elem side = side_of(creal(z)), x = creal(z) * side, y = cimag(z), real, imaginary;
    if (is_large(z)) {
        rf_elem half_size = hypot(x / 2, y / 2);
        real = isinf(half_size) ? 0 : x / half_size / 4 / half_size;
        imaginary = isnan(y) || isnan(half_size) ? (rf_elem)NAN : copysign(half_pi(), y);
    } else {
        real = x == 1 && fabs(y) < epsilon() ? (ln2() - log(fabs(y))) / 2
                                             : log1p(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
        imaginary = atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2;
    }
    return make((x == 0 && isnan(real) ? x : real) * side, imaginary);
}

rf_complex_elem rf_catan(rf_complex_elem z) { return over_i(rf_catanh(times_i(z))); }
