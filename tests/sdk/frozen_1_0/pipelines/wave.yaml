# A pulse spreads from the centre, reflects off faster rock 16 cells below, and is focused by a
# slow lens above. A receiver 10 cells to the right records the pressure at every step.
description: A 2-D acoustic wave with a source and a receiver
params:
  n: 512
  steps: 520
  middle: $n // 2
  sharpness: pi / 24  # of the Ricker pulse, whose period is 24 steps
x-test: {n: 96, steps: 110}
inputs:
  u: {shape: [$n, $n], fill: 0}
steps:
  - op: map
    out: speed  # in cells a step
    shape: [$n, $n]
    dtype: float32
    expr: >
      where(index(0) > $middle + 16, 0.5,
      where((index(0) - $middle + 95)^2 + (index(1) - $middle + 50)^2 < 40^2, 0.3, 0.42))
  - assign: {old: u}
  - repeat: $steps
    count: t
    collect: {trace: heard}
    steps:
      - op: map
        in: t
        out: pulse
        expr: (1 - 2 * ($sharpness * (t - 30))^2) * exp(-($sharpness * (t - 30))^2)
      - op: map
        in: [u, old, speed, pulse]
        out: new
        expr: >
          2*u - old
          + speed^2 * (shift(u, -1, 0) + shift(u, 1, 0) + shift(u, 0, -1) + shift(u, 0, 1) - 4*u)
          + where(index(0) == $middle and index(1) == $middle, pulse, 0)
      - assign: {old: u, u: new}
      - {op: map, in: u, out: heard, shape: [], expr: "at(u, $middle, $middle + 10)"}
  # Nothing returns from the edges this early, so the start of the trace is the same for any n.
  - {op: slice, in: trace, out: first_arrivals, index: ":110"}
outputs:
  u: {file: wave.png, colormap: gray, range: [-0.08, 0.08]}
  trace: wave-trace.csv
expect:  # from NumPy: see data/make_data.py
  first_arrivals: {file: data/expected.npz, key: wave}
