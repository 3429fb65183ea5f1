"""rafter check, on the planted faults of faults.c."""

import os
import re
from pathlib import Path

from command import CommandTest

FAULTS = str(Path(os.environ["RAFTER_BUILD"], "tests", "cli", "faults"))
SOURCE = Path(__file__).with_name("faults.c")

# What each finding must say besides its place: the kind, the threads, the index and the statement.
FINDINGS = {
    "bounds": ["out of bounds", "thread 63 of block 0 writes x[64]", "`x[t + 1] = low;`"],
    "unset": ["unset memory", "thread 58 of block 0 reads tile[5]", "`x[t] = tile["],
    "shared_race": [
        "race",
        "thread 3 of block 0 writes tile[7] at `tile[7] = 0;`",
        "thread 9 of block 0 reads tile[7] at `x[t] = tile[7];`",
    ],
    "global_race": [
        "race",
        "thread 2 of block 0 writes x[11]",
        "thread 2 of block 1 writes x[11] at `x[11] = (float)rf_block_id(0);`",
    ],
    "barrier": ["not all threads reach", "thread 40 of block 0", "thread 0 of", "`rf_barrier();`"],
    "dependence": [
        "depend on each other",
        "trip 0 writes x[1]",
        "trip 1 reads x[1] at `x[i + 1] += x[i];`",
    ],
}


def line_of(fault):
    lines = SOURCE.read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"// {fault}"))


class Check(CommandTest):
    def check(self, status, *arguments):
        return self.finish(self.start("check", *arguments), status)[1]

    def test_each_planted_fault_is_named(self):
        for fault, phrases in FINDINGS.items():
            with self.subTest(fault):
                [finding] = self.check(1, "--", FAULTS, "sound", fault, "sound").splitlines()
                for phrase in [*phrases, f"faults.c:{line_of(fault)}, in {fault})"]:
                    self.assertIn(phrase, finding)

    def test_a_sound_program_passes_and_leaves_nothing(self):
        self.environment["TMPDIR"] = "."
        self.assertEqual(self.check(0, "--", FAULTS, "sound"), "rafter: no findings\n")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_recurring_finding_is_shown_once(self):
        errors = self.check(1, FAULTS, "bounds", "unset", "bounds")
        self.assertEqual(re.findall(r"finding \d", errors), ["finding 1", "finding 2"])
        self.assertIn("3 findings in all", errors)

    def test_no_choice_of_device_escapes(self):
        self.assertIn("x[64]", self.check(1, "--device", "cpu", FAULTS, "use_cpu", "bounds"))

    def test_a_child_in_another_folder_is_checked(self):
        self.environment["TMPDIR"] = "."
        script = 'cd / && "$0" bounds; true'
        self.assertIn("x[64]", self.check(1, "--", "sh", "-c", script, FAULTS))

    def test_the_program_keeps_its_arguments_and_output(self):
        out, errors = self.finish(self.start("check", "--", "printf", "%s|", "--help", "a b"), 0)
        self.assertEqual(out, "--help|a b|")
        self.assertIn("nothing was checked", errors)

    def test_the_programs_own_failure_counts(self):
        self.assertIn("ended with status 3", self.check(1, "--", "sh", "-c", "exit 3"))
        self.assertIn("ended by a signal", self.check(1, "--", "sh", "-c", "kill $$"))
        self.assertIn("cannot run ./absent", self.check(1, "--", "./absent"))
        self.assertIn("name a program", self.check(2, "--"))

    def test_lines_are_found_deep_in_a_long_block_of_a_c_file(self):
        steps = ["TWICE(x[t], n);", "rf_atomic_add(&x[t], 1);", "x[t] = x[t] + ONE;"] * 100
        lines = [
            "#include <rafter.h>",
            "#define ONE (3 - 2)",
            "#define TWICE(a, b) { a += b; a += b; }",
            "RF_CODE(void k(int n, int x[n]) {",
            "int t = rf_thread_id(0);",
            *steps,
            "x[n] = 0;",
            *steps[:9],
            "})",
            "int main(void) { int x[2] = {0}; RF_LAUNCH(k, RF_GRID(.threads = {2}), 2, x); }",
        ]
        self.write("long.c", "\n".join(lines))
        self.assertIn(f"(long.c:{lines.index('x[n] = 0;') + 1}, in k)", self.check(1, "long.c"))
