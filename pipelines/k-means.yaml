# Lloyd's algorithm on k round clouds whose centres lie on a circle. The clouds barely overlap, so
# it must find each centre to within the error of a mean, and each point's own cloud.
description: k-means clustering, with argmin and scatter
params:
  n: 700000
  k: 7
  spread: 0.06
x-test: {n: 700}
inputs:
  no_sums: {shape: [$k, 2], fill: 0}
  no_counts: {shape: [$k, 1], fill: 0}
  blank: {shape: [256, 256], fill: 0, dtype: int64}
  one: 1
  moved: {values: 1, dtype: float32}
steps:
  - {op: map, out: truth, shape: [$k, 2], dtype: float32, expr: cos(2*pi * index(0) / $k - pi/2 * index(1))}
  - {op: map, out: cloud, shape: [$n], expr: index(0) % $k}
  - {op: map, in: truth, out: x, shape: [$n, 2], expr: "at(truth, index(0) % $k, index(1)) + $spread * normal(1)"}
  # A poor first guess: too near the middle, and almost half-way round to the next cloud.
  - {op: map, out: centres, shape: [$k, 2], dtype: float32, expr: cos(2*pi * (index(0) + 0.45) / $k - pi/2 * index(1)) / 9}
  - repeat: 50
    while: moved > 1e-4
    count: iterations
    steps:
      # |x - c|^2, less the |x|^2 that is the same for every centre
      - {op: reduce, in: centres, out: lengths, expr: centres^2, axis: 1}
      - {op: matmul, in: [x, centres, lengths], out: distance, transpose_b: true, alpha: -2}
      - {op: reduce, in: distance, out: label, kind: argmin, axis: 1}
      - {op: scatter, in: [no_sums, x, label], out: sums}
      - {op: scatter, in: [no_counts, one, label], out: counts}
      - {op: reduce, in: [sums, counts, centres], out: moved, kind: max, expr: "abs(sums / max(counts, 1) - centres)"}
      - {op: map, in: [sums, counts], out: centres, expr: "sums / max(counts, 1)"}
  - {op: map, in: x, out: row, shape: [$n], dtype: int32, expr: "128 - 96 * at(x, index(0), 1)"}
  - {op: map, in: x, out: column, shape: [$n], dtype: int32, expr: "128 + 96 * at(x, index(0), 0)"}
  - {op: map, in: label, out: shade, expr: label + 2}
  - {op: scatter, in: [blank, shade, row, column], out: picture, kind: max}
outputs:
  centres: print
  iterations: print
  picture: k-means.png
expect:
  label: {equals: cloud}
  centres: {equals: truth, atol: 5 * $spread / sqrt($n / $k)}
