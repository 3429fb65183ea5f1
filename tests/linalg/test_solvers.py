"""Solvers and factorisations against NumPy and SciPy, and what they make of bad input."""

import itertools
import os
import subprocess
import sys
import unittest

import binding as rf
import numpy as np
from matrices import (
    BARE,
    ERR_UNSUPPORTED,
    ON_GPU,
    TYPES,
    MatrixSuite,
    Triangle,
    adjoint,
    array,
    launches,
    matrix_for,
    needs_lapack,
    random,
    results,
    thorough,
)
from suite import sample

SQUARE = ["inv", "det", "slogdet", "cholesky", "eigh", "eigvalsh"]
ANY_SHAPE = ["lu", "qr", "svd", "svdvals"]
SYSTEMS = ["solve", "solve_triangular", "lstsq"]
SQUARES = [(1, 1), (7, 7), (2, 3, 4, 4)]
OBLONGS = [(9, 4), (3, 8), (1, 5), (3, 6, 1), (2, 5, 3), (2, 2, 5)]
if ON_GPU:  # On each side of where the routine changes.
    SQUARES += [(300, 3, 3), (3, 32, 32), (33, 33), (5, 40, 40), (2, 130, 130)]
    OBLONGS += [(40, 32, 7), (4, 9, 33), (6, 70, 20), (300, 45), (2, 45, 300)]


def some(cases, compiled):
    return sample(cases, 6 * compiled if ON_GPU else compiled)


def options_for(name):
    return [Triangle()] if name == "solve_triangular" else []


