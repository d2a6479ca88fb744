description: Multigrid V-cycles in float64, with red-black smoothing
params: {n: 4095, steps: 10, around: "shift(u, -1, 0) + shift(u, 1, 0) + shift(u, 0, -1) + shift(u, 0, 1)"}
define:
  smooth:
    inputs: {f: given, u: given}
    steps:
      - for: {colour: [0, 1, 0, 1]}
        steps: [{op: map, out: u, expr: "where((index(0) + index(1)) % 2 == $colour, (f + $around) / 4, u)"}]
    outputs: [u]
  cycle:
    inputs: {f: given, u: given}
    steps:
      - if: size(f, 0) == 1
        steps: [{op: map, out: u, expr: f / 4}]
        else:
          - {use: smooth, in: [f, u], out: u}
          - {op: map, out: r, expr: f + $around - 4*u}
          - {op: stencil, in: r, out: r, weights: [[1/4, 1/2, 1/4], [1/2, 1, 1/2], [1/4, 1/2, 1/4]]}
          - {op: slice, in: r, out: r, index: "1::2, 1::2"}
          - {op: map, out: e, expr: 0 * r}
          - {use: cycle, in: [r, e], out: e}
          - op: map
            out: u
            expr: >
              u + (at(e, index(0) // 2, index(1) // 2) + at(e, index(0) // 2, (index(1) - 1) // 2)
              + at(e, (index(0) - 1) // 2, index(1) // 2) + at(e, (index(0) - 1) // 2, (index(1) - 1) // 2)) / 4
          - {use: smooth, in: [f, u], out: u}
    outputs: [u]
inputs:
  f: {shape: [$n, $n], random: uniform, dtype: float64}
  u: {like: f, fill: 0}
steps:
  - {repeat: $steps, steps: [{use: cycle, in: [f, u], out: u}]}
outputs: {u: multigrid.npy}
