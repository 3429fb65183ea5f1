"""The workloads of `rafter bench` in CuPy (CUB, cuSPARSE), and as CUDA C written for each one."""

from pathlib import Path
from typing import cast

import cupy as cp
import cupyx.scipy.sparse as sparse
import cupyx.scipy.sparse.linalg  # noqa: F401 (makes sparse.linalg available)
import numpy as np
from timing import Step, arguments, report

S = arguments().shrink
CUDA_C = cp.RawModule(
    code=Path(__file__).with_name("kernels.cu").read_text(), options=("-std=c++17",)
)


def rand(*shape: int) -> cp.ndarray:
    return cp.random.random(shape, cp.float32) + 0.5


def launch(name: str, grid: tuple[int, ...], block: tuple[int, ...], *args: object) -> Step:
    kernel = CUDA_C.get_function(name)
    return lambda: kernel(grid, block, args)


class Library:
    @staticmethod
    def fused() -> Step:
        f = cp.ElementwiseKernel("T a, T b, T d, T e", "T out", "out = (a + b) / d - e")
        args = [rand(2**26 // S) for _ in range(4)]
        return lambda: f(*args)

    @staticmethod
    def sum() -> Step:
        return cast(Step, rand(2**28 // S).sum)

    @staticmethod
    def cumsum() -> Step:
        return cast(Step, (rand(2**28 // S) - 1).cumsum)

    @staticmethod
    def sort() -> Step:
        x = cp.random.standard_normal(2**26 // S, cp.float32)
        return lambda: cp.sort(x)

    @staticmethod
    def fft_conv() -> Step:
        x, spectrum = rand(4096 // S, 8192), cp.fft.rfft(rand(8192))
        return lambda: cp.fft.irfft(cp.fft.rfft(x) * spectrum)

    @staticmethod
    def spmv() -> Step:
        matrix, x = poisson(), cp.random.random(2048 * 2048 // S)
        return lambda: matrix @ x

    @staticmethod
    def cg() -> Step:
        matrix, b = poisson(), cp.random.random(2048 * 2048 // S)
        return lambda: sparse.linalg.cg(matrix, b, rtol=0, maxiter=100)

    @staticmethod
    def small_ops() -> Step:
        x = rand(1024)
        return lambda: float(cp.tanh(cp.sqrt(abs(cp.sin(x * 2 + 1) * x - 3)) + x).sum())

    @staticmethod
    def scale_roundtrip() -> Step:
        host = np.random.rand(256 * 4096)
        return lambda: (cp.asarray(host) * -1).get(out=host)


def poisson() -> sparse.csr_matrix:
    n, side = 2048 * 2048 // S, 2048
    across = cp.where(cp.arange(1, n) % side == 0, 0.0, -1.0)
    down = cp.full(n - side, -1.0)
    return sparse.diags(
        [down, across, cp.full(n, 4.0), across, down], [-side, -1, 0, 1, side]
    ).tocsr()


class CudaC:
    @staticmethod
    def saxpy() -> Step:
        n = 2**28 // S
        return launch("saxpy", (n // 1024,), (256,), np.float32(1e-3), rand(n), rand(n))

    @staticmethod
    def fused() -> Step:
        n = 2**26 // S
        return launch("fused", (n // 1024,), (256,), *(rand(n) for _ in range(5)))

    @staticmethod
    def mandelbrot() -> Step:
        rows = 4096 // S
        return launch(
            "mandelbrot",
            (128, rows // 8),
            (32, 8),
            cp.empty((rows, 4096), cp.int32),
            np.int32(rows),
        )

    @staticmethod
    def heat() -> Step:
        rows = 8192 // S
        return launch(
            "heat", (32, rows // 4), (64, 4), rand(rows, 8192), rand(rows, 8192), np.int32(rows)
        )

    @staticmethod
    def fisher_grad() -> Step:
        rows = 2048 // S
        u, g = list(rand(101, rows, 2048) - 0.5), list(rand(2, rows, 2048))
        shape, n = ((8, rows // 4), (64, 4)), np.int32(rows)
        steps = [launch("fisher", *shape, u[i], u[i + 1], n) for i in range(100)]
        steps.append(launch("fisher_adjoint", *shape, u[99], u[100], np.float32(2), g[1], n))
        for i in range(98, -1, -1):
            steps.append(
                launch("fisher_adjoint", *shape, u[i], g[1 - i % 2], np.float32(1), g[i % 2], n)
            )
        with cp.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            for step in steps:
                step()
            graph = stream.end_capture()
        return lambda: (graph.launch(), u[0], g[0])

    @staticmethod
    def nbody_grad() -> Step:
        n = 16384 // S
        return launch("nbody_grad", (n // 8,), (256,), rand(n, 3), rand(n, 3), np.int32(n))

    @staticmethod
    def lorenz() -> Step:
        n = 2**20 // S
        return launch(
            "lorenz", (n // 256,), (256,), rand(3, n), rand(n) * 20, rand(3, n), np.int32(n)
        )

    @staticmethod
    def lorenz_grad() -> Step:
        n = 2**18 // S
        return launch(
            "lorenz_grad", (n // 256,), (256,), rand(3, n), rand(n) * 20, rand(4, n), np.int32(n)
        )


def peak_bytes(step: Step) -> int:
    pool = cp.get_default_memory_pool()
    in_use: list[int] = [pool.used_bytes()]

    class Watcher(cp.cuda.MemoryHook):
        name = "Watcher"

        def malloc_postprocess(self, **_: int) -> None:
            in_use.append(pool.used_bytes())

    with Watcher():
        step()
    return max(in_use)


for peer, group in (("cupy", Library), ("cuda-c", CudaC)):
    workloads = [f for name, f in vars(group).items() if not name.startswith("_")]
    report(peer, workloads, lambda _: cp.cuda.Device().synchronize(), peak_bytes)
