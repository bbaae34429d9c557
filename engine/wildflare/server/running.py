"""Runs the app on uvicorn, in one process or several."""

from __future__ import annotations

import logging
import os
import signal
import socket
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from multiprocessing import get_context
from tempfile import TemporaryDirectory
from typing import Any

import uvicorn
from uvicorn.supervisors import Multiprocess

from wildflare.errors import InputError
from wildflare.models.threads import usable_cpus
from wildflare.server import create_app
from wildflare.server.access import Access, is_loopback
from wildflare.server.connection import Connection
from wildflare.server.metrics import SHARED_FOLDER_VARIABLE
from wildflare.server.settings import KEY_VARIABLE, Key, Settings

_log = logging.getLogger("wildflare")
_IDLE_SECONDS = 75  # Longer than a load balancer's usual minute, so that it is the one to close.
_LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "%(asctime)s %(levelname)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "plain"}},
    "loggers": {
        "wildflare": {"handlers": ["stderr"], "level": "INFO", "propagate": False},
        "uvicorn": {"handlers": ["stderr"], "level": "WARNING", "propagate": False},
    },
}


def serve(settings: Settings, host: str, port: int, workers: int, drain_seconds: int) -> None:
    """Serve until SIGINT or SIGTERM, and then let open requests finish for up to `drain_seconds`."""
    keys_for(host, settings)
    _allow_many_sockets()
    options: dict[str, Any] = {
        "lifespan": "on",
        "http": Connection,
        "ws": "none",
        "log_config": _LOGGING,
        "access_log": False,
        "proxy_headers": False,
        "server_header": False,
        "timeout_keep_alive": _IDLE_SECONDS,
        "timeout_worker_healthcheck": 30,  # On a busy machine, a worker may take a while to start.
        "timeout_graceful_shutdown": drain_seconds,
    }
    if workers == 1:
        config = uvicorn.Config(create_app(settings), workers=1, **options)
        # uvicorn raises the signal again once it has finished, which would look like being killed.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with _listen(host, port) as listener, suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
        return
    os.environ.setdefault("WILDFLARE_THREADS", str(max(1, usable_cpus() // workers)))
    try_out(settings)
    config = uvicorn.Config(partial(create_app, settings), factory=True, workers=workers, **options)
    with _listen(host, port) as listener, TemporaryDirectory(prefix="wildflare-metrics-") as folder:
        os.environ[SHARED_FOLDER_VARIABLE] = folder
        _Workers(config, [listener]).run()


class _Workers(Multiprocess):
    def terminate_all(self) -> None:
        """While the workers drain, a new client must be refused, and not left waiting on this socket."""
        for listener in self.sockets:
            listener.close()
        super().terminate_all()


def keys_for(host: str, settings: Settings) -> list[Key]:
    """All the server's keys. Raises if `host` needs one, and there is none."""
    keys = Access(settings).keys
    if not (keys or is_loopback(host)):
        raise InputError(f"listening on {host} needs an API key; set {KEY_VARIABLE}, or name one with --key")
    return keys


def try_out(settings: Settings) -> None:
    """Report mistakes, fetch models and build indexes once, in a process whose memory then goes."""
    with ProcessPoolExecutor(1, get_context("spawn")) as trial:
        trial.submit(_try, settings).result()


def _try(settings: Settings) -> None:
    create_app(settings)


def _listen(host: str, port: int) -> socket.socket:
    is_v6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_v6 else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise InputError(f"cannot listen on {host}, port {port}: {cause}; see --host and --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    _log.info("listening on http://%s:%d", f"[{host}]" if is_v6 else host, listener.getsockname()[1])
    return listener


def _allow_many_sockets() -> None:
    """Each open request takes two, and the usual soft limit is 1,024 files or fewer."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = 65_536 if hard == resource.RLIM_INFINITY else min(hard, 65_536)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
