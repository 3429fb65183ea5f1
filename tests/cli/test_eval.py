"""rafter eval."""

import os
import unittest
from pathlib import Path

import numpy as np
from command import CommandTest

DATA = Path(os.environ.get("RAFTER_DATA", Path(__file__).parents[3] / "shared/data")).resolve()
DEVIATION = "sqrt(sum((x - mean(x)) * (x - mean(x))) / (sum(x == x) - 1))"


class Eval(CommandTest):
    def setUp(self):
        super().setUp()
        self.x = np.random.default_rng(3).normal(size=(5, 3))
        np.save(self.folder / "x.npy", self.x)

    def value(self, *arguments):
        return float(self.rafter("eval", *arguments))

    def test_needs_no_files_and_prints_all_digits(self):
        for expression, want in [
            ("1+2", "3"),
            ("-7/2", "-3"),
            ("0.1+0.2", "0.30000000000000004"),
            ("sum(sqrt(2.0))", "1.4142135623730951"),
            ("9007199254740993", "9007199254740993"),
        ]:
            self.assertEqual(self.rafter("eval", expression), want + "\n")

    def test_reductions_nest_anywhere(self):
        x = self.x
        for expression, want in [
            (DEVIATION, x.std(ddof=1)),
            ("max (x) - min(fmax(x, mean(x)))", x.max() - x.mean()),
            ("sum(x > 0 ? x : ')' * 0)", x[x > 0].sum()),
        ]:
            self.assertAlmostEqual(self.value(expression, "x=x.npy"), want, 12)

    def test_names_do_not_clash(self):
        np.save(self.folder / "y.npy", np.arange(7))
        got = self.value("sum(sum) + mean(f) + 1.f", "sum=x.npy", "f=y.npy", "unused=y.npy")
        self.assertAlmostEqual(got, self.x.sum() + 4, 12)
        got = self.value("max(sum(x) + _sum2)", "x=x.npy", "_sum2=x.npy")
        self.assertAlmostEqual(got, self.x.sum() + self.x.max(), 12)

    def test_prints_arrays_as_numpy_does(self):
        self.assertEqual(self.rafter("eval", "-x", "x=x.npy"), f"{-self.x}\n")

    def test_keys_pick_columns(self):
        self.write("a:b.csv", "t,time: s,2020,v\nx,1,10,100\ny,2,20,200\n")
        for key, want in ("time: s", 3), ("1", 3), ("2020", 30), ("3", 300):
            self.assertEqual(self.value("sum(x)", f"x=a:b.csv:{key}"), want)
        self.assertEqual(self.value("sum(a * b)", "a=a:b.csv:v", "b=a:b.csv:1"), 500)
        self.assertEqual(self.value("max(x)", "x=x.npy:2"), self.x[:, 2].max())
        self.assert_fails(1, 'called "t"; it has "time: s"', "eval", "x", "x=a:b.csv:t")
        self.assert_fails(1, "no column 4: it has 4", "eval", "x", "x=a:b.csv:4")
        self.assert_fails(1, 'column 0 of a:b.csv, "t", is text', "eval", "x", "x=a:b.csv:0")
        np.save(self.folder / "gaps.npy", np.full((2, 2), np.nan))
        self.assertEqual(self.rafter("eval", "x", "x=gaps.npy:1"), "[nan nan]\n")

    def test_keys_pick_members(self):
        np.savez(self.folder / "m.npz", **{"0": self.x, "w": np.arange(4)})
        self.assertEqual(self.value("max(a) + sum(b)", "a=m.npz:0", "b=m.npz:w"), self.x.max() + 6)
        self.assert_fails(1, 'pick one with FILE:KEY, from "0", "w"', "eval", "x", "x=m.npz")
        self.assert_fails(1, 'called "v"; it has "0", "w"', "eval", "x", "x=m.npz:v")
        for name in "y.safetensors", "y.safetensors:arr_0", "Y.NPZ", "y.mtx.gz":
            self.rafter("eval", "x", "x=x.npy", "-o", name.split(":")[0])
            self.assertEqual(self.value("max(x)", f"x={name}"), self.x.max())
        self.assertEqual(self.value("max(x)", "x=y.mtx.gz:1"), self.x[:, 1].max())

    def test_writes_any_format(self):
        self.assertEqual(self.rafter("eval", "-o", "y.csv.gz", "x", "x=x.npy"), "")
        self.rafter("eval", "(unsigned char)(y > 0)", "y=y.csv.gz", "-o", "y.png")
        self.rafter("eval", "y", "y=y.png", "-o", "x.npy")
        np.testing.assert_array_equal(np.load(self.folder / "x.npy"), self.x > 0)

    def test_failures_name_the_cause(self):
        np.save(self.folder / "y.npy", np.arange(7))
        for cause, *arguments in [
            ("absent.npy: No such file", "x", "x=absent.npy:0"),
            ("pick one by its number", "x", "x=x.npy:name"),
            ("add other=FILE", "sum(other)", "x=x.npy"),
            ("mean takes one argument", "mean((x)", "x=x.npy"),
            ("fmin and fmax", "max(1, 2)"),
            ("expected a value", "1 +"),
            ("do not broadcast", "x + y", "x=x.npy", "y=y.npy"),
            ("uint8", "x", "x=x.npy", "-o", "x.png"),
            ("limit of 256", "sum(" * 300 + "1" + ")" * 300),
            ("at most 32", "+".join(f"sum({i})" for i in range(33))),
        ]:
            with self.subTest(cause):
                self.assert_fails(1, cause, "eval", *arguments)

    @unittest.skipUnless(DATA.is_dir(), f"there is no reference data in {DATA}")
    def test_published_values(self):
        mnist = f"x={DATA}/digits/t10k-images-idx3-ubyte.gz"
        self.assertAlmostEqual(self.value("mean(x / 255.0)", mnist), 0.1325146, 7)
        for name, mean, deviation in [
            ("NumAcc3", 1000000.2, 0.1),
            ("NumAcc4", 10000000.2, 0.1),
            ("Michelso", 299.8524, 0.0790105478190518),
            ("PiDigits", 4.5348, 2.86733906028871),
        ]:
            x = f"x={DATA}/nist/univariate/{name}.dat"
            got = self.value("mean(x)", x), self.value(DEVIATION, x)
            np.testing.assert_allclose(got, (mean, deviation), 1e-8)
