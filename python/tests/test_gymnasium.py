import json
import socket
import subprocess
import sys
import threading
from contextlib import closing, suppress

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import perturb
from harness import PATIENCE, Daemon, Stream, environment_seed, opening
from perturb.gymnasium import RemoteEnv, RemoteVectorEnv

SPIN = {"kind": "spin", "config": {"couplings": [0.7, -0.5], "fields": [-0.4, 0, 0.8]}}


def served(env_id, **config):
    return {"command": ["python", "-m", "perturb.gymnasium", env_id], "config": config}


@pytest.mark.parametrize(
    ("env_id", "limit", "endings"),
    [
        ("FrozenLake-v1", 8, {"terminated", "truncated"}),
        ("CartPole-v1", 20, {"terminated", "truncated"}),
        ("Pendulum-v1", 15, {"truncated"}),
    ],
)
def test_the_log_equals_gymnasium_itself(orchestrator, env_id, limit, endings):
    orchestrator.run(
        served(env_id, max_episode_steps=limit), episodes=40, steps=99, lanes=6, seed=3
    )
    episodes = orchestrator.episodes()
    assert len(episodes) == 40
    assert {rows[-1]["ended"] for rows in episodes.values()} == endings
    env = gymnasium.make(env_id, max_episode_steps=limit)
    for key, (first, *rest) in episodes.items():
        observation, _ = env.reset(seed=environment_seed(3, *key))
        assert np.array_equal(first["obs_observation"], observation)
        for row in rest:
            action = np.array(row["act_action"], env.action_space.dtype)[()]
            observation, reward, terminated, truncated, _ = env.step(action)
            assert np.array_equal(row["obs_observation"], observation)
            assert row["reward"] == reward
            ending = "terminated" if terminated else "truncated" if truncated else None
            assert (row["ended"] or None) == ending


def test_every_supported_space_passes_both_ways(orchestrator):
    orchestrator.run(served("foreign:Echo-v0"))
    rows = [row for rows in orchestrator.episodes().values() for row in rows[1:]]
    names = {column.removeprefix("act_") for column in rows[0] if column.startswith("act_")}
    grid = {"grid_0_0", "grid_0_1", "grid_1_0", "grid_1_1"}
    assert (
        names == {"dial", "huge", "bits_0", "bits_1", "mask", "pair_0", "pair_1_x", "flag"} | grid
    )
    assert {row["obs_dial"] for row in rows} == {-1, 0, 1}
    for row in rows:
        assert all(row[f"obs_{name}"] == row[f"act_{name}"] for name in names - {"pair_0"})
        assert row["obs_pair_0"] == float(np.float16(row["act_pair_0"]))


def test_an_unsupported_space_is_refused_by_name(orchestrator):
    said = orchestrator.run(served("foreign:Echo", odd="text"), status=2).stderr
    assert "'note_0' is a Text space" in said


@pytest.mark.parametrize(
    ("odd", "words"),
    [("old reset", "want (observation, info)"), ("old step", "terminated, truncated, info)")],
)
def test_the_older_gyms_results_are_refused(orchestrator, odd, words):
    assert words in orchestrator.run(served("foreign:Echo", odd=odd), status=1).stderr


@pytest.mark.parametrize("arguments", [["foreign:Stray-v0"], ["CartPole-v1", "--not-reproducible"]])
def test_an_environment_can_disown_its_seeds(arguments):
    with (
        Daemon.python("-m", "perturb.gymnasium", *arguments) as daemon,
        Stream(daemon.address) as stream,
    ):
        stream.send(opening(8))
        opened = stream.receive().opened
    assert (opened.reproducible, opened.capacity) == (False, 1)


def test_bounds_are_kept_unless_ignored():
    command = ["-m", "perturb.gymnasium", "foreign:Stray-v0"]
    with Daemon.python(*command) as daemon, pytest.raises(perturb.ProtocolError, match="outside"):
        RemoteEnv(daemon.address).reset()
    with Daemon.python(*command, "--ignore-bounds") as daemon, RemoteEnv(daemon.address) as env:
        assert env.reset()[0] == 2


