"""Execute notebooks with papermill, several at once, each writing to a folder of its own."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager
from nbclient.exceptions import DeadKernelError
from tqdm import tqdm

from lib.errors import InputError
from lib.report import catalog
from lib.report.store import Bundle

_KERNELSPEC = {"display_name": "Python 3", "language": "python", "name": "python3"}


class Executor:
    def __init__(self, scratch: Path, n_jobs: int) -> None:
        self.scratch, self.n_jobs = scratch, n_jobs
        self.kernels: set[KernelManager] = set()
        self.stopped = threading.Event()

    def run(self, settings: dict[str, dict[str, Any]]) -> Bundle:
        """All notebooks' results; the first failure stops the others."""
        logging.getLogger("papermill").setLevel(logging.CRITICAL)  # we report failures ourselves
        sources = {name: _source(name) for name in settings}
        total = sum(
            cell.cell_type == "code" for source in sources.values() for cell in source.cells
        )
        total += sum(map(bool, settings.values()))  # papermill adds a cell for the parameters
        at_once, results = max(min(self.n_jobs, len(settings)), 1), Bundle()
        progress = tqdm(
            total=total,
            bar_format="{percentage:3.0f}% {bar:24} {n}/{total} cells, {elapsed}",
            mininterval=0.2 if sys.stderr.isatty() else 5,
            miniters=1,
            leave=False,
        )
        with progress, ThreadPoolExecutor(at_once) as pool:
            threads = self.n_jobs // at_once
            jobs = [
                pool.submit(self._execute, name, sources[name], given, threads, progress)
                for name, given in settings.items()
            ]
            try:
                for job in as_completed(jobs):
                    results |= job.result()
            except BaseException:
                self.stopped.set()
                pool.shutdown(wait=False, cancel_futures=True)
                for kernel in list(self.kernels):
                    kernel.signal_kernel(signal.SIGTERM)  # an interrupt can swallow a cell's reply
                raise
        return results

    def _start_kernel(self, name: str, n_threads: int) -> KernelManager:
        kernel = KernelManager(
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),  # so, this very interpreter
            # The default, blocking client would wait for ever on a kernel that has died.
            client_class="jupyter_client.asynchronous.AsyncKernelClient",
            connection_file=str(self.scratch / f"kernel-{name[:2]}.json"),
        )
        if os.name == "posix":
            kernel.transport = "ipc"
        environment = {key: value for key, value in os.environ.items() if key != "MPLBACKEND"} | {
            "IMBALANCE_OUT": str(self.scratch / name),
            "IMBALANCE_JOBS": str(n_threads),
            "OMP_NUM_THREADS": str(n_threads),
            "PYTHONSAFEPATH": "1",  # a `lib` in the working directory must not shadow ours
        }
        options = ["--HistoryManager.enabled=False"]
        kernel.start_kernel(env=environment, extra_arguments=options, stderr=subprocess.DEVNULL)
        return kernel

    def _execute(
        self, name: str, source: Any, given: dict, n_threads: int, progress: tqdm
    ) -> Bundle:
        def before_cell(**_: Any) -> None:
            if self.stopped.is_set():
                raise InterruptedError

        started, kernel = time.perf_counter(), self._start_kernel(name, n_threads)
        self.kernels.add(kernel)
        try:
            notebook = papermill.execute_notebook(
                source, None, given, kernel_name="python3", language="python", km=kernel,
                progress_bar=False, on_cell_start=before_cell,
                on_cell_executed=lambda **_: progress.update(),
            )  # fmt: skip
        except papermill.PapermillExecutionError as error:
            where = (
                "" if error.ename == "InputError" else f" in cell {error.exec_count}, {error.ename}"
            )
            raise InputError(f"{name} failed{where}: {error.evalue}") from None
        except DeadKernelError:
            raise InputError(
                f"{name} failed: its kernel died, perhaps for lack of memory."
            ) from None
        finally:
            self.kernels.discard(kernel)
            kernel.shutdown_kernel(now=True)
        if self.stopped.is_set():
            raise InterruptedError
        progress.write(f"{name} took {time.perf_counter() - started:.0f} s", sys.stderr)
        results = Bundle() if name == catalog.OVERVIEW else Bundle.load(self.scratch / name)
        results.entries.setdefault(name, {"files": []})
        results.files[f"notebooks/{name}.ipynb"] = _normalised(notebook)
        return results


def _source(name: str) -> Any:
    """The notebook without values that an earlier papermill run left in it."""
    notebook = nbformat.read(catalog.notebooks()[name], 4)
    notebook.cells = [cell for cell in notebook.cells if not _is_injected(cell)]
    return notebook


def _is_injected(cell: Any) -> bool:
    return "injected-parameters" in cell.metadata.get("tags", [])


def _normalised(notebook: Any) -> bytes:
    """Without times, versions and random ids, so that equal results are equal bytes."""
    metadata = {"kernelspec": _KERNELSPEC, "language_info": {"name": "python"}}
    notebook.metadata = nbformat.from_dict(metadata)
    for cell in notebook.cells:
        cell.metadata = {k: v for k, v in cell.metadata.items() if k in ("tags", "jupyter") and v}
        if _is_injected(cell):
            cell.id = "injected-parameters"
    return (nbformat.writes(notebook) + "\n").encode()
