"""Serve a Python simulator, instrument or agent to the perturb orchestrator.

Start with `serve_environment` or `serve_agent`. The modules `perturb.gymnasium`
and `perturb.dm_env` serve environments written for those libraries.
"""

from perturb._agent import serve_agent
from perturb._agent_types import Decision, Episode, Evaluation, Learned, Lesson, Task
from perturb._channels import Channel, Continuous, Discrete
from perturb._environment import serve_environment
from perturb._errors import (
    DeniedError,
    Error,
    ExhaustedError,
    InvalidError,
    LostError,
    ProtocolError,
)
from perturb._outcome import Outcome
from perturb._random import LaneRandom

__all__ = [
    "Channel",
    "Continuous",
    "Decision",
    "DeniedError",
    "Discrete",
    "Episode",
    "Error",
    "Evaluation",
    "ExhaustedError",
    "InvalidError",
    "LaneRandom",
    "Learned",
    "Lesson",
    "LostError",
    "Outcome",
    "ProtocolError",
    "Task",
    "serve_agent",
    "serve_environment",
]
