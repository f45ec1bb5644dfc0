"""A NumPy simulator that steps all its lanes at once: a chain of spins in a field."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import perturb

Array = NDArray[Any]


class SpinChain:
    observations = {"spin": perturb.Discrete([-1, 1])}

    def __init__(
        self,
        lanes: int,
        couplings: Sequence[float] = (0.7, -0.5, 0.3, 0.2),
        fields: Sequence[float] = (-0.4, 0, 0.8),
    ) -> None:
        self.actions = {"field": perturb.Discrete(fields)}
        self.couplings = np.array(couplings)
        self.windows = np.zeros((lanes, len(couplings)))  # Each lane's last spins, newest first.

    def reset(self, lanes: Array, random: perturb.LaneRandom) -> dict[str, Array]:
        self.windows[lanes] = random.choice([-1, 1], shape=len(self.couplings))
        return {"spin": self.windows[lanes, 0]}

    def step(
        self, lanes: Array, action: dict[str, Array], random: perturb.LaneRandom
    ) -> dict[str, Array]:
        windows = self.windows[lanes]
        mean = np.tanh((windows * self.couplings).sum(axis=1) + action["field"])
        spin = np.where(2 * random.random() - 1 < mean, 1, -1)
        windows[:, 1:] = windows[:, :-1]
        windows[:, 0] = spin
        self.windows[lanes] = windows
        return {"spin": spin}


if __name__ == "__main__":
    perturb.serve_environment(SpinChain, vectorized=True, reproducible=True)