def test_an_unknown_id_or_keyword_is_bad_input(orchestrator):
    assert "'gravty'" in orchestrator.run(served("Pendulum-v1", gravty=1), status=2).stderr
    command = [sys.executable, "-m", "perturb.gymnasium", "CartPol-v1"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 2 and "Did you mean: `CartPole`" in done.stderr


@pytest.mark.filterwarnings("ignore:.*not having a spec")
def test_check_env_passes_on_the_spin_world(envd):
    with RemoteEnv(envd, **SPIN) as env:
        assert env.observations["spin"].choices == (-1, 1)
        check_env(env)


@pytest.mark.filterwarnings("ignore:.*WARN")
def test_check_env_passes_on_many_channels():
    with (
        Daemon.python("peers.py", "walk") as daemon,
        RemoteEnv(daemon.address, max_episode_steps=50) as env,
    ):
        check_env(env)


@pytest.fixture
def supply():
    """A device on loopback that reads ten times its setting. Gives its address and settings."""
    server, settings = socket.create_server(("127.0.0.1", 0)), [0.0]

    def serve():
        with suppress(OSError):
            while True:
                with server.accept()[0] as client, client.makefile() as lines:
                    for line in lines:
                        if line.startswith("SET "):
                            settings.append(float(line[4:]))
                        elif line.startswith("*IDN?"):
                            client.sendall(b"ACME\n")
                        else:
                            scale = 10 if line.startswith("READ?") else 1
                            client.sendall(f"{scale * settings[-1]}\n".encode())

    threading.Thread(target=serve, daemon=True).start()
    with server:
        yield f"127.0.0.1:{server.getsockname()[1]}", settings


def test_an_instruments_envd_opens_as_an_env_and_goes_safe(binaries, supply, tmp_path):
    address, settings = supply
    knob = {"write": "SET {value}", "readback": "SET?", "levels": [2, 4], "limits": [0, 5]}
    instrument = {
        "kind": "instrument",
        "connect": {"tcp": address, "timeout": "1m"},
        "identify": {"query": "*IDN?", "expect": "ACME"},
        "period": "10ms",
        "actions": {"volts": knob | {"safe": 1}},
        "observations": {"reading": {"query": "READ?"}},
    }
    file = tmp_path / "supply.yaml"
    file.write_text(json.dumps(instrument))
    with Daemon(binaries / "envd", file, env={"PERTURB_STATE": str(tmp_path)}) as daemon:
        with RemoteEnv(daemon.address, lease=PATIENCE) as env:
            assert env.action_space == gymnasium.spaces.Discrete(2)
            began = env.reset()[1]["time"]
            steps = [env.step(action) for action in (1, 0, 1)]
            assert [reading for reading, *_ in steps] == [40, 20, 40]
            assert steps[-1][0] in env.observation_space and steps[-1][-1]["time"] > began
        assert settings[-1] == 1


def test_nothing_resets_by_itself(envd):
    with RemoteEnv(envd, max_episode_steps=2, **SPIN) as env:
        env.reset(seed=1)
        with pytest.raises(perturb.InvalidError, match="action 'field' has the value 3"):
            env.step(3)
        assert [env.step(0)[3] for _ in range(2)] == [False, True]
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step(0)


def test_a_refusal_arrives_in_the_daemons_words(envd):
    with pytest.raises(perturb.InvalidError, match="couplings"):
        RemoteEnv(envd, kind="spin", config={"fields": np.arange(2)})


def test_the_vector_env_equals_gymnasiums_own_until_each_lane_is_reset():
    lanes, rng = 8, np.random.default_rng(1)
    with (
        Daemon.python("-m", "perturb.gymnasium", "CartPole-v1") as daemon,
        closing(RemoteVectorEnv(daemon.address, lanes)) as ours,
        closing(gymnasium.make_vec("CartPole-v1", lanes, "sync")) as theirs,
    ):
        assert (ours.observation_space, ours.action_space) == (
            theirs.observation_space,
            theirs.action_space,
        )
        assert np.array_equal(ours.reset(seed=5)[0], theirs.reset(seed=5)[0])
        first_episode, ended = np.ones(lanes, dtype=bool), np.zeros(lanes, dtype=bool)
        for _ in range(100):
            actions = rng.integers(2, size=lanes)
            got, expected = ours.step(actions), theirs.step(actions)
            for mine, its in zip(got[:4], expected[:4], strict=True):
                assert np.array_equal(mine[first_episode], its[first_episode])
            assert np.array_equal(got[1] == 0, ended) and (abs(got[0][ended]) <= 0.05).all()
            ended = got[2] | got[3]
            first_episode &= ~ended
        assert not first_episode.any()
