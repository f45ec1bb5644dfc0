"""One piece of work, done by us and by a peer."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

Measure = Callable[[], float]


@dataclass(frozen=True)
class Comparison:
    work: str
    ours: Measure
    peer_name: str
    peer: Measure
    target: float  # How many times as fast as the peer we mean to be.
    unit: Literal["steps/s", "ms"] = "steps/s"
    # What else the measurements showed. It is called after them.
    remark: Callable[[], str] = str

    def row(self, repeats: int) -> list[str]:
        """Measure both in turn. The ratio is taken within pairs, which share the machine's mood."""
        pairs = [(self.ours(), self.peer()) for _ in range(repeats)]
        ours, peer = (statistics.median(side) for side in zip(*pairs, strict=True))
        ratio = statistics.median(a / b if self.unit == "steps/s" else b / a for a, b in pairs)
        verdict = f"{self.target:g}×" + (", **missed**" if ratio < self.target else "")
        return [
            self.work + self.remark(),
            f"{figure(ours)} {self.unit}",
            f"{self.peer_name}: {figure(peer)}",
            f"{figure(ratio, 2)}×",
            verdict,
        ]


def figure(value: float, digits: int = 3) -> str:
    rounded = float(f"{value:.{digits}g}")
    return f"{rounded / 1e6:g} million" if rounded >= 1e6 else f"{rounded:,g}"
