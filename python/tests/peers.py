"""The environments and agents that tests serve: `python -m peers NAME`."""

import json
import multiprocessing
import socket
import sys
import threading
from pathlib import Path

import numpy as np

import perturb
from perturb import Continuous, Discrete, Outcome


def idle(started):
    started.set()
    threading.Event().wait()


def use_a_worker():
    forking = multiprocessing.get_context("fork")
    started = forking.Event()
    worker = forking.Process(target=idle, args=(started,))
    worker.start()
    started.wait()
    worker.terminate()
    worker.join(30)
    return {"level": float(worker.exitcode is not None)}


ODD_STEPS = {
    "fork": use_a_worker,
    "outside": lambda: {"level": 7.0},
    "misnamed": lambda: {"levle": 0.5},
    "forgotten": lambda: None,
    "text": lambda: {"level": "0.5"},
    "shaped": lambda: {"level": [0.5, 0.5]},
    "reward": lambda: Outcome({"level": 0.5}, reward=1),
    "tuple": lambda: ({"level": 0.5}, 1.0, False, False, {}),
    "ask": lambda: input("Go on?"),
    "raise": lambda: 1 / 0,
    "exit": lambda: sys.exit(3),
    "wordy": lambda: {}["é\udc80" * 50_000],
    "interrupt": lambda: Outcome({"level": np.nan}, interrupted="the cable fell out"),
    "terminate": lambda: Outcome({"level": 1}, terminated=np.True_),
    "hang": lambda: (print("hanging"), threading.Event().wait()),
}


class Probe:
    observations = {"level": Continuous(0, 1)}
    actions = {"move": Discrete(["left", "right"])}

    def __init__(self, odd=None, gate=None, marker=None, stop_timeout=5, step_timeout=60):
        self.odd, self.gate, self.marker = odd, gate, marker
        self.stop_timeout, self.step_timeout = stop_timeout, step_timeout

    def reset(self, seed):
        assert type(seed) is int
        return {"level": seed % 1000 / 1000}

    def step(self, action):
        assert type(action["move"]) is str
        if self.gate:  # The step lasts until the test hangs up on it.
            with socket.create_connection(("127.0.0.1", self.gate)) as connection:
                connection.recv(1)
        return ODD_STEPS[self.odd]() if self.odd else {"level": float(action["move"] == "right")}

    def close(self):
        if self.marker:
            print("going safe")
            Path(self.marker).write_text("safe")


class Chatty(Probe):
    def step(self, action):
        print("perturb 1 127.0.0.1:1\nstepping \udc80", end="")
        return super().step(action)


def chatty():
    print("loading...", end="", flush=True)
    print("still", end="")
    perturb.serve_environment(Chatty, reproducible=True)


class Walk:
    """Lanes end at different times, and only some of them draw a second number."""

    observations = {"at": Continuous(shape=(2,), dtype=np.float32), "side": Discrete(["a", "b"])}
    actions = {"push": Continuous(-1, 1), "gear": Discrete(range(300))}
    rewards = True

    def __init__(self, lanes):
        self.at = np.zeros((lanes, 2))

    def observe(self, lanes):
        return {"at": self.at[lanes], "side": np.where(self.at[lanes, 0] < 0, "a", "b")}

    def reset(self, lanes, random):
        self.at[lanes] = random.normal(shape=2)
        return self.observe(lanes)

    def step(self, lanes, action, random):
        kicked = random.random() < 0.5
        self.at[lanes, 0] += action["push"]
        self.at[lanes[kicked], 1] += random[kicked].normal()
        return Outcome(self.observe(lanes), action["gear"], abs(self.at[lanes, 1]) > 2)


class Camera:
    def __init__(self, size):
        self.size = size
        self.observations = {"frame": Continuous(shape=(size,), dtype=np.uint8)}

    def reset(self, seed):
        return {"frame": np.arange(self.size).astype(np.uint8)}

    def step(self, action):
        return self.reset(0)


def mistaken(mistake):
    """Return a sound environment or agent but for one member."""
    members = {
        "seedless": {"reset": lambda self: None},
        "counter": {"step": 0},
        "stepless": {"step": None},
        "diary": {"times": np.arange(3), "rewards": [1.0]},
        "deaf": {"act": lambda self, observation: None},
        "epochs": {"learn": lambda self, lesson: [list(lesson.episodes) for _ in range(2)]},
    }[mistake]
    return type("Mine", (Probe,), {"act": lambda *_: {"move": "left"}} | members)()


class Scribe:
    """Its model is all that it was shown. Its snapshot takes several chunks."""

    def __init__(self, task, fail=False):
        self.task, self.fail, self.steps = task, fail, np.zeros(task.lanes, dtype=int)

    def reset(self, lanes, random):
        self.steps[lanes] = 0

    def act(self, lanes, observation, reward, random):
        if self.fail:
            raise RuntimeError("no idea")
        self.steps[lanes] += 1
        action = {"push": random.uniform(-1, 1), "gear": random.integers(300)}
        return perturb.Decision(action, self.steps[lanes] + 100 * self.task.explore)

    def learn(self, lesson):
        seen = json.loads(self.task.snapshot or "[]") + [
            [e.round, e.number, e.ending]
            + [c.tolist() for c in (*e.observations.values(), *e.actions.values(), e.rewards)]
            for e in lesson.episodes
        ]
        return perturb.Learned(json.dumps(seen).encode().ljust(2_500_000), {"seen": seen})

    def score(self, lesson):
        first = next(iter(lesson.episodes))  # The rest are left unread.
        return perturb.Evaluation(0.5, (0.25, 0.75), 1.5, len(first.rewards), {"markov": 2})


PEERS = {
    "probe": lambda: perturb.serve_environment(Probe, reproducible=True),
    "device": lambda: perturb.serve_environment(Probe),
    "chatty": chatty,
    "walk": lambda: perturb.serve_environment(Walk, vectorized=True, reproducible=True),
    "camera": lambda: perturb.serve_environment(Camera, reproducible=True),
    "instance": lambda: perturb.serve_environment(Probe()),
    "mistaken": lambda: perturb.serve_environment(mistaken),
    "mistaken-agent": lambda: perturb.serve_agent(lambda task, mistake: mistaken(mistake)),
    "historian": lambda: perturb.serve_agent(Scribe, vectorized=True, replay="all"),
    "scribe": lambda: perturb.serve_agent(Scribe, vectorized=True),
}

if __name__ == "__main__":
    PEERS[sys.argv[1]]()
