"""The theory package, called from Go, against embo and NumPy. Both sides time themselves."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from command import helper
from comparison import Comparison
from sdk_spin import FIELDS
from solver_peers import PRICE, STATES, Solved, Table, embo_curve, numpy_updates

BETAS = np.geomspace(1, 100, 20)


def _ours(program: Path, **job: object) -> Solved:
    out = helper(program, job=job)
    return Solved(out["seconds"], out["objectives"], out["iterations"])


def _bottleneck(program: Path, rows: int, columns: int, states: int) -> Comparison:
    rng = np.random.default_rng(1)
    joint = rng.dirichlet(np.ones(columns), rows) * rng.dirichlet(np.full(rows, 5.0))[:, None]
    curves: dict[str, Solved] = {}

    def ours() -> float:
        lambdas = (1 / BETAS).tolist()
        curves["ours"] = _ours(program, joint=joint.tolist(), states=states, lambdas=lambdas)
        return 1e3 * curves["ours"].seconds

    def peer() -> float:
        curves["embo"] = embo_curve(joint, states, BETAS)
        return 1e3 * curves["embo"].seconds

    def remark() -> str:
        rounding = 1e-12
        lead = np.subtract(curves["ours"].objectives, curves["embo"].objectives)
        if lead.min() < -rounding:
            return f"; objective **lower** by up to {-lead.min():.1g} bits"
        return "; objective as high at every β"

    work = f"Bottleneck curve, {rows}×{columns}, {states} states"
    return Comparison(work, ours, "embo", peer, 10, "ms", remark)


def _couplings(memory: int) -> Table:
    return 0.7 * np.random.default_rng(1).normal(size=memory) / (1 + np.arange(memory) / 3)


def large_world(memory: int) -> dict[str, object]:
    """The settings that make the example a world of 2**memory histories."""
    couplings = _couplings(memory).tolist()
    return {"environment.couplings": couplings, "agent.past_observations": memory}


def _iterations(program: Path, memory: int, steps: int = 100) -> Comparison:
    """Each side times its loop alone, without setting up."""
    couplings = _couplings(memory)
    job = {"fields": FIELDS, "states": STATES, "lambdas": [PRICE], "mu": PRICE, "steps": steps}

    def each(solved: Solved) -> float:
        return 1e3 * solved.seconds / solved.iterations

    return Comparison(
        f"One iteration of `solve`, {2**memory:,} histories",
        lambda: each(_ours(program, couplings=couplings.tolist(), **job)),
        "NumPy",
        lambda: each(numpy_updates(couplings, steps)),
        target=10,
        unit="ms",
    )


def comparisons(program: Path) -> Iterator[Comparison]:
    for rows, columns in (256, 4), (4096, 2):
        for states in 8, 32:
            yield _bottleneck(program, rows, columns, states)
    yield _iterations(program, memory=16)
