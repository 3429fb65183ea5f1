// The workloads of gradients.c, for the table in workloads.c.
#ifndef BENCH_GRADIENTS_H
#define BENCH_GRADIENTS_H

#include "workload.h"

enum { LAYERNORM_WIDTH = 4096, FISHER_WIDTH = 2048 };

typedef void bench_step(bench_data *data);
typedef void bench_reference(const bench_data *data, bench_check *check);

bench_step toy_grad, layernorm_grad, nbody_grad, fisher_grad, lorenz_grad;
bench_reference toy_grad_reference, layernorm_grad_reference, nbody_grad_reference,
    fisher_grad_reference, lorenz_grad_reference;

// The periodic five-point stencil, which `heat` uses too.
rf_array bench_laplacian(rf_array u);

#endif
