import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT, Daemon, Orchestrator


@pytest.fixture(scope="session", autouse=True)
def environment():
    """Make `python` this interpreter with this checkout's SDK, in every child process."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        paths = [ROOT / "python" / "src", Path(__file__).parent]
        patch.setenv("PYTHONPATH", os.pathsep.join(map(str, paths)))
        for name in ("PERTURB_LISTEN", "PERTURB_TOKEN", "PERTURB_TLS"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def binaries(tmp_path_factory):
    if given := os.environ.get("PERTURB_TEST_BIN"):
        return Path(given).resolve()
    built = tmp_path_factory.mktemp("bin")
    subprocess.run(["go", "build", "-o", f"{built}{os.sep}", "./cmd/..."], cwd=ROOT, check=True)
    return built


@pytest.fixture
def orchestrator(binaries, tmp_path):
    return Orchestrator(binaries / "orchestrator", tmp_path)


@pytest.fixture(scope="session")
def envd(binaries, environment):
    with Daemon(binaries / "envd") as daemon:
        yield daemon.address


@pytest.fixture(scope="session")
def probe(environment):
    with Daemon.python("peers.py", "probe") as daemon:
        yield daemon.address
