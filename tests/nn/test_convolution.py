"""Convolution and pooling against NumPy and SciPy. Small whole numbers make any sum exact."""

import ctypes as c
import sys
from functools import partial
from itertools import product
from pathlib import Path

import binding as rf
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import correlate2d
from suite import DEVICE, Suite, sample
from values import Expected, convert, small
from windows import conv, conv_layer, pool, pool_layer, random_convolution

sys.path.append(str(Path(__file__).parents[1] / "gradients"))
from derivatives import Case, DerivativeSuite, watched

GPU = DEVICE == "cuda"


def windows_of(x, window, stride=1, padding=0, dilation=1, fill=0):
    """(..., places..., taps...)"""
    rank = len(window)
    stride, padding, dilation = (np.broadcast_to(s, rank) for s in (stride, padding, dilation))
    x = np.pad(x, [(0, 0)] * (x.ndim - rank) + [(p, p) for p in padding], constant_values=fill)
    spans = [d * (k - 1) + 1 for k, d in zip(window, dilation)]
    every = sliding_window_view(x, spans, tuple(range(-rank, 0)))
    return every[(..., *(slice(None, None, step) for step in (*stride, *dilation)))]


def grouped(x, axis, groups):
    return x.reshape(*x.shape[:axis], groups, -1, *x.shape[axis + 1 :])


def contract(subscripts, rank, *operands):
    places, taps = "ij"[:rank], "kl"[:rank]
    return np.einsum(subscripts.replace("P", places).replace("T", taps), *operands)


def convolved(x, w, groups=1, **settings):
    patches = grouped(windows_of(x, w.shape[2:], **settings), 1, groups)
    y = contract("ngcPT,gfcT->ngfP", w.ndim - 2, patches, grouped(w, 0, groups))
    return y.reshape(len(x), len(w), *y.shape[3:])


def gradients(x, w, dy, groups=1, **settings):
    rank, dy = w.ndim - 2, grouped(dy, 1, groups)
    numbers = np.arange(1, x.size + 1).reshape(x.shape)
    patches, places = (
        grouped(windows_of(a, w.shape[2:], **settings), 1, groups) for a in (x, numbers)
    )
    shares = contract("ngfP,gfcT->ngcPT", rank, dy, grouped(w, 0, groups))
    dx = np.bincount(places.ravel(), shares.ravel(), x.size + 1)[1:]
    return dx.reshape(x.shape), contract("ngfP,ngcPT->gfcT", rank, dy, patches).reshape(w.shape)


def pooled(kind, x, window, stride=None, padding=0):
    fill, reduce = (-np.inf, np.max) if kind == "max" else (0, np.mean)
    every = windows_of(x, window, stride or window, padding, fill=fill)
    return reduce(every, tuple(range(-len(window), 0)))


def array(data, type="float32"):
    return rf.array(convert(np.asarray(data, "float64"), type))


