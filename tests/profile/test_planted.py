"""Each planted fault is found by analysis alone, whatever the times, and its repair is not."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from plants import PLANTED, causes, row_named

BUILD = Path(os.environ["RAFTER_BUILD"])
SOURCE = (Path(__file__).parent / "planted.c").read_text().splitlines()
IMITATED = any(f"RAFTER_{name}" in os.environ for name in ("STANDIN", "IMITATED"))
IMITATED |= os.environ["RAFTER_DEVICE"] == "check"

# A CPU has no shared memory or registers to run out of, and perhaps only one core. OpenCL and Metal
# do not tell what a kernel takes of them.
NO_RESOURCES = os.environ["RAFTER_DEVICE"] in ("cpu", "opencl", "metal")
PLANTS = [plant for plant in PLANTED if not (NO_RESOURCES and plant[1] in ("occupancy", "spills"))]
SIDE = 64 if IMITATED else 256 if NO_RESOURCES else 1024  # Enough blocks to fill a real GPU.


def line_of(words):
    (line,) = (number for number, text in enumerate(SOURCE, 1) if words in text)
    return line


def profile_of(*parts, side=SIDE, **variables):
    command = [BUILD / "tests/profile/planted", str(side), "1", *parts]
    with tempfile.TemporaryDirectory() as folder:
        environment = {**os.environ, "RAFTER_PROFILE": folder, **variables}
        run = subprocess.run(command, env=environment, cwd=BUILD, capture_output=True, text=True)
        if "built without" in run.stderr:
            raise unittest.SkipTest(run.stderr)
        assert run.returncode == 0, run.stderr
        (file,) = Path(folder).iterdir()
        return json.loads(file.read_text())


class Planted(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        parts = [part for part, *_ in PLANTS]
        cls.profile = profile_of(*parts, "fused", "waits", "waits_once", "transfers")

    def text_of(self, name):
        return row_named(self.profile, name)["findings"][0]["text"]

    def test_faults_and_repairs(self):
        for _, cause, faulty, repaired in PLANTS:
            with self.subTest(faulty):
                self.assertIn(cause, causes(row_named(self.profile, faulty)))
                self.assertEqual(causes(row_named(self.profile, repaired)), [])

    def test_findings_name_the_array_the_stride_and_the_line(self):
        line = line_of("int i = 0; i < n; i++) y[i][j]")
        expected = rf"`[xy]` with a stride of {SIDE} elements.*planted.c:{line}, in by_columns"
        self.assertRegex(self.text_of("by_columns"), expected)
        self.assertIn(
            f"{SIDE**2} atomic updates queue for 1 element of `total`, "
            "at `rf_atomic_add(&total[i / n], x[i]);`",
            self.text_of("adds_atomically"),
        )
        self.assertIn(f"planted.c:{line_of('v * 0.9 + 0.1')},", self.text_of("in_doubles"))
        self.assertIn(f"planted.c:{line_of('i % 8 ?')},", self.text_of("mixes_cases"))

    def test_atomics_are_counted_over_trips_that_run_in_step(self):
        side = max(SIDE, 128)
        row = row_named(profile_of("atomics", side=side, STANDIN_UNITS="1"), "adds_atomically")
        self.assertIn(f"{side**2} atomic updates", row["findings"][0]["text"])

    @unittest.skipIf(NO_RESOURCES, "this device does not tell of these resources")
    def test_what_limits_occupancy(self):
        self.assertEqual(
            row_named(self.profile, "hoards_shared")["occupancy_limit"], "shared memory"
        )
        self.assertEqual(row_named(self.profile, "few_threads")["occupancy_limit"], "grid size")
        self.assertIn("`powers`", self.text_of("keeps_table"))

    @unittest.skipUnless(
        "RAFTER_STANDIN" in os.environ and not NO_RESOURCES,
        "only CUDA's stand-in can be told its registers",
    )
    def test_registers(self):
        profile = profile_of("stencil", STANDIN_REGISTERS="168", STANDIN_LOCAL_BYTES="200")
        row = row_named(profile, "smooth")
        # A quarter of 65,536 registers holds 3 warps, so 12 hold one block of 8, out of 64.
        self.assertEqual((row["occupancy"], row["occupancy_limit"]), (8 / 64, "registers"))
        self.assertEqual(causes(row), ["spills", "occupancy"])
        self.assertIn("its 168 registers, and spills 200 bytes", row["findings"][0]["text"])

    def test_a_wait_in_a_loop(self):
        (row,) = (row for row in self.profile["rows"] if "wait" in causes(row))
        self.assertEqual((row["name"], row["function"], row["calls"]), ("rf_read", "waits", 200))
        self.assertIn("rf_read(small", SOURCE[row["line"] - 1])

    def test_lines(self):
        for name, line in [
            ("2 * x + y", line_of("RF_MAP(2 * x + y")),
            ("linspace", line_of("rf_linspace")),
            ("by_rows", line_of("void by_rows") + 1),
        ]:
            if name == "linspace" and os.environ["RAFTER_DEVICE"] == "metal":
                continue  # With no float64, the host makes it.
            row = row_named(self.profile, name)
            self.assertEqual((Path(row["file"]).name, row["line"]), ("planted.c", line))

    def test_transfers_stand_apart(self):
        line = line_of("RF_CALL(through_host")
        moved = {
            row["name"]: row["bytes"]
            for row in self.profile["rows"]
            if row["kind"] == "transfer" and row["line"] == line
        }
        self.assertEqual(moved, {"to device": 4 * SIDE**2, "to host": 4 * SIDE**2})
