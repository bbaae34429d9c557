"""The server as a Ray Serve deployment: each replica is one worker, with one CPU."""

from __future__ import annotations

import logging
import os
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path
from threading import Event
from typing import Any

from pydantic import TypeAdapter, ValidationError

from wildflare.bulk.workers import use_one_thread
from wildflare.cluster.connection import connected, keep_replica_local
from wildflare.errors import InputError, did_you_mean
from wildflare.server import Settings, create_app
from wildflare.server.running import keys_for, try_out

_NAME = "wildflare"
_LOGGING = {"log_level": "WARNING", "enable_access_log": False}


def app(args: Mapping[str, Any]) -> Any:
    """What a Serve config file imports. `args` holds fields of `Settings`."""
    known = [field.name for field in fields(Settings)]
    for name in args.keys() - known:
        raise InputError(f"unknown setting '{name}'; {did_you_mean(name, known)}")
    try:
        return _deployment(TypeAdapter(Settings).validate_python(args)).bind()
    except ValidationError as error:
        raise InputError(str(error)) from None


def serve(settings: Settings, host: str, port: int, workers: int, drain_seconds: int) -> None:
    """Deploy until SIGINT or SIGTERM, and then let open requests finish for up to `drain_seconds`."""
    # With every key named, a replica that lacks one fails to start.
    settings = replace(settings, keys=keys_for(host, settings))
    if not port:
        raise InputError("Ray Serve cannot pick a free port; name one with --port")
    try_out(settings)
    with connected():
        from ray import serve as ray_serve

        logging.getLogger("ray.serve").setLevel(logging.WARNING)
        ray_serve.start(http_options={"host": host, "port": port}, logging_config=_LOGGING)
        options = {"num_replicas": workers, "graceful_shutdown_timeout_s": drain_seconds}
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            with suppress(KeyboardInterrupt):
                ray_serve.run(_deployment(settings, Path.cwd()).options(**options).bind(), name=_NAME)
                print(f"listening on http://{host}:{port}, on Ray Serve", file=sys.stderr)
                Event().wait()
        except RuntimeError as error:
            raise InputError(f"Ray Serve could not start the replicas: {error}") from error
        finally:
            ray_serve.delete(_NAME)


def _deployment(settings: Settings, folder: Path = Path()) -> Any:
    from ray import serve as ray_serve

    def in_replica() -> Any:
        use_one_thread()
        keep_replica_local()
        os.chdir(folder)
        return create_app(settings)

    return ray_serve.deployment(
        ray_serve.ingress(in_replica)(),
        name=_NAME,
        ray_actor_options={"num_cpus": 1},
        # Ray's own default of five would leave a replica idle behind five slow streams.
        max_ongoing_requests=settings.max_requests,
        max_queued_requests=settings.max_requests,
        graceful_shutdown_timeout_s=settings.upstream_timeout,
        logging_config=_LOGGING,
    )
