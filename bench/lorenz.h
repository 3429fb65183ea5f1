// The Lorenz system by the classical Runge-Kutta method, for `lorenz` and `lorenz_grad`. Their
// references call it on the host, where rf_elem is double.
#ifndef BENCH_LORENZ_H
#define BENCH_LORENZ_H

#include <rafter.h>

// clang-format off
RF_CODE(
    typedef struct { rf_elem x, y, z; } point;

    static point slope(point u, rf_elem rho) {
        const rf_elem beta = 8.0 / 3;
        return (point){10 * (u.y - u.x), u.x * (rho - u.z) - u.y, u.x * u.y - beta * u.z};
    }

    static point along(point u, rf_elem time, point v) {
        return (point){u.x + time * v.x, u.y + time * v.y, u.z + time * v.z};
    }

    static point trajectory(point u, rf_elem rho, int steps) {
        const rf_elem h = 0.001;
        for (int step = 0; step < steps; step++) {
            point k1 = slope(u, rho), k2 = slope(along(u, h / 2, k1), rho);
            point k3 = slope(along(u, h / 2, k2), rho), k4 = slope(along(u, h, k3), rho);
            u = along(u, h / 6, along(along(along(k1, 2, k2), 2, k3), 1, k4));
        }
        return u;
    }
)
// clang-format on

#endif
