"""A hand-written simulator: a noisy particle in a double well, which can be tilted."""

import random

import perturb


class DoubleWell:
    observations = {"position": perturb.Continuous(unit="um")}
    actions = {"force": perturb.Discrete([-0.5, 0, 0.5], unit="pN")}

    def __init__(self, noise: float = 0.3) -> None:  # From `config:` in the experiment file.
        self.noise = noise

    def reset(self, seed: int) -> dict[str, float]:
        self.random = random.Random(seed)
        self.x = self.random.uniform(-1, 1)
        return {"position": self.x}

    def step(self, action: dict[str, float]) -> dict[str, float]:
        drift = self.x - self.x**3 + action["force"]
        self.x += max(-1, min(1, 0.2 * drift)) + self.random.gauss(0, self.noise)
        return {"position": self.x}


if __name__ == "__main__":
    perturb.serve_environment(DoubleWell, reproducible=True)
