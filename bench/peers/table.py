"""Joins the JSON lines of `rafter bench --json` and of the peers, for one device, into a table."""

import fileinput
import json
import statistics
from typing import Any

Row = dict[str, Any]

# The least that the best framework's time over Rafter's should be.
ON_GPU = dict.fromkeys(["saxpy", "fused", "sum", "dot", "softmax", "toy_grad"], 0.98)
ON_GPU |= dict.fromkeys(["matmul_f64", "matmul_f32", "matmul_bf16", "matmul_i8"], 0.98)
ON_GPU |= {"cumsum": 1.1, "sort": 0.8, "heat": 1.0, "mandelbrot": 2.2, "lorenz": 1.7}
ON_GPU |= {"layernorm_grad": 1.1, "nbody_grad": 4.0, "fisher_grad": 3.0, "lorenz_grad": 6.0}
ON_GPU |= {"dense_gelu": 1.05, "fft_conv": 1.2, "spmv": 1.3, "cg": 2.0, "cg_stencil": 1.0}
ON_GPU |= {"mlp_step": 1.1, "cnn_step": 1.0, "lorenz_ensemble": 50.0}
ON_GPU |= {"small_ops": 3.5, "scale_roundtrip": 2.0, "cold_start": 2.0}
ON_CPU = ["saxpy", "fused", "sum", "softmax", "heat", "mandelbrot", "lorenz", "small_ops"]
ON_CPU += ["toy_grad", "layernorm_grad", "nbody_grad", "fisher_grad", "lorenz_grad"]
ON_CPU += ["matmul_f32", "fft_conv", "mlp_step"]
TARGETS = {"cuda": ON_GPU, "cpu": dict.fromkeys(ON_CPU, 0.95)}
MOST_SECONDS = {"compile": 0.150}
OUTSIDE_THE_MEAN = ("cnn_step", "lorenz_ensemble")  # The goal for the mean was set without them.
NOT_FRAMEWORKS = ("rafter", "cuda-c", "numba-cuda", "taichi")


def microseconds(row: Row | None) -> str:
    if row is None:
        return ""
    return f"{row['seconds'] * 1e6:,.1f}" if "seconds" in row else "failed"


def speedup(ours: Row, frameworks: list[Row]) -> float | None:
    """The best framework's time over ours."""
    times: list[float] = [row["seconds"] for row in frameworks if "seconds" in row]
    return min(times) / float(ours["seconds"]) if times and "seconds" in ours else None


def target_of(ours: Row) -> float | None:
    return TARGETS.get(ours["device"].partition(":")[0], {}).get(ours["workload"])


def verdict(ours: Row, ratio: float | None) -> list[str]:
    if "seconds" in ours and (limit := MOST_SECONDS.get(ours["workload"])):
        return ["", f"{limit * 1e3:.0f} ms {'met' if ours['seconds'] < limit else 'MISSED'}"]
    if ratio is None:
        return ["", ""]
    target = target_of(ours)
    return [f"{ratio:.3f}", f"{target} {'met' if ratio >= target else 'MISSED'}" if target else ""]


def least_mebibytes(rows: list[Row]) -> str:
    peaks = [row["peak_bytes"] for row in rows if row.get("peak_bytes")]
    return f"{min(peaks) / 2**20:,.2f}" if peaks else ""


def main() -> None:
    with fileinput.input() as lines:
        rows = [json.loads(line) for line in lines if line.startswith("{")]
    peers = list(dict.fromkeys(row["peer"] for row in rows))
    workloads: dict[str, dict[str, Row]] = {}
    for row in rows:
        workloads.setdefault(row["workload"], {})[row["peer"]] = row

    table = [["microseconds", *peers, "best/rafter", "target", "peak MiB", "peers' least"]]
    ratios = []
    for workload, by_peer in workloads.items():
        ours = by_peer.get("rafter", {})
        frameworks = [row for peer, row in by_peer.items() if peer not in NOT_FRAMEWORKS]
        times = [microseconds(by_peer.get(peer)) for peer in peers]
        peaks = least_mebibytes([ours]), least_mebibytes(frameworks)
        ratio = speedup(ours, frameworks)
        table.append([workload, *times, *verdict(ours, ratio), *peaks])
        if ratio and target_of(ours) and workload not in OUTSIDE_THE_MEAN:
            ratios.append(ratio)

    widths = [max(map(len, column)) for column in zip(*table)]
    for name, *cells in table:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")
    if ratios:
        print(f"geometric mean of {len(ratios)} ratios: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
