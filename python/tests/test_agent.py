import json

import pytest
from grpc import StatusCode

from harness import Daemon, Stream, peer
from perturb import Discrete
from perturb.v1.agent_pb2 import ActRequest, ActResponse, LearnRequest, LearnResponse
from perturb.v1.space_pb2 import ENDING_INTERRUPTED, ENDING_TERMINATED

SETUP = {
    "observations": [Discrete(range(10, 20)).declare("seen")],
    "actions": [Discrete(["a", "b"]).declare("done")],
}


@pytest.fixture(scope="module")
def scribe():
    with Daemon.python("peers.py", "scribe") as daemon:
        yield daemon.address


def chunk(observations, actions, *pieces):
    keys = ("episode", "first_step", "rows", "ending")
    listed = [{"round": 1, **dict(zip(keys, piece, strict=True))} for piece in pieces]
    return LearnRequest(
        episodes={
            "pieces": listed,
            "observations": [bytes(observations)],
            "actions": [bytes(actions)],
        }
    )


def teach(stream, *chunks):
    stream.send(LearnRequest(open={"setup": SETUP}), *chunks, LearnRequest(done={}))


def test_an_agent_is_shown_exactly_what_was_logged(orchestrator, scribe):
    done = orchestrator.run(peer("walk"), {"address": scribe}, rounds=2, episodes=9, lanes=4)
    episodes = orchestrator.episodes()
    logged = [
        [*key, rows[-1]["ended"]]
        + [[row[name] for row in rows] for name in ("obs_at", "obs_side")]
        + [[row[name] for row in rows[1:]] for name in ("act_push", "act_gear", "reward")]
        for key, rows in episodes.items()
        if key[0] < 3
    ]
    assert json.loads(next(orchestrator.out.rglob("model.json")).read_text()) == {"seen": logged}
    for (round, _), rows in episodes.items():
        assert all(row["state"] == row["step"] + 100 * (round < 3) for row in rows[1:])
    evaluation = json.loads(done.stdout)["trials"][0]["evaluation"]
    assert evaluation["interval"] == [0.25, 0.75]
    assert evaluation["steps"] == len(episodes[3, 0]) - 1


def test_an_agent_may_ask_for_every_round_again(orchestrator):
    orchestrator.run(peer("walk"), peer("historian"), rounds=2, episodes=1)
    seen = json.loads(next(orchestrator.out.rglob("model.json")).read_text())["seen"]
    assert [round for round, *_ in seen] == [1, 1, 2]


def test_an_exception_reaches_the_user_with_its_traceback(orchestrator, scribe):
    agent = {"address": scribe, "config": {"fail": True}}
    said = orchestrator.run(peer("walk"), agent, status=1).stderr
    assert "in act" in said and "RuntimeError: no idea" in said


@pytest.mark.parametrize(
    ("mistake", "status", "words"),
    [
        ("deaf", 2, "the call act(observation, reward) does not suit Mine.act(observation)"),
        ("epochs", 1, "lesson.episodes can be read once"),
    ],
)
def test_a_mistake_is_named(orchestrator, probe, mistake, status, words):
    agent = peer("mistaken-agent", mistake=mistake)
    assert words in orchestrator.run({"address": probe}, agent, rounds=1, status=status).stderr


def test_chunks_are_joined_and_an_interrupted_row_is_dropped(scribe):
    with Stream(scribe, "AgentService/Learn", LearnResponse) as stream:
        teach(
            stream,
            chunk([0, 1], [0, 1], (0, 0, 2, 0)),
            chunk([2], [0], (0, 2, 1, 0)),
            chunk([3, 4], [1, 0], (0, 3, 1, ENDING_TERMINATED), (1, 0, 1, ENDING_INTERRUPTED)),
            chunk([5, 6, 7], [0, 1, 0], (2, 0, 3, ENDING_INTERRUPTED)),
        )
        model = b"".join(reply.model for reply in stream.incoming)
    assert json.loads(model)["seen"] == [
        [1, 0, "terminated", [10, 11, 12, 13], ["b", "a", "b"], [0, 0, 0]],
        [1, 2, "interrupted", [15, 16], ["b"], [0]],
    ]


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        (chunk([0], [0], (4, 0, 1, 0)), "episode 4 has no ending"),
        (chunk([0, 0], [0, 0], (4, 0, 1, 0), (5, 0, 1, 1)), "episode 4 has no ending"),
        (chunk([0], [0], (4, 3, 1, 1)), "starts at step 3"),
        (chunk([0], [0], (4, 0, 1, 9)), "unknown ending"),
        (chunk([0], [0], (4, 0, 2**32 - 1, 1)), "has 1 bytes"),
        (chunk([10], [0], (4, 0, 1, 1)), "outside its 10 choices"),
    ],
)
def test_bad_episodes_are_refused(scribe, request_, words):
    with Stream(scribe, "AgentService/Learn", LearnResponse) as stream:
        teach(stream, request_)
        code, said = stream.status()
    assert code == StatusCode.INVALID_ARGUMENT and words in said


@pytest.mark.parametrize(
    ("size", "request_", "code", "words"),
    [
        (2**30 + 1, {}, StatusCode.RESOURCE_EXHAUSTED, "limit of 1024 MiB"),
        (1, {"snapshot": b"ab"}, StatusCode.FAILED_PRECONDITION, "2 bytes, want the 1"),
        (0, {"observe": {"observations": [b"\0\0"]}}, StatusCode.INVALID_ARGUMENT, "not in an"),
        (
            0,
            {"observe": {"lanes": [0], "started": [0, 1], "seeds": [1, 1]}},
            StatusCode.INVALID_ARGUMENT,
            "starts without an observation",
        ),
    ],
)
def test_a_bad_act_request_is_refused(scribe, size, request_, code, words):
    with Stream(scribe, "AgentService/Act", ActResponse) as stream:
        opening = ActRequest(open={"setup": SETUP, "lanes": 2, "snapshot_size": size})
        stream.send(opening, ActRequest(**request_))
        got, said = stream.status()
    assert got == code and words in said
