"""Runs an ONNX graph: one copy in a process, on any thread, before and after a fork."""

from __future__ import annotations

import ctypes
import os
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from threading import Lock, Semaphore
from typing import Any, cast, get_args

import numpy as np
from numpy.typing import NDArray

from wildflare.errors import ModelError
from wildflare.models._shared import Shared, after_fork
from wildflare.models.batching import Batcher, Rows, fitting_on_gpu, padded
from wildflare.models.conversion import converted
from wildflare.models.folder import ModelFolder
from wildflare.models.threads import thread_count
from wildflare.plugin.options import Device as Device

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import

import onnxruntime

ort = onnxruntime  # other modules take it from here, so that telemetry is off

type _Call = tuple[Rows, Rows]
"""Token ids, and their segments."""

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_NO_GPU_BUILD = (
    "this onnxruntime has no CUDA: run `pip uninstall -y onnxruntime onnxruntime-gpu`, "
    "then `pip install 'onnxruntime-gpu[cuda,cudnn]'`"
)
_NO_CUDA = "CUDA did not start: check `nvidia-smi`, and run `pip install 'onnxruntime-gpu[cuda,cudnn]'`"
_NOT_FOR_CUDA = "is made for CPUs: for `device: cuda`, use a float model, or export with `--precision fp16`"
# A graph lists its operators ahead of its weights.
_OPERATOR_BYTES = 2 << 20
_FATAL_ONLY = 4


class Session:
    """An ONNX graph, ready to run. Get one from `open_session`."""

    def __init__(self, path: Path, device: Device, threads: int | None = None) -> None:
        self.path = path
        self._threads = threads
        with path.open("rb") as file:
            operators = file.read(_OPERATOR_BYTES)
        self.precision: str | None = (
            ModelFolder(path.parent).settings("config.json").get("wildflare_precision")
        )
        """That of a decoder which `wildflare export` wrote."""
        self.quantised = b"DynamicQuantize" in operators
        """Whether it is int8. Its results then move with padding and batch, so run texts one by one."""
        # CUDA lacks most int8 operators, so such a graph would be copied to and fro. Its fused
        # attention, which our decoders use, takes only fp16.
        self.cpu_only = (
            self.quantised or b"MatMulInteger" in operators or self.precision not in (None, "fp16")
        )
        self._asked: Device = "cpu" if self.cpu_only else device
        self._is_decoder = bool(self.precision) or b"past_key_values" in operators
        self._renew_locks()
        self._runtime = self._open()
        self.inputs: dict[str, str] = {node.name: node.type for node in self._runtime.get_inputs()}
        self.shapes: dict[str, list[Any]] = {
            node.name: node.shape for node in (*self._runtime.get_inputs(), *self._runtime.get_outputs())
        }
        self.provider: str = self._runtime.get_providers()[0]
        self.device = "cuda" if self.provider == _CUDA else "cpu"
        """Where it really runs."""
        self.batches = self.device == "cuda" and "attention_mask" in self.inputs
        """Whether requests share runs. On a CPU that gains little, and would move int8 results."""

    def run(self, feeds: Mapping[str, NDArray[Any]]) -> NDArray[np.float32]:
        """The graph's first output."""
        with self.runtime() as runtime:
            return np.asarray(runtime.run(None, feeds)[0], dtype=np.float32)

    def run_tokens(self, rows: Rows, pad_id: int = 0, segments: Rows = ()) -> NDArray[np.float32]:
        """The first output of a text encoder, for a batch of token ids that is padded and masked here.

        On a GPU, calls that are made at the same time share a run.
        """
        if not self.batches:
            return self._run_padded(rows, pad_id, segments)
        call = rows, segments or [()] * len(rows)
        return self._batcher.run(call, lambda calls: self._run_together(calls, pad_id))

    @contextmanager
    def runtime(self) -> Iterator[Any]:
        """ONNX Runtime's own session, for one run."""
        with self._opening:
            runtime = self._runtime = self._runtime or self._open()
        # Whoever waits holds the queue, or a long text would take its place straight back for each window.
        with self._queue:
            self._running.acquire()
        try:
            yield runtime
        except Exception as error:  # onnxruntime's errors share no base class
            raise ModelError(f"cannot run {self.path}: {_first_line(error)}") from error
        finally:
            self._running.release()

    def _run_together(self, calls: Sequence[_Call], pad_id: int) -> dict[int, NDArray[np.float32]]:
        tokens, segments = zip(*calls[: fitting_on_gpu([rows for rows, _ in calls])], strict=True)
        output = self._run_padded([*chain(*tokens)], pad_id, [*chain(*segments)])
        parts = np.split(output, np.cumsum([len(rows) for rows in tokens]))
        # An output for each token is cut back to its caller's width.
        return {
            at: parts[at][:, : max(map(len, rows))] if output.ndim > 2 else parts[at]
            for at, rows in enumerate(tokens)
        }

    def _run_padded(self, rows: Rows, pad_id: int, segments: Rows) -> NDArray[np.float32]:
        ids, mask = padded(rows, pad_id)
        types = np.zeros_like(ids)
        for at, row in enumerate(segments):
            types[at, : len(row)] = row
        feeds = {"input_ids": ids, "attention_mask": mask, "token_type_ids": types}
        if unknown := self.inputs.keys() - feeds.keys():
            raise ModelError(f"{self.path} is not a text encoder: it asks for {', '.join(sorted(unknown))}")
        return self.run(
            {
                name: feeds[name].astype(np.int32) if kind == "tensor(int32)" else feeds[name]
                for name, kind in self.inputs.items()
            }
        )

    def _open(self) -> Any:
        use_cuda = wants_cuda(self._asked)
        options = _options(self._threads or thread_count(), self._is_decoder)
        try:
            if use_cuda:
                with redirect_stdout(sys.stderr):  # both print why CUDA did not start
                    ort.preload_dlls()  # finds CUDA libraries that pip installed
                    runtime = ort.InferenceSession(self.path, options, [_CUDA, _CPU])
            else:
                runtime = ort.InferenceSession(self.path, options, [_CPU])
        except Exception as error:
            raise ModelError(f"cannot open {self.path}: {_first_line(error)}") from error
        runtime.disable_fallback()
        if use_cuda and _CUDA not in runtime.get_providers():
            if self._asked == "cuda":
                raise ModelError(_NO_CUDA)
            warnings.warn(f"{self.path} runs on the CPU, as {_NO_CUDA}", RuntimeWarning, stacklevel=2)
        return runtime

    def _renew_locks(self) -> None:
        self._opening = Lock()
        self._batcher = Batcher[_Call, NDArray[np.float32]]()
        # Each run has buffers of its own, so runs beyond the CPUs would add memory and no speed.
        self._running = Semaphore(thread_count())
        self._queue = Lock()

    def _abandon(self) -> None:
        """Leave the parent's runtime unused and unfreed: both would wait for threads that are gone."""
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._runtime))
        self._runtime = None
        self._renew_locks()


