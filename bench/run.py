"""Runs the benchmarks, and prints the tables of docs/performance.md. Start it with `make bench`."""

import argparse
import json
import os
import statistics
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import episodes
import fit
import sdk
import solving
from command import ROOT, Timing, helper
from comparison import Comparison, figure
from waits import waits

ORCHESTRATOR = ROOT / "bin" / "orchestrator"
HELPERS = ROOT / "bin" / "bench"

COMPARISONS: dict[str, Callable[[], Iterable[Comparison]]] = {
    "batches": lambda: episodes.batches(ORCHESTRATOR),
    "lanes": lambda: episodes.lanes(ORCHESTRATOR),
    "python": lambda: sdk.comparisons(ORCHESTRATOR),
    "solver": lambda: solving.comparisons(HELPERS / "solver"),
    "fit": lambda: fit.comparisons(ORCHESTRATOR),
}
# These are Go programs with methods of their own, and these are their arguments.
PROGRAMS: dict[str, list[str | Path]] = {
    "instrument": [ORCHESTRATOR],
    "report": ["-orchestrator", ORCHESTRATOR],
    "cluster": ["-orchestrator", ORCHESTRATOR],
}
PARTS = [*COMPARISONS, "waits", *PROGRAMS]


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)


def wait_rows(repeats: int, matching: str) -> Iterator[list[str]]:
    def cell(timings: list[Timing]) -> str:
        seconds = statistics.median(timing.seconds for timing in timings)
        return f"{figure(seconds, 2)} s, {max(timing.megabytes for timing in timings):.0f} MB"

    for name, wait in waits(ORCHESTRATOR).items():
        if matching in name:
            yield [name, *(cell([wait(times) for _ in range(repeats)]) for times in (1, 10))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--repeats", type=int, default=5, help="timings behind each median")
    parser.add_argument("--matching", default="", help="only the rows with this in their name")
    flags = parser.parse_args()
    parts = flags.parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}; there are {', '.join(PARTS)}")
    os.environ["PYTHONPATH"] = str(ROOT / "python" / "src")

    if compared := [COMPARISONS[part] for part in parts if part in COMPARISONS]:
        chosen = (c for each in compared for c in each() if flags.matching in c.work)
        header = ["Work", "perturb", "Against", "Ratio", "Target"]
        print_table(header, (comparison.row(flags.repeats) for comparison in chosen))
    if "waits" in parts:
        header = ["Work", "As given", "Ten times that"]
        print_table(header, wait_rows(flags.repeats, flags.matching))
    for part in parts:
        if part in PROGRAMS:
            print(f"\n{part}: {json.dumps(helper(HELPERS / part, *PROGRAMS[part]), indent=2)}")


if __name__ == "__main__":
    main()
