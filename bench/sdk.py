"""The Python SDK against its peers, in steps per second.

Ours is the whole `orchestrator run` command with the random agent: start-up, the Python
environment, and the log written to finished Parquet. A peer's figure is its stepping loop alone,
with actions drawn beforehand and nothing logged.

`lanes: 64` is for each stream. Left to itself the orchestrator opens four, so 256 lanes are in
flight, in one Python process for each core. Each batched world is therefore also timed on a single
stream, which is 64 lanes in all, in one process.

    python bench/sdk.py ORCHESTRATOR
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal

from sdk_peers import async_vector_env, dm_env_rpc_one_lane

__all__ = ["async_vector_env", "cartpole", "dm_env_rpc_one_lane", "one_lane", "vectorized_spin"]

ROOT = Path(__file__).resolve().parent.parent
LANES = 64
SPIN = [str(ROOT / "examples" / "python" / "vectorized.py")]


def cartpole(orchestrator: str | Path, *, one_stream: bool, episodes: int = 20_000) -> float:
    """Gymnasium's own CartPole, one copy in each lane, with `lanes: 64`."""
    capacity = ["--capacity", str(LANES)] if one_stream else []
    arguments = ["-m", "perturb.gymnasium", "CartPole-v1", *capacity]
    return _run(orchestrator, arguments, lanes=LANES, episodes=episodes, steps=500)


def vectorized_spin(orchestrator: str | Path, *, one_stream: bool, total: int = 1 << 21) -> float:
    """The spin world in NumPy for `total` steps, with `lanes: 64` and one episode in each lane."""
    episodes = LANES if one_stream else 4 * LANES
    return _run(orchestrator, SPIN, lanes=LANES, episodes=episodes, steps=total // episodes)


def one_lane(orchestrator: str | Path, steps: int = 25_000) -> float:
    """The spin world as a plain class, with the same step as the peers have."""
    world = [str(Path(__file__).with_name("sdk_spin.py"))]
    return _run(orchestrator, world, lanes=1, episodes=1, steps=steps)


def _run(orchestrator: str | Path, arguments: list[str], **sizes: int) -> float:
    experiment = {
        "environment": {"command": [sys.executable, *arguments]},
        "agent": {"kind": "random"},
        "rounds": 0,
        **sizes,
    }
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "experiment.yaml")
        file.write_text(json.dumps(experiment))
        flags = ["--out", str(Path(scratch, "run")), "--json", "--no-report"]
        began = time.perf_counter()
        printed = subprocess.run(
            [str(orchestrator), "run", str(file), *flags],
            env=os.environ | {"PYTHONPATH": str(ROOT / "python" / "src")},
            capture_output=True,
            text=True,
        )
        elapsed = time.perf_counter() - began
    if printed.returncode:
        raise RuntimeError(f"orchestrator run failed:\n{printed.stderr}")
    return int(json.loads(printed.stdout)["trials"][0]["steps"]) / elapsed


Measure = Callable[[], float]


def comparisons(orchestrator: str | Path) -> list[tuple[str, Measure, str, Measure, float]]:
    """Return each comparison: its name, ours, the peer's name, the peer, and the target ratio."""
    batched: list[tuple[str, Callable[..., float], Literal["cartpole", "spin"], float]] = [
        ("CartPole", cartpole, "cartpole", 3),
        ("NumPy spin world", vectorized_spin, "spin", 10),
    ]
    rows: list[tuple[str, Measure, str, Measure, float]] = [
        (
            f"Python SDK, {name}, {layout}",
            partial(ours, orchestrator, one_stream=one_stream),
            f"AsyncVectorEnv ({LANES})",
            partial(async_vector_env, world, LANES),
            target,
        )
        for name, ours, world, target in batched
        for layout, one_stream in (("4 streams of 64 lanes", False), ("64 lanes in all", True))
    ]
    one = partial(one_lane, orchestrator)
    return [*rows, ("Python SDK, spin world, one lane", one, "dm_env_rpc", dm_env_rpc_one_lane, 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the Python SDK against its peers.")
    parser.add_argument("orchestrator", type=Path, help="the orchestrator binary")
    parser.add_argument("--repeats", type=int, default=3)
    flags = parser.parse_args()
    for name, ours, peer_name, peer, target in comparisons(flags.orchestrator.resolve()):
        pairs = [(ours(), peer()) for _ in range(flags.repeats)]
        mine, theirs = (statistics.median(rates) for rates in zip(*pairs, strict=True))
        ratio = f"{mine / theirs:.1f}×, target {target}×"
        print(f"{name}: {mine:,.0f} against {peer_name} {theirs:,.0f} ({ratio})", flush=True)


if __name__ == "__main__":
    main()
