import multiprocessing
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from wildflare.errors import ModelError
from wildflare.models.session import open_session, ort

ZEROS = {"x": np.zeros((3, 4, 5), dtype=np.float32)}


@pytest.fixture
def sigmoid(tmp_path):
    """A tiny graph that comes with ONNX Runtime."""
    return Path(shutil.copy(Path(ort.__file__).parent / "datasets/sigmoid.onnx", tmp_path))


@pytest.fixture
def broken_cuda(monkeypatch):
    """The GPU build, on a machine where CUDA does not start: it falls back to the CPU."""
    real = ort.InferenceSession
    monkeypatch.setattr(
        ort, "get_available_providers", lambda: ["CUDAExecutionProvider", "CPUExecutionProvider"]
    )
    monkeypatch.setattr(ort, "preload_dlls", lambda: None)
    monkeypatch.setattr(ort, "InferenceSession", lambda path, options, asked: real(path, options, asked[-1:]))


def test_threads_share_one_copy(sigmoid):
    with ThreadPoolExecutor(4) as pool:
        [session] = set(pool.map(open_session, [sigmoid] * 8))
        assert all((result == 0.5).all() for result in pool.map(session.run, [ZEROS] * 8))
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_a_short_text_gets_its_turn_between_the_windows_of_a_long_one(sigmoid, monkeypatch):
    monkeypatch.setenv("WILDFLARE_THREADS", "1")
    session, waiting, windows = open_session(sigmoid), None, 0
    with ThreadPoolExecutor(1) as pool:
        while windows < 50 and not (waiting and waiting.done()):
            with session.runtime():
                waiting = waiting or pool.submit(session.run, ZEROS)
                time.sleep(0.01)
            windows += 1
    assert windows < 25


@pytest.mark.filterwarnings("ignore:.*fork")
def test_runs_after_a_fork_even_while_the_parent_is_busy(sigmoid, monkeypatch):
    monkeypatch.setenv("WILDFLARE_THREADS", "2")
    session = open_session(sigmoid)
    child = multiprocessing.get_context("fork").Process(target=session.run, args=[ZEROS], daemon=True)
    with session._opening:
        child.start()
    child.join(10)
    assert child.exitcode == 0
    assert (session.run(ZEROS) == 0.5).all()


def test_cuda_without_the_gpu_build_names_the_cure(sigmoid, monkeypatch):
    monkeypatch.setattr(ort, "get_available_providers", lambda: ["CPUExecutionProvider"])
    monkeypatch.setenv("WILDFLARE_DEVICE", "cuda")
    with pytest.raises(ModelError, match="pip uninstall -y onnxruntime"):
        open_session(sigmoid)


@pytest.mark.usefixtures("broken_cuda")
def test_a_fall_back_to_the_cpu_is_never_silent(sigmoid):
    with pytest.raises(ModelError, match="CUDA did not start"):
        open_session(sigmoid, "cuda")
    with pytest.warns(RuntimeWarning, match="CUDA did not start"):
        assert open_session(sigmoid, "auto").provider == "CPUExecutionProvider"


def test_errors_name_the_cause(sigmoid, write, monkeypatch):
    with pytest.raises(ModelError, match=r"cannot open .*junk\.onnx"):
        open_session(write("junk.onnx", "not a graph"))
    with pytest.raises(ModelError, match="not a text encoder: it asks for x"):
        open_session(sigmoid).run_tokens([[1]])
    with pytest.raises(ModelError, match="cannot run"):
        open_session(sigmoid).run({"x": np.zeros(1)})
    monkeypatch.setenv("WILDFLARE_DEVICE", "gpu")
    with pytest.raises(ModelError, match="must be auto, cpu or cuda"):
        open_session(sigmoid)
