"""Joins the Ray cluster that `RAY_ADDRESS` names, or starts one that keeps to this machine.

Where Ray has no setting for what is needed, a name of its own is patched. If one goes, that fails at once.
"""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from ipaddress import ip_address
from secrets import token_hex

from wildflare.errors import InputError
from wildflare.models.threads import usable_cpus

_LOCAL_SETTINGS = {
    # Despite its name, it works everywhere: Ray listens on loopback, and asks no outside address for its own.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    # Under `uv run`, Ray would copy the working folder and install the project again.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    # Its workers would give way to every other process, as batch jobs do.
    "RAY_worker_niceness": "0",
    # The server never blocks its event loop, so these hops between threads would only cost time.
    "RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0",
    "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0",
}


@contextmanager
def connected() -> Iterator[None]:
    """Ray reads its settings as it is imported, so import it only inside this."""
    if not find_spec("ray"):
        raise InputError("this needs Ray; install it with: pip install 'wildflare[ray]'")
    address = os.environ.get("RAY_ADDRESS") or "local"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    if address == "local":
        os.environ.update(_LOCAL_SETTINGS)
        os.environ.setdefault("RAY_AUTH_TOKEN", token_hex())  # Or Ray would leave one in the home folder.
    from unittest.mock import patch

    import ray

    # Ray would print its notices on standard output, among the results.
    with patch("ray._private.worker._worker_logs_enabled", False):
        try:
            if address == "local":
                _start()
            else:
                ray.init(address, logging_level=logging.ERROR)
        except (ConnectionError, ValueError) as error:
            raise InputError(f"cannot use the Ray cluster at '{address}': {error}") from error
        try:
            yield
        finally:
            ray.shutdown()


def keep_replica_local() -> None:
    """A Serve replica opens a gRPC port on every interface, even where its cluster keeps to loopback."""
    import ray.serve._private.replica as replica
    from ray.util import get_node_ip_address

    if ip_address(get_node_ip_address()).is_loopback:
        add_port = replica.add_port_to_grpc_server
        replica.add_port_to_grpc_server = lambda server, _: add_port(server, "127.0.0.1:0")


def _start() -> None:
    from unittest.mock import patch

    import ray

    with (
        # Even with the dashboard and the statistics off, this server probes three clouds' metadata services.
        patch("ray._private.node.Node.start_api_server"),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),  # In case Ray was imported earlier.
    ):
        ray.init(
            "local",
            num_cpus=usable_cpus(),
            resources={"TPU": 0},  # A TPU's type would be asked of a metadata service.
            include_dashboard=False,
            logging_level=logging.ERROR,
        )
