# Solves -laplacian(u) = f on the unit square, with u = 0 on its edge. For this f the solution is
# x(1 - x) y(1 - y), on which the five-point stencil makes no error at all.
description: Conjugate gradient on the Poisson problem
params:
  n: 256
  h: 1 / ($n + 1)
  tolerance: 1e-10
x-test: {n: 12}
inputs:
  u: {shape: [$n, $n], fill: 0, dtype: float64}
steps:
  - {op: map, out: x, shape: [$n], expr: (index(0) + 1) * $h}
  - {op: reshape, in: x, out: y, shape: [$n, 1]}
  - {op: map, in: [x, y], out: r, expr: 2 * (x*(1 - x) + y*(1 - y)) * $h^2}
  - {op: dot, in: [r, r], out: rr}
  - assign: {p: r, rr_start: rr}
  - repeat: 10 * $n
    while: rr > $tolerance^2 * rr_start
    count: iterations
    collect: {residuals: residual}
    steps:
      - {op: stencil, in: p, out: ap, weights: [[0, -1, 0], [-1, 4, -1], [0, -1, 0]]}
      - {op: dot, in: [p, ap], out: pap}
      - {op: map, in: [u, p, rr, pap], out: u, expr: u + rr / pap * p}
      - {op: map, in: [r, ap, rr, pap], out: r, expr: r - rr / pap * ap}
      - {op: dot, in: [r, r], out: rr_next}
      - {op: map, in: [r, p, rr, rr_next], out: p, expr: r + rr_next / rr * p}
      - {op: map, in: [rr_next, rr_start], out: residual, expr: sqrt(rr_next / rr_start)}
      - assign: {rr: rr_next}
  - {op: map, in: [x, y], out: exact, expr: x*(1 - x) * y*(1 - y)}
outputs:
  u: poisson.png
  residuals: poisson-residuals.csv
  iterations: print
expect:
  u: {equals: exact, rtol: 1e-8}
