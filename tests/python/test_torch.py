"""PyTorch's streams, graphs and compiler, and kernels written in Triton and CuPy."""

import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import kernelpipe as kp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from programs import halving, host, map_step, pipeline, wave, wave_by_numpy, wave_inputs

torch = pytest.importorskip("torch")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param


def test_tensors_with_no_plain_data_are_refused_by_name():
    x = torch.ones(3)
    for tensor, words in (
        (x.clone().requires_grad_(), "requires grad"),
        (x.to("meta"), "meta"),
        (x.to_sparse(), ""),
    ):
        with pytest.raises(kp.PipelineError, match=f"'weight' cannot be used.*{words}"):
            kp.ops.dot({"x": x, "weight": tensor})


def test_a_repeated_call_sees_what_has_changed(device):
    x = torch.arange(4.0, device=device).reshape(2, 2)
    negated = torch.complex(x, x).conj().imag
    for tensor in x, x, x.T, negated, x.double(), x[0], x, x.expand(3, 2, 2), x:
        assert torch.equal(kp.ops.map(tensor, expr="2*a"), 2 * tensor)
    with pytest.raises(kp.PipelineError, match="requires grad"):
        kp.ops.map(x.clone().requires_grad_(), expr="2*a")
    minus = pipeline([map_step("y", "x - k")], ("x", "k"))
    assert torch.equal(minus(x=x, k=2 * x)["y"], -x) and torch.equal(minus(k=x, x=2 * x)["y"], x)


def test_lazy_negation_and_bfloat16(device):
    x = torch.arange(4.0, device=device)
    assert kp.ops.map(torch.complex(x, x).conj().imag, expr="a").tolist() == [0, -1, -2, -3]
    assert torch.equal(kp.ops.map(x.bfloat16(), expr="a / 2"), x.bfloat16() / 2)


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_torch_compile_makes_one_graph(device, backend):
    if (backend, device) == ("inductor", "cpu"):
        backend = "eager"  # Inductor would need a C++ compiler
    torch.compiler.reset()
    shifted = pipeline([map_step("y", "x + k"), map_step("z", "-x")], ("x", "k"), ("y", "z"))

    @torch.compile(fullgraph=True, backend=backend)
    def model(a, alpha):
        results = shifted(x=kp.ops.matmul(a * 2, a.T, alpha=alpha), k=1.5)
        return kp.ops.reduce({"s": results["y"] - results["z"]}, axis=[0]) + 1

    for rows, alpha in (5, 2.0), (7, 2.0), (7, 0.5), (9, 0.25):
        a = torch.randint(-3, 4, (rows, 3), device=device).float()
        assert torch.equal(model(a, alpha), (4 * alpha * a @ a.T + 1.5).sum(0) + 1)


