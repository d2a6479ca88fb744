# Multiplying by a matrix again and again turns a vector toward the leading eigenvector. This
# matrix, min(i, j), is the covariance of a random walk, and its eigenpairs are known exactly.
description: The largest eigenvalue of a matrix
params:
  n: 2048
  angle: pi / (2*$n + 1)
x-test: {n: 30}
inputs:
  v: {shape: [$n], random: uniform, dtype: float64}
  change: 1
steps:
  - {op: map, out: a, shape: [$n, $n], dtype: float64, expr: "min(index(0), index(1)) + 1"}
  - repeat: 100
    while: change > 1e-13
    count: iterations
    steps:
      - {op: matmul, in: [a, v], out: av}
      - {op: dot, in: [v, av], out: eigenvalue}
      - {op: dot, in: [av, av], out: length2}
      - {op: reduce, in: [v, av, length2], out: change, kind: max, expr: abs(av / sqrt(length2) - v)}
      - {op: map, in: [av, length2], out: v, expr: av / sqrt(length2)}
  - {op: map, out: exact, shape: [$n], expr: 2 * sin((index(0) + 1) * $angle) / sqrt(2*$n + 1)}
outputs:
  eigenvalue: print
  iterations: print
expect:
  eigenvalue: {value: 1 / (2 * sin($angle / 2))^2}
  v: {equals: exact}
