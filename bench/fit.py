"""`orchestrator fit` against emic and sofic, on seeded strings of symbols.

Ours is the whole command: start-up, reading the file, a second fit that is scored on held-out
rows, and the run directory. A peer's figure is its CSSR call alone, on a list already in memory.
Everyone is told how far back to look, and must find the right number of states.
"""

import json
import random
import time
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from emic.inference import CSSR, CSSRConfig
from sofic.generators.epsilon_inference import cssr

from command import Timing, flags, scratch, timed
from comparison import Comparison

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
    "golden mean": {"agent.past_observations": WINDOW, "agent.recursive": False},
    "even": {"agent.past_observations": 1, "agent.recursive": True},
}


@cache
def sample(process: str, length: int) -> list[int]:
    source, state, symbols = random.Random(1), 0, []
    for _ in range(length):
        chance, *successors = PROCESSES[process][state]
        symbols.append(int(source.random() < chance))
        state = successors[symbols[-1]]
    return symbols


def fit_symbols(orchestrator: Path, process: str, length: int, *, auto: bool = False) -> Timing:
    """Time the command with the record's shape given or, if `auto`, with nothing given."""
    with scratch() as directory:
        file, out = directory / "symbols.dat", directory / "out"
        file.write_text("".join(map(str, sample(process, length))))
        shape = [] if auto else flags(SHAPES[process])
        timing = timed(orchestrator, "fit", "--symbols", file, "--out", out, "--no-report", *shape)
        trial = json.loads((out / "result.json").read_text())["trials"][0]
    _check("orchestrator fit", trial["model"]["states"])
    return timing


def _check(name: str, states: int) -> None:
    if states != STATES:
        raise RuntimeError(f"{name} found {states} states, want {STATES}")


def _emic(symbols: list[int]) -> int:
    machine = CSSR(CSSRConfig(max_history=WINDOW, significance=0.001)).infer(symbols).machine
    return len(machine.states)


def _sofic(symbols: list[int]) -> int:
    return len(list(cssr(symbols, Lmax=WINDOW, alpha=0.001).states()))


PEERS = {"emic": _emic, "sofic": _sofic}


def comparisons(orchestrator: Path) -> Iterator[Comparison]:
    def ours(process: str) -> float:
        return 1e3 * fit_symbols(orchestrator, process, SYMBOLS).seconds

    def peer(name: str, process: str) -> float:
        symbols, began = sample(process, SYMBOLS), time.perf_counter()
        _check(name, PEERS[name](symbols))
        return 1e3 * (time.perf_counter() - began)

    for process in PROCESSES:
        for name in PEERS:
            work = f"`fit`, a million symbols of the {process} process"
            yield Comparison(
                work, partial(ours, process), name, partial(peer, name, process), 2, "ms"
            )
