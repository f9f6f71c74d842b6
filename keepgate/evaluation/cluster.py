"""Running the target on Dask. Caps, retries, scoring and every record stay on the run's own machine."""

from __future__ import annotations

import asyncio
import pickle
import threading

from keepgate.errors import KeepgateError, OutageError, SetupError
from keepgate.evaluation.client import Worker
from keepgate.evaluation.hosting import Failure, Hosting
from keepgate.evaluation.messages import Setup
from keepgate.project.folder import Folder
from keepgate.project.inputs import fingerprint
from keepgate.records import Config, Reply

_CONNECT_SECONDS = 15
_HOSTS_KEPT = 3


class Cluster:
    """A target, like any other."""

    def __init__(self, setup: Setup) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise SetupError("keepgate.yaml names a `dask` scheduler. Install the `dask` extra.") from None
        settings = setup.settings
        self._hosting = Hosting(setup.root, setup.run, settings, fingerprint(Folder(setup.root), settings))
        try:
            client = Client(settings.dask, timeout=_CONNECT_SECONDS, set_as_default=False)
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise OutageError(
                f"No Dask scheduler with a worker answers at {settings.dask} ({error}). Start them, or"
                " remove `dask` from keepgate.yaml."
            ) from None
        self.threads: int = sum(client.nthreads().values())
        self._client = client
        # Before any call, so that no time-out covers the start and a mistake shows at once.
        client.run(_start, self._hosting)

    async def __call__(self, config: Config, input: str) -> Reply:
        try:
            # Pickled here, since Dask would search a plain argument for the keys of other tasks.
            future = self._client.submit(_answer, pickle.dumps((self._hosting, config, input)), pure=False)
            try:
                answer: Reply | Failure = await asyncio.to_thread(future.result)
            finally:
                future.release()
        except KeepgateError:
            raise
        except Exception as error:
            raise ConnectionError(f"Dask lost the call: {error}") from None
        if isinstance(answer, Failure):
            raise answer.exception()
        return answer


# On a Dask worker. The target gets a process of its own for each run, as it does locally, so that
# neither its crashes nor an earlier run's modules stay behind.

_hosts: dict[str, Worker] = {}
_hosts_lock = threading.Lock()


async def _start(hosting: Hosting) -> None:
    await asyncio.to_thread(_host, hosting)


def _answer(call: bytes) -> Reply | Failure:
    hosting, config, input = pickle.loads(call)
    answer: Reply | Failure = _host(hosting).call("answer", config, input)
    return answer


def _host(hosting: Hosting) -> Worker:
    with _hosts_lock:
        host = _hosts.pop(hosting.run, None)
        if host is None or not host.alive:
            if not hosting.root.is_dir():
                raise SetupError(
                    f"A Dask worker has no {hosting.root}. Put the project at that path on each."
                )
            host = Worker(Folder(hosting.root), lambda _: None)
            try:
                host.call("host", hosting)
            except KeepgateError:
                host.close()
                raise
        _hosts[hosting.run] = host
        while len(_hosts) > _HOSTS_KEPT:
            _hosts.pop(next(iter(_hosts))).close()
        return host
