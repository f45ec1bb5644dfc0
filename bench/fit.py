"""`orchestrator fit` against emic and sofic, in seconds for one seeded string of symbols.

Ours is the whole command: start-up, reading the file, a second fit that is scored on held-out
rows, and the run directory. A peer's figure is its CSSR call alone, on a list already in memory.
Everyone is told how far back to look, and must find the right number of states.

    python bench/fit.py ORCHESTRATOR
"""

import argparse
import functools
import importlib
import json
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

__all__ = ["comparisons", "emic", "ours", "sofic"]

SYMBOLS = 1_000_000
WINDOW = 4
STATES = 2

# For each process and state: the probability of a 1, and the state after a 0 and after a 1.
PROCESSES = {
    "golden mean": [(0.5, 1, 0), (1.0, 0, 0)],
    "even": [(0.5, 0, 1), (1.0, 0, 0)],
}
# No window holds the even process's state, so its shape is one symbol and the previous state.
SHAPES = {
    "golden mean": [f"agent.past_observations={WINDOW}", "agent.recursive=false"],
    "even": ["agent.past_observations=1", "agent.recursive=true"],
}


@functools.cache
def sample(process: str, length: int) -> list[int]:
    """Return the same symbols at every call."""
    source, state, symbols = random.Random(1), 0, []
    for _ in range(length):
        chance, *successors = PROCESSES[process][state]
        symbols.append(int(source.random() < chance))
        state = successors[symbols[-1]]
    return symbols


def ours(
    orchestrator: str | Path,
    process: str = "golden mean",
    length: int = SYMBOLS,
    *,
    auto: bool = False,
) -> float:
    """Time the command with the record's shape given or, if `auto`, with nothing given."""
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "symbols.dat")
        file.write_text("".join(map(str, sample(process, length))))
        flags = ["--out", str(Path(scratch, "run")), "--json", "--no-report"]
        flags += [] if auto else [f"--set={setting}" for setting in SHAPES[process]]
        command = [str(orchestrator), "fit", "--symbols", str(file), *flags]
        began = time.perf_counter()
        printed = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
        elapsed = time.perf_counter() - began
    _check("orchestrator fit", json.loads(printed)["trials"][0]["model"]["states"])
    return elapsed


def emic(process: str = "golden mean", length: int = SYMBOLS) -> float:
    """Time emic's CSSR."""
    inference = importlib.import_module("emic.inference")
    config = inference.CSSRConfig(max_history=WINDOW, significance=0.001)
    symbols = sample(process, length)
    began = time.perf_counter()
    result = inference.CSSR(config).infer(symbols)
    elapsed = time.perf_counter() - began
    _check("emic", len(result.machine.states))
    return elapsed


def sofic(process: str = "golden mean", length: int = SYMBOLS) -> float:
    """Time sofic's CSSR."""
    inference = importlib.import_module("sofic.generators.epsilon_inference")
    symbols = sample(process, length)
    began = time.perf_counter()
    machine = inference.cssr(symbols, Lmax=WINDOW, alpha=0.001)
    elapsed = time.perf_counter() - began
    _check("sofic", len(list(machine.states())))
    return elapsed


def _check(name: str, states: int) -> None:
    if states != STATES:
        raise RuntimeError(f"{name} found {states} states, want {STATES}")


Measure = Callable[[], float]


def comparisons(orchestrator: str | Path) -> list[tuple[str, Measure, str, Measure, float]]:
    """Return each comparison: its name, ours, the peer's name, the peer, and the target ratio."""
    return [
        (
            f"fit, a million symbols of the {process} process",
            functools.partial(ours, orchestrator, process),
            peer.__name__,
            functools.partial(peer, process),
            2,
        )
        for process in PROCESSES
        for peer in (emic, sofic)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Time orchestrator fit against its peers.")
    parser.add_argument("orchestrator", type=Path, help="the orchestrator binary")
    parser.add_argument("--repeats", type=int, default=3)
    flags = parser.parse_args()
    for name, measure, peer_name, peer, target in comparisons(flags.orchestrator.resolve()):
        pairs = [(measure(), peer()) for _ in range(flags.repeats)]
        mine, theirs = (statistics.median(times) for times in zip(*pairs, strict=True))
        ratio = f"{theirs / mine:.1f}×, target {target}×"
        print(f"{name}: {mine:.3f} s against {peer_name} {theirs:.3f} s ({ratio})", flush=True)


if __name__ == "__main__":
    main()
