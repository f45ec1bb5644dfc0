import datetime

from google.protobuf import duration_pb2 as _duration_pb2
from perturb.v1 import space_pb2 as _space_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Replay(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REPLAY_UNSPECIFIED: _ClassVar[Replay]
    REPLAY_NEW: _ClassVar[Replay]
    REPLAY_ALL: _ClassVar[Replay]
REPLAY_UNSPECIFIED: Replay
REPLAY_NEW: Replay
REPLAY_ALL: Replay

class Setup(_message.Message):
    __slots__ = ("kind", "config_json", "observations", "actions", "rewards")
    KIND_FIELD_NUMBER: _ClassVar[int]
    CONFIG_JSON_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    REWARDS_FIELD_NUMBER: _ClassVar[int]
    kind: str
    config_json: str
    observations: _containers.RepeatedCompositeFieldContainer[_space_pb2.Channel]
    actions: _containers.RepeatedCompositeFieldContainer[_space_pb2.Channel]
    rewards: bool
    def __init__(self, kind: _Optional[str] = ..., config_json: _Optional[str] = ..., observations: _Optional[_Iterable[_Union[_space_pb2.Channel, _Mapping]]] = ..., actions: _Optional[_Iterable[_Union[_space_pb2.Channel, _Mapping]]] = ..., rewards: _Optional[bool] = ...) -> None: ...

class DescribeRequest(_message.Message):
    __slots__ = ("setup",)
    SETUP_FIELD_NUMBER: _ClassVar[int]
    setup: Setup
    def __init__(self, setup: _Optional[_Union[Setup, _Mapping]] = ...) -> None: ...

class DescribeResponse(_message.Message):
    __slots__ = ("replay", "act_timeout", "learn_timeout")
    REPLAY_FIELD_NUMBER: _ClassVar[int]
    ACT_TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    LEARN_TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    replay: Replay
    act_timeout: _duration_pb2.Duration
    learn_timeout: _duration_pb2.Duration
    def __init__(self, replay: _Optional[_Union[Replay, str]] = ..., act_timeout: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., learn_timeout: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class ActRequest(_message.Message):
    __slots__ = ("number", "open", "snapshot", "observe")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    OPEN_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    OBSERVE_FIELD_NUMBER: _ClassVar[int]
    number: int
    open: OpenAct
    snapshot: bytes
    observe: Observe
    def __init__(self, number: _Optional[int] = ..., open: _Optional[_Union[OpenAct, _Mapping]] = ..., snapshot: _Optional[bytes] = ..., observe: _Optional[_Union[Observe, _Mapping]] = ...) -> None: ...

class ActResponse(_message.Message):
    __slots__ = ("number", "ready", "decision")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    READY_FIELD_NUMBER: _ClassVar[int]
    DECISION_FIELD_NUMBER: _ClassVar[int]
    number: int
    ready: Ready
    decision: Decision
    def __init__(self, number: _Optional[int] = ..., ready: _Optional[_Union[Ready, _Mapping]] = ..., decision: _Optional[_Union[Decision, _Mapping]] = ...) -> None: ...

class OpenAct(_message.Message):
    __slots__ = ("setup", "snapshot_size", "lanes", "explore")
    SETUP_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_SIZE_FIELD_NUMBER: _ClassVar[int]
    LANES_FIELD_NUMBER: _ClassVar[int]
    EXPLORE_FIELD_NUMBER: _ClassVar[int]
    setup: Setup
    snapshot_size: int
    lanes: int
    explore: bool
    def __init__(self, setup: _Optional[_Union[Setup, _Mapping]] = ..., snapshot_size: _Optional[int] = ..., lanes: _Optional[int] = ..., explore: _Optional[bool] = ...) -> None: ...

class Ready(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Observe(_message.Message):
    __slots__ = ("lanes", "observations", "rewards", "started", "seeds")
    LANES_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    REWARDS_FIELD_NUMBER: _ClassVar[int]
    STARTED_FIELD_NUMBER: _ClassVar[int]
    SEEDS_FIELD_NUMBER: _ClassVar[int]
    lanes: _containers.RepeatedScalarFieldContainer[int]
    observations: _containers.RepeatedScalarFieldContainer[bytes]
    rewards: _containers.RepeatedScalarFieldContainer[float]
    started: _containers.RepeatedScalarFieldContainer[int]
    seeds: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, lanes: _Optional[_Iterable[int]] = ..., observations: _Optional[_Iterable[bytes]] = ..., rewards: _Optional[_Iterable[float]] = ..., started: _Optional[_Iterable[int]] = ..., seeds: _Optional[_Iterable[int]] = ...) -> None: ...

class Decision(_message.Message):
    __slots__ = ("actions", "states")
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    actions: _containers.RepeatedScalarFieldContainer[bytes]
    states: bytes
    def __init__(self, actions: _Optional[_Iterable[bytes]] = ..., states: _Optional[bytes] = ...) -> None: ...

class LearnRequest(_message.Message):
    __slots__ = ("number", "open", "snapshot", "episodes", "done")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    OPEN_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    number: int
    open: OpenLesson
    snapshot: bytes
    episodes: Episodes
    done: Done
    def __init__(self, number: _Optional[int] = ..., open: _Optional[_Union[OpenLesson, _Mapping]] = ..., snapshot: _Optional[bytes] = ..., episodes: _Optional[_Union[Episodes, _Mapping]] = ..., done: _Optional[_Union[Done, _Mapping]] = ...) -> None: ...

class LearnResponse(_message.Message):
    __slots__ = ("number", "snapshot", "model", "done")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    number: int
    snapshot: bytes
    model: bytes
    done: Done
    def __init__(self, number: _Optional[int] = ..., snapshot: _Optional[bytes] = ..., model: _Optional[bytes] = ..., done: _Optional[_Union[Done, _Mapping]] = ...) -> None: ...

class ScoreRequest(_message.Message):
    __slots__ = ("number", "open", "snapshot", "episodes", "done")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    OPEN_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    EPISODES_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    number: int
    open: OpenLesson
    snapshot: bytes
    episodes: Episodes
    done: Done
    def __init__(self, number: _Optional[int] = ..., open: _Optional[_Union[OpenLesson, _Mapping]] = ..., snapshot: _Optional[bytes] = ..., episodes: _Optional[_Union[Episodes, _Mapping]] = ..., done: _Optional[_Union[Done, _Mapping]] = ...) -> None: ...

class ScoreResponse(_message.Message):
    __slots__ = ("number", "evaluation")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    number: int
    evaluation: Evaluation
    def __init__(self, number: _Optional[int] = ..., evaluation: _Optional[_Union[Evaluation, _Mapping]] = ...) -> None: ...

class OpenLesson(_message.Message):
    __slots__ = ("setup", "snapshot_size", "round", "rounds", "seed", "recorded")
    SETUP_FIELD_NUMBER: _ClassVar[int]
    SNAPSHOT_SIZE_FIELD_NUMBER: _ClassVar[int]
    ROUND_FIELD_NUMBER: _ClassVar[int]
    ROUNDS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    RECORDED_FIELD_NUMBER: _ClassVar[int]
    setup: Setup
    snapshot_size: int
    round: int
    rounds: int
    seed: int
    recorded: bool
    def __init__(self, setup: _Optional[_Union[Setup, _Mapping]] = ..., snapshot_size: _Optional[int] = ..., round: _Optional[int] = ..., rounds: _Optional[int] = ..., seed: _Optional[int] = ..., recorded: _Optional[bool] = ...) -> None: ...

class Episodes(_message.Message):
    __slots__ = ("pieces", "actions", "observations", "rewards")
    PIECES_FIELD_NUMBER: _ClassVar[int]
    ACTIONS_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    REWARDS_FIELD_NUMBER: _ClassVar[int]
    pieces: _containers.RepeatedCompositeFieldContainer[Piece]
    actions: _containers.RepeatedScalarFieldContainer[bytes]
    observations: _containers.RepeatedScalarFieldContainer[bytes]
    rewards: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, pieces: _Optional[_Iterable[_Union[Piece, _Mapping]]] = ..., actions: _Optional[_Iterable[bytes]] = ..., observations: _Optional[_Iterable[bytes]] = ..., rewards: _Optional[_Iterable[float]] = ...) -> None: ...

class Piece(_message.Message):
    __slots__ = ("round", "episode", "first_step", "rows", "ending")
    ROUND_FIELD_NUMBER: _ClassVar[int]
    EPISODE_FIELD_NUMBER: _ClassVar[int]
    FIRST_STEP_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    ENDING_FIELD_NUMBER: _ClassVar[int]
    round: int
    episode: int
    first_step: int
    rows: int
    ending: _space_pb2.Ending
    def __init__(self, round: _Optional[int] = ..., episode: _Optional[int] = ..., first_step: _Optional[int] = ..., rows: _Optional[int] = ..., ending: _Optional[_Union[_space_pb2.Ending, str]] = ...) -> None: ...

class Done(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Evaluation(_message.Message):
    __slots__ = ("predictive_information", "interval_low", "interval_high", "log_loss", "steps", "baselines")
    class BaselinesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    PREDICTIVE_INFORMATION_FIELD_NUMBER: _ClassVar[int]
    INTERVAL_LOW_FIELD_NUMBER: _ClassVar[int]
    INTERVAL_HIGH_FIELD_NUMBER: _ClassVar[int]
    LOG_LOSS_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    BASELINES_FIELD_NUMBER: _ClassVar[int]
    predictive_information: float
    interval_low: float
    interval_high: float
    log_loss: float
    steps: int
    baselines: _containers.ScalarMap[str, float]
    def __init__(self, predictive_information: _Optional[float] = ..., interval_low: _Optional[float] = ..., interval_high: _Optional[float] = ..., log_loss: _Optional[float] = ..., steps: _Optional[int] = ..., baselines: _Optional[_Mapping[str, float]] = ...) -> None: ...
