"""The solver against embo, and against its own updates written in NumPy.

Each comparison runs both sides once, in turn, on a seeded input. Run this file to see them all.
"""

import json
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from embo import InformationBottleneck
from numpy.typing import NDArray
from scipy import sparse

Table = NDArray[np.float64]

BETAS = np.geomspace(1, 100, 20)
CURVES = [(256, 4, 8), (256, 4, 32), (4096, 2, 8), (4096, 2, 32)]  # Rows, columns, states.
FIELDS = [-0.4, 0.0, 0.8]
STATES = 8
PRICE = 0.01  # Both λ and μ.
SWEEPS = 16  # Per solve of the chain, which is about the solver's average.


@dataclass
class Side:
    """One side of a comparison. Objectives are in bits, one for each λ."""

    seconds: float
    objectives: list[float]
    iterations: int = 0
    peak_bytes: int = 0


def build(directory: Path) -> Path:
    """Builds the Go half of the comparisons."""
    program = directory / "solver"
    subprocess.run(["go", "build", "-o", program, "."], cwd=Path(__file__).parent, check=True)
    return program


def _ours(program: Path, **job: Any) -> Side:
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdin and child.stdout
        child.stdin.write(json.dumps(job).encode())
        child.stdin.close()
        out = json.load(child.stdout)
        peak = os.wait4(child.pid, 0)[2].ru_maxrss * 1024
    return Side(out["seconds"], out["objectives"], out["iterations"], peak)


def bottleneck(
    program: Path, rows: int, columns: int, states: int, seed: int = 1
) -> tuple[Side, Side]:
    """Returns our side and embo's for a whole curve. Ours should be as high at every β."""
    rng = np.random.default_rng(seed)
    joint = rng.dirichlet(np.ones(columns), rows) * rng.dirichlet(np.full(rows, 5.0))[:, None]
    ours = _ours(program, joint=joint.tolist(), states=states, lambdas=(1 / BETAS).tolist())

    np.random.seed(seed)
    began = time.perf_counter()
    px, py = joint.sum(axis=1), joint.sum(axis=0)
    objectives = []
    for beta in BETAS:
        # embo puts bits in the exponent, so its β is ln 2 times the usual one.
        kept, predicted, _, _ = InformationBottleneck.beta_iter(
            1, beta * np.log(2), px, py, joint.T / px, states, restarts=3, iterations=100
        )
        objectives.append(float(predicted - kept / beta))
    return ours, Side(time.perf_counter() - began, objectives)


def closed_loop(
    program: Path, memory: int = 16, seed: int = 1, steps: int = 100
) -> tuple[Side, Side]:
    """Returns our side and NumPy's for steps from a random start. Compare seconds per iteration.

    Our time includes setting up and describing the result; NumPy's is its loop alone.
    """
    world = _spin_world(memory, seed)
    ours = _ours(program, steps=steps, **world)
    return ours, _numpy_updates(np.array(world["couplings"]), steps, np.random.default_rng(seed))


def whole_solve(program: Path, memory: int = 16, seed: int = 1) -> Side:
    """Returns the time and memory of building a spin world and searching it."""
    return _ours(program, **_spin_world(memory, seed))


def _spin_world(memory: int, seed: int) -> dict[str, Any]:
    couplings = 0.7 * np.random.default_rng(seed).normal(size=memory) / (1 + np.arange(memory) / 3)
    prices = {"lambdas": [PRICE], "mu": PRICE}
    return {"couplings": couplings.tolist(), "fields": FIELDS, "states": STATES, **prices}


def _softmax(logits: Table) -> tuple[Table, Table]:
    """Returns the probabilities down each column, and their logarithms."""
    logits = np.maximum(logits - logits.max(axis=0), -50)
    p = np.exp(logits)
    total = p.sum(axis=0)
    return p / total, logits - np.log(total)


def _numpy_updates(couplings: Table, steps: int, rng: np.random.Generator) -> Side:
    """The damped updates with look-ahead. Histories run along the last axis, which is fastest."""
    n = 2 ** len(couplings)
    spins = 2.0 * (np.arange(n)[:, None] >> np.arange(len(couplings)) & 1) - 1
    up = 1 / (1 + np.exp(-2 * (spins @ couplings + np.array(FIELDS)[:, None])))
    q = np.stack([1 - up, up], axis=1)  # By action, symbol and history.
    successors = (2 * np.arange(n) + np.arange(2)[:, None]) % n
    starts, targets = np.arange(0, 2 * n + 1, 2, dtype=np.int32), successors.T.ravel()
    chain = sparse.csr_array((np.zeros(2 * n), targets.astype(np.int32), starts), shape=(n, n))
    model, log_model = _softmax(rng.normal(size=(STATES, n)))
    policy, log_policy = _softmax(np.zeros((len(FIELDS), n)))
    p, bias, gamma = np.full(n, 1 / n), np.zeros(n), 0.25

    began = time.perf_counter()
    for _ in range(steps):
        acting = policy[:, None] * q
        chain.data[:] = acting.sum(axis=0).T.ravel()
        forward = chain.T
        for _ in range(SWEEPS):
            p = forward @ p
        acting = acting.reshape(-1, n)
        joint = ((model * p) @ acting.T).reshape(STATES, -1, 2)
        log_ps, log_pa = np.log(joint.sum(axis=(1, 2))), np.log(joint.sum(axis=(0, 2)))
        ratio = joint / joint.sum(axis=2, keepdims=True) / joint.sum(axis=(0, 1))
        log_ratio = np.log(ratio).reshape(STATES, -1)
        model_gain = log_ratio @ acting
        reward = np.einsum("sv,sv->v", model, model_gain - PRICE * (log_model - log_ps[:, None]))
        reward -= PRICE * np.einsum("av,av->v", policy, log_policy - log_pa[:, None])
        objective = p @ reward
        reward -= objective
        for _ in range(SWEEPS):
            bias = reward + chain @ bias
        worth = (log_ratio.T @ model).reshape(q.shape) + bias[successors]
        policy_gain = np.einsum("azv,azv->av", q, worth)
        model, log_model = _softmax(log_ps[:, None] + model_gain / PRICE)
        policy, log_policy = _softmax(
            (gamma * log_policy + PRICE * log_pa[:, None] + policy_gain) / (PRICE + gamma)
        )
    return Side(time.perf_counter() - began, [float(objective / np.log(2))], steps)


def main() -> None:
    """Prints each comparison once."""
    with tempfile.TemporaryDirectory() as directory:
        program = build(Path(directory))
        for rows, columns, states in CURVES:
            ours, peer = bottleneck(program, rows, columns, states)
            lead = min(np.subtract(ours.objectives, peer.objectives))
            print(
                f"{rows}×{columns}, {states} states: {ours.seconds:.4f} s,"
                f" embo {peer.seconds:.3f} s, {peer.seconds / ours.seconds:.1f}×,"
                f" least lead {lead:.2g} bits"
            )
        ours, peer = closed_loop(program)
        our_step, peer_step = ours.seconds / ours.iterations, peer.seconds / peer.iterations
        print(
            f"65,536 histories: {1e3 * our_step:.2f} ms a step, NumPy {1e3 * peer_step:.1f} ms,"
            f" {peer_step / our_step:.1f}×, F {ours.objectives[0]:.5f} to {peer.objectives[0]:.5f}"
        )
        ours = whole_solve(program)
        print(f"whole solve: {ours.seconds:.2f} s, {ours.peak_bytes / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
