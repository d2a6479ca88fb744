# A seismic shot. Two sources fire a pulse, and a line of receivers above them hears it, and then its
# echo from faster rock below. None of them lies on the grid: each is spread over 8 x 8 x 8 cells
# by a windowed sinc. A sponge along the edges absorbs what leaves.
description: A 3-D acoustic shot with off-grid sources and receivers
params:
  n: 96
  steps: 240
  receivers: 96
  sponge: 14  # cells
  speed: 0.3  # in cells a step
  period: 28  # of the Ricker pulse, in steps
  middle: $n // 2
  early: 2 * $period  # steps, before any echo is heard
x-test: {n: 26, steps: 56, receivers: 3, sponge: 1}
define:
  spread:  # the cells around each point, and their weights
    inputs: {points: given}
    steps:
      - {op: map, out: weight, shape: ["size(points, 0)", 8, 8, 8], dtype: float32, expr: 1}
      - for: {axis: range(3)}
        steps:
          - {op: map, out: place, shape: ["size(points, 0)", 8, 8, 8], expr: "at(points, index(0), $axis)"}
          - {op: map, out: cell$axis, dtype: int32, expr: floor(place) - 3 + index($axis + 1)}
          - {op: map, out: d, expr: pi * (cell$axis - place)}
          - {op: map, out: weight, expr: "weight * where(d == 0, 1, 4 * sin(d) * sin(d / 4) / d^2)"}
    outputs: [weight, cell0, cell1, cell2]
  pulse:
    inputs: {t: given}
    steps:
      - {op: map, out: phase, expr: (pi * (t / $period - 1.1))^2}
      - {op: map, out: y, expr: (1 - 2 * phase) * exp(-phase)}
    outputs: [y]
inputs:
  u: {shape: [$n, $n, $n], fill: 0}  # depth, north, east
  sources: {values: [[$middle + 0.3, $middle - 0.4, $middle - 1.25], [$middle - 0.2, $middle + 0.7, $middle + 1.6]]}
  line: {values: [[$middle - 5.4, $middle + 0.5, $middle], [0, 0, $n - 2 * $sponge - 9]]}  # its centre and span
steps:
  - op: map
    out: receivers
    shape: [$receivers, 3]
    expr: at(line, 0, index(1)) + at(line, 1, index(1)) * ((index(0) + 0.5) / $receivers - 0.5)
  - {use: spread, in: sources, out: [source_weight, sz, sy, sx]}
  - {use: spread, in: receivers, out: [receiver_weight, rz, ry, rx]}
  - {op: map, in: u, out: speed2, expr: "where(index(0) > $middle + 15 + (index(2) - $middle) / 8, 1.45, 1)^2 * $speed^2"}
  - assign: {old: u, damping: u}
  - for: {axis: range(3)}
    steps: [{op: map, out: damping, expr: "damping + 0.2 * max(0, 1 - min(index($axis), $n - 1 - index($axis)) / $sponge)^2"}]
  - repeat: $steps
    count: t
    collect: {gather: heard}
    steps:
      - {op: map, out: laplacian, expr: -205/24 * u}  # of eighth order
      - for: {k: [1, 2, 3, 4], w: [8/5, -1/5, 8/315, -1/560]}
        steps:
          - op: map
            out: laplacian
            expr: >
              laplacian + $w * (shift(u, $k, 0, 0) + shift(u, 0, $k, 0) + shift(u, 0, 0, $k)
                                + shift(u, -$k, 0, 0) + shift(u, 0, -$k, 0) + shift(u, 0, 0, -$k))
      - {op: map, out: new, expr: (2*u - (1 - damping) * old + speed2 * laplacian) / (1 + damping)}
      - {use: pulse, in: t, out: kick}
      - {op: map, out: kick, expr: kick * source_weight}
      - {op: scatter, in: [new, kick, sz, sy, sx], out: new}
      - assign: {old: u, u: new}
      - {op: reduce, out: heard, expr: "receiver_weight * at(u, rz, ry, rx)", axis: [1, 2, 3]}
      - every: 8
        steps:
          - {op: slice, in: u, out: section, index: ":, $middle"}
          - save: {section: [acoustic-sections.npy, {file: acoustic.gif, colormap: gray, range: [-0.1, 0.1]}]}
  # Until an echo comes, each source is heard as in open space: later by r / c, and weaker as 1 / r.
  - {op: reshape, in: receivers, out: receivers, shape: [-1, 1, 3]}
  - {op: reduce, out: r2, expr: (receivers - sources)^2, axis: 2}
  - {op: map, out: sent, shape: [$early, $receivers, 2], expr: index(0) + 1 - sqrt(r2) / $speed}
  - {use: pulse, in: sent, out: arriving}
  - {op: reduce, out: exact, expr: arriving / (4 * pi * $speed^2 * sqrt(r2)), axis: 2}
  - {op: slice, in: gather, out: direct, index: ":$early"}
outputs:
  gather: [acoustic-gather.npy, {file: acoustic-gather.png, colormap: gray, range: [-0.02, 0.02]}]
expect:
  direct: {equals: exact, rtol: 0.025}  # the grid is coarse: a wavelength has 8 cells
