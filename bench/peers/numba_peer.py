"""The loop-shaped workloads of `rafter bench` in Numba, on all CPU threads."""

from collections.abc import Callable

import numpy as np
from numba import float32 as f32
from numba import njit, prange
from numpy import ndarray as Array
from timing import Step, arguments, report

S = arguments().shrink
parallel = njit(parallel=True, fastmath={"contract", "reassoc"}, error_model="numpy")


def rand(*shape: int) -> Array:
    return np.random.default_rng().random(shape, np.float32) + 0.5


def bind(f: Callable[..., None], *args: Array) -> Step:
    f = parallel(f)
    return lambda: f(*args)


def saxpy() -> Step:
    def kernel(x: Array, y: Array) -> None:
        for i in prange(x.size):
            y[i] += f32(1e-3) * x[i]

    return bind(kernel, rand(2**28 // S), rand(2**28 // S))


def fused() -> Step:
    def kernel(a: Array, b: Array, d: Array, e: Array, out: Array) -> None:
        for i in prange(a.size):
            out[i] = (a[i] + b[i]) / d[i] - e[i]

    return bind(kernel, *(rand(2**26 // S) for _ in range(5)))


def mandelbrot() -> Step:
    def kernel(count: Array) -> None:
        for row in prange(count.shape[0]):
            for col in range(4096):
                cr, ci = f32(-2 + col * 2.5 / 4095), f32(-1 + row * 2 / (count.shape[0] - 1))
                zr, zi, n = cr, ci, 0
                while n < 80 and zr * zr + zi * zi <= 4:
                    zr, zi, n = zr * zr - zi * zi + cr, f32(2) * zr * zi + ci, n + 1
                count[row, col] = n

    return bind(kernel, np.empty((4096 // S, 4096), np.int32))


def heat() -> Step:
    def kernel(u: Array, out: Array) -> None:
        rows = u.shape[0]
        for i in prange(rows):
            c, n, s, o = u[i], u[(i + rows - 1) % rows], u[(i + 1) % rows], out[i]
            for j in range(1, 8191):
                o[j] = c[j] + f32(0.2) * (n[j] + s[j] + c[j - 1] + c[j + 1] - f32(4) * c[j])
            for j in (0, 8191):
                o[j] = c[j] + f32(0.2) * (
                    n[j] + s[j] + c[j - 1] + c[(j + 1) % 8192] - f32(4) * c[j]
                )

    return bind(kernel, rand(8192 // S, 8192), rand(8192 // S, 8192))


def nbody_grad() -> Step:
    def kernel(x: Array, y: Array, z: Array, grad: Array) -> None:
        for i in prange(x.size):
            gx = gy = gz = f32(0)
            for j in range(x.size):
                dx, dy, dz = x[i] - x[j], y[i] - y[j], z[i] - z[j]
                r = f32(1) / np.sqrt(dx * dx + dy * dy + dz * dz + f32(0.01))
                gx, gy, gz = gx + r * r * r * dx, gy + r * r * r * dy, gz + r * r * r * dz
            grad[i, 0], grad[i, 1], grad[i, 2] = gx, gy, gz

    return bind(kernel, *rand(3, 16384 // S), rand(16384 // S, 3))


report("numba", [saxpy, fused, mandelbrot, heat, nbody_grad], lambda _: None)
