import math

import numpy as np
import pyarrow.parquet
import pytest
from grpc import StatusCode

import perturb
from harness import Daemon, Stream, environment_seed, opening, peer, reset, step
from perturb.gymnasium import RemoteEnv
from perturb.v1.environment_pb2 import RunRequest

INVALID, BROKEN = StatusCode.INVALID_ARGUMENT, StatusCode.FAILED_PRECONDITION


def test_a_plain_class_is_spread_over_lanes(orchestrator, probe):
    orchestrator.run({"address": probe}, episodes=11, lanes=2, seed=9)
    episodes = orchestrator.episodes()
    assert len(episodes) == 11
    for key, (first, *rest) in episodes.items():
        assert first["obs_level"] == environment_seed(9, *key) % 1000 / 1000
        assert [row["obs_level"] for row in rest] == [row["act_move"] == "right" for row in rest]


def test_lanes_never_change_what_a_vectorized_class_does(orchestrator):
    logs = []
    with Daemon.python("peers.py", "walk") as daemon:
        for lanes in (1, 7, 40):
            orchestrator.run({"address": daemon.address}, episodes=40, steps=12, lanes=lanes)
            logs.append(orchestrator.episodes())
    assert logs[0] == logs[1] == logs[2]
    assert {rows[-1]["ended"] for rows in logs[0].values()} == {"terminated", "truncated"}
    assert all(row["reward"] == row["act_gear"] for rows in logs[0].values() for row in rows[1:])


def test_an_exception_reaches_the_user_with_its_traceback(orchestrator):
    said = orchestrator.run(peer("probe", odd="raise"), status=1).stderr
    assert "Traceback" in said and "ZeroDivisionError: division by zero" in said
    assert 'peers.py", line' in said and "in step" in said
    assert "_environment.py" not in said


def test_a_misspelt_setting_is_bad_input(orchestrator, probe):
    said = orchestrator.run({"address": probe, "config": {"gaet": 1}}, status=2).stderr
    assert "'gaet'" in said and "gate=None" in said


@pytest.mark.parametrize(
    ("environment", "words"),
    [
        (peer("instance"), "want the class: Probe, not Probe()"),
        (peer("mistaken", mistake="seedless"), "the call reset(seed) does not suit Mine.reset()"),
        (peer("mistaken", mistake="counter"), "Mine.step is 0, want the method step(action)"),
        (peer("mistaken", mistake="stepless"), "Mine.step is missing"),
    ],
)
def test_a_class_that_does_not_fit_is_refused_before_the_run(orchestrator, environment, words):
    assert words in orchestrator.run(environment, status=2).stderr
    assert not orchestrator.out.exists()


def test_a_simulators_own_lists_declare_nothing(orchestrator):
    orchestrator.run(peer("mistaken", mistake="diary"))
    assert not {"time", "reward"} & orchestrator.episodes()[1, 0][0].keys()


def test_asking_for_input_fails_and_does_not_hang(orchestrator):
    assert "EOFError" in orchestrator.run(peer("probe", odd="ask"), status=1).stderr


def test_an_interruption_gives_its_cause(probe):
    with RemoteEnv(probe, config={"odd": "interrupt"}) as env:
        env.reset()
        level, _, terminated, truncated, info = env.step(0)
    assert math.isnan(level) and truncated and not terminated
    assert info == {"interrupted": "the cable fell out"}


@pytest.mark.parametrize(
    ("odd", "code", "words"),
    [
        ("outside", BROKEN, "observation 'level' has the value 7.0, outside [0.0, 1.0]"),
        ("misnamed", BROKEN, "has the keys ['levle'], want a dict with the keys ['level']"),
        ("forgotten", BROKEN, "the observation is None"),
        ("text", BROKEN, "has the value '0.5', want a number"),
        ("shaped", BROKEN, "the shape (2,), want ()"),
        ("tuple", BROKEN, "perturb.Outcome adds a reward or an ending"),
        ("reward", BROKEN, "must declare `rewards = True`"),
        ("exit", StatusCode.UNKNOWN, "SystemExit: 3"),
        ("wordy", StatusCode.UNKNOWN, "KeyError"),
    ],
)
def test_a_bad_step_ends_one_stream_with_the_cause(probe, odd, code, words):
    with Stream(probe) as stream:
        stream.send(opening(odd=odd), reset(0), step())
        got, said = stream.status()
    assert got == code and words in said