def test_the_first_call_of_all_may_be_compiled():
    script = """
import torch, kernelpipe as kp
square = torch.compile(lambda x: kp.ops.dot(x, x), fullgraph=True, backend="aot_eager")
assert square(torch.ones(5)) == 5
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_arrays_on_two_devices_are_an_error(gpu):
    with pytest.raises(kp.PipelineError, match="'a' is on cuda:0, but 'b' is on cpu"):
        kp.ops.dot(torch.ones(3, device="cuda"), np.ones(3, "float32"))


def test_host_arrays_can_run_on_a_gpu(gpu, rng):
    case = wave_inputs(rng)
    got = wave(9, device="cuda")(**{**case, "u": np.asfortranarray(case["u"])})
    assert_allclose(got["u"], wave_by_numpy(9, **case)["u"], atol=1e-12)


def keep_busy():
    torch.cuda._sleep(400_000_000)


def test_work_is_queued_on_the_current_stream_and_not_waited_for(gpu, rng):
    run, case = wave(30), wave_inputs(rng)
    with torch.cuda.stream(torch.cuda.Stream()):
        given = {name: torch.tensor(array, device="cuda") for name, array in case.items()}
        run(**given)
        given["u"].mul_(1)
        keep_busy()
        given["u"].mul_(2)
        result = run(**given)["u"]
        assert not torch.cuda.current_stream().query()
        assert_allclose(
            host(result), wave_by_numpy(30, **case | {"u": 2 * case["u"]})["u"], atol=1e-10
        )


def test_another_librarys_array_is_waited_for(gpu):
    cupy = pytest.importorskip("cupy")
    x = torch.ones(1000, device="cuda")
    stream = torch.cuda.Stream()
    with cupy.cuda.Stream(non_blocking=True), torch.cuda.stream(stream):
        y = cupy.ones(1000, "float32")
        kp.ops.dot(y, x)
        x.mul_(1)
        keep_busy()
        x.mul_(2)
        assert kp.ops.dot(y, x).get() == 2000


@pytest.mark.parametrize("axis", [None, 0], ids=["mailboxes", "counters"])
def test_two_streams_run_one_reduction_at_once(gpu, axis):
    def totals(value):
        with torch.cuda.stream(torch.cuda.Stream()):
            x = torch.full((1 << 14, 8), value, device="cuda")
            kp.ops.reduce(x, axis=axis)
            keep_busy()  # so that both queues are full when they start
            return host(torch.stack([kp.ops.reduce(x, axis=axis).sum() for _ in range(300)]))

    with ThreadPoolExecutor(2) as pool:
        for value, got in zip((1.0, 3.0), pool.map(totals, (1.0, 3.0))):
            assert (got == value * 8 * (1 << 14)).all()


@pytest.mark.parametrize(("passes", "fuse"), [(5, True), (1001, True), (1001, False)])
def test_a_cuda_graph_outlives_the_pipeline(gpu, rng, passes, fuse):
    run = wave(passes, fuse=fuse)
    given = {name: torch.tensor(array, device="cuda") for name, array in wave_inputs(rng).items()}

    def work():
        u = run(**given)["u"]
        return kp.ops.map({"s": kp.ops.matmul(u.T, u), "k": 0.5}, expr="k * s")

    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = work()
    run = None
    gc.collect()
    for _ in range(2):
        case = wave_inputs(rng) | {"speed": np.zeros((37, 53))}
        for name, array in case.items():
            given[name].copy_(torch.from_numpy(array))
        graph.replay()
        u = wave_by_numpy(passes, **case)["u"]
        assert_allclose(host(result), 0.5 * u.T @ u, rtol=1e-6, atol=1e-6)


@pytest.mark.filterwarnings("ignore:The CUDA Graph is empty")
def test_a_call_that_waits_cannot_be_captured(gpu):
    run, x = halving(9), torch.ones(3, device="cuda")
    run(x=x)
    with (
        torch.cuda.graph(torch.cuda.CUDAGraph()),
        pytest.raises(kp.PipelineError, match="captured"),
    ):
        run(x=x)


def test_a_loop_writes_large_results_in_place(gpu, rng):
    case = wave_inputs(rng, (1500, 1502))
    given = {name: torch.tensor(array, device="cuda") for name, array in case.items()}
    for fuse in True, False:
        run = wave(5, fuse=fuse)
        for result in [run(**given) for _ in range(3)]:
            for name, expected in wave_by_numpy(5, **case).items():
                assert_allclose(host(result[name]), expected, atol=1e-12)


def test_gpu_memory_goes_with_the_pipeline(gpu):
    x = torch.ones(4096, 4096, device="cuda")
    run = pipeline([{"op": "matmul", "in": ["x", "x"], "out": "y"}])  # which needs a workspace
    run(x=x)
    held = torch.cuda.mem_get_info()[0]
    del run
    assert torch.cuda.mem_get_info()[0] >= held + 2 * x.nbytes


def test_a_triton_kernel_conforms_and_races(gpu):
    pytest.importorskip("triton")
    from triton_dot import partial_sums

    def dot(a, b, *, out):
        sums = torch.zeros(a.numel() // 1024 + 1, dtype=torch.float64, device=a.device)
        partial_sums[(len(sums),)](a, b, sums, a.numel(), 1024)
        out.copy_(sums.sum())

    kp.implementation("dot", name="triton", device="cuda", dtypes=[torch.float32])(dot)
    report = kp.conformance("dot", impl="triton")
    assert report.passed, report
    x = torch.ones(1 << 20, device="cuda")
    assert kp.ops.dot(x, x, impl="triton") == 1 << 20
    race = pipeline([{"op": "dot", "in": ["x", "x"], "out": "y"}]).bench(x=x)
    assert race.passed and {"triton", "tuned"} <= {
        result["impl"] for result in race.json["steps"][0]["results"]
    }


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_cupy_function_conforms(gpu):
    pytest.importorskip("cupy")

    @kp.implementation("dot", device="cuda", library="cupy")
    def in_cupy(a, b, *, out):
        out[...] = (a.astype("f8" if a.dtype.kind == "f" else "i8") * b).sum()

    report = kp.conformance("dot", impl="in_cupy")
    assert report.passed, report
