"""Times one of our commands as a user waits for it: from its start to its end."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
RANDOM = {"agent.kind": "random", "rounds": 0}

_PROBE = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
began = time.perf_counter()
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(pid, 0)
print(time.perf_counter() - began, usage.ru_maxrss)
sys.exit(status != 0)
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float  # The peak of the largest process, children included.
    steps: int = 0
    parquet_bytes: int = 0

    @property
    def rate(self) -> float:
        return self.steps / self.seconds


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="perturb-bench-") as directory:
        yield Path(directory)


def timed(*command: str | Path) -> Timing:
    """Run a command, discarding its output."""
    # A child counts its parent's peak memory as its own, so a small parent stands between.
    probe = [sys.executable, "-S", "-c", _PROBE, *map(str, command)]
    ended = subprocess.run(probe, capture_output=True, text=True)
    if ended.returncode:
        raise RuntimeError(f"{command[:3]} failed:\n{ended.stderr}")
    seconds, kibibytes = map(float, ended.stdout.split())
    return Timing(seconds, kibibytes * 1024 / 1e6)


def helper(program: Path, *arguments: str | Path, job: object = None) -> Any:
    """Run one of the Go programs beside this file, and return the JSON that it prints."""
    command, text = [program, *arguments], json.dumps(job)
    return json.loads(subprocess.check_output(command, input=text, text=True, cwd=ROOT))


def flags(settings: Mapping[str, object]) -> list[str]:
    return [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]


def perform(
    orchestrator: Path,
    settings: Mapping[str, object],
    command: str = "run",
    file: Path = EXAMPLES / "spin.yaml",
    out: Path | None = None,
) -> Timing:
    """Time `run` or `solve` without its report, through to finished files."""
    with scratch() as directory:
        out = out or directory
        timing = timed(orchestrator, command, file, "--out", out, "--no-report", *flags(settings))
        trials = json.loads((out / "result.json").read_text())["trials"]
        size = sum(part.stat().st_size for part in out.glob("steps/*"))
    return Timing(timing.seconds, timing.megabytes, sum(t["steps"] for t in trials), size)
