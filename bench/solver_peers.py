"""embo's bottleneck curve, and our own updates written in NumPy."""

import time
from dataclasses import dataclass

import numpy as np
from embo import InformationBottleneck
from numpy.typing import NDArray
from scipy import sparse

from sdk_spin import FIELDS

Table = NDArray[np.float64]

STATES = 8
PRICE = 0.01  # Both λ and μ.
SWEEPS = 16  # Per solve of the chain. That is enough here; our solver averages about 25.


@dataclass(frozen=True)
class Solved:
    seconds: float
    objectives: list[float]  # In bits, one for each λ.
    iterations: int = 0


def embo_curve(joint: Table, states: int, betas: Table) -> Solved:
    np.random.seed(1)
    began = time.perf_counter()
    px, py = joint.sum(axis=1), joint.sum(axis=0)
    objectives = []
    for beta in betas:
        # embo puts bits in the exponent, so its β is ln 2 times the usual one.
        kept, predicted, _, _ = InformationBottleneck.beta_iter(
            1, beta * np.log(2), px, py, joint.T / px, states, restarts=3, iterations=100
        )
        objectives.append(float(predicted - kept / beta))
    return Solved(time.perf_counter() - began, objectives)


def _softmax(logits: Table) -> tuple[Table, Table]:
    """Returns the probabilities down each column, and their logarithms."""
    logits = np.maximum(logits - logits.max(axis=0), -50)
    p = np.exp(logits)
    total = p.sum(axis=0)
    return p / total, logits - np.log(total)


def numpy_updates(couplings: Table, steps: int) -> Solved:
    """The damped updates with look-ahead. Histories run along the last axis, which is fastest."""
    n, rng = 2 ** len(couplings), np.random.default_rng(1)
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
    return Solved(time.perf_counter() - began, [float(objective / np.log(2))], steps)
