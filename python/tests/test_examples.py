"""The examples, the manual and the wheel, as a user meets them."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from harness import EXAMPLES, PATIENCE, ROOT

MANUAL_ADDRESS = "127.0.0.1:7001"


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def block(page, language, containing):
    return next(code for code in blocks(page, language) if containing in code)


def python(*arguments, **options):
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, text=True, timeout=PATIENCE, **options)


def trial(done):
    (only,) = json.loads(done.stdout)["trials"]
    assert only["status"] == "complete"
    return only


@pytest.mark.parametrize("name", ["simulator", "vectorized", "frozenlake", "cartpole", "pendulum"])
def test_the_learner_finds_something_to_predict(orchestrator, name):
    learned = trial(orchestrator.run_file(EXAMPLES / f"{name}.yaml"))
    assert learned["evaluation"]["predictive_information"] > 0.2


def test_the_instrument_is_driven_by_one_instance_in_real_time(orchestrator):
    assert trial(orchestrator.run_file(EXAMPLES / "instrument.yaml"))["steps"] == 600
    rows = [row for rows in orchestrator.episodes().values() for row in rows]
    assert rows[0]["time"] < rows[-1]["time"]
    for before, after in itertools.pairwise(rows):
        if after["step"]:  # The stand-in's law, within ten standard deviations of its noise.
            pull = 20 + after["act_voltage"] ** 2 - before["obs_temperature"]
            assert abs(after["obs_temperature"] - before["obs_temperature"] - 0.4 * pull) < 3


def test_the_example_agent_learns_to_follow_the_spin(orchestrator):
    trial(orchestrator.run_file(EXAMPLES / "agent.yaml"))
    model = json.loads(next(orchestrator.out.rglob("model.json")).read_text())
    assert model == {"policy": {"-1": -0.8, "1": 0.8}}
    evaluation = [rows for (round, _), rows in orchestrator.episodes().items() if round == 3]
    assert {rows[5]["act_field"] / rows[4]["obs_spin"] for rows in evaluation} == {0.8}


@pytest.mark.parametrize("name", ["simulator", "vectorized", "instrument", "agent", "cartpole"])
def test_check_passes(orchestrator, name):
    quick = [] if name == "agent" else ["--set", "agent={kind: random}"]
    said = orchestrator("check", EXAMPLES / f"{name}.yaml", "--move", *quick).stdout
    assert said.count(" 0 failed") == 2


def test_the_manuals_programs_run(orchestrator, tmp_path):
    for name in ("Coin", "Walk", "Restless"):
        (tmp_path / f"{name.lower()}.py").write_text(block("python.md", "python", f"class {name}"))
    (tmp_path / "coin.yaml").write_text(block("python.md", "yaml", "coin.py"))
    assert trial(orchestrator.run_file(tmp_path / "coin.yaml"))["steps"] == 3 * 32 * 50
    restless = {"command": ["python", "restless.py"], "config": {"patience": 1}}
    orchestrator.run({"command": ["python", "coin.py"]}, restless)
    assert all(
        len({r["act_move"] for r in rows[1:]}) == 1 for rows in orchestrator.episodes().values()
    )
    orchestrator.run({"command": ["python", "walk.py"]}, steps=10_000)
    assert all(abs(rows[-1]["obs_position"]) > 5 for rows in orchestrator.episodes().values())


def test_the_manuals_client_runs(envd):
    code = block("python.md", "python", "RemoteEnv").replace(MANUAL_ADDRESS, envd)
    assert python("-c", code).strip() in ("-1", "1")


def documents(text):
    while text := text.lstrip():
        document, end = json.JSONDecoder().raw_decode(text)
        text = text[end:]
        yield document


@pytest.mark.skipif(not shutil.which("bash"), reason="the example is for a POSIX shell")
def test_the_manuals_grpcurl_example_runs(envd, probe):
    build = ["go", "tool", "-modfile=tools.mod", "-n", "grpcurl"]
    grpcurl = subprocess.check_output(build, cwd=ROOT, text=True).strip()
    script = block("protocol.md", "console", "grpcurl").replace("$ grpcurl", '"$0"')
    command = ["bash", "-c", script.replace(MANUAL_ADDRESS, envd), grpcurl]
    replies = documents(subprocess.check_output(command, text=True, timeout=PATIENCE))
    expected = list(documents(block("protocol.md", "json", "opened")))
    assert [reply for reply in replies if reply] == expected  # Heartbeats are empty.

    reflect = [grpcurl, "-plaintext", probe, "describe", "perturb.v1.EnvironmentService"]
    assert "rpc Run" in subprocess.check_output(reflect, text=True, timeout=PATIENCE)


def test_a_wheel_installed_elsewhere_runs_the_example(orchestrator, tmp_path):
    python("-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT / "python")
    (wheel,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", site, wheel)
    assert (site / "perturb" / "py.typed").exists()
    elsewhere = {"env": os.environ | {"PYTHONPATH": str(site)}, "cwd": tmp_path}
    assert python("-c", "import perturb; print(perturb.__file__)", **elsewhere).startswith(
        str(site)
    )
    copied = shutil.copytree(EXAMPLES, tmp_path / "examples")
    assert trial(orchestrator.run_file(copied / "simulator.yaml", **elsewhere))["steps"] == 19_200


def test_the_stubs_are_current():
    python(ROOT / "python" / "generate.py", "--check")
