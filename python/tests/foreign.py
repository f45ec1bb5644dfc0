"""Gymnasium and dm_env environments that tests serve."""

import dm_env
import grpc
import gymnasium
import numpy as np
from dm_env import specs
from gymnasium import spaces

EVERY_SPACE = spaces.Dict(
    {
        "dial": spaces.Discrete(3, start=-1),
        "huge": spaces.Discrete(10**6),
        "grid": spaces.MultiDiscrete([[2, 3], [4, 300]], start=[[0, 1], [-2, 0]]),
        "bits": spaces.MultiBinary(2),
        "mask": spaces.MultiBinary((9, 9)),
        "pair": spaces.Tuple(
            [spaces.Box(-1, 1, (), np.float16), spaces.Dict(x=spaces.Box(-9, 9, (2,), np.int8))]
        ),
        "flag": spaces.Box(0, 1, (2,), np.bool_),
    }
)


class Echo(gymnasium.Env):
    """Shows each action back."""

    def __init__(self, odd=None):
        self.observation_space = self.action_space = EVERY_SPACE
        self.odd = odd
        if odd == "text":
            self.observation_space = spaces.Dict(note=spaces.Tuple([spaces.Text(5)]))

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        observation = self.observation_space.sample()
        return observation if self.odd == "old reset" else (observation, {})

    def step(self, action):
        assert action in self.action_space
        flags = [False] if self.odd == "old step" else [False, False]
        return action, 0.5, *flags, {}


class Stray(gymnasium.Env):
    """Leaves its own bounds."""

    observation_space, action_space = spaces.Box(0, 1, ()), spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        return np.float32(2), {}


gymnasium.register("Echo-v0", Echo)
gymnasium.register("Stray-v0", Stray, nondeterministic=True)


class Countdown(dm_env.Environment):
    """Ends at zero, or is cut short after three steps."""

    def __init__(self, random_state, start=4):
        self.random, self.start = np.random.RandomState(random_state), start

    def observation_spec(self):
        return {"left": specs.BoundedArray((), int, -2, 9), "noise": [specs.Array((2,), float)]}

    def action_spec(self):
        return specs.DiscreteArray(3)

    def observe(self):
        return {"left": self.left, "noise": [self.random.normal(size=2)]}

    def reset(self):
        self.left, self.steps = self.start, 0
        return dm_env.restart(self.observe())

    def step(self, action):
        self.left -= int(self.action_spec().validate(action))
        self.steps += 1
        if self.left <= 0:
            return dm_env.termination(1.0, self.observe())
        return (dm_env.truncation if self.steps == 3 else dm_env.transition)(0.0, self.observe())


def over_rpc(address):
    from dm_env_rpc.v1 import connection, dm_env_adaptor

    channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
    return dm_env_adaptor.join_world(connection.Connection(channel), "", {})
