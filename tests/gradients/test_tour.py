"""examples/tour.c prints the values in its comments, and draws its picture."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

SOURCE = Path(os.environ["RAFTER_SOURCE"], "examples", "tour.c")
PROGRAM = Path(os.environ["RAFTER_BUILD"], "examples", "tour")


class Tour(unittest.TestCase):
    def test_prints_what_it_promises(self):
        promised = re.findall(r"// ([-\d. ]+)\n +printf", SOURCE.read_text())
        self.assertEqual(len(promised), 2)
        with tempfile.TemporaryDirectory() as folder:
            done = subprocess.run([PROGRAM], capture_output=True, text=True, cwd=folder)
            self.assertEqual(done.stdout.splitlines(), promised, done.stderr)
            if "libpng" in done.stderr:
                self.skipTest("the picture needs libpng")
            self.assertEqual((done.returncode, done.stderr), (0, ""))
            self.assertEqual(Path(folder, "mandelbrot.png").read_bytes()[1:4], b"PNG")
