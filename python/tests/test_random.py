import numpy as np
import pytest

from harness import mix
from perturb import LaneRandom

GAMMA = 0x9E3779B97F4A7C15


def test_a_lane_is_splitmix64_from_its_mixed_seed():
    assert mix(0) == 0xE220A8397B1DCDAF  # The reference generator's first output.
    seeds = [0, 1, 2**64 - 1]
    expected = [
        [(mix(mix(seed - GAMMA) + k * GAMMA) >> 11) / 2**53 for k in range(8)] for seed in seeds
    ]
    random = LaneRandom(seeds)
    drawn = np.column_stack(
        [random.random(), random.random(shape=(2, 3)).reshape(3, 6), random.random()]
    )
    assert drawn.tolist() == expected
    assert random.seeds == seeds


def test_a_lane_ignores_its_neighbours():
    crowd, alone = LaneRandom([5, 6, 7]), LaneRandom([6])
    crowd[np.array([True, False, True])].normal(shape=4)
    assert crowd[1:].normal(shape=2)[0].tolist() == alone.normal(shape=2)[0].tolist()
    crowd[[0]].reseed([6])
    assert crowd.random()[0] == LaneRandom([6]).random()[0]


def test_neighbouring_seeds_give_the_stated_distributions():
    lanes = 40_000
    random, error = LaneRandom(range(lanes)), 5 / np.sqrt(lanes)  # Five standard errors.
    normal = (random.normal(3, 2) - 3) / 2
    assert abs(normal.mean()) < error
    assert abs(normal.var() - 1) < error * np.sqrt(2)
    assert abs(np.corrcoef(normal[1:], normal[:-1])[0, 1]) < error
    uniform = random.uniform(-1, 3)
    assert -1 <= uniform.min() < -0.99 and 2.99 < uniform.max() < 3
    assert abs(np.bincount(random.integers(5)) / lanes - 0.2).max() < error * 0.4
    assert set(random.choice(["a", "b"])) == {"a", "b"}
    assert set(random.integers(-1, 2)) == {-1, 0, 1}
    drawn = random.choice([0, 1, 2, 3], p=[0, 0.3, 0.7, 0])
    assert set(drawn) == {1, 2} and abs((drawn == 1).mean() - 0.3) < error * 0.46


def test_each_lane_may_have_its_own_probabilities():
    assert LaneRandom([1, 2, 3]).choice(["a", "b", "c"], p=np.eye(3)[::-1]).tolist() == [*"cba"]


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.normal(0, 1, len(random)),  # NumPy's size would square the lanes.
        lambda random: random.integers(2, 2),
        lambda random: random.choice([0, 1], p=[0.5, 0.6]),
        lambda random: random.choice([0, 1], p=[-0.5, 1.5]),
        lambda random: random.choice([0, 1], p=[1]),
    ],
)
def test_a_draw_that_means_nothing_is_refused(draw):
    with pytest.raises((TypeError, ValueError)):
        draw(LaneRandom([1, 2]))
