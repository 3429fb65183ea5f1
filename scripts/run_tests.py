#!/usr/bin/env python3
"""Runs CTest, and ends with a count of cases: run_tests.py BUILD_FOLDER [CTEST_OPTION ...].

CTest counts programs, and calls one passed however many of its cases were skipped.
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

OUTCOMES = ("passed", "failed", "skipped")

# The totals of cmocka, which tests/support/run_unittest.py prints too.
TOTAL = re.compile(r"^\[ +(PASSED|FAILED|SKIPPED) +\] (?:\S+: )?(\d+) test\(s\)", re.MULTILINE)


def count_cases(program: ElementTree.Element) -> Counter[str]:
    cases: Counter[str] = Counter()
    for outcome, count in TOTAL.findall(program.findtext("system-out", "")):
        cases[outcome.lower()] += int(count)

    # A program that crashed or never started may have printed no totals, or only good ones.
    skip = program.find("skipped")
    if skip is not None and skip.get("message", "").startswith("SKIP_"):
        cases["skipped"] = max(cases["skipped"], 1)
    elif program.get("status") != "run":
        cases["failed"] = max(cases["failed"], 1)
    elif not cases:
        cases["passed"] = 1
    return cases


def main() -> int:
    build, *options = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        command = ["ctest", "--test-dir", build, "--output-on-failure", "--no-tests=error"]
        command += ["--output-junit", str(report), "--test-output-size-passed", str(2**24)]
        status = subprocess.run([*command, "--timeout", "900", *options]).returncode
        if not report.exists():
            return status
        programs = ElementTree.parse(report).findall("testcase")

    total: Counter[str] = Counter()
    for program in programs:
        cases = count_cases(program)
        total += cases
        if cases["skipped"]:
            print(f"Skipped in {program.get('name')}: {cases['skipped']}")
    print(", ".join(f"{total[outcome]} {outcome}" for outcome in OUTCOMES))
    return status or int(total["failed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
