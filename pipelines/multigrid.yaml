# Solves -laplacian(u) = f on the unit square, for any n = 2^k - 1. The V-cycle smooths the error,
# hands what is left to itself on a grid of half the size, and smooths again. Unlike the conjugate
# gradient of poisson.yaml, it needs no more cycles for a larger n.
description: A multigrid V-cycle that uses itself
params: {n: 511, h: 1 / ($n + 1), around: "shift(u, -1, 0) + shift(u, 1, 0) + shift(u, 0, -1) + shift(u, 0, 1)"}
x-test: {n: 15}
define:
  smooth:  # two sweeps of red-black Gauss-Seidel
    inputs: {f: given, u: given}
    steps:
      - for: {colour: [0, 1, 0, 1]}
        steps: [{op: map, out: u, expr: "where((index(0) + index(1)) % 2 == $colour, (f + $around) / 4, u)"}]
    outputs: [u]
  cycle:  # f holds the factor h^2, so the coarse f is 4 times the weighted mean of the residual
    inputs: {f: given, u: {like: f, fill: 0}}
    steps:
      - {use: smooth, in: [f, u], out: u}
      - if: size(u, 0) > 1
        steps:
          - {op: map, out: r, expr: f + $around - 4*u}
          - {op: stencil, in: r, out: r, weights: [[1/4, 1/2, 1/4], [1/2, 1, 1/2], [1/4, 1/2, 1/4]]}
          - {op: slice, in: r, out: r, index: "1::2, 1::2"}
          - {use: cycle, in: r, out: e}
          - for: {i: [0, 0, 1, 1], j: [0, 1, 0, 1]}  # bilinear interpolation
            steps: [{op: map, out: u, expr: "u + at(e, (index(0) - $i) // 2, (index(1) - $j) // 2) / 4"}]
          - {use: smooth, in: [f, u], out: u}
    outputs: [u]
inputs: {u: {shape: [$n, $n], fill: 0, dtype: float64}, residual: 1}
steps:
  - {op: map, out: x, shape: [$n], expr: (index(0) + 1) * $h * (1 - (index(0) + 1) * $h)}
  - {op: reshape, in: x, out: y, shape: [$n, 1]}
  - {op: map, out: f, expr: 2 * (x + y) * $h^2}
  - repeat: 9  # the run fails if these are not enough
    while: residual > 1e-8
    count: cycles
    collect: {residuals: residual}
    steps:
      - {use: cycle, in: [f, u], out: u}
      - {op: reduce, out: residual, kind: max, expr: abs(f + $around - 4*u) / $h^2}
  - {op: map, out: exact, expr: x * y}  # on which the five-point stencil makes no error
outputs: {u: multigrid.png, residuals: print, cycles: print}
expect: {u: {equals: exact, rtol: 1e-8}}
