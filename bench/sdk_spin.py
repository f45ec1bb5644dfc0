"""One lane of the spin world in plain Python, shared by the SDK and its peers in benchmarks."""

import math
import random

COUPLINGS = (0.7, -0.5, 0.3, 0.2)
FIELDS = (-0.4, 0.0, 0.8)


class Chain:
    """The world, with the method names that the SDK wants."""

    def reset(self, seed: int) -> dict[str, int]:
        self.random = random.Random(seed)
        self.window = [self.random.choice((-1, 1)) for _ in COUPLINGS]
        return {"spin": self.window[0]}

    def step(self, action: dict[str, float]) -> dict[str, int]:
        field = action["field"] + sum(j * s for j, s in zip(COUPLINGS, self.window, strict=True))
        spin = 1 if 2 * self.random.random() - 1 < math.tanh(field) else -1
        self.window = [spin, *self.window[:-1]]
        return {"spin": spin}


if __name__ == "__main__":
    import perturb

    class Served(Chain):
        observations = {"spin": perturb.Discrete([-1, 1])}
        actions = {"field": perturb.Discrete(FIELDS)}

    perturb.serve_environment(Served, reproducible=True)
