"""Real processes and streams for the tests."""

import itertools
import json
import os
import queue
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import grpc
import pyarrow.parquet

from perturb.v1 import environment_pb2

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples" / "python"
PATIENCE = 120  # Seconds. Only a test that is failing waits this long.
CHILD = {"PERTURB_LISTEN": "127.0.0.1:0"}


class Daemon:
    """A process that has printed its ready line. Its standard error joins its output."""

    def __init__(self, *command, env=None, cwd=Path(__file__).parent):
        self.process = subprocess.Popen(
            command,
            env=os.environ | (env or {}),
            cwd=cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.lines = []
        self.address = self.expect("perturb 1 ").split()[2]

    @classmethod
    def python(cls, *arguments, **options):
        return cls(sys.executable, *arguments, **options)

    def expect(self, prefix):
        """Wait for a line."""
        for line in self.process.stdout:
            self.lines.append(line)
            if line.startswith(prefix):
                return line
        raise AssertionError(f"no line begins with {prefix!r}:\n{''.join(self.lines)}")

    def wait(self):
        return self.process.wait(PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.kill()


class Orchestrator:
    def __init__(self, binary, directory):
        self.binary, self.directory, self.numbers = binary, directory, itertools.count()

    def __call__(self, *arguments, status=0, **options):
        done = subprocess.run(
            [self.binary, *arguments], capture_output=True, text=True, timeout=PATIENCE, **options
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def run_file(self, file, *flags, **options):
        self.out = self.directory / f"run-{next(self.numbers)}"
        return self("run", file, "--out", self.out, "--json", "--no-report", *flags, **options)

    def run(self, environment, agent=None, *, status=0, **keys):
        experiment = {"environment": environment, "agent": agent or {"kind": "random"}}
        file = self.directory / "experiment.yaml"
        file.write_text(json.dumps(experiment | {"rounds": 0, "episodes": 3, "steps": 5} | keys))
        return self.run_file(file, status=status)

    def episodes(self):
        """Return the rows of the last run, in order, by round and episode."""
        rows = pyarrow.parquet.read_table(self.out / "steps").to_pylist()
        grouped = defaultdict(list)
        for row in sorted(rows, key=lambda row: (row["round"], row["episode"], row["step"])):
            grouped[row["round"], row["episode"]].append(row)
        return dict(grouped)


def peer(name, **config):
    """Return the section of an experiment that starts one of peers.py."""
    return {"command": ["python", "-m", "peers", name], "config": config}


def mix(z):
    """One step of SplitMix64."""
    z = (z + 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def environment_seed(seed, round, episode):
    return mix(mix(mix(mix(seed) ^ round) ^ episode) ^ 1)


class Stream:
    """A stream with nothing of the SDK in it: it sends no heartbeats, and checks nothing."""

    def __init__(
        self,
        address,
        method="EnvironmentService/Run",
        reply=environment_pb2.RunResponse,
        lease_ms=600_000,
    ):
        self.channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
        self.outgoing, self.numbers = queue.SimpleQueue(), itertools.count(1)
        call = self.channel.stream_stream(f"/perturb.v1.{method}", None, reply.FromString)
        headers = [("perturb-lease-ms", str(lease_ms))]
        self.incoming = call(iter(self.outgoing.get, None), PATIENCE, headers)

    def send(self, *messages):
        for message in messages:
            message.number = message.number or next(self.numbers)
            self.outgoing.put(message.SerializeToString())

    def receive(self):
        return next(message for message in self.incoming if message.number)

    def status(self):
        """Read to the end of the stream, and return its code and words."""
        try:
            for _ in self.incoming:
                pass
        except grpc.RpcError:
            pass
        return self.incoming.code(), self.incoming.details()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.outgoing.put(None)
        self.channel.close()


def opening(lanes=1, **config):
    return environment_pb2.RunRequest(open={"lanes": lanes, "config_json": json.dumps(config)})


def reset(*lanes):
    return environment_pb2.RunRequest(reset={"lanes": lanes, "seeds": lanes})


def step(actions=b"\0", lanes=()):
    return environment_pb2.RunRequest(step={"lanes": lanes, "actions": [actions]})
