import numpy as np
import pytest

from perturb import Continuous, Discrete, InvalidError
from perturb._space import Space


def random_column(rng, lanes):
    if rng.random() < 0.5:
        choices = rng.permutation(1000)[: rng.choice([1, 2, 256, 257])]
        choices = [choices, choices / 8 - 3, choices.astype(str)][rng.integers(3)]
        return Discrete(choices.tolist()), rng.choice(choices, lanes)
    shape = tuple(rng.integers(1, 4, rng.integers(3)))
    dtype = rng.choice(["float64", "float32", "uint8", "int32", "int64"])
    high = rng.integers(100, 200, shape)
    return Continuous(0, high, dtype=dtype), rng.uniform(0, high, (lanes, *shape)).astype(dtype)


@pytest.mark.parametrize("seed", range(20))
def test_values_survive_the_wire(seed):
    rng = np.random.default_rng(seed)
    lanes = rng.integers(1, 9)
    made = {f"c{i}": random_column(rng, lanes) for i in range(5)}
    space = Space({name: channel for name, (channel, _) in made.items()})
    batch = space.encode({name: values for name, (_, values) in made.items()}, lanes)
    for name, column in Space.declared(space.declare()).decode(batch, lanes).items():
        assert np.array_equal(column, made[name][1])


def test_discrete_values_travel_as_little_endian_indices():
    assert Discrete([5, -1, 2]).encode([2, 5, -1], 3) == b"\2\0\1"
    assert Discrete(range(1, 301)).encode([259], 1) == b"\2\1"


def test_float32_stands_for_the_nearest_level_or_bound():
    space = Space({"a": Discrete([0.1, 0.2]), "b": Continuous(0, 0.1, dtype=np.float32)})
    assert space.encode({"a": np.float32([0.2]), "b": [0.1]}, 1)[0] == b"\1"


@pytest.mark.parametrize(
    ("channel", "value", "words"),
    [
        (Discrete([-1, 1]), 0, r"value 0, outside Discrete\(\[-1, 1\]\)"),
        (Discrete([-1, 1]), 2, "value 2, outside"),
        (Discrete([-1, 1]), np.nan, "value nan, outside"),
        (Discrete(["on"]), "only", "value 'only', outside"),
        (Continuous(), None, "value None, want a number"),
        (Continuous(shape=(2,)), [[1], 2], "unequal shapes"),
        (Continuous(), 1j, "want a number"),
        (Continuous(), np.nan, "value nan"),
        (Continuous(), np.inf, "value inf"),
        (Continuous([0, 0], [1, 2]), [1, 3], r"value 3.0, outside \[0.0, 2.0\]"),
        (Continuous(dtype=np.uint8), 256, "uint8 cannot hold"),
        (Continuous(dtype=np.int32), 1.5, "int32 cannot hold"),
        (Continuous(shape=(2, 3)), np.zeros((3, 2)), r"shape \(3, 2\), want \(2, 3\)"),
    ],
)
def test_a_bad_action_is_refused_and_never_rounded(channel, value, words):
    with pytest.raises(ValueError, match=f"action 'x' .*{words}"):
        Space({"x": channel}, actions=True).encode({"x": [value]}, 1)


@pytest.mark.parametrize(
    "declare",
    [
        lambda: Discrete([]),
        lambda: Discrete(2.0),
        lambda: Discrete({"on", "off"}),
        lambda: Discrete(10**12),
        lambda: Discrete([1, 1.0]),
        lambda: Discrete([1, "a"]),
        lambda: Discrete([np.inf]),
        lambda: Continuous(1, 0),
        lambda: Continuous(np.nan),
        lambda: Continuous([0, 0], shape=(3,)),
        lambda: Continuous(shape=(0,)),
        lambda: Continuous(dtype=np.float16),
    ],
)
def test_a_bad_channel_is_refused(declare):
    with pytest.raises(InvalidError):
        declare()


def test_names_must_differ_in_more_than_case():
    with pytest.raises(ValueError, match="two channels are named 'X'"):
        Space({"x": Discrete(2), "X": Discrete(2)})
