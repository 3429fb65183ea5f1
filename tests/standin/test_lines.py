"""RAFTER_LINE_INFO: what the real NVRTC records of the user's source."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

PROGRAM = """\
#include <rafter.h>
#define SIZE 4
RF_CODE(
    void k(float x[SIZE]) {
        int t = rf_thread_id(0);

        rf_barrier();
        x[t] = 1;
    }
)
int main(void) {
    float x[SIZE] = {0};
    RF_LAUNCH(k, RF_GRID(.threads = {SIZE}, .block = {SIZE}), x);
    return x[3] != 1;
}
"""


class Lines(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def ptx(self, name, **settings):
        """Of the one kernel that is compiled."""
        (self.folder / name).write_text(PROGRAM)
        settings |= {"STANDIN_KEEP": ".", "RAFTER_CACHE": str(self.folder / "cache")}
        command = [os.environ["RAFTER_COMMAND"], "run", name]
        subprocess.run(command, cwd=self.folder, env=os.environ | settings, check=True)
        [kept] = self.folder.glob("*.ptx")
        text = kept.read_text()
        kept.unlink()
        return text

    def test_instructions_have_the_users_lines_only_on_request(self):
        self.assertNotIn(".loc", self.ptx("main.c"))
        ptx = self.ptx("main.c", RAFTER_LINE_INFO="1")
        file = re.search(r'\.file\s+(\d+) ".*main\.c"', ptx)[1]
        for instruction, line in ("bar.sync", "7"), ("st.global", "8"):
            before = ptx[: ptx.index(instruction)]
            self.assertEqual(re.findall(r"\.loc\s+(\d+) (\d+)", before)[-1], (file, line))

    def test_a_files_name_stays_text(self):
        self.assertRegex(
            self.ptx('a "b" \\ é\n#error c.c', RAFTER_LINE_INFO="1"), r"\.file.*_#error c"
        )