class Convolutions(Suite):
    def close(self, label, result, exact, type="float32"):
        """A library may use Winograd's transforms, which are not exact."""
        slack = {"ulps": 8 if "32" in type or "64" in type else 1, "scale": np.abs(exact).max()}
        self.expect(
            label, result, Expected(convert(exact, type), signed=False, **slack if GPU else {})
        )

    def all_parts(self, type, images, weights, settings):
        label = f"{type} {images} by {weights} with {settings}"
        values = [small(type, shape, self.rng) for shape in (images, weights)]
        data = [value.data.astype("float64") for value in values]
        x, w = (watched(rf.array(value)) for value in values)
        y, exact = conv(x, w, **settings), convolved(*data, **settings)
        self.close(label, y, exact, type)
        dy = small(type, exact.shape, self.rng)
        for by, share in zip([x, w], gradients(*data, dy.data.astype("float64"), **settings)):
            self.close(f"{label}, by {by.shape}", rf.call("vjp", y, by, rf.array(dy)), share, type)
        self.settle()

    def test_random_settings(self):
        cases = [random_convolution(self.rng, 9 if GPU else 6) for _ in range(40)]
        # Without a library, halves take another way to the weights' gradient.
        for i, case in enumerate(sample(cases, 4 if GPU else 1)):
            self.all_parts("float16" if i % 4 else "float32", *case)

    def test_types(self):
        for type in sample(["float16", "bfloat16", "float64"], 3 if GPU else 1):
            self.all_parts(type, (2, 3, 5, 4), (4, 3, 3, 2), {"padding": 1})

    def test_groups_and_panels(self):
        cases = [(5, 5, 5), (2, 64, 2), (1, 35, 1), (4, 6, 2)]
        for channels, filters, groups in sample(cases, 4 if GPU else 1):
            weights = (filters, channels // groups, 2)
            self.all_parts("float32", (1, channels, 4), weights, {"groups": groups})

    def test_a_long_sum_is_cut_into_pieces(self):
        self.all_parts("bfloat16", (3, 1, 15, 16), (4, 1, 2, 2), {})

    def test_tiles_of_weights(self):
        cases = [("float32", (3, 1, 6, 7), (4, 1, 3, 2), {"padding": (1, 2), "stride": (1, 2)})]
        cases += [("float32", (2, 24, 9), (40, 12, 6), {"groups": 2, "dilation": 2, "padding": 3})]
        cases += [
            ("float64", (1, 5, 4, 4), (33, 5, 3, 3), {}),
            ("float32", (1, 9, 5), (65, 9, 4), {}),
        ]
        for case in sample(cases, 4 if GPU else 1):
            self.all_parts(*case)

    def test_strips_of_features(self):
        """A ragged last strip and panel, teams, several blocks, and a window too tall for them."""
        cases = [("float32", (2, 8, 15, 3), (5, 8, 3, 2), {"padding": (0, 1)})]
        cases += [("float32", (9, 2, 5, 6), (18, 1, 3, 2), {"groups": 2, "padding": 1})]
        cases += [("float64", (1, 4, 29, 4), (9, 4, 4, 3), {"stride": 2, "dilation": (2, 1)})]
        cases += [("bfloat16", (2, 2, 9, 5), (3, 2, 3, 3), {"stride": 2, "padding": 1})]
        cases += [("float32", (1, 2, 37, 2), (4, 2, 2, 1), {"dilation": (33, 1)})]
        for case in sample(cases, 5 if GPU else 1):
            self.all_parts(*case)

    def test_scipy_agrees_and_leading_axes_are_a_batch(self):
        x, w = self.rng.integers(-3, 4, (2, 1, 1, 5, 6)), self.rng.integers(-3, 4, (1, 1, 3, 3))
        exact = [correlate2d(image, w[0, 0], "same") + 7.0 for image in x[:, 0, 0]]
        y = conv(array(x), array(w), array([7]), padding=1)
        self.close("five axes", y, np.reshape(exact, x.shape))
        self.close("three", conv(array(x)[1, 0], array(w), array([7]), padding=1), exact[1][None])

    def test_views_and_unaligned_slices(self):
        x, w = self.rng.integers(-3, 4, (3, 1, 7)), self.rng.integers(-3, 4, (2, 1, 3))
        y = conv(array(x)[1:], array(w)[:, :, ::-1])
        self.close("views", y, convolved(x[1:] * 1.0, w[:, :, ::-1]))

    def test_empty_arrays(self):
        self.assertEqual(
            conv(array(np.ones((0, 2, 5))), array(np.ones((3, 2, 2)))).shape, (0, 3, 4)
        )
        y = conv(array(np.ones((1, 0, 3))), array(np.ones((2, 0, 2))), array([1, 2]))
        self.close("no channels", y, np.array([[[1.0, 1], [2, 2]]]))

    def test_float32_keeps_its_low_bits(self):
        shape = (16, 64, 16, 16) if GPU else (1, 2, 3, 3)
        x, w = np.full(shape, 1 + 2.0**-13), np.ones((shape[1], shape[1], 3, 3))
        np.testing.assert_allclose(
            conv(array(x), array(w)).read().data, w[0].size * x.flat[0], 3e-5
        )
        self.checked += 1

    def test_tf32_is_near(self):
        x, w = self.rng.normal(size=(2, 8, 4, 4)), self.rng.normal(size=(8, 8, 3, 3))
        rf.library.rf_allow_tf32(True)
        self.addCleanup(rf.library.rf_allow_tf32, False)
        np.testing.assert_allclose(conv(array(x), array(w)).read().data, convolved(x, w), atol=0.05)
        self.checked += 1

    def test_bits_repeat(self):
        shape = (64, 16, 24, 24) if GPU else (2, 2, 4, 4)
        x, w = (watched(array(self.rng.normal(size=s))) for s in (shape, (32, shape[1], 3, 3)))
        y = conv(x, w)
        for by in x, w:
            first, second = (rf.call("vjp", y, by, y).read().data for _ in range(2))
            self.assertEqual(first.tobytes(), second.tobytes())
            self.checked += 1

    def test_mistakes_are_named(self):
        x, w = array(np.ones((1, 4, 5, 5))), array(np.ones((6, 4, 3, 3)))
        whole = rf.call("cast", x, "int32")
        for status, words, operands, settings in [
            (rf.ERR_SHAPE, "the weight has shape (3, 3)", (x, w[0, 0]), {}),
            (rf.ERR_SHAPE, "(..., channels, height, width)", (x[0, 0], w), {}),
            (rf.ERR_SHAPE, "has 2 channels for each group", (x, w), {"groups": 2}),
            (rf.ERR_SHAPE, "spans 7, but axis 2 of x has only 5", (x, w), {"dilation": 3}),
            (rf.ERR_SHAPE, "nothing to slide over", (x[:, :, :0], w), {"padding": 2}),
            (rf.ERR_SHAPE, "there are 6 filters", (x, w, w[0, :, 0, 0]), {}),
            (rf.ERR_ARGUMENT, "do not divide into 4 groups", (x, w), {"groups": 4}),
            (rf.ERR_ARGUMENT, "a stride is 0", (x, w), {"stride": (2,)}),
            (rf.ERR_ARGUMENT, "a padding is -1", (x, w), {"padding": -1}),
            (rf.ERR_ARGUMENT, "a dilation is", (x, w), {"dilation": 2**62}),
            (rf.ERR_ARGUMENT, "the window has one axis", (x[0], w[0]), {"stride": (1, 1)}),
            (rf.ERR_TYPE, "are int32", (whole, whole), {}),
        ]:
            self.assertIn(
                words, self.refuses(status, "rf_conv", partial(conv, *operands, **settings))
            )


class Pools(Suite):
    def test_settings(self):
        cases = [((2, 2), {}), ((3, 3), {"stride": 2, "padding": 1}), ((7, 6), {}), ((3,), {})]
        cases += [
            ((2, 3), {"stride": (3, 1), "padding": (1, 0)}),
            ((4,), {"stride": 1, "padding": 2}),
        ]
        types = ["float32", "float64", "float16", "bfloat16"]
        cases = [(kind, type, *case) for kind in ("max", "avg") for type in types for case in cases]
        for kind, type, window, settings in sample(cases, 8 if GPU else 2):
            x = small(type, (2, 2, 7, 6), self.rng, 50)
            exact = convert(pooled(kind, x.data.astype("float64"), window, **settings), type)
            y = pool(kind, rf.array(x), window, **settings)
            self.expect(f"{kind} {type} {window} {settings}", y, Expected(exact, 1, signed=False))

    def test_ties_nan_and_infinities(self):
        x = watched(array([[-np.inf, 5, 5, np.nan, 1, -np.inf, -np.inf, -2]]))
        y = pool("max", x, (2,), padding=1)
        self.expect("values", y, convert(np.array([[-np.inf, 5, np.nan, -np.inf, -2]]), "float32"))
        slope = rf.call("vjp", y, x, array([[1, 2, 3, 4, 5]]))
        self.expect("slope", slope, convert(np.array([[1.0, 2, 0, 3, 0, 4, 0, 5]]), "float32"))

    def test_mistakes_are_named(self):
        x = array(np.ones((1, 4, 4)))
        self.assertEqual(pool("max", x[:0], (2, 2)).shape, (0, 2, 2))
        for status, words, operand, window, settings in [
            (rf.ERR_SHAPE, "the window has 3 axes", x, (2, 2, 2), {}),
            (rf.ERR_SHAPE, "the window (0, 2)", x, (0, 2), {}),
            (rf.ERR_SHAPE, "spans 5", x, (5,), {}),
            (rf.ERR_ARGUMENT, "more than half", x, (3,), {"padding": 2}),
            (rf.ERR_TYPE, "x is uint8", rf.call("cast", x, "uint8"), (2,), {}),
        ]:
            attempt = partial(pool, "avg", operand, window, **settings)
            self.assertIn(words, self.refuses(status, "rf_avg_pool", attempt))


class Layers(Suite):
    def test_a_chain_has_pytorchs_parameters(self):
        layers = [conv_layer(4, 6, (3,), rf.library.rf_relu, groups=2), pool_layer("max", (2,))]
        model = rf.call("chain", *rf.counted([*layers, pool_layer("avg", (2,), stride=1)]))
        table = rf.call("init", model, (c.c_uint64 * 2)(1), "float32")
        w, b = (rf.call("table_get", table, name).read().data for name in (b"0.weight", b"0.bias"))
        self.assertEqual((w.shape, b.shape), ((6, 2, 3), (6,)))
        self.assertTrue(0.8 < np.abs(w).max() * np.sqrt(6) <= 1)
        x = self.rng.normal(size=(2, 4, 9))
        hidden = pooled("max", np.maximum(convolved(x, w, 2) + b[:, None], 0), (2,))
        y = rf.call("forward", model, table, array(x)).read().data
        np.testing.assert_allclose(y, pooled("avg", hidden, (2,), 1), atol=1e-5)
        wrong = partial(rf.call, "forward", model, table, array(x[:, :3]))
        self.assertIn("channels", self.refuses(rf.ERR_SHAPE, "rf_forward", wrong))
        self.refuses(rf.ERR_ARGUMENT, "rf_conv_layer", partial(conv_layer, 4, 6, (3,), groups=4))
        self.refuses(rf.ERR_SHAPE, "rf_max_pool_layer", pool_layer, "max", ())


class Derivatives(DerivativeSuite):
    def point(self, *shapes):
        return [convert(self.rng.normal(size=shape), "float64") for shape in shapes]

    def test_against_finite_differences(self):
        settings = {"stride": (2, 1), "padding": (1, 0), "dilation": (1, 2), "groups": 2}
        cases = [
            Case(
                "conv",
                partial(conv, **settings),
                lambda x, w, b: convolved(x, w, **settings) + b[:, None, None],
                self.point((2, 2, 4, 4), (4, 1, 3, 2), (4,)),
            )
        ]
        overlapping, gaps = {"stride": (2, 1), "padding": 1}, {"stride": (4, 3)}
        for kind, layout in product(["max", "avg"], [{}, overlapping, gaps]):
            rafter, numpy = (partial(f, kind, window=(3, 2), **layout) for f in (pool, pooled))
            cases.append(Case(f"{kind} {layout}", rafter, numpy, self.point((2, 6, 6))))
        self.check(sample(cases, 3 if GPU else 1))
