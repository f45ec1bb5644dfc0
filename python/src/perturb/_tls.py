"""The TLS directory that `orchestrator certs` makes, and where it may be done without."""

import ipaddress
import os
import ssl
from pathlib import Path

from perturb._errors import InvalidError


def read_tls(directory: str | os.PathLike[str], role: str) -> tuple[bytes, bytes, bytes]:
    """Return the authority's certificate, and the key and certificate of "server" or "client"."""
    authority, key, certificate = (
        Path(directory, name) for name in ("ca.pem", f"{role}-key.pem", f"{role}.pem")
    )
    try:
        contents = authority.read_bytes(), key.read_bytes(), certificate.read_bytes()
        # gRPC would report a bad file only as a failure to bind or to connect.
        ssl.create_default_context(cafile=authority).load_cert_chain(certificate, key)
    except OSError as error:
        raise InvalidError(f"the {role} certificates in {directory}: {error}") from None
    return contents


def split_address(address: str) -> tuple[str, int]:
    """Return the host and port of HOST:PORT."""
    host, colon, port = address.rpartition(":")
    if not (colon and port.isdecimal() and int(port) < 1 << 16) or "/" in host:
        raise InvalidError(f"{address!r} is not HOST:PORT")
    return host.removeprefix("[").removesuffix("]"), int(port)


def is_loopback(host: str) -> bool:
    """Report whether a host is surely this machine, without looking its name up."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
