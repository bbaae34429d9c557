import cProfile
import shutil
import textwrap
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("fuzz", settings.get_profile("seeded"), derandomize=False, max_examples=3000)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked `full`")


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs onnxruntime-gpu and an NVIDIA GPU, and is skipped without")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        from wildflare.models.session import wants_cuda

        if not (shutil.which("nvidia-smi") and wants_cuda("auto")):
            pytest.skip("needs onnxruntime-gpu and an NVIDIA GPU")
    if item.get_closest_marker("full") and not item.config.getoption("--full"):
        pytest.skip("needs torch, an outside program or the data sets: run `make test-full`")


@pytest.fixture(autouse=True)
def _private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("WILDFLARE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def write(tmp_path):
    """write(name, text) saves a file in the test's folder and returns its path."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    return write


@pytest.fixture
def calls_in():
    """calls_in(work) counts the function calls that it makes. Unlike time, load cannot change that."""

    def calls_in(work):
        with cProfile.Profile() as profile:
            work()
        return sum(entry.callcount for entry in profile.getstats())

    return calls_in


@pytest.fixture
def guard_for(write):
    """guard_for(yaml, *plugins) loads a policy that lies beside the files that `write` saves."""
    from wildflare import Guard

    def guard_for(policy, *plugins):
        return Guard.load(write("policy.yaml", "version: 1\n" + textwrap.dedent(policy)), plugins=plugins)

    return guard_for


@pytest.fixture
def tiny_llama(tmp_path):
    """tiny_llama(precision) copies a tiny random decoder into the test's folder, and returns its path."""

    def tiny_llama(precision="fp32", name="tiny"):
        return Path(shutil.copytree(Path(__file__).parent / "tiny_llama" / precision, tmp_path / name))

    return tiny_llama