@pytest.mark.parametrize(
    ("requests", "code", "words"),
    [
        ([reset(0)], BROKEN, "not an open"),
        ([opening(), opening()], BROKEN, "not a reset, a step or a close"),
        ([opening(), RunRequest(number=1, close={})], BROKEN, "the number 1, want 2"),
        ([opening(0)], INVALID, "0 lanes"),
        ([opening(65537)], INVALID, "65537 lanes"),
        ([RunRequest(open={"lanes": 1, "config_json": "[" * 10**5})], INVALID, "not JSON"),
        ([RunRequest(open={"lanes": 1, "config_json": "[]"})], INVALID, "want a map"),
        ([RunRequest(open={"lanes": 1, "kind": "spin"})], INVALID, "no kind"),
        ([opening(), reset()], INVALID, "no lane is named"),
        ([opening(), reset(1)], INVALID, "lane 1 is outside"),
        ([opening(2), reset(1, 0)], INVALID, "do not ascend"),
        ([opening(), RunRequest(reset={"lanes": [0]})], INVALID, "0 seeds for 1 lanes"),
        ([opening(2), reset(0), step(b"\0\0")], INVALID, "lane 1 is not in an episode"),
        ([opening(odd="terminate"), reset(0), step(), step()], INVALID, "not in an episode"),
        ([opening(), reset(0), step(b"\2")], INVALID, "index 2, outside its 2 choices"),
        ([opening(), reset(0), step(b"")], INVALID, "0 bytes, want 1"),
    ],
)
def test_a_bad_request_is_refused(probe, requests, code, words):
    with Stream(probe) as stream:
        stream.send(*requests)
        got, said = stream.status()
    assert got == code and words in said


@pytest.mark.parametrize("lease", [99, 600_001, "soon"])
def test_a_bad_lease_is_refused(probe, lease):
    with Stream(probe, lease_ms=lease) as stream:
        assert stream.status() == (INVALID, f"perturb-lease-ms is '{lease}', want 100 to 600000")


def test_one_lane_that_hangs_is_timed_out_alone(probe):
    with Stream(probe, lease_ms=4000) as stream:
        stream.send(opening(1000, odd="hang", step_timeout=0.5), reset(0), step(lanes=[0]))
        assert stream.receive().opened.step_timeout.seconds == 500
        assert stream.status() == (
            StatusCode.UNAVAILABLE,
            "a reset or a step took longer than its timeout of 0.5s",
        )


def test_a_large_observation_works_and_one_past_the_limit_is_refused(orchestrator):
    with Daemon.python("peers.py", "camera") as daemon:
        orchestrator.run({"address": daemon.address, "config": {"size": 5_000_000}}, steps=1)
        frames = pyarrow.parquet.read_table(orchestrator.out / "steps")["obs_frame"]
        assert len(frames) == 6
        assert np.array_equal(frames[5].values, np.arange(5_000_000) % 256)
        with RemoteEnv(daemon.address, config={"size": 5_000_000}) as env:
            assert np.array_equal(env.reset()[0], np.arange(5_000_000) % 256)
        with pytest.raises(perturb.InvalidError, match="limit of 32 MiB"):
            RemoteEnv(daemon.address, config={"size": (32 << 20) + 1})
        with Stream(daemon.address) as stream:
            stream.send(opening(7, size=5_000_000))
            code, words = stream.status()
        assert code == StatusCode.RESOURCE_EXHAUSTED and "at most 6 fit" in words
