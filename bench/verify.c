// Compares a workload's results with its reference, a piece at a time so that neither is ever whole
// on the host.
#include "workload.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { PIECE = 1 << 20 };

struct bench_check {
    bench_tolerance tolerance;
    const rf_array *result, *results_end; // The result that the next piece comes from.
    int64_t offset;                       // Where in it.
    double *piece;
    int64_t piece_size, piece_used;
    int64_t compared, wrong;
    bool unreadable, has_nan;
    struct {
        int64_t index;
        double got, reference;
    } example;
};

static bool has_more(const bench_check *check) {
    return check->result < check->results_end && check->result->id;
}

static bool read_piece(bench_check *check) {
    if (check->unreadable || !has_more(check)) return false;
    RF_SCOPE;
    int64_t size = rf_size(*check->result), first = check->offset;
    int64_t end = size - first < PIECE ? size : first + PIECE;
    rf_array flat = rf_reshape(*check->result, RF_SHAPE(-1));
    rf_array piece = rf_slice(flat, "%" PRId64 ":%" PRId64, first, end);
    check->piece_size = end - first;
    check->piece_used = 0;
    check->offset = end < size ? end : 0;
    if (end == size) check->result++;
    return rf_read(piece, check->piece, RF_F64, end - first) == RF_OK;
}

static bool has_next(bench_check *check) {
    if (check->piece_used == check->piece_size && !read_piece(check)) check->unreadable = true;
    return !check->unreadable;
}

void bench_expect_finite(bench_check *check) {
    if (!has_next(check)) return;
    double got = check->piece[check->piece_used];
    bench_expect(check, isfinite(got) ? got : NAN);
}

void bench_expect(bench_check *check, double reference) {
    if (!has_next(check)) return;
    double got = check->piece[check->piece_used++];
    double allowed = check->tolerance.absolute + check->tolerance.relative * fabs(reference);
    if (!(fabs(got - reference) <= allowed)) {
        if (check->wrong++ == 0) {
            check->example.index = check->compared;
            check->example.got = got;
            check->example.reference = reference;
        }
        check->has_nan |= isnan(got) || isnan(reference);
    }
    check->compared++;
}

bool bench_verify(const bench_workload *workload, const bench_data *data) {
    bench_check check = {.tolerance = workload->tolerance,
                         .result = data->result,
                         .results_end = data->result + BENCH_MAX_ARRAYS,
                         .piece = malloc(PIECE * sizeof(double))};
    check.unreadable = !check.piece;
    workload->reference(data, &check);
    free(check.piece);

    if (check.unreadable || check.piece_used < check.piece_size || has_more(&check)) {
        fprintf(stderr, "rafter bench: %s: the results are unreadable, or not of the right size\n",
                workload->name);
        return false;
    }
    if (check.has_nan || (double)check.wrong > check.tolerance.outliers * (double)check.compared) {
        fprintf(stderr,
                "rafter bench: %s: %" PRId64 " of %" PRId64 " values are wrong; "
                "value %" PRId64 " is %.9g, and should be %.9g\n",
                workload->name, check.wrong, check.compared, check.example.index, check.example.got,
                check.example.reference);
        return false;
    }
    return true;
}
