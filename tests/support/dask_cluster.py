"""A real Dask scheduler and workers, each a process bound to 127.0.0.1."""

import socket
import subprocess
import sys
from contextlib import contextmanager

from distributed import Client


@contextmanager
def dask_cluster(workers, folder):
    """Yields the scheduler's address and the workers' processes."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def start(program, *arguments):
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *arguments, *local]
        return subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", str(port))]
    try:
        processes += [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(workers)]
        with Client(address, timeout=120, set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()
