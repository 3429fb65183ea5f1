"""rafter run."""

from command import CommandTest

PROGRAM = r"""
#include <rafter.h>
#include <stdio.h>
#include <stdlib.h>
#include "value.h"
int main(int argc, char **argv) {
    printf("%s %d", rf_dtype_name(RF_F32), VALUE);
    for (int i = 1; i < argc; i++) printf(" [%s]", argv[i]);
    return VALUE;
}
"""


class Run(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("a.c", PROGRAM)
        self.write("value.h", "#define VALUE 4\n")
        self.write("logging-cc", '#!/bin/sh\necho "$@" >> log\nexec cc "$@"\n')
        (self.folder / "logging-cc").chmod(0o755)
        self.environment["RAFTER_CC"] = "./logging-cc"
        self.environment["RAFTER_CACHE"] = str(self.folder / "cache")

    def assert_gives(self, value, builds):
        self.assertEqual(self.rafter("run", "a.c", status=value), f"float32 {value}")
        self.assertEqual((self.folder / "log").read_text().count("-rpath -Xlinker"), builds)

    def test_passes_on_arguments_and_status(self):
        (self.folder / "a.c").rename(self.folder / "-a; b.c")
        out = self.rafter("run", "--", "-a; b.c", "$x y", status=4)
        self.assertEqual(out, "float32 4 [$x y]")

    def test_options_after_the_file_belong_to_the_program(self):
        out = self.rafter("run", "a.c", "--help", "--device", "x", status=4)
        self.assertEqual(out, "float32 4 [--help] [--device] [x]")

    def test_the_program_computes_on_the_chosen_device(self):
        self.environment["RAFTER_DEVICE"] = "abacus"
        del self.environment["RAFTER_CC"]
        body = "rf_array x = rf_arange(RF_I32, 3); return rf_print(RF_MAP(x * x, x));"
        self.write("a.c", f"#include <rafter.h>\nint main(void) {{ {body} }}")
        self.assertEqual(self.rafter("run", "--device", "cpu", "a.c"), "[0 1 4]\n")

    def test_builds_again_only_after_a_change(self):
        self.assert_gives(4, builds=1)
        self.assert_gives(4, builds=1)
        self.write("value.h", "#define VALUE 5\n")
        self.assert_gives(5, builds=2)

    def test_a_damaged_or_swapped_entry_is_built_again(self):
        self.assert_gives(4, builds=1)
        (entry,) = (self.folder / "cache").rglob("*.program")
        four = entry.read_bytes()
        self.write("value.h", "#define VALUE 5\n")
        self.assert_gives(5, builds=2)
        five = entry.read_bytes()
        for builds, content in enumerate([four, five[:999], five.replace(b"[%s]", b"(%s)")], 3):
            entry.write_bytes(content)
            self.assert_gives(5, builds)

    def test_many_share_one_empty_cache(self):
        for process in [self.start("run", "a.c") for _ in range(6)]:
            self.assertEqual(self.finish(process, 4)[0], "float32 4")
        self.assertEqual(len(list((self.folder / "cache").glob("*/*"))), 1)

    def test_works_without_a_cache_and_leaves_nothing(self):
        (self.folder / "tmp").mkdir()
        self.environment["RAFTER_CACHE"] = str(self.folder / "a.c")
        self.environment["TMPDIR"] = str(self.folder / "tmp")
        self.assert_gives(4, builds=1)
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])

    def test_failures_name_the_cause(self):
        self.assert_fails(1, "absent.c: No such file", "run", "absent.c")
        self.write("value.h", "#define VALUE undeclared\n")
        self.assert_fails(1, "(?s)undeclared.*a.c does not compile", "run", "a.c")
        self.environment["RAFTER_CC"] = "./absent-cc"
        self.assert_fails(1, "absent-cc.*RAFTER_CC", "run", "a.c")
