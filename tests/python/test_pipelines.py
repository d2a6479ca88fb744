"""Pipelines from files and dicts, their reports, and what goes wrong."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import kernelpipe as kp
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from programs import map_step, pipeline

SCALE = """\
params: {by: 2, name: y}
inputs:
  x: {shape: [3], fill: 1, dtype: float32}
  offset: offset.npy
  gain: 1
steps: [{op: map, out: y, expr: gain * $by * x + offset}]
outputs: {y: $name.npy}
"""


@pytest.fixture
def scale():
    Path("model").mkdir()
    Path("model/scale.yaml").write_text(SCALE)
    np.save("model/offset.npy", np.float32(10))
    return Path("model/scale.yaml")


def command(*words):
    return subprocess.run(
        [sys.executable, "-m", "kernelpipe", *map(str, words)], capture_output=True, text=True
    )


def test_arrays_replace_inputs_and_no_output_is_written(scale, monkeypatch):
    run = kp.Pipeline(scale, params={"by": np.float32(3)}, device="cpu")
    monkeypatch.chdir("model")
    assert_array_equal(run()["y"], [13, 13, 13])
    assert_array_equal(run(x=np.arange(2, dtype="float32"), gain=2)["y"], [10, 16])
    assert not list(Path("..").rglob("y.npy"))


def test_mistakes_have_the_commands_text(scale):
    Path("bad.yaml").write_text("inputs: {x: 1}\nsteps: [{op: mapp, in: x, out: y}]\n")
    with pytest.raises(kp.PipelineError) as caught:
        kp.Pipeline("bad.yaml", device="cpu")()
    assert str(caught.value) == command("run", "bad.yaml", "--device=cpu").stderr.rstrip()

    for mistake, words in [
        (lambda: kp.Pipeline("absent.yaml"), "cannot open"),
        (lambda: kp.Pipeline(scale, {"bye": 1}), "did you mean 'by'"),
        (lambda: kp.Pipeline(scale, {"by": object()}), "cannot hold"),
        (lambda: kp.Pipeline(scale)(xx=np.ones(3)), "no input 'xx'"),
        (lambda: kp.Pipeline(scale)(x=np.ones(3)), "written as float32, but the array is float64"),
        (lambda: kp.Pipeline(scale, device="tpu")(), "unknown device"),
        (lambda: pipeline([map_step("y", "x")], device="cpu")(), "'x' is `given`"),
        (lambda: kp.ops.matmul(np.ones((2, 3)), np.ones((5, 2))), r"\[5, 2\]"),
        (lambda: kp.ops.matmul(np.ones(2)), "2 to 3 input"),
        (lambda: kp.ops.dot(np.ones(2), np.ones(2), alpha=1), "alpha"),
        (lambda: kp.ops.dot(np.ones(2), np.ones(2), out=np.ones(())), "no `out`"),
        (lambda: kp.ops.matmull, "did you mean 'matmul'"),
    ]:
        with pytest.raises(kp.PipelineError, match=words):
            mistake()
    with pytest.raises(kp.DeviceError, match="no CUDA device"):
        kp.Pipeline(scale, device="cuda:99")()


def test_parameters_are_pythons_own_values():
    x = np.arange(2000.0)
    assert kp.ops.map(x, expr="a", dtype=np.int32).dtype == np.int32
    assert kp.ops.map(x, expr="a", dtype=np.dtype("float32")).dtype == np.float32
    assert kp.ops.map(x, expr="shift(a, 1)", cval=-np.inf)[-1] == -np.inf
    assert kp.ops.reshape(x, shape=(2, -1)).shape == (2, 1000)
    assert kp.ops.reduce(x, axis=None) == x.sum()
    # These two print alike.
    for column in 16, 17:
        weights = np.zeros((33, 33))
        weights[16, column] = 1
        got = kp.ops.stencil(x.reshape(40, 50), weights=weights, boundary="wrap")
        assert_array_equal(got, np.roll(x.reshape(40, 50), 16 - column, 1))


def test_a_note_is_a_warning_given_once_at_the_caller():
    with pytest.warns(kp.Note, match="float16") as caught:
        for _ in range(3):
            kp.ops.map(np.ones(5000, "float16"), expr="a + index(0)")
    assert [warning.filename for warning in caught] == [__file__]


def test_save_writes_frames_and_prints_through_python(capsys):
    steps = [map_step("x", "x + 1"), {"every": 2, "steps": [{"save": {"x": ["all.npy", "print"]}}]}]
    run = pipeline([{"repeat": 4, "steps": steps}], outputs=["x"], output_dir="frames")
    for start in 0, 10:
        run(x=np.array([start]))
        assert np.load("frames/all.npy").tolist() == [[start + 2], [start + 4]]
        assert capsys.readouterr().out == f"x = [{start + 2}]\nx = [{start + 4}]\n"


def test_a_failed_save_stops_the_run():
    Path("taken").touch()
    steps = [map_step("x", "x + 1"), {"save": {"x": "taken/%d.npy"}}]
    with pytest.raises(kp.DeviceError, match="taken"):
        pipeline([{"repeat": 10**12, "steps": steps}], outputs=["x"])(x=np.zeros(1))


def test_reports_are_the_commands(scale):
    run = kp.Pipeline(scale, device="cpu")
    plan = json.loads(command("check", scale, "--device=cpu", "--json").stdout)["pipelines"][0]
    assert run.check().json["pipelines"][0]["steps"] == plan["steps"]
    assert "float32[7]" in str(run.check(x=np.ones(7, "float32")))

    report = run.bench(x=np.ones(14, "float32")[::2])
    theirs = json.loads(command("bench", scale, "--device=cpu", "--json").stdout)
    assert report.passed and report.json.keys() == theirs.keys() and report.json["total_ms"] > 0
    assert "float32[7]" in report.text and "<svg" in report.html
    assert run.bench({"whole": True}).json["steps"] == []


def test_a_users_text_stays_text_in_a_notebook():
    Path("<b>.yaml").write_text("description: <script>\ninputs: {x: 1}\noutputs: [x]")
    run = kp.Pipeline("<b>.yaml", device="cpu")
    for report in run.check(), run.bench():
        assert "<b>" not in report._repr_html_() and "<script>" not in report._repr_html_()


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize("header", [{}, {"while": "x > 0"}], ids=["counted", "while"])
def test_ctrl_c_raises_and_the_pipeline_lives_on(request, device, header):
    if device == "cuda":
        request.getfixturevalue("gpu")
    loop = {"repeat": 10**12, **header, "steps": [map_step("x", "x + 1")]}
    run = pipeline([loop], outputs=["x"], device=device)
    for _ in range(2):
        threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()  # needs the GIL released
        start = time.monotonic()
        with pytest.raises(KeyboardInterrupt):
            run(x=1.0)
        assert time.monotonic() - start < 10
    if header:
        assert run(x=-1.0)["x"] == -1


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")


def test_memory_does_not_grow_with_calls_or_shapes():
    def work(first):
        x = np.ones(8)
        for _ in range(20_000):
            kp.ops.dot(x, x)
        for size in range(first, first + 600):
            kp.ops.dot(np.ones(size), np.ones(size))

    work(1)
    before = resident_bytes()
    work(1000)
    assert resident_bytes() - before < 1 << 20


def test_the_library_leaves_the_process_as_it_was():
    script = """
import ctypes, re, sys
def state():
    variables = ctypes.POINTER(ctypes.c_char_p).in_dll(ctypes.CDLL(None), "environ")
    text = open("/proc/self/status").read()
    # The C library takes two signals for itself when a first thread starts.
    masks = [int(mask, 16) & 0x7FFFFFFF for mask in re.findall(r"Sig(?:Ign|Cgt):\\s(.*)", text)]
    return list(iter(iter(variables).__next__, None)), masks
import numpy
before = state()
import kernelpipe as kp
kp.ops.matmul(numpy.ones((400, 400)), numpy.ones((400, 400)))
sys.exit(state() != before or "torch" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_notebook_runs(checkout, monkeypatch):
    monkeypatch.chdir(checkout / "examples")
    cells = json.loads(Path("tour.ipynb").read_text())["cells"]
    names = {}
    for cell in cells:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["verdict"].passed
