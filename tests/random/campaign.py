"""Puts many random kernels to a test, in child processes, so that a crash is laid to its seed."""

import multiprocessing
import os
import signal
import sys
import tempfile
import unittest
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import binding as rf
from kernels import generate
from trial import Trial, Unsettled, build

DEVICE = "standin" if os.environ.get("RAFTER_STANDIN") else os.environ.get("RAFTER_DEVICE", "cpu")
BATCH = 100  # Kernels to one run of the host's compiler.
PATIENCE = 300  # Seconds for one kernel.
AGREED, UNSETTLED = "agreed", "unsettled"


def judge(test, kernels, library, folder, verdicts):
    for kernel in kernels:
        signal.alarm(PATIENCE)
        try:
            with rf.scope():
                verdicts.send(test(Trial(kernel, library, folder)) or AGREED)
        except Unsettled:
            verdicts.send(UNSETTLED)
        except rf.Failure as failure:
            verdicts.send(str(failure))


def run_batch(test, reals, seeds):
    """Gives a verdict for each seed."""
    kernels, verdicts = [generate(seed, reals) for seed in seeds], []
    with tempfile.TemporaryDirectory() as folder:
        library = build(kernels, folder)
        while len(verdicts) < len(kernels):
            reader, writer = multiprocessing.Pipe(duplex=False)
            job = (test, kernels[len(verdicts) :], library, folder, writer)
            child = multiprocessing.get_context("fork").Process(target=judge, args=job)
            child.start()
            writer.close()
            try:
                while len(verdicts) < len(kernels):
                    verdicts.append(reader.recv())
            except EOFError:
                child.join()
                verdicts.append(f"the process ended with status {child.exitcode}")
            child.join()
    if keep := os.environ.get("RAFTER_RANDOM_KEEP"):
        for kernel, verdict in zip(kernels, verdicts):
            if verdict not in (AGREED, UNSETTLED):
                Path(keep, f"{kernel.name}.c").write_text(kernel.source)
    return verdicts


class Campaign(unittest.TestCase):
    def assert_all_pass(self, test, seeds_by_device, reals=None):
        """test(trial) describes what is wrong, if anything is."""
        seeds, jobs = seeds_by_device[DEVICE], 1
        if given := os.environ.get("RAFTER_SEEDS"):
            first, count = map(int, given.split(":"))
            seeds, jobs = range(first, first + count), len(os.sched_getaffinity(0))
        size = min(BATCH, -(-len(seeds) // jobs))
        batches = [seeds[start : start + size] for start in range(0, len(seeds), size)]
        with ProcessPoolExecutor(jobs) as pool:
            verdicts = sum(pool.map(partial(run_batch, test, reals), batches), [])

        counts = Counter(verdicts)
        faults = [f"seed {s}: {v}" for s, v in zip(seeds, verdicts) if v not in (AGREED, UNSETTLED)]
        summary = f"{counts[AGREED]} agreed, {counts[UNSETTLED]} unsettled, {len(faults)} failed"
        print(f"\n{DEVICE}: {summary}", file=sys.stderr)
        if faults:
            self.fail("\n".join([summary, *faults[:50]]))
        self.assertGreaterEqual(counts[AGREED], 0.8 * len(seeds))
