"""Several processes that train one model. The first, the leader, alone touches the run folder."""

import ipaddress
import json
import os
import socket
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

from dvae.errors import DvaeError


def connect(coordinator: str, processes: int | None, process_id: int | None) -> None:
    """Joins the other processes. It must come before any other use of JAX.

    Args:
        coordinator: The leader's `host:port`, or "auto" to ask Slurm or the Cloud TPU runtime.
        processes: How many there are in all.
        process_id: This one's number, from 0.
    """
    try:
        if coordinator == "auto":
            jax.distributed.initialize(num_processes=processes, process_id=process_id)
            return
        named = coordinator.rpartition(":")[2].isdecimal()
        if not named or processes is None or process_id is None or not 0 <= process_id < processes:
            raise DvaeError(
                f"--coordinator={coordinator} cannot be used so. Give --coordinator=HOST:PORT "
                "--processes=N and a --process_id from 0 to N-1, or --coordinator=auto."
            )
        jax.distributed.initialize(
            coordinator,
            processes,
            process_id,
            cluster_detection_method="deactivate",
            coordinator_bind_address=bind_address(coordinator),
            heartbeat_timeout_seconds=30,
        )
    except DvaeError:
        raise
    except (RuntimeError, ValueError) as error:
        raise DvaeError(
            f"--coordinator={coordinator}: cannot join the other processes "
            f"({str(error).splitlines()[0]}). Check the address, and start them all."
        ) from error


def bind_address(coordinator: str) -> str | None:
    """Where the leader listens. With None, JAX takes its own variable, or else every interface."""
    if "JAX_COORDINATOR_BIND_ADDRESS" in os.environ:
        return None
    host = coordinator.rpartition(":")[0]
    try:
        address = socket.gethostbyname(host)
    except OSError:  # An IPv6 address, or a fault that JAX will report.
        return coordinator
    # Debian maps a machine's own name to loopback, where no other host could reach it.
    hidden = ipaddress.ip_address(address).is_loopback and host not in (address, "localhost")
    return None if hidden else coordinator


def is_leader() -> bool:
    return jax.process_index() == 0


def from_leader(action: Callable[[], Any]) -> Any:
    """Runs `action` on the leader. Every process gets its JSON result, or its DvaeError."""
    if jax.process_count() == 1:
        return action()
    outcome: dict[str, Any] = {}
    if is_leader():
        try:
            outcome = {"result": action()}
        except DvaeError as error:
            outcome = {"error": str(error)}
    message = np.frombuffer(json.dumps(outcome).encode(), np.uint8)
    size = int(share(np.int32(len(message))))
    outcome = json.loads(share(np.resize(message, size)).astype(np.uint8).tobytes())
    if "error" in outcome:
        raise DvaeError(outcome["error"])
    return outcome["result"]


def share(tree: Any) -> Any:
    """The leader's arrays, on every process. The others pass arrays of the same shapes."""
    return tree if jax.process_count() == 1 else multihost_utils.broadcast_one_to_all(tree)


def largest(*values: int) -> list[int]:
    """The maximum of each value over all processes, so that all take the same decision."""
    if jax.process_count() == 1:
        return list(values)
    return multihost_utils.process_allgather(np.array(values, np.int32)).max(0).tolist()
