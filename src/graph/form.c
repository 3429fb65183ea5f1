#include "graph/form.h"

static rf_form *allocate(rf_algebra *a, int64_t constant, int room) {
    rf_form *form = rf_alloc(a->arena, 1, sizeof *form + (size_t)room * sizeof(rf_summand));
    form->constant = constant;
    return form;
}

static void append(rf_form *form, const rf_variable *variable, int64_t scale) {
    if (!scale) return;
    form->summands[form->count++] = (rf_summand){variable, scale};
    form->axes |= variable->axes;
    form->complexity += variable->complexity;
}

static const rf_form *intern(rf_algebra *a, rf_form *form) {
    size_t size = sizeof *form + (size_t)form->count * sizeof(rf_summand);
    const rf_form *known = rf_dict_get(&a->forms, form, size);
    if (!known) rf_dict_set(&a->forms, a->arena, form, size, form);
    return known ? known : form;
}

const rf_form *rf_form_constant(rf_algebra *a, int64_t value) {
    return intern(a, allocate(a, value, 0));
}

static const rf_form *new_variable(rf_algebra *a, rf_variable variable) {
    variable.id = a->variable_count++;
    rf_form *form = allocate(a, 0, 1);
    append(form, rf_clone(a->arena, &variable, 1, sizeof variable), 1);
    return intern(a, form);
}

const rf_form *rf_form_axis(rf_algebra *a, int axis, int64_t extent) {
    if (extent == 1) return rf_form_constant(a, 0);
    return new_variable(a, (rf_variable){.kind = RF_AXIS, .most = extent - 1, .axes = 1U << axis});
}

const rf_form *rf_form_gathered(rf_algebra *a, struct rf_term *term, unsigned axes, int complexity,
                                int64_t extent) {
    return new_variable(a, (rf_variable){.kind = RF_GATHERED,
                                         .most = extent - 1,
                                         .axes = axes,
                                         .complexity = complexity + 1,
                                         .term = term});
}

// Kernels wrap too, so an overflow on the way to an index does no harm.
static int64_t multiply_add(int64_t x, int64_t scale, int64_t y) {
    return (int64_t)((uint64_t)x + (uint64_t)scale * (uint64_t)y);
}

const rf_form *rf_form_add(rf_algebra *a, const rf_form *x, int64_t scale, const rf_form *y) {
    rf_form *sum = allocate(a, multiply_add(x->constant, scale, y->constant), x->count + y->count);
    for (int i = 0, j = 0; i < x->count || j < y->count;) {
        const rf_variable *left = i < x->count ? x->summands[i].variable : NULL;
        const rf_variable *right = j < y->count ? y->summands[j].variable : NULL;
        const rf_variable *next = !right || (left && left->id < right->id) ? left : right;
        int64_t from_x = left == next ? x->summands[i++].scale : 0;
        append(sum, next, multiply_add(from_x, scale, right == next ? y->summands[j++].scale : 0));
    }
    return intern(a, sum);
}

static const rf_form *quotient(rf_algebra *a, const rf_form *x, int64_t most, int64_t divisor) {
    if (most == 0) return rf_form_constant(a, 0);
    if (x->count == 0) return rf_form_constant(a, x->constant / divisor);
    int64_t key[] = {(int64_t)(intptr_t)x, divisor};
    const rf_form *form = rf_dict_get(&a->quotients, key, sizeof key);
    if (form) return form;
    form = new_variable(a, (rf_variable){.kind = RF_QUOTIENT,
                                         .most = most,
                                         .axes = x->axes,
                                         .complexity = x->complexity + 1,
                                         .dividend = x,
                                         .divisor = divisor});
    rf_dict_set(&a->quotients, a->arena, key, sizeof key, (void *)form);
    return form;
}

const rf_form *rf_form_divide(rf_algebra *a, const rf_form *x, int64_t end, int64_t divisor) {
    if (divisor == 1) return x;
    if (end <= divisor) return rf_form_constant(a, 0);

    // (n * whole + rest) / n is whole + rest / n, provided that rest cannot be negative.
    rf_form *whole = allocate(a, x->constant / divisor, x->count);
    rf_form *rest = allocate(a, x->constant % divisor, x->count);
    __extension__ __int128 least = rest->constant, most = rest->constant;
    for (int i = 0; i < x->count; i++) {
        rf_summand s = x->summands[i];
        bool divides = s.scale % divisor == 0;
        append(divides ? whole : rest, s.variable, divides ? s.scale / divisor : s.scale);
        if (!divides)
            *(s.scale < 0 ? &least : &most) += __extension__(__int128) s.scale * s.variable->most;
    }
    if (least < 0 || most >= end) return quotient(a, x, (end - 1) / divisor, divisor);
    return rf_form_add(a, intern(a, whole), 1,
                       quotient(a, intern(a, rest), (int64_t)(most / divisor), divisor));
}

const rf_form *rf_form_ravel(rf_algebra *a, int rank, const int64_t *extents,
                             const rf_form *const *index) {
    const rf_form *position = rf_form_constant(a, 0);
    for (int i = 0; i < rank; i++) position = rf_form_add(a, index[i], extents[i], position);
    return position;
}

void rf_form_unravel(rf_algebra *a, const rf_form *position, int rank, const int64_t *extents,
                     const rf_form **index) {
    int64_t size = 1;
    for (int i = 0; i < rank; i++) size *= extents[i];
    const rf_form *outer = rf_form_constant(a, 0);
    int64_t stride = size;
    for (int i = 0; i < rank; i++) {
        stride /= extents[i];
        const rf_form *through = rf_form_divide(a, position, size, stride);
        index[i] = rf_form_add(a, through, -extents[i], outer);
        outer = through;
    }
}

const rf_variable *rf_gathered_in(const rf_form *x) {
    for (int i = 0; i < x->count; i++)
        if (x->summands[i].variable->kind == RF_GATHERED) return x->summands[i].variable;
    return NULL;
}

bool rf_form_gathers(const rf_form *x) {
    for (int i = 0; x && i < x->count; i++)
        if (x->summands[i].variable->term || rf_form_gathers(x->summands[i].variable->dividend))
            return true;
    return false;
}

static const rf_form *substitute_variable(rf_algebra *a, const rf_variable *v,
                                          const rf_form *const *axes) {
    if (v->kind == RF_AXIS) return axes[__builtin_ctz(v->axes)];
    if (v->kind == RF_QUOTIENT)
        return quotient(a, rf_form_substitute(a, v->dividend, axes), v->most, v->divisor);
    unsigned varies = 0;
    for (int axis = 0; v->axes >> axis; axis++)
        if (v->axes >> axis & 1) varies |= axes[axis]->axes;
    return rf_form_gathered(a, v->term, varies, v->complexity, v->most + 1);
}

const rf_form *rf_form_substitute(rf_algebra *a, const rf_form *x, const rf_form *const *axes) {
    const rf_form *result = rf_form_constant(a, x->constant);
    for (int i = 0; i < x->count; i++)
        result = rf_form_add(a, result, x->summands[i].scale,
                             substitute_variable(a, x->summands[i].variable, axes));
    return result;
}
