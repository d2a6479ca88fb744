# A lid slides to the right over a square box of fluid, and drives a vortex. Nine populations, one
# for each direction of the D2Q9 lattice, stream to the next cell and relax toward equilibrium.
# `expect` holds for re = 100. Try n=256 re=1000 time=40.
description: The lid-driven cavity by lattice Boltzmann
params:
  n: 64
  re: 100
  time: 15  # in crossings of the lid
  frames: 30
  lid: 0.1  # in cells a step
  omega: 1 / (3 * $lid * $n / $re + 0.5)
  right: [0, 1, 0, -1, 0, 1, -1, -1, 1]
  up: [0, 0, 1, 0, -1, 1, 1, -1, -1]
  opposite: [0, 3, 4, 1, 2, 7, 8, 5, 6]
  weights: [4/9, 1/9, 1/9, 1/9, 1/9, 1/36, 1/36, 1/36, 1/36]
  between_frames: ceil($time * $n / $lid / $frames)
  tolerance: 0.01
x-test: {n: 22, time: 8, frames: 2, lid: 0.3, tolerance: 0.025}
define:
  sample:  # bilinear, at x from the left wall and y from the floor, each from 0 to 1
    inputs: {field: given, x: given, y: given}
    steps:
      - {op: map, out: i, expr: (1 - y) * $n - 0.5}
      - {op: map, out: j, expr: x * $n - 0.5}
      - op: map
        out: value
        boundary: nearest
        expr: >
          (1 - i % 1) * ((1 - j % 1) * at(field, i, j) + j % 1 * at(field, i, j + 1))
          + i % 1 * ((1 - j % 1) * at(field, i + 1, j) + j % 1 * at(field, i + 1, j + 1))
    outputs: [value]
inputs:
  middle: 0.5
  heights: {values: [0.0547, 0.0625, 0.0703, 0.1016, 0.1719, 0.2813, 0.4531, 0.5, 0.6172, 0.7344, 0.8516, 0.9531, 0.9609, 0.9688, 0.9766]}
  widths: {values: [0.0625, 0.0703, 0.0781, 0.0938, 0.1563, 0.2266, 0.2344, 0.5, 0.8047, 0.8594, 0.9063, 0.9453, 0.9531, 0.9609, 0.9688]}
steps:
  - for: {k: range(9), w: $weights}
    steps: [{op: map, out: f$k, shape: [$n, $n], dtype: float32, expr: $w}]
  - {op: map, out: x, shape: [256], expr: (index(0) + 0.5) / 256}  # the movie's pixels
  - {op: map, out: y, shape: [256, 1], expr: 1 - (index(0) + 0.5) / 256}
  - repeat: $frames * $between_frames
    steps:
      # What would stream in from a wall is what bounced off it, with a push if that is the lid.
      - for: {k: range(9), dx: $right, dy: $up, back: $opposite, w: $weights}
        steps:
          - op: map
            out: g$k
            expr: >
              where(index(0) + $dy < 0, f$back + 6 * $w * $dx * $lid,
              where(index(0) + $dy == $n or index(1) - $dx < 0 or index(1) - $dx == $n, f$back,
              shift(f$k, $dy, -$dx)))
      - {op: map, out: density, expr: g0 + g1 + g2 + g3 + g4 + g5 + g6 + g7 + g8}
      - {op: map, out: u, expr: (g1 - g3 + g5 - g6 - g7 + g8) / density}
      - {op: map, out: v, expr: (g2 - g4 + g5 + g6 - g7 - g8) / density}
      - for: {k: range(9), dx: $right, dy: $up, w: $weights}
        steps:
          - {op: map, out: along, expr: 3 * ($dx * u + $dy * v)}
          - {op: map, out: settled, expr: $w * density * (1 + along + along^2 / 2 - 1.5 * (u^2 + v^2))}
          - {op: map, out: f$k, expr: g$k + $omega * (settled - g$k)}
      - every: $between_frames
        steps:
          - {op: map, out: speed, expr: sqrt(sqrt(u^2 + v^2) / $lid)}  # the root shows the slow parts
          - {use: sample, in: [speed, x, y], out: picture}
          - save: {picture: {file: cavity.gif, range: [0, 1]}}
  - {use: sample, in: [u, middle, heights], out: u_centre}
  - {use: sample, in: [v, widths, middle], out: v_centre}
  - {op: map, out: u_centre, expr: u_centre / $lid}
  - {op: map, out: v_centre, expr: v_centre / $lid}
outputs: [u_centre, v_centre]
expect:  # Ghia, Ghia and Shin (1982), tables I and II, without the walls
  u_centre:
    value: [-0.03717, -0.04192, -0.04775, -0.06434, -0.10150, -0.15662, -0.21090, -0.20581, -0.13641, 0.00332, 0.23151, 0.68717, 0.73722, 0.78871, 0.84123]
    atol: $tolerance
  v_centre:
    value: [0.09233, 0.10091, 0.10890, 0.12317, 0.16077, 0.17507, 0.17527, 0.05454, -0.24533, -0.22445, -0.16914, -0.10313, -0.08864, -0.07391, -0.05906]
    atol: $tolerance
