"""Plugins, and Python functions as implementations."""

import shutil
from pathlib import Path

import kernelpipe as kp
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from programs import pipeline


def exact_dot(a, b, *, out):
    out[...] = (a.astype("f8" if a.dtype.kind == "f" else "i8") * b).sum()


def test_conformance_tells_right_from_wrong():
    @kp.implementation("dot")
    def short(a, b, *, out):
        exact_dot(a.ravel()[1:], b.ravel()[1:], out=out)

    kp.implementation("dot", name="exact")(exact_dot)
    assert kp.conformance("dot", impl="exact").passed
    report = kp.conformance("dot", impl="short")
    assert not report.passed and "differs from the reference" in report.text
    assert "impl: short" in report.json["results"][0]["pipeline"]
    with pytest.raises(kp.PipelineError, match="did you mean 'exact'"):
        kp.conformance("dot", impl="exakt")


def test_it_is_offered_only_what_it_understands():
    @kp.implementation("matmul", dtypes=[np.float64], supports=lambda a, b: len(a.shape) == 2)
    def scaled(a, b, *, out, alpha):
        out[...] = alpha * (a @ b)

    a = np.arange(4.0).reshape(2, 2)
    assert_array_equal(kp.ops.matmul(a, a, impl="scaled", alpha=0.5), a @ a / 2)
    for arrays, parameters, refusal in [
        ((a, a), {"transpose_a": True}, "does not understand `transpose_a`"),
        ((a, a, a), {}, "does not take 3 inputs"),
        ((a[0], a), {}, "declines"),
        ((a.astype("f4"),) * 2, {}, "does not take float32"),
    ]:
        with pytest.raises(kp.PipelineError, match=refusal):
            kp.ops.matmul(*arrays, impl="scaled", **parameters)


def test_a_new_definition_replaces_the_old():
    for value in 1, 2:
        kp.implementation("dot", name="constant")(lambda a, b, v=value, *, out: out.fill(v))
        assert kp.ops.dot(np.ones(3), np.ones(3), impl="constant") == value


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda a, b, *, out: 1 / 0, "ZeroDivisionError"),
        (lambda a, b, *, out: a.fill(0), "read-only"),
        (lambda a, b, *, out: a * b, "must write its result to `out`"),
    ],
)
def test_a_function_that_fails_is_an_exception(function, words):
    kp.implementation("dot", name="broken")(function)
    x = np.ones(3)
    with pytest.raises(kp.DeviceError, match=words):
        kp.ops.dot(x, x, impl="broken")
    assert kp.ops.dot(x, x) == 3
    race = pipeline([{"op": "dot", "in": ["x", "x"], "out": "y"}]).bench(x=x)
    assert not race.passed and words in race.text and race.json["total_ms"] > 0


def test_ctrl_c_passes_through_a_function():
    @kp.implementation("dot", dtypes=["int32", "int64"])
    def stopped(a, b, *, out):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        kp.ops.dot([1], [1], impl="stopped")
    with pytest.raises(KeyboardInterrupt):
        kp.conformance("dot", impl="stopped")


def test_a_bad_declaration_is_refused():
    for options, function, words in [
        ({"name": "cpu"}, exact_dot, "already has a 'cpu'"),
        ({"name": "a b"}, exact_dot, "invalid name"),
        ({"library": "jax"}, exact_dot, "numpy or torch"),
        ({"name": "x"}, lambda a, b: 0, "`out`"),
        ({"name": "x"}, lambda a, b, *, out, alpha: 0, "no parameter 'alpha'"),
    ]:
        with pytest.raises(kp.PipelineError, match=words):
            kp.implementation("dot", **options)(function)


def test_auto_takes_a_function_only_after_tune():
    # For so wide a window, an FFT is far quicker than sums.
    @kp.implementation("correlate", dtypes=["float64"])
    def by_fft(u, weights, *, out, boundary):
        kernel = np.roll(np.pad(weights, (0, len(u) - len(weights))), -(len(weights) // 2))
        out[...] = np.fft.irfft(np.fft.rfft(u) * np.fft.rfft(kernel).conj(), len(u))

    step = {"op": "correlate", "in": ["u", "w"], "out": "y", "boundary": "wrap"}
    run = pipeline([step], ("u", "w"))
    arrays = {"u": np.ones(1 << 15), "w": np.ones(1 << 14)}

    def chosen():
        return run.check(**arrays).json["pipelines"][0]["steps"][0]["impl"]

    assert chosen() == "cpu"
    assert "by_fft" in [
        result["impl"] for result in run.bench(**arrays).json["steps"][0]["results"]
    ]
    assert run.tune(**arrays).json["steps"][0]["impl"] == "by_fft"
    assert chosen() == "by_fft"


@pytest.fixture
def test_plugins():
    folder = Path(kp.cmake_prefix_path, "bin").resolve().with_name("test_plugins")
    if not folder.exists():
        pytest.skip("the test plugins are only in a build tree")
    return folder


def test_a_plugin_of_the_first_release_loads(test_plugins):
    before = set(dir(kp.ops))
    library = shutil.copy(test_plugins / "frozen/libfrozen_1_0.so", ".")
    kp.load_plugin(library)
    kp.load_plugin(library)
    (name,) = set(dir(kp.ops)) - before
    assert kp.conformance(name, device="cpu").passed

    Path(library).touch()
    with pytest.raises(kp.PipelineError, match="has changed since it was loaded"):
        kp.load_plugin(library)


@pytest.mark.parametrize(
    ("name", "words"),
    [("load_throws", "while loading"), ("entry_throws", "threw"), ("wrong_abi", "ABI")],
)
def test_a_plugin_that_cannot_load_is_an_exception(test_plugins, name, words):
    with pytest.raises(kp.PipelineError, match=words):
        kp.load_plugin(test_plugins.parent / f"lib/faulty/libfaulty_{name}.so")