_sessions = Shared[Session]()


def open_session(path: Path, device: Device = "auto", threads_per_run: int | None = None) -> Session:
    """The process's one session for an ONNX file. `WILDFLARE_DEVICE` says what `auto` means."""
    chosen = _chosen(device)
    try:
        session = _sessions.get(
            path, (chosen, threads_per_run), lambda: Session(path, chosen, threads_per_run)
        )
    except OSError as error:
        raise ModelError(f"cannot open {path}: {error.strerror}") from error
    if session.cpu_only and device == "cuda":
        raise ModelError(f"{path} {_NOT_FOR_CUDA}")
    return session


def open_model(folder: ModelFolder, device: Device = "auto", threads_per_run: int | None = None) -> Session:
    """The session for a model's graph. A BERT in safetensors gets the graph that suits the device."""
    if not (weights := folder.bert):
        return open_session(folder.graph, device, threads_per_run)
    graph = partial(converted, folder.settings("config.json"), weights, int8=not wants_cuda(device))
    cached = graph()
    try:
        return open_session(cached, device, threads_per_run)
    except ModelError:
        with suppress(OSError):
            cached.unlink()  # It may be damaged, and can be made again.
        return open_session(graph(), device, threads_per_run)


def wants_cuda(device: Device) -> bool:
    """Whether a model that can run on a GPU is to try."""
    chosen, has_cuda = _chosen(device), _CUDA in ort.get_available_providers()
    if chosen == "cuda" and not has_cuda:
        raise ModelError(_NO_GPU_BUILD)
    return has_cuda and chosen != "cpu"


def _chosen(device: Device) -> Device:
    chosen = (os.environ.get("WILDFLARE_DEVICE") or device) if device == "auto" else device
    if chosen not in get_args(Device):
        raise ModelError(f"the device (WILDFLARE_DEVICE) must be auto, cpu or cuda, not '{chosen}'")
    return cast(Device, chosen)


@after_fork
def _abandon_sessions() -> None:
    for session in _sessions.all():
        session._abandon()


def _options(threads: int, is_decoder: bool) -> Any:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    # A decoder's run is hundreds of short steps, too short to wake the threads for. They sleep between runs.
    options.add_session_config_entry("session.intra_op.allow_spinning", "1" if is_decoder else "0")
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if is_decoder:  # its weights use all eight bits, which would saturate on an x86 CPU without VNNI
        options.add_session_config_entry("session.x64quantprecision", "1")
    # An arena keeps for good all that its largest run needed. A decoder's runs are bounded, and without one
    # they spend a third of their time on fresh pages.
    options.enable_cpu_mem_arena = is_decoder
    options.enable_mem_pattern = False
    options.log_severity_level = _FATAL_ONLY  # errors are raised, and need not be printed too
    return options


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
