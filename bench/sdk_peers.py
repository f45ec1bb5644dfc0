"""Gymnasium's AsyncVectorEnv and dm_env_rpc, each at its best: no log, no start-up, no checker.

Run as a program, this is the dm_env_rpc server.
"""

import itertools
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, Literal

import grpc
import gymnasium
import numpy as np
from dm_env_rpc.v1 import connection, dm_env_rpc_pb2, dm_env_rpc_pb2_grpc, tensor_utils

from sdk_spin import FIELDS, Chain

_FIELD, _SPIN = 1, 1  # The identifiers of the action and the observation in dm_env_rpc.


class GymnasiumSpin(gymnasium.Env[Any, Any]):
    """The spin world as a Gymnasium environment."""

    def __init__(self) -> None:
        self.observation_space = gymnasium.spaces.Discrete(2)
        self.action_space = gymnasium.spaces.Discrete(len(FIELDS))
        self._chain = Chain()

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict[str, Any]]:
        return int(self._chain.reset(seed or 0)["spin"] > 0), {}

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        return int(self._chain.step({"field": FIELDS[action]})["spin"] > 0), 0.0, False, False, {}


def _calls_per_second(call: Callable[[Any], object], arguments: list[Any], seconds: float) -> float:
    for argument in arguments[:10]:
        call(argument)
    calls, began, cycle = 0, time.perf_counter(), itertools.cycle(arguments)
    while (elapsed := time.perf_counter() - began) < seconds:
        call(next(cycle))
        calls += 1
    return calls / elapsed


def async_vector_env(world: Literal["spin", "cartpole"], width: int, seconds: float = 2) -> float:
    """Return the steps per second of AsyncVectorEnv with `width` worker processes."""
    cartpole = partial(gymnasium.make, "CartPole-v1", disable_env_checker=True)
    make = GymnasiumSpin if world == "spin" else cartpole
    with closing(gymnasium.vector.AsyncVectorEnv([make] * width, copy=False)) as envs:
        envs.reset(seed=1)
        envs.action_space.seed(1)
        actions = [envs.action_space.sample() for _ in range(1000)]
        # A step that only resets an ended episode counts too, in the peer's favour.
        return width * _calls_per_second(envs.step, actions, seconds)


class _SpinServicer:
    def Process(self, requests: Iterator[Any], _context: object) -> Iterator[Any]:
        chain = Chain()
        for request in requests:
            response = dm_env_rpc_pb2.EnvironmentResponse()
            if request.HasField("step"):
                if _FIELD in request.step.actions:
                    action = tensor_utils.unpack_tensor(request.step.actions[_FIELD])
                    spin = chain.step({"field": FIELDS[action]})["spin"]
                else:
                    spin = chain.reset(1)["spin"]
                response.step.state = dm_env_rpc_pb2.RUNNING
                response.step.observations[_SPIN].CopyFrom(tensor_utils.pack_tensor(np.int32(spin)))
            elif request.HasField("join_world") or request.HasField("reset"):
                specs = getattr(response, request.WhichOneof("payload")).specs
                action = specs.actions[_FIELD]
                action.name, action.dtype = "field", dm_env_rpc_pb2.INT32
                action.min.int32s.array.append(0)
                action.max.int32s.array.append(len(FIELDS) - 1)
                observation = specs.observations[_SPIN]
                observation.name, observation.dtype = "spin", dm_env_rpc_pb2.INT32
            else:
                getattr(response, request.WhichOneof("payload")).SetInParent()
            yield response


@contextmanager
def dm_env_rpc_server() -> Iterator[str]:
    """Serve the spin world over dm_env_rpc in another process, and give its address."""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, __file__], stdin=pipe, stdout=pipe, text=True) as server:
        assert server.stdout
        yield server.stdout.readline().strip()


def dm_env_rpc_one_lane(seconds: float = 2) -> float:
    """Return the steps per second of dm_env_rpc, Python to Python, without its dm_env adaptor."""
    options = [("grpc.enable_http_proxy", 0)]
    with dm_env_rpc_server() as address, grpc.insecure_channel(address, options) as channel:
        stream = connection.Connection(channel)
        stream.send(dm_env_rpc_pb2.JoinWorldRequest())
        stream.send(dm_env_rpc_pb2.StepRequest())

        def step(action: Any) -> object:
            request = dm_env_rpc_pb2.StepRequest(
                actions={_FIELD: tensor_utils.pack_tensor(action)}, requested_observations=[_SPIN]
            )
            return tensor_utils.unpack_tensor(stream.send(request).observations[_SPIN])

        actions = np.random.default_rng(1).integers(len(FIELDS), size=1000, dtype=np.int32)
        return _calls_per_second(step, list(actions), seconds)


def _serve() -> None:
    server = grpc.server(ThreadPoolExecutor(4))
    dm_env_rpc_pb2_grpc.add_EnvironmentServicer_to_server(_SpinServicer(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(f"127.0.0.1:{port}", flush=True)
    sys.stdin.read()
    server.stop(grace=1).wait()


if __name__ == "__main__":
    _serve()
