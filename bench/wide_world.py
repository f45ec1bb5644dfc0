"""A world with a wide continuous observation and next to no work of its own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import perturb

Array = NDArray[Any]
ELEMENTS = 256


class Spectrometer:
    observations = {"spectrum": perturb.Continuous(shape=(ELEMENTS,), dtype=np.float32)}
    actions = {"gain": perturb.Continuous(0, 1)}

    def __init__(self, lanes: int) -> None:
        self.line = np.random.default_rng(1).normal(size=ELEMENTS).astype(np.float32)

    def reset(self, lanes: Array, random: perturb.LaneRandom) -> dict[str, Array]:
        return {"spectrum": np.zeros((len(lanes), ELEMENTS), np.float32)}

    def step(
        self, lanes: Array, action: dict[str, Array], random: perturb.LaneRandom
    ) -> dict[str, Array]:
        return {"spectrum": np.outer(action["gain"].astype(np.float32), self.line)}


if __name__ == "__main__":
    perturb.serve_environment(Spectrometer, vectorized=True, reproducible=True)
