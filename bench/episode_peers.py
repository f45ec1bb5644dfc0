"""Batched episodes without perturb, in steps per second. Neither peer pays for its start-up."""

import itertools
import time
import warnings

import envpool
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from command import scratch
from sdk_spin import COUPLINGS, FIELDS


def numpy_with_parquet(episodes: int, steps: int, lanes: int = 4096) -> float:
    """The spin world in one process, logged with our columns and never synced."""
    random = np.random.default_rng(1)
    windows = np.arange(1 << len(COUPLINGS))
    pull = sum(j * (2 * (windows >> k & 1) - 1) for k, j in enumerate(COUPLINGS))
    up = (1 / (1 + np.exp(-2 * np.add.outer(pull, FIELDS)))).astype(np.float32).ravel()
    mask, choices, rows = np.uint8(windows[-1]), np.uint8(len(FIELDS)), lanes * (steps + 1)

    step = np.repeat(np.arange(steps + 1, dtype=np.int32), lanes)
    lane = np.tile(np.arange(lanes, dtype=np.int32), steps + 1)
    ended = pa.array(np.zeros(rows, np.int8), mask=step < steps)
    fixed = {
        "trial": np.zeros(rows, np.int32),
        "round": np.ones(rows, np.int32),
        "step": step,
        "state": pa.nulls(rows, pa.int32()),
        "ended": pa.DictionaryArray.from_arrays(ended, ["truncated"]),
    }

    def batch(first: int) -> pa.Table:
        actions = random.integers(len(FIELDS), size=(steps + 1, lanes), dtype=np.uint8)
        luck = random.random((steps + 1, lanes), dtype=np.float32)
        window = random.integers(len(windows), size=lanes, dtype=np.uint8)
        spins = np.empty_like(actions)
        spins[0] = window & 1
        for t in range(1, steps + 1):
            spins[t] = luck[t] < up.take(window * choices + actions[t])
            window = (window + window + spins[t]) & mask
        return pa.table(
            fixed
            | {
                "episode": lane + np.int32(first),
                "act_field": pa.array(np.take(FIELDS, actions.ravel()), mask=step == 0),
                "obs_spin": spins.ravel() * 2.0 - 1,
            }
        )

    with scratch() as directory:
        began = time.perf_counter()
        table = batch(0)
        with pq.ParquetWriter(
            directory / "steps.parquet",
            table.schema,
            use_dictionary=["act_field", "obs_spin", "ended"],
            column_encoding=dict.fromkeys(
                ["trial", "round", "episode", "step"], "DELTA_BINARY_PACKED"
            ),
            write_statistics=False,
        ) as writer:
            writer.write_table(table)
            for first in range(lanes, episodes, lanes):
                writer.write_table(batch(first))
        return episodes * steps / (time.perf_counter() - began)


def envpool_rate(name: str, width: int, threads: int, seconds: float) -> float:
    pool = envpool.make_gymnasium(name, num_envs=width, num_threads=threads, seed=1)
    pool.reset()
    actions = np.random.default_rng(1).integers(
        pool.action_space.n, size=(16, width), dtype=np.int32
    )
    calls, began = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        pool.step(actions[calls % len(actions)])
        calls += 1
    return calls * width / elapsed


def fastest_envpool() -> tuple[str, int, int]:
    """Return the toy environment, width and threads at which EnvPool is fastest."""
    names = ["NChain-v0", "FrozenLake-v1", "CliffWalking-v0", "Taxi-v3", "Catch-v0", "CartPole-v1"]
    tried = itertools.product(names, [256, 4096], [1, 2])
    with warnings.catch_warnings(action="ignore"):  # Of the precision of its bounds.
        return max(
            tried, key=lambda setup: envpool_rate(setup[0], setup[1], setup[2], seconds=0.15)
        )
