"""Where the server listens, with what TLS, and by which names it may be reached."""

import socket
import ssl
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv6Address, ip_address
from urllib.parse import urlsplit

from signet_mcp.errors import SignetError
from signet_sync.paths import expanded

MCP_PATH = "/mcp"


class Listener:
    def __init__(
        self,
        address: str,
        *,
        tls_cert: str | None = None,
        tls_key: str | None = None,
        behind_tls_proxy: bool = False,
        allow_host: Sequence[str] = (),
        allow_origin: Sequence[str] = (),
    ) -> None:
        host, port = split_host(address) or ("", None)
        if port is None:
            raise SignetError(f"{address[:80]!r} is not HOST:PORT. Write it like 127.0.0.1:8471.")
        self.tls = _tls_context(tls_cert, tls_key)
        self.is_behind_proxy = behind_tls_proxy
        named = [_host_name(name) for name in allow_host]
        self._origins = {_origin(origin) for origin in allow_origin}
        self.socket = _listen(host, port, may_leave_machine=bool(self.tls or behind_tls_proxy))
        bound, port = self.socket.getsockname()[:2]
        names = [*named, socket.gethostname().lower()] if _is_wildcard(bound) else [host, *named]
        self._hosts = set(names)
        shown = f"[{names[0]}]" if ":" in names[0] else names[0]
        self.url = f"{'https' if self.tls else 'http'}://{shown}:{port}{MCP_PATH}"

    def allows_host(self, header: str, arrived_at: str) -> bool:
        """Another site's name that resolves to this machine must not count as ours."""
        host, _ = split_host(header) or ("", None)
        return is_loopback(host) or host in self._hosts or host == arrived_at

    def allows_origin(self, origin: str, host_header: str) -> bool:
        own = (f"{scheme}://{host_header}".lower() for scheme in ("http", "https"))
        return origin.lower() in (*self._origins, *own)


def split_host(text: str) -> tuple[str, int | None] | None:
    """The name, in lower case, and the port. None if the text holds anything else."""
    with suppress(ValueError):
        parts = urlsplit(f"//{text}")
        if parts.hostname and parts.netloc == text and "@" not in text and " " not in text:
            return parts.hostname, parts.port
    return None


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        address = ip_address(host)
        mapped = address.ipv4_mapped if isinstance(address, IPv6Address) else None
        return (mapped or address).is_loopback
    return host == "localhost"


def _is_wildcard(address: str) -> bool:
    return ip_address(address).is_unspecified


def _host_name(given: str) -> str:
    """People paste a URL here."""
    parts = split_host(given.split("://")[-1].partition("/")[0])
    if parts is None or "*" in given:
        raise SignetError(f"{given[:80]!r} is not one host. Write it like memory.example.com.")
    return parts[0]


def _origin(given: str) -> str:
    scheme, _, host = given.lower().removesuffix("/").partition("://")
    if split_host(host) is None or "*" in given:
        raise SignetError(f"{given[:80]!r} is not one origin. Write it like https://example.com.")
    return f"{scheme}://{host}"


def _tls_context(certificate: str | None, key: str | None) -> ssl.SSLContext | None:
    if certificate is None:
        if key:
            raise SignetError("--tls-key needs its certificate. Give that as --tls-cert.")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    files = [expanded(name) for name in (certificate, key or certificate)]
    try:
        # Without a password, OpenSSL would ask for one at a terminal that a service lacks.
        context.load_cert_chain(files[0], files[1], password="")
    except OSError as error:
        raise SignetError(
            f"The certificate {files[0]} and its key {files[1]} cannot be used ({error.strerror}). "
            "Give a PEM chain as --tls-cert, and its key, with no passphrase, as --tls-key."
        ) from error
    return context


def _listen(host: str, port: int, *, may_leave_machine: bool) -> socket.socket:
    try:
        # IPv4 first: `localhost` often lists an IPv6 address that a container cannot bind.
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        if not (may_leave_machine or is_loopback(str(address[0]))):
            raise SignetError(
                f"{host} is beyond loopback, where tokens and memories need TLS. Give a "
                "certificate with --tls-cert and --tls-key, or say --behind-tls-proxy."
            )
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "not a host's name"
        raise SignetError(
            f"Port {port} of {host} cannot be used ({cause}). Choose another address."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or each reply waits 40 ms.
    return listener
