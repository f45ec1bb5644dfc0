"""The rules that every daemon keeps, whatever it serves."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import closing

import grpc
import pytest
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc

import perturb
from harness import CHILD, PATIENCE, Daemon, Stream, opening, peer, reset, step
from perturb.gymnasium import RemoteEnv

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


@pytest.fixture
def gate():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE)
        yield server


def refusal(*flags):
    command = [sys.executable, "-m", "peers", "probe", *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


def test_prints_break_nothing(orchestrator):
    done = orchestrator.run(peer("chatty"))
    assert "loading...still" in done.stderr and "stepping" in done.stderr
    assert [len(rows) for rows in orchestrator.episodes().values()] == [6, 6, 6]


def test_listening_is_refused_with_the_cause(probe, tmp_path):
    assert "beyond loopback, needs mutual TLS" in refusal("--listen", ":0")
    assert "the port is taken" in refusal("--listen", probe)
    assert "'7001' is not HOST:PORT" in refusal("--listen", "7001")
    assert "is not HOST:PORT" in refusal("--listen", f"http://{probe}")
    assert "ca.pem" in refusal("--tls", str(tmp_path))


def test_every_call_needs_the_token():
    with Daemon.python("peers.py", "probe", env={"PERTURB_TOKEN": "sesame"}) as daemon:
        RemoteEnv(daemon.address, token="sesame").close()
        for wrong in ("", "sesam"):
            with pytest.raises(perturb.DeniedError):
                RemoteEnv(daemon.address, token=wrong)
        with grpc.insecure_channel(daemon.address, [("grpc.enable_http_proxy", 0)]) as channel:
            check = health_pb2_grpc.HealthStub(channel).Check
            request = health_pb2.HealthCheckRequest(service="perturb.v1.EnvironmentService")
            reply = check(request, metadata=[("authorization", "Bearer sesame")])
            assert reply.status == reply.SERVING
            with pytest.raises(grpc.RpcError, match="PERTURB_TOKEN"):
                check(request)


def test_mutual_tls_works_both_ways_with_go(orchestrator, binaries, tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    for directory in (ours, theirs):
        orchestrator("certs", directory)
    (theirs / "ca.pem").write_bytes((ours / "ca.pem").read_bytes())  # Only the client is foreign.
    with Daemon.python("peers.py", "probe", "--tls", ours) as daemon:
        orchestrator.run({"address": daemon.address, "tls": str(ours)})
        for options in ({}, {"tls": theirs}):
            with pytest.raises(perturb.LostError):
                RemoteEnv(daemon.address, **options)
        anonymous = grpc.ssl_channel_credentials((ours / "ca.pem").read_bytes())
        direct = [("grpc.enable_http_proxy", 0)]
        with (
            grpc.secure_channel(daemon.address, anonymous, direct) as channel,
            pytest.raises(grpc.RpcError, match="UNAVAILABLE"),
        ):
            health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    with Daemon(binaries / "envd", "--tls", ours) as daemon:
        config = {"couplings": [1], "fields": [0]}
        RemoteEnv(daemon.address, kind="spin", config=config, tls=ours).close()


def test_heartbeats_flow_during_a_slow_step(probe, gate):
    with Stream(probe, lease_ms=2000) as stream:
        stream.send(opening(gate=gate.getsockname()[1]), reset(0), step())
        assert [stream.receive().number for _ in range(2)] == [1, 2]
        with gate.accept()[0]:
            # Ten heartbeats take more than a lease, and our own silence is not held against us.
            assert [next(stream.incoming).ByteSize() for _ in range(10)] == [0] * 10
        assert stream.receive().number == 3


def test_a_silent_client_loses_its_lease_and_the_world_goes_safe(tmp_path):
    with (
        Daemon.python("peers.py", "device") as daemon,
        Stream(daemon.address, lease_ms=1000) as stream,
    ):
        stream.send(opening(marker=str(tmp_path / "safe")))
        code, words = stream.status()
        assert code == StatusCode.UNAVAILABLE and "no heartbeat came for 1s" in words
        daemon.expect("going safe")


@posix
def test_the_client_notices_a_frozen_daemon():
    with Daemon.python("peers.py", "probe") as daemon:
        env = RemoteEnv(daemon.address, lease=2)
        daemon.process.send_signal(signal.SIGSTOP)
        os.waitpid(daemon.process.pid, os.WUNTRACED)
        for _ in range(2):  # A late reply must never answer a later request.
            with pytest.raises(perturb.LostError, match="no heartbeat"):
                env.reset()
            daemon.process.send_signal(signal.SIGCONT)


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGINT"])
def test_a_signal_waits_for_the_step_and_then_goes_safe(name, gate, tmp_path):
    marker = tmp_path / "safe"
    with Daemon.python("peers.py", "device") as daemon, Stream(daemon.address) as stream:
        stream.send(opening(gate=gate.getsockname()[1], marker=str(marker)), reset(0), step())
        with gate.accept()[0]:
            daemon.process.send_signal(getattr(signal, name))
            assert stream.status() == (StatusCode.UNAVAILABLE, "the daemon is stopping")
            assert not marker.exists()
        assert daemon.wait() == 0
    assert marker.read_text() == "safe"


def test_a_child_goes_safe_when_its_parent_is_gone_though_it_prints(tmp_path):
    marker = tmp_path / "safe"
    with Daemon.python("peers.py", "device", env=CHILD) as daemon, Stream(daemon.address) as stream:
        stream.send(opening(marker=str(marker)))
        stream.receive()
        daemon.process.stdout.close()
        daemon.process.stdin.close()
        assert daemon.wait() == 0
    assert marker.read_text() == "safe"


def test_a_child_exits_though_a_step_never_returns():
    with Daemon.python("peers.py", "probe", env=CHILD) as daemon, Stream(daemon.address) as stream:
        stream.send(opening(odd="hang", stop_timeout=0.1), reset(0), step())
        daemon.expect("hanging")
        daemon.process.stdin.close()
        daemon.expect("stopping without close()")
        assert daemon.wait() == 1


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
def test_a_step_may_fork_a_worker_and_terminate_it(probe):
    with RemoteEnv(probe, config={"odd": "fork"}) as env:
        env.reset()
        assert [env.step(0)[0] for _ in range(10)] == [1] * 10


def test_a_failure_to_go_safe_is_loud(tmp_path):
    with Daemon.python("peers.py", "device", env=CHILD) as daemon:
        env = RemoteEnv(daemon.address, config={"marker": str(tmp_path / "no" / "such")})
        with pytest.raises(perturb.Error, match="FileNotFoundError"):
            env.close()
        daemon.process.stdin.close()
        daemon.expect("the environment failed to close")
        assert daemon.wait() == 1


def test_a_class_that_promises_nothing_is_held_by_one_client(tmp_path):
    with Daemon.python("peers.py", "device") as daemon:
        with Stream(daemon.address) as stream:
            stream.send(opening(lanes=8))
            opened = stream.receive().opened
            assert (opened.capacity, opened.reproducible) == (1, False)
            with pytest.raises(perturb.ExhaustedError, match="in use"):
                RemoteEnv(daemon.address)
            stream.outgoing.put(None)
            assert stream.status()[0] == StatusCode.OK
        with closing(RemoteEnv(daemon.address)):
            pass
        RemoteEnv(daemon.address, config={"marker": str(tmp_path / "safe")})  # And is forgotten.
        daemon.expect("going safe")