@needs_lapack
class Values(MatrixSuite):
    def test_factorisations(self):
        for name in some(SQUARE + ANY_SHAPE, 4):
            shapes = SQUARES + (OBLONGS if name in ANY_SHAPE else [])
            for type, shape in some(itertools.product(TYPES, shapes), 1):
                self.agrees(name, matrix_for(name, self.rng, type, shape))

    @unittest.skipUnless(ON_GPU, "only a GPU divides a batch")
    def test_more_spectra_than_one_call_takes(self):
        self.agrees("eigh", matrix_for("eigh", self.rng, "float64", (1030, 33, 33)))

    def test_systems(self):
        for name in some(SYSTEMS, 2):
            shapes = SQUARES + (OBLONGS if name == "lstsq" else [])
            for type, shape in some(itertools.product(TYPES, shapes), 1):
                a = matrix_for(name, self.rng, type, shape)
                for right in shape[-2:-1], (*shape[:-1], 3):
                    self.agrees(name, a, random(self.rng, type, right), *options_for(name))

    @thorough
    def test_batches_broadcast(self):
        batches = [((), (3,)), ((3,), ()), ((2, 1), (3,)), ((1, 3), (2, 1)), ((2, 1, 2), (3, 1))]
        for name, (left, right) in some(itertools.product(SYSTEMS, batches), 2):
            a = matrix_for(name, self.rng, "float64", (*left, 4, 4))
            self.agrees(name, a, random(self.rng, "complex128", (*right, 4, 2)), *options_for(name))

    def test_every_triangle_stored_either_way(self):
        choices = itertools.product(TYPES[:2], [(), (3,)], *[[False, True]] * 3)
        for type, batch, upper, unit, transposed in some(choices, 2):
            a = matrix_for("solve_triangular", self.rng, type, (*batch, 5, 5))
            b = random(self.rng, type, (*batch, 5, 2))
            given = rf.call("transpose", array(np.swapaxes(a, -1, -2))) if transposed else array(a)
            self.agrees("solve_triangular", a, b, Triangle(upper, unit), arrays=[given, array(b)])

    def test_strided_views_are_read_and_left_alone(self):
        for name in some(SQUARE + ANY_SHAPE + SYSTEMS, 1):
            a, b = matrix_for(name, self.rng, "float64", (5, 5)), random(self.rng, "float64", (5,))
            whole = np.zeros((10, 6))
            whole[::-2, 1:] = a
            data = [a, b] if name in SYSTEMS else [a]
            for given in array(whole)[::-2, 1:], array(a):
                arrays = [given, array(b)][: len(data)]
                self.agrees(name, *data, *options_for(name), arrays=arrays)
                for x, before in zip(arrays, data):
                    self.close(f"an operand of {name}", x, before, 0)

    def test_nothing_runs_until_it_is_read(self):
        a = array(matrix_for("cholesky", self.rng, "float64", (3, 3)))
        before = launches()
        for name in SQUARE + ANY_SHAPE + SYSTEMS:
            results(name, *((a, a, *options_for(name)) if name in SYSTEMS else (a,)))
            self.assertEqual(launches(), before, name)
        self.checked += 1

    @thorough
    def test_integers_and_halves_widen(self):
        for given, type in ("int32", "float64"), ("float16", "float32"):
            inverse = rf.call("inv", array(np.array([[2, 1], [1, 1]], given)))
            self.assertEqual(inverse.type, type)
            self.close(given, inverse, [[1, -1], [-1, 2]])

    @thorough
    def test_empty_arrays(self):
        for shape in (0, 0), (0, 3, 3), (2, 0, 0), (3, 0), (0, 3):
            *batch, m, n = shape
            k, a = min(m, n), array(np.zeros(shape))
            expected = {
                "lu": [(m,), (m, k), (k, n)],
                "qr": [(m, k), (k, n)],
                "svd": [(m, k), (k,), (k, n)],
                "svdvals": [(k,)],
            }
            if m == n:
                expected |= {"inv": [(n, n)], "cholesky": [(n, n)], "eigh": [(n,), (n, n)]}
                self.close("det", rf.call("det", a), np.ones(batch))
            for name, shapes in expected.items():
                made = [x.read().data.shape for x in results(name, a)]
                self.assertEqual(made, [(*batch, *shape) for shape in shapes], name)
            x = rf.call("lstsq", a, array(np.ones((m, 2))))
            self.close("lstsq", x, np.zeros((*batch, n, 2)))
        x = rf.call("solve", array(np.eye(3)), array(np.zeros((3, 0))))
        self.close("solve", x, np.zeros((3, 0)))

    @thorough
    def test_extreme_scales(self):
        for name, scale in some(itertools.product(["svd", "eigh"], [1e-30, 1e-3, 1e7, 1e30]), 1):
            self.agrees(name, matrix_for(name, self.rng, "float32", (4, 4)) * np.float32(scale))
        self.close("det", rf.call("det", array(np.diag([1e200, 1e200, 1e-200, -1e-200]))), -1, 1e4)
        subnormal_on_the_way = array(np.diag([1e-160, 1e-160, 1e160, 1e160]))
        self.close("det", rf.call("det", subnormal_on_the_way), 1, 1e4)
        a = matrix_for("solve", self.rng, "float64", (4, 4))
        scales = np.array([1e-100, 1, 1e100, 1e-30])
        b = random(self.rng, "float64", (4,))
        x = rf.call("solve", array(a * scales[:, None]), array(b * scales))
        self.close("scaled rows", x, np.linalg.solve(a, b), 1000)

    @thorough
    def test_rank_deficient_matrices_have_factors(self):
        shapes = [(6, 6), (2, 6, 4)] + ([(50, 32, 32), (80, 50)] if ON_GPU else [])
        for type, shape, rank in some(itertools.product(TYPES, shapes, [0, 2]), 1):
            *batch, m, n = shape
            a = random(self.rng, type, (*batch, m, rank)) @ random(self.rng, type, (rank, n))
            label = f"{type} {shape} of rank {rank}"
            q, r = (x.read().data for x in results("qr", array(a)))
            u, s, vh = (x.read().data for x in results("svd", array(a)))
            order, lower, upper = (x.read().data for x in results("lu", array(a)))
            w, v = (x.read().data for x in results("eigh", array(adjoint(a) @ a)))
            pairs = {
                "qr": (q @ r, a),
                "svd": (u * s[..., None, :] @ vh, a),
                "lu": (lower @ upper, np.take_along_axis(a, order[..., None], -2)),
                "eigh": (v * w[..., None, :] @ adjoint(v), adjoint(a) @ a),
            }
            for name, x in {"q": q, "u": u, "vh": vh, "v": v}.items():
                pairs[name] = adjoint(x) @ x, np.broadcast_to(np.eye(n), (*batch, n, n))
            for name, (got, want) in pairs.items():
                self.close(f"{name} of {label}", array(got), want, 20 * m)


