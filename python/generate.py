"""Regenerate the package's protobuf stubs from proto/.

With --check, change nothing, and fail if the committed stubs differ.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

PROTO = Path(__file__).resolve().parent.parent / "proto"
SOURCE = Path(__file__).resolve().parent / "src"


def generate(out: Path) -> None:
    """Write the message classes. The SDK needs no service stubs."""
    files = sorted(path.relative_to(PROTO).as_posix() for path in PROTO.rglob("*.proto"))
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "--proto_path=."]
    subprocess.run(
        [*protoc, f"--python_out={out}", f"--pyi_out={out}", *files], cwd=PROTO, check=True
    )


def stubs(root: Path) -> dict[Path, str]:
    """Return the generated files under a directory."""
    files = [*root.rglob("*_pb2.py"), *root.rglob("*_pb2.pyi")]
    return {path.relative_to(root): path.read_text() for path in files}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    if not parser.parse_args().check:
        generate(SOURCE)
        return
    with tempfile.TemporaryDirectory() as fresh:
        generate(Path(fresh))
        if stubs(Path(fresh)) != stubs(SOURCE):
            sys.exit("the Python stubs differ from proto/: run python/generate.py")


if __name__ == "__main__":
    main()
