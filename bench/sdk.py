"""The Python SDK against its peers, in steps per second.

Ours is the whole `orchestrator run` command with the random agent: start-up, the Python
environment, and the log written to finished Parquet. A peer's figure is its stepping loop alone,
with actions drawn beforehand and nothing logged.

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
from pathlib import Path

from sdk_peers import async_vector_env, dm_env_rpc_one_lane

__all__ = ["async_vector_env", "cartpole", "dm_env_rpc_one_lane", "one_lane", "vectorized_spin"]

ROOT = Path(__file__).resolve().parent.parent
SPIN = [str(ROOT / "examples" / "python" / "vectorized.py")]


def cartpole(orchestrator: str | Path, lanes: int = 64, episodes: int = 12_000) -> float:
    """Gymnasium's own CartPole, one copy in each lane, with no more than `lanes` at once."""
    arguments = ["-m", "perturb.gymnasium", "CartPole-v1", "--capacity", str(lanes)]
    return _run(orchestrator, arguments, lanes=lanes, episodes=episodes, steps=500)


def vectorized_spin(orchestrator: str | Path, lanes: int = 64, steps: int = 12_000) -> float:
    """The spin world in NumPy, with one episode in each lane."""
    return _run(orchestrator, SPIN, lanes=lanes, episodes=lanes, steps=steps)


def one_lane(orchestrator: str | Path, steps: int = 15_000) -> float:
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
    return [
        (
            "CartPole, 64 lanes",
            lambda: cartpole(orchestrator),
            "AsyncVectorEnv (64)",
            lambda: async_vector_env("cartpole", 64),
            3,
        ),
        (
            "NumPy spin world, 64 lanes",
            lambda: vectorized_spin(orchestrator),
            "AsyncVectorEnv (64)",
            lambda: async_vector_env("spin", 64),
            10,
        ),
        (
            "Python spin world, one lane",
            lambda: one_lane(orchestrator),
            "dm_env_rpc",
            dm_env_rpc_one_lane,
            1,
        ),
    ]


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