@needs_lapack
class Failures(MatrixSuite):
    @thorough
    def test_singular_matrices(self):
        rounded = np.arange(1.0, 10).reshape(3, 3)
        among_others = np.stack([np.eye(3), np.ones((3, 3)), np.eye(3)])
        for a in np.zeros((3, 3)), rounded, rounded.T, rounded / 10, among_others:
            b = array(np.ones(3))
            x = rf.call("solve", array(a), b)
            self.fails_when_read("rf_solve: the matrix is singular", rf.elementwise("add", x, 1))
            self.fails_when_read("rf_inv: the matrix is singular", rf.call("inv", array(a)))
            self.fails_when_read("rank deficient", rf.call("lstsq", array(a), b))
        self.close("det", rf.call("det", array(among_others)), [1, 0, 1], 0)
        sign, logarithm = (x.read().data for x in results("slogdet", array(among_others)))
        self.assertEqual((sign.tolist(), logarithm.tolist()), ([1, 0, 1], [0, -np.inf, 0]))

    @thorough
    def test_rounding_does_not_hide_a_singular_matrix(self):
        for _ in range(20):
            a = array(self.rng.integers(-9, 9, (6, 5)) @ self.rng.integers(-9, 9, (5, 6)))
            self.fails_when_read("singular", rf.call("inv", a))
            self.fails_when_read("rank deficient", rf.call("lstsq", a, a))
        hilbert = 1 / (np.arange(1, 11) + np.arange(10)[:, None])
        x = rf.call("solve", array(hilbert), array(hilbert.sum(1)))
        self.close("an ill-conditioned matrix", x, np.ones(10), np.linalg.cond(hilbert))

    @thorough
    def test_singular_matrices_whose_pivots_pass_in_single_precision(self):
        for _ in range(25):
            a = self.rng.integers(-9, 9, (8, 7)) @ self.rng.integers(-9, 9, (7, 8))
            a = array(a.astype("float32"))
            self.fails_when_read("singular", rf.call("inv", a))
            self.fails_when_read("singular", rf.call("solve", a, array(np.eye(8, 4, dtype="f4"))))
            self.fails_when_read("rank deficient", rf.call("lstsq", a, a))

    @thorough
    def test_units_do_not_make_a_matrix_singular(self):
        scales = np.float32([1e-9, 1, 1e9])
        a = np.float32([[4, 1, 2], [1, 5, 1], [2, 1, 6]])
        for b in a.sum(1), np.float32([1, 0, 0]), np.zeros(3, "float32"):
            x = rf.call("solve", array(a * scales * scales[:, None]), array(b * scales))
            self.close("x", rf.elementwise("mul", x, array(scales)), np.linalg.solve(a, b))

    @thorough
    def test_a_zero_on_a_triangles_diagonal(self):
        a, b = array([[1.0, 0], [2, 0]]), array([1.0, 3])
        self.fails_when_read("singular", rf.call("solve_triangular", a, b, Triangle()))
        self.close("unit", rf.call("solve_triangular", a, b, Triangle(False, True)), [1, 1])

    def test_indefinite_matrices(self):
        for a in [[1.0, 3], [3, 1]], [np.eye(2), [[1, 1], [1, 1]]], [[1, 0], [np.nan, 1]]:
            self.fails_when_read("not positive definite", rf.call("cholesky", array(a)))

    @thorough
    def test_a_failure_passes_through_later_factorisations(self):
        for name, corner in itertools.product(["svdvals", "det"], [3, np.nan]):
            failed = rf.call("cholesky", array([[1.0, 3], [corner, 1]]))
            self.fails_when_read("rf_cholesky", rf.call(name, failed))
        recorded = array([[1.0, 3], [3, 1]])
        rf.check(rf.library.rf_watch(recorded))
        failed = rf.elementwise("add", rf.call("cholesky", recorded), 1)
        self.fails_when_read("rf_cholesky", results("lu", failed)[0])
        failed = rf.call("transpose", rf.call("cholesky", array([[1.0, 3], [3, 1]])))
        x = rf.call("solve_triangular", failed, array([1.0, 1]), Triangle(True, True))
        self.fails_when_read("rf_cholesky", x)

    @thorough
    def test_what_is_not_finite(self):
        shapes = [(4, 4), (3, 4, 4)] + ([(70, 70)] if ON_GPU else [])
        for shape, bad in some(itertools.product(shapes, [np.nan, np.inf]), 1):
            a = matrix_for("eigh", self.rng, "float64", shape)
            a[..., 2, 1] = bad
            for name in "svd", "svdvals", "eigh", "eigvalsh":
                for i in range(len(results(name, array(a)))):
                    self.fails_when_read("not finite", results(name, array(a))[i])
            for name in "inv", "det", "lu", "qr":
                self.assertTrue(np.isnan(results(name, array(a))[-1].read().data).any(), name)

    @thorough
    @unittest.skipIf("RAFTER_SANITIZE" in os.environ, "a second Python cannot load the library")
    def test_lapack_prints_nothing(self):
        case = "Failures.test_what_is_not_finite"
        runner = sys.modules["__main__"].__file__
        done = subprocess.run([sys.executable, "-B", runner, __file__, case], capture_output=True)
        self.checked += 1
        self.assertRegex(done.stdout, rb"\A\[  PASSED  \] 1 test\(s\).\n(\[.*\n)*\Z")

    def test_wrong_shapes(self):
        oblong, vector = array(np.ones((2, 3))), array(np.ones(3))
        for name in SQUARE + ANY_SHAPE:
            self.assertIn(
                "two axes", self.refuses(rf.ERR_SHAPE, "rf_" + name, results, name, vector)
            )
        for name in SQUARE:
            self.assertIn("square", self.refuses(rf.ERR_SHAPE, "rf_" + name, results, name, oblong))
        batches = array(np.ones((2, 3, 3))), array(np.ones((4, 3, 1)))
        for name in SYSTEMS:
            wrong = {"as many rows": (oblong, vector), "two axes": (vector, vector), "(4": batches}
            if name != "lstsq":
                wrong["square"] = oblong, array(np.ones(2))
            for words, args in wrong.items():
                args = *args, *options_for(name)
                self.assertIn(words, self.refuses(rf.ERR_SHAPE, "rf_" + name, results, name, *args))

    def test_limits(self):
        for name, order in ("det", 50000), ("svdvals", 20000):
            huge = rf.call("ones", "float32", (order, order))
            self.refuses(ERR_UNSUPPORTED, "rf_" + name, rf.call, name, huge)


@unittest.skipUnless(BARE, "the libraries are not switched off")
class WithNoLibrary(MatrixSuite):
    def test_the_error_names_what_is_missing(self):
        a = array(np.eye(2))
        for name in SQUARE + ANY_SHAPE + SYSTEMS:
            args = (a, a, *options_for(name)) if name in SYSTEMS else (a,)
            message = self.refuses(ERR_UNSUPPORTED, "rf_" + name, results, name, *args)
            self.assertIn("this needs " + ("cuSOLVER" if ON_GPU else "LAPACK"), message)
            self.assertIn("install it with `sudo apt", message)
