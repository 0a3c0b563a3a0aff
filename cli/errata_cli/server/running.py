"""Starts and stops the server."""

import errno
import os
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import uvicorn

from errata.errors import StartupError, Unavailable
from errata.settings import Settings, is_loopback
from errata.telemetry import log
from errata.wiring import Wiring
from errata.wiring.folders import data_dir
from errata.workflows.migration import migrate
from errata.workflows.rebuild import ensure_index
from errata_cli.server.asgi import Application
from errata_cli.server.background import Background, check_documents
from errata_cli.server.connection import Connection
from errata_functions.handlers import everything
from errata_functions.runtime import configure_logging

# With the waits below, inside the ten seconds that Docker gives before it kills.
_SHUTDOWN_SECONDS = 5
_OPEN_FILES = 10_240


def serve(settings: Settings, announce: Callable[[str, Wiring], None]) -> None:
    """Run until interrupted. `announce` gets the URL once requests will be answered."""
    # Naming any host turns the check of the Host header on, whichever back end this is.
    hosts = (*settings.allowed_hosts, "localhost") if is_loopback(settings.host) else settings.allowed_hosts
    here = {"docs_dir": _docs_dir(settings), "data_dir": data_dir(settings), "allowed_hosts": hosts}
    settings = settings.model_copy(update=here)
    configure_logging(settings)
    _allow_many_sockets()
    with ExitStack() as cleanup:
        listener = cleanup.enter_context(_listen(settings.host, settings.port))
        ports = Wiring(settings)
        cleanup.callback(ports.close)
        _warm_up(ports)
        background = Background(ports)
        background.start()
        cleanup.callback(background.stop)
        application = Application(everything.using(ports))
        cleanup.callback(application.close)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        announce(f"http://{host}:{listener.getsockname()[1]}", ports)
        with suppress(SystemExit):
            uvicorn.Server(_config(application, settings)).run([listener])
    _abandon_threads()


def _abandon_threads() -> None:
    """Everything is saved by now, but Python would wait for each thread that still waits for a model."""
    timer = threading.Timer(1, os._exit, [0])
    timer.daemon = True
    timer.start()


def _allow_many_sockets() -> None:
    """A stream takes two, and macOS starts a process with room for 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(_OPEN_FILES, hard)
        if 0 <= soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _docs_dir(settings: Settings) -> Path | None:
    """With neither documents nor a model, Errata's own manual is what there is to quote."""
    if settings.docs_dir or settings.upstream_url or settings.bedrock_model:
        return settings.docs_dir
    package = Path(__file__).resolve().parent.parent
    in_a_wheel, in_a_checkout = package / "manual", package.parent.parent / "docs"
    return in_a_wheel if in_a_wheel.is_dir() else in_a_checkout


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise StartupError(f"Port {port} is already in use; pick another with --port.") from None
        raise StartupError(f"Cannot listen on {host} port {port}: {error.strerror}.") from None
    # Accepted sockets inherit this; without it a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _warm_up(ports: Wiring) -> None:
    """Build every part now, so that what is misconfigured stops the start and not a question."""
    _ = ports.secrets, ports.store, ports.embedder, ports.matcher, ports.model, ports.retriever
    if ports.laptop:
        migrate(ports)
        ensure_index(ports)
        ports.laptop.index.load()
    try:
        check_documents(ports)
    except Unavailable as error:
        # A remote embedder may come back, and the watcher keeps trying.
        log.warning("the documents are not indexed yet: %s", error)


def _config(application: Application, settings: Settings) -> uvicorn.Config:
    return uvicorn.Config(
        application,
        interface="asgi3",
        http=Connection,
        lifespan="off",
        ws="none",
        log_level="warning",
        access_log=False,
        server_header=False,
        # Any local process could otherwise claim an address of its choice, and dodge the rate limit.
        proxy_headers=bool(settings.trusted_proxies),
        forwarded_allow_ips=list(settings.trusted_proxies),
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
