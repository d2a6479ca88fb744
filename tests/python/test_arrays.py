"""Every library's arrays, on each device that it has."""

import gc
from concurrent.futures import ThreadPoolExecutor

import kernelpipe as kp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from programs import halving, host, map_step, pipeline, wave, wave_by_numpy, wave_inputs


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int32", "int64"])
def test_a_result_is_of_the_arguments_library(put, rng, dtype):
    a, b = (rng.integers(-4, 5, shape).astype(dtype) for shape in ((13, 7), (7, 5)))
    c = kp.ops.matmul(put(a), put(b))
    assert type(c) is type(put(a)) and c.device == put(a).device
    assert host(c).dtype == dtype
    assert_array_equal(host(c), a @ b)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x.T,
        lambda x: x[1:],
        lambda x: x[::2, 3:],
        lambda x: x[:0],
        lambda x: x[2, 3],
        lambda x: x[:, 4],
    ],
    ids=["transposed", "misaligned", "strided", "empty", "scalar", "column"],
)
def test_any_layout_gives_the_same(put, rng, view):
    x = rng.random((9, 11), "float32")
    assert_array_equal(host(kp.ops.map({"x": view(put(x))}, expr="2*x + 1")), 2 * view(x) + 1)


@pytest.mark.parametrize("passes", [0, 1, 2, 31, 200])
def test_a_loop_changes_no_argument_and_no_earlier_result(put, rng, passes):
    run = wave(passes)
    cases = [wave_inputs(rng) for _ in range(3)]
    arguments = [{name: put(array) for name, array in case.items()} for case in cases]
    results = [run(**given) for given in arguments]
    del run
    gc.collect()
    for case, given, result in zip(cases, arguments, results):
        for name, array in case.items():
            assert_array_equal(host(given[name]), array)
        for name, expected in wave_by_numpy(passes, **case).items():
            assert_allclose(host(result[name]), expected, rtol=1e-9, atol=1e-9)


def test_outputs_that_share_a_value_are_arrays_of_their_own(put, rng):
    steps = [
        map_step("y", "x + 1"),
        {"op": "reshape", "in": "y", "out": "flat", "shape": [-1]},
        {"op": "slice", "in": "y", "out": "row", "index": "0"},
        {"assign": {"again": "y"}},
    ]
    x = rng.random((3, 64))
    got = pipeline(steps, outputs=("row", "flat", "x", "y", "again"))(x=put(x))
    for name, expected in dict(row=x[0] + 1, flat=x.ravel() + 1, x=x, y=x + 1, again=x + 1).items():
        assert_array_equal(host(got[name]), expected)


def test_numbers_go_with_arrays_on_any_device(put):
    scale = pipeline([map_step("y", "a * x + k")], ("a", "x", "k"))
    for a, k in (0.5, 1), (3.0, 2**40 + 1):
        y = scale(a=a, x=put(np.arange(5.0)), k=k)["y"]
        assert type(y) is type(put(np.ones(1)))
        assert_array_equal(host(y), a * np.arange(5.0) + k)


def test_while_gives_as_many_rows_as_it_made_passes(put):
    run = halving(50)
    for top, passes in (20.0, 5), (1.0, 0), (3.0, 2):
        got = run(x=put(np.array([top, 1.0])))
        assert_array_equal(host(got["seen"]), np.outer(0.5 ** np.arange(1, passes + 1), [top, 1]))


def test_a_failed_check_carries_the_results_and_is_then_forgotten(put):
    run = halving(2)
    with pytest.raises(kp.CheckError, match="`top > 1` still holds after all 2 passes") as caught:
        run(x=put(np.array([20.0])))
    assert host(caught.value.results["x"]) == [5]
    assert host(run(x=put(np.array([2.0])))["x"]) == [1]

    bounded = pipeline([map_step("y", "-x")], expect={"y": {"min": 0}})
    with pytest.raises(kp.CheckError, match="y is not as expected") as caught:
        bounded(x=put(np.array([3.0])))
    assert host(caught.value.results["y"]) == [-3]


def test_threads_share_a_pipeline(put, rng):
    run = wave(20)
    cases = [wave_inputs(rng, (30 + i % 2, 70)) for i in range(24)]

    def call(case):
        return host(run(**{name: put(array) for name, array in case.items()})["u"])

    with ThreadPoolExecutor(6) as pool:
        for case, got in zip(cases, pool.map(call, cases)):
            assert_allclose(got, wave_by_numpy(20, **case)["u"], atol=1e-10)


def test_the_device_can_be_overridden(put, rng):
    x = rng.random((5, 6))
    y = pipeline([map_step("y", "x + 1")], device="cpu")(x=put(x).T)["y"]
    assert y.device == put(x).device
    assert_array_equal(host(y), x.T + 1)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "complex64"])
def test_other_dtypes_are_refused_by_name(put, dtype):
    with pytest.raises(kp.PipelineError, match=f"'mask'.*{dtype}"):
        kp.ops.map({"mask": put(np.ones(3, dtype))}, expr="mask")


def test_numpy_as_people_have_it(rng):
    x = rng.random((6, 5))
    frozen = x.copy()
    frozen.flags.writeable = False
    packed = np.zeros(x.shape, [("tag", "u1"), ("x", "f8")])
    packed["x"] = x
    x.tofile("x.bin")
    mapped = np.memmap("x.bin", "f8", "r", shape=x.shape)
    for array in frozen, x.astype(">f8"), packed["x"], x.tolist(), mapped, x[::-1].copy()[::-1]:
        assert_array_equal(kp.ops.map(array, expr="-a"), -x)
    assert kp.ops.reduce(np.broadcast_to(2.0, (7, 9))) == 126
    for wrong, cause in (
        ("text", "not numbers"),
        (None, "not numbers"),
        (np.ma.array([1.0]), "mask"),
    ):
        with pytest.raises(kp.PipelineError, match=f"'a' cannot be used.*{cause}"):
            kp.ops.map(wrong, expr="a")
    with pytest.raises(kp.PipelineError, match="9 axes"):
        kp.ops.map(np.ones((1,) * 9), expr="a")


def test_bfloat16_in_numpy():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    y = kp.ops.map(np.arange(6).astype(bfloat16)[::2], expr="a * 0.5")
    assert y.dtype == bfloat16 and y.tolist() == [0, 1, 2]


def test_the_cpu_takes_arrays_at_any_offset(rng):
    def shifted(*shape):
        array = np.empty(np.prod(shape) + 1, "float32")[1:].reshape(shape)
        array[...] = rng.integers(-3, 4, shape)
        return array

    a, b = shifted(301, 403), shifted(403, 305)
    assert_array_equal(kp.ops.matmul(a, b), a @ b)
    assert kp.ops.dot(a, a) == (a * a).sum()
    assert_array_equal(kp.ops.reduce(a, axis=0), a.sum(0))
    assert_array_equal(
        kp.ops.stencil(a, weights=[[0, 1, 2]], boundary="wrap"), a + 2 * np.roll(a, -1, 1)
    )
    assert_array_equal(kp.ops.matmul(a, b, impl="reference"), a @ b)
