"""The Python SDK against its peers.

Ours is the whole `orchestrator run` with the random agent: start-up, the Python environment, and
the log written to finished Parquet. A peer's figure is its stepping loop alone, with actions drawn
beforehand and nothing logged.

`lanes: 64` is for each stream. Left to itself the orchestrator opens four, so 256 lanes are in
flight, in one Python process for each core. Each batched world is therefore also timed on a single
stream, which is 64 lanes in all, in one process.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from command import EXAMPLES, RANDOM, perform
from comparison import Comparison
from sdk_peers import async_vector_env, dm_env_rpc_one_lane

LANES = 64


def comparisons(orchestrator: Path) -> Iterator[Comparison]:
    def ours(*arguments: str | Path, **sizes: int) -> float:
        environment = {"command": [sys.executable, *map(str, arguments)]}
        return perform(orchestrator, {**RANDOM, "environment": environment, **sizes}).rate

    peer_name = f"AsyncVectorEnv ({LANES} wide)"
    for streams, layout in (4, "`lanes: 64`"), (1, "64 lanes in all"):
        cartpole = ["-m", "perturb.gymnasium", "CartPole-v1"]
        cartpole += ["--capacity", str(LANES)] if streams == 1 else []
        yield Comparison(
            f"Python SDK, CartPole, {layout}",
            partial(ours, *cartpole, lanes=LANES, episodes=20_000),
            peer_name,
            partial(async_vector_env, "cartpole", LANES),
            target=3,
        )
        spin, episodes = EXAMPLES / "python" / "vectorized.py", streams * LANES
        yield Comparison(
            f"Python SDK, NumPy spin world, {layout}",
            partial(ours, spin, lanes=LANES, episodes=episodes, steps=(1 << 21) // episodes),
            peer_name,
            partial(async_vector_env, "spin", LANES),
            target=10,
        )
    yield Comparison(
        "Python SDK, plain spin world, one lane",
        partial(ours, Path(__file__).with_name("sdk_spin.py"), lanes=1, episodes=1, steps=25_000),
        "dm_env_rpc",
        dm_env_rpc_one_lane,
        target=1,
    )
