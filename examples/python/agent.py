"""An agent that learns: it finds the action that best keeps a discrete observation unchanged."""

import json
import random
from typing import Any

import numpy as np

import perturb


class Steadier:
    def __init__(self, task: perturb.Task, epsilon: float = 0.3) -> None:
        self.seen, self.values = only_discrete(task.observations, "observation")
        self.knob, self.settings = only_discrete(task.actions, "action")
        self.epsilon = epsilon if task.explore else 0
        # How often each action, after each observation, changed it (0) or kept it (1).
        self.counts = np.ones((len(self.values), len(self.settings), 2), dtype=int)
        if task.snapshot:
            self.counts = np.array(json.loads(task.snapshot)["counts"])

    def best(self, state: int) -> Any:
        counts = self.counts[state]
        return self.settings[np.argmax(counts[:, 1] / counts.sum(axis=1))]

    def reset(self, seed: int) -> None:
        self.random = random.Random(seed)

    def act(self, observation: dict[str, Any], reward: float) -> perturb.Decision:
        state = self.values.index(observation[self.seen])
        exploring = self.random.random() < self.epsilon
        setting = self.random.choice(self.settings) if exploring else self.best(state)
        return perturb.Decision({self.knob: setting}, state)

    def learn(self, lesson: perturb.Lesson) -> perturb.Learned:
        for episode in lesson.episodes:
            states = [self.values.index(value) for value in episode.observations[self.seen]]
            for t, setting in enumerate(episode.actions[self.knob]):
                kept = states[t + 1] == states[t]
                self.counts[states[t], self.settings.index(setting), int(kept)] += 1
        snapshot = json.dumps({"version": 1, "counts": self.counts.tolist()}).encode()
        policy = {str(value): self.best(state) for state, value in enumerate(self.values)}
        return perturb.Learned(snapshot, model={"policy": policy})


def only_discrete(channels: Any, role: str) -> tuple[str, tuple[Any, ...]]:
    match list(channels.items()):
        case [(name, perturb.Discrete() as channel)]:
            return name, channel.choices
    raise perturb.InvalidError(f"this agent wants one discrete {role}, not {channels}")


if __name__ == "__main__":
    perturb.serve_agent(Steadier)
