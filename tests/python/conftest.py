import os
import tempfile
from pathlib import Path

import numpy as np
import pytest

# Tests neither read nor write the user's compiled kernels and tuning records.
cache = tempfile.TemporaryDirectory()
os.environ.setdefault("KERNELPIPE_CACHE_DIR", cache.name)
os.environ.pop("KERNELPIPE_PLUGIN_PATH", None)
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import kernelpipe as kp  # noqa: E402


def has_gpu():
    try:
        kp.Pipeline({"inputs": {"x": 1}, "outputs": ["x"]}, device="cuda")()
    except kp.DeviceError:
        return False
    return True


@pytest.fixture(scope="session")
def gpu():
    if has_gpu():
        return
    if os.environ.get("KERNELPIPE_REQUIRE_GPU"):
        pytest.fail("no GPU, and one is required")
    pytest.skip("no GPU")


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def checkout():
    return Path(__file__).parents[2]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["numpy", "torch", "jax", "torch-cuda", "jax-cuda", "cupy-cuda"])
def put(request):
    """Makes one library's array from NumPy's."""
    name, _, device = request.param.partition("-")
    if device:
        request.getfixturevalue("gpu")
    library = pytest.importorskip(name)
    if name == "torch":
        return lambda array: library.from_numpy(np.array(array)).to(device or "cpu")
    if name != "jax":
        return library.array

    def to_jax(array):
        with library.enable_x64(True):
            return library.device_put(np.array(array), library.devices(device or "cpu")[0])

    return to_jax
