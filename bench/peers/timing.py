"""The one timing method and command line that every peer script shares."""

import argparse
import gc
import json
import statistics
import sys
import time
from collections.abc import Callable

Step = Callable[[], object]


def seconds_per_call(step: Step, wait: Callable[[object], object]) -> float:
    """Median wall time of one call, over 7 batches of about 50 ms that each end in a wait."""
    for _ in range(3):
        wait(step())

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            result = step()
        wait(result)
        return (time.perf_counter() - start) / calls

    calls = max(1, min(200, int(0.05 / batch(1))))
    return statistics.median(batch(calls) for _ in range(7))


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*", help="workloads to run (default: all)")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--shrink", type=int, default=1, help="divide each workload's N by this")
    parser.add_argument("--compile", action="store_true", help="PyTorch only: use torch.compile")
    return parser.parse_args()


def report(
    peer: str,
    workloads: list[Callable[[], Step]],
    wait: Callable[[object], object],
    peak_bytes: Callable[[Step], int] | None = None,
) -> None:
    """Print one JSON line per workload. A peer that cannot run one says why and goes on.

    peak_bytes gives the most device memory in use during one call, inputs included.
    """
    args = arguments()
    for make in workloads:
        if args.names and make.__name__ not in args.names:
            continue
        row = {"workload": make.__name__, "peer": peer, "device": args.device}
        try:
            step = make()
            start = time.perf_counter()
            wait(step())
            row["first_call_seconds"] = time.perf_counter() - start
            row["seconds"] = seconds_per_call(step, wait)
            if peak_bytes:
                gc.collect()
                row["peak_bytes"] = peak_bytes(step)
            del step
        except Exception as error:  # out of memory, or an operation that the peer lacks
            row["error"] = f"{type(error).__name__}: {error}"[:200]
        print(json.dumps(row))
        sys.stdout.flush()
