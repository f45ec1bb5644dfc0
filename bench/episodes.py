"""Episodes in our own worlds against the peers.

Ours is always the whole `orchestrator run`: starting three processes, and the log through to
finished Parquet. A peer's figure is its loop alone.
"""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from command import RANDOM, perform
from comparison import Comparison
from episode_peers import envpool_rate, fastest_envpool, numpy_with_parquet
from sdk_peers import async_vector_env, dm_env_rpc_one_lane

STEPS = 500
ROUNDS = 7  # Those of the example, with its evaluation.


def batches(orchestrator: Path) -> Iterator[Comparison]:
    row_bytes: list[float] = []

    def random_agent(episodes: int) -> float:
        timing = perform(orchestrator, {**RANDOM, "episodes": episodes})
        row_bytes.append(timing.parquet_bytes / (timing.steps + episodes))
        return timing.rate

    def in_rounds(kind: str, episodes: int) -> float:
        return perform(orchestrator, {"agent.kind": kind, "episodes": episodes // ROUNDS}).rate

    for episodes in 1 << 16, 1 << 19:
        size = f"{episodes * STEPS / 1e6:.0f} million steps"
        yield Comparison(
            f"Spin world, random agent, {size}",
            partial(random_agent, episodes),
            "NumPy and pyarrow",
            partial(numpy_with_parquet, episodes, STEPS),
            target=2,
            remark=lambda: f", at {row_bytes[-1]:.2f} bytes a row",
        )
        yield Comparison(
            f"Spin world, learner, {size} in {ROUNDS} rounds",
            partial(in_rounds, "interactive", episodes),
            "our random agent, the same rounds",
            partial(in_rounds, "random", episodes),
            target=0.5,
        )
    name, width, threads = fastest_envpool()
    yield Comparison(
        "Spin world, random agent, 33 million steps",
        partial(random_agent, 1 << 16),
        f"EnvPool ({name}, {width} wide, no log)",
        partial(envpool_rate, name, width, threads, seconds=1),
        target=2,
    )


@cache
def best_width() -> int:
    return max([2, 4, 8, 16, 64], key=lambda width: async_vector_env("spin", width, seconds=0.5))


def lanes(orchestrator: Path) -> Iterator[Comparison]:
    def ours(lanes: int) -> float:
        """One episode in each lane, so that there is one stream and no more."""
        settings = {**RANDOM, "lanes": lanes, "episodes": lanes, "steps": 30_000}
        return perform(orchestrator, settings).rate

    yield Comparison("One lane", partial(ours, 1), "dm_env_rpc", dm_env_rpc_one_lane, target=4)
    yield Comparison(
        "64 lanes in all",
        partial(ours, 64),
        f"AsyncVectorEnv ({best_width()} wide, its best)",
        partial(async_vector_env, "spin", best_width()),
        target=25,
    )
