"""Runs the rafter command in a folder of its own."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="rafter $(test), ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.environment = dict(os.environ)

    def write(self, name, text):
        (self.folder / name).write_text(text)

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [os.environ["RAFTER_COMMAND"], *arguments]
        return subprocess.Popen(
            command, cwd=self.folder, env=self.environment, text=True, **options
        )

    def finish(self, process, status):
        out, errors = process.communicate()
        if "built without" in errors:
            self.skipTest(errors)
        self.assertEqual(process.returncode, status, errors)
        return out, errors

    def rafter(self, *arguments, status=0):
        return self.finish(self.start(*arguments), status)[0]

    def assert_fails(self, status, pattern, *arguments):
        out, errors = self.finish(self.start(*arguments), status)
        self.assertEqual(out, "")
        self.assertRegex(errors, pattern)
