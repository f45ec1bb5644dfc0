from foreign import Countdown
from harness import environment_seed
from sdk_peers import dm_env_rpc_server
from sdk_spin import FIELDS, Chain

SERVE = ["python", "-m", "perturb.dm_env"]


def test_the_log_equals_the_environment_itself(orchestrator):
    command = [*SERVE, "foreign:Countdown", "--seed-argument", "random_state"]
    orchestrator.run({"command": command, "config": {"start": 3}}, episodes=20, lanes=3, seed=2)
    episodes = orchestrator.episodes()
    assert {rows[-1]["ended"] for rows in episodes.values()} == {"terminated", "truncated"}
    for key, rows in episodes.items():
        env = Countdown(environment_seed(2, *key) % 2**32, start=3)
        for row in rows:
            step = (
                env.step(env.action_spec().dtype.type(row["act_action"]))
                if row["step"]
                else env.reset()
            )
            assert row["obs_left"] == step.observation["left"]
            assert row["obs_noise_0"] == step.observation["noise"][0].tolist()
            assert row["step"] == 0 or row["reward"] == step.reward
            assert bool(row["ended"]) == step.last()
        assert (rows[-1]["ended"] == "terminated") == (step.discount == 0)


def test_a_dm_env_rpc_server_comes_in_through_its_own_adaptor(orchestrator):
    with dm_env_rpc_server() as address:
        environment = {"command": [*SERVE, "foreign:over_rpc"], "config": {"address": address}}
        orchestrator.run(environment, episodes=2, steps=30)
    episodes = orchestrator.episodes()
    assert len(episodes) == 2
    for first, *rest in episodes.values():
        chain = Chain()
        assert first["obs_spin"] == chain.reset(1)["spin"]
        expected = [chain.step({"field": FIELDS[int(row["act_field"])]})["spin"] for row in rest]
        assert [row["obs_spin"] for row in rest] == expected
