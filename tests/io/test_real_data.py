"""Files written by other people, against the values published with them."""

import numpy as np
from library import DATA, FileTest, captured, load, load_table, needs_data


@needs_data
class Binary(FileTest):
    def test_npy_files_match_numpy(self):
        paths = sorted((DATA / "numpy").glob("*.npy"))
        self.assertGreater(len(paths), 5)
        for path in paths:
            want = np.load(path)
            if want.dtype.names:
                with self.assert_fails("record array", path):
                    load(path)
            else:
                self.assert_same(load(path), want.astype(want.dtype.name))

    def test_mnist(self):
        images = load(DATA / "digits/t10k-images-idx3-ubyte.gz")
        self.assertEqual((images.shape, images.sum()), ((10000, 28, 28), 264923200))
        labels = load(DATA / "digits/t10k-labels-idx1-ubyte.gz")
        self.assertEqual(labels[:10].tolist(), [7, 2, 1, 0, 4, 1, 4, 9, 5, 9])


@needs_data
class Text(FileTest):
    extension = ".csv"

    def read(self, name, shape, warning=r"\A\Z"):
        x, warnings = captured(2, load, DATA / name)
        self.assertEqual(x.shape, shape, name)
        self.assertRegex(warnings, warning)
        return x

    def test_digits(self):
        self.assertEqual(self.read("digits/digits.csv", (1797, 65))[:, :64].sum(), 561718)

    def test_sunspots(self):
        x = self.read("csv/SN_m_tot_V2.0.csv", (3242, 7))[:, 3]
        np.testing.assert_allclose([x.mean(), x.max()], [82.3135101789, 398.2], 1e-11)

    def test_co2(self):
        x = self.read("csv/co2_mm_mlo.csv", (750, 8), "line 52.*7 names for 8 columns")
        np.testing.assert_allclose(x[:, 3].mean(), 355.5271466667, 1e-11)

    def test_pelts(self):
        self.read("csv/hudson-bay-lynx-hare.csv", (21, 3))
        pelts = load_table(DATA / "csv/hudson-bay-lynx-hare.csv")
        np.testing.assert_allclose([pelts["Lynx"].sum(), pelts["Hare"].sum()], [423.5, 715.7])

    def test_penguins(self):
        for name, width, column in ("penguins", 8, 5), ("penguins_raw", 17, 12):
            x = self.read(f"csv/{name}.csv", (344, width))
            self.assertTrue(np.isnan(x[:, 0]).all())
            mass = x[:, column]
            self.assertEqual((np.isfinite(mass).sum(), np.nansum(mass)), (342, 1437000))

    def test_iris(self):
        x = self.read("csv/iris.csv", (150, 5), "line 1 is skipped")
        np.testing.assert_allclose(x.sum(0), [876.5, 458.6, 563.7, 179.9, 150])

    def test_nist_data_are_found_under_their_descriptions(self):
        paths = sorted((DATA / "nist").glob("*/*.dat"))
        self.assertEqual(len(paths), 14)
        for path in paths:
            skipped = {"Michelso": 30, "NumAcc3": 43, "NumAcc4": 44}.get(path.stem, 60)
            with self.subTest(path.name):
                self.assert_same(captured(2, load, path)[0], np.loadtxt(path, skiprows=skipped))
