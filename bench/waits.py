"""What has no peer: each wait at its usual size and at ten times that."""

import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from command import EXAMPLES, RANDOM, Timing, flags, perform, scratch, timed
from fit import SYMBOLS, fit_symbols
from solving import large_world

AUTO = dict.fromkeys(
    ["agent.states", "agent.past_observations", "agent.past_actions", "agent.recursive"], "auto"
)


@contextmanager
def daemon(*command: str | Path) -> Iterator[str]:
    """Start a daemon, and give its address."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        try:
            yield process.stdout.readline().split()[2]
        finally:
            process.terminate()


def over_tls(orchestrator: Path, episodes: int) -> Timing:
    with scratch() as directory, ExitStack() as daemons:
        certificates = str(directory / "certs")
        timed(orchestrator, "certs", certificates)
        settings: dict[str, object] = {**RANDOM, "episodes": episodes}
        for section, program in ("environment", "envd"), ("agent", "agentd"):
            started = daemon(orchestrator.with_name(program), "--tls", certificates)
            settings[f"{section}.address"] = daemons.enter_context(started)
            settings[f"{section}.tls"] = certificates
        return perform(orchestrator, settings)


def afterwards(orchestrator: Path, command: str, episodes: int) -> Timing:
    """Time a command on the directory of a learning run."""
    with scratch() as out:
        perform(orchestrator, {"episodes": episodes}, out=out)
        return timed(orchestrator, command, out)


def resume(orchestrator: Path, episodes: int) -> Timing:
    """Time what is left of a run that is killed when nine tenths of it are in the journal."""
    with scratch() as out:
        command = [str(orchestrator), "run", str(EXAMPLES / "spin.yaml"), "--out", str(out)]
        settings = flags({**RANDOM, "episodes": episodes})
        journal = out / "work" / "00000.journal"
        with subprocess.Popen(command + settings, stderr=subprocess.DEVNULL) as run:
            while not journal.exists() or journal.stat().st_size < 0.9 * episodes * 1000:
                time.sleep(0.001)
            run.send_signal(signal.SIGKILL)
        return timed(orchestrator, "resume", out, "--no-report")


def fit_csv(orchestrator: Path, rows: int) -> Timing:
    """Time a fit, with everything on auto, of readings that answer an input three rows late."""
    random = np.random.default_rng(1)
    heater = random.integers(2, size=rows)
    reading = np.convolve(heater, [0, 0, 0, 1, 0.6, 0.3])[:rows] + random.normal(0, 0.2, rows)
    with scratch() as directory:
        file = directory / "readings.csv"
        table = np.column_stack([heater, reading])
        np.savetxt(file, table, fmt="%.5g", delimiter=",", header="heater,reading", comments="")
        columns = ["--observation", "reading", "--action", "heater"]
        return timed(orchestrator, "fit", file, *columns, "--out", directory / "out", "--no-report")


def wide(orchestrator: Path, episodes: int) -> Timing:
    world = [sys.executable, str(Path(__file__).with_name("wide_world.py"))]
    return perform(
        orchestrator, {**RANDOM, "environment": {"command": world}, "episodes": episodes}
    )


def waits(o: Path) -> dict[str, Callable[[int], Timing]]:
    """Return each wait by name, as a function of the multiple of its usual size."""
    xor = EXAMPLES / "random-xor.yaml"
    tiny = {**RANDOM, "episodes": 4, "steps": 10}
    return {
        "Start-up: a whole run of 1 step": lambda n: perform(
            o, {**RANDOM, "episodes": 1, "steps": n}
        ),
        "The example: 896,000 steps, learning": lambda n: perform(o, {"episodes": 256 * n}),
        "The same with the memory on `auto`": lambda n: perform(o, {**AUTO, "episodes": 256 * n}),
        "Recursive learning of random XOR, 896,000 steps": lambda n: perform(
            o, {"episodes": 256 * n}, file=xor
        ),
        "Spin world, random agent, 33 million steps": lambda n: perform(
            o, {**RANDOM, "episodes": 65536 * n}
        ),
        "`machine` world, the same": lambda n: perform(
            o, {**RANDOM, "episodes": 65536 * n}, file=xor
        ),
        "Spin world over mutual TLS, the same": lambda n: over_tls(o, 65536 * n),
        "256 episodes of 20,000 steps": lambda n: perform(o, {**RANDOM, "steps": 20_000 * n}),
        "Python, 256 floats a step, 128,000 steps": lambda n: wide(o, 256 * n),
        "Sweep of 1,000 small trials": lambda n: perform(
            o, {**tiny, "sweep.seed": list(range(1000 * n))}
        ),
        "`solve`, the example, 1 value of μ": lambda n: perform(
            o, {"sweep.agent.mu": [0.01 * (k + 1) for k in range(n)]}, command="solve"
        ),
        "`solve`, 8,192 histories (then 65,536)": lambda n: perform(
            o, large_world(13 if n == 1 else 16), command="solve"
        ),
        "`fit`, a million symbols, shape given": lambda n: fit_symbols(
            o, "golden mean", SYMBOLS * n
        ),
        "`fit` on `auto`, a million symbols": lambda n: fit_symbols(
            o, "even", SYMBOLS * n, auto=True
        ),
        "`fit` on `auto`, CSV of 100,000 readings": lambda n: fit_csv(o, 100_000 * n),
        "`export` of the example": lambda n: afterwards(o, "export", 256 * n),
        "`report` of the example": lambda n: afterwards(o, "report", 256 * n),
        "`resume` of 33 million steps, killed at 90%": lambda n: resume(o, 65536 * n),
    }
