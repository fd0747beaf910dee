"""Starting and joining the processes of a Dask cluster. Those started here speak only TLS, and serve no web pages."""

import asyncio
import logging
import os
import re
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import dask
from distributed import Client, LocalCluster, Nanny, Scheduler, Security
from distributed.comm import get_address_host
from distributed.utils import get_ip

from simcore.engine.cluster_file import Access, published, read_access
from simcore.errors import SimcoreError

WAIT_VARIABLE = "SIMCORE_CLUSTER_WAIT"
_WAIT_SECONDS = 120
_CONNECT_SECONDS = 10
_ADDRESS = re.compile(r".*://.*|[^/\\]*:\d+")
_NO_DASHBOARD = {"dashboard_address": "127.0.0.1:0", "dashboard": False}  # Dask always opens this port
_SETTINGS = {
    "distributed.nanny.pre-spawn-environ": {},  # Dask would set these in this process too
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.gil.enabled": False,
}
_WORKER = {
    "memory_limit": 0,
    "preload": ["import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"],  # their parent ends them
    "env": {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"},
}
_log = logging.getLogger(__name__)


def wait_seconds() -> float:
    """How long to wait for a scheduler's file, or for a worker."""
    text = os.environ.get(WAIT_VARIABLE) or str(_WAIT_SECONDS)
    with suppress(ValueError):
        if (seconds := float(text)) >= 0:
            return seconds
    raise SimcoreError(f"{WAIT_VARIABLE}={text} is not a number of seconds. Write one such as 600.")


@contextmanager
def local_client(workers: int) -> Iterator[Client]:
    """The client of a new cluster on loopback, whose keys exist only in memory."""
    with (
        dask.config.set(_SETTINGS),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            security=True,
            dashboard_address=None,
            scheduler_kwargs=dict(_NO_DASHBOARD),
            silence_logs=logging.CRITICAL,
            **_WORKER,
        ) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


def joined_client(scheduler: str) -> Client:
    """A client of the scheduler with an address, or of the one that wrote a cluster file."""
    if not _ADDRESS.fullmatch(scheduler):
        return _client_of_file(Path(scheduler).expanduser())
    try:
        return Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise SimcoreError(
            f"No Dask scheduler answers at {scheduler}: {error}. Give the file of `simcore cluster scheduler`, "
            "or the address that your own scheduler prints."
        ) from None


def _client_of_file(path: Path) -> Client:
    """A job starts all processes at once, so the file may come later, or replace that of a killed scheduler."""
    limit, started, is_told = wait_seconds(), time.monotonic(), False
    while True:
        if access := read_access(path):
            with suppress(OSError):
                return Client(access.address, security=access.security, timeout=_CONNECT_SECONDS, set_as_default=False)
        cause = f"No Dask scheduler answers at {access.address}, from {path}" if access else f"{path} does not exist"
        if (waited := time.monotonic() - started) >= limit:
            raise SimcoreError(f"{cause}, after {limit:g} s. Start `simcore cluster scheduler {path}`.")
        if waited > 2 and not is_told:
            _log.warning("%s. Waiting up to %g s for the scheduler.", cause, limit)
            is_told = True
        time.sleep(0.2)


def run_scheduler(path: Path, host: str, port: int) -> None:
    """Serve those who can read the file at `path`, until a signal ends it."""
    read_access(path)
    keys = Security.temporary()

    async def serve() -> None:
        async with Scheduler(host=host, port=port, protocol="tls", security=keys, **_NO_DASHBOARD) as scheduler:
            with published(path, Access(scheduler.address, keys.tls_ca_file, keys.tls_client_key)):
                _log.info("The scheduler is at %s, for those who can read %s.", scheduler.address, path)
                await _until_ended(scheduler)

    _run(serve(), f"The scheduler cannot listen on {host}:{port}")


def run_worker(path: Path, host: str | None) -> None:
    """Work for the scheduler of the file at `path`, until it or a signal ends this. A worker that dies is restarted."""
    with _client_of_file(path) as client:
        address, security = client.scheduler.address, client.security
    host = host or get_ip(get_address_host(address))  # by itself, the worker would listen on every interface

    async def serve() -> None:
        options = _WORKER | _NO_DASHBOARD | {"silence_logs": logging.ERROR, "death_timeout": _WAIT_SECONDS}
        # One task at a time, which starts threads of its own for the cores that this process may use.
        async with Nanny(address, host=host, protocol="tls", security=security, nthreads=1, **options) as nanny:
            _log.info("A worker at %s has joined %s.", nanny.worker_address, address)
            await _until_ended(nanny)

    _run(serve(), f"The worker cannot join {address}")


def _run(server: Any, failure: str) -> None:
    logging.getLogger("distributed").setLevel(logging.ERROR)
    try:
        with dask.config.set(_SETTINGS):
            asyncio.run(server)
    except (RuntimeError, ValueError, OSError) as error:  # Dask gives the reason for a failed start as its cause
        raise SimcoreError(f"{failure}: {error.__cause__ or error}") from None
    finally:
        logging.disable(logging.NOTSET)  # which `_until_ended` set


async def _until_ended(server: Scheduler | Nanny) -> None:
    loop, finished = asyncio.get_running_loop(), asyncio.ensure_future(server.finished())
    ending = (signal.SIGINT, signal.SIGTERM)
    usual = [signal.signal(number, lambda *_: loop.call_soon_threadsafe(finished.cancel)) for number in ending]
    await asyncio.wait([finished])
    logging.disable(logging.ERROR)  # Dask logs a traceback when a signal cuts short a closing that it has begun itself
    for number, handler in zip(ending, usual, strict=True):
        signal.signal(number, handler)
