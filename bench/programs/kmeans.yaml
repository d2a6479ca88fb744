description: k-means, by matmul, argmin and scatter
params: {n: 1000000, d: 64, k: 256, steps: 10}
inputs:
  x: {shape: [$n, $d], random: normal}
  no_sums: {shape: [$k, $d], fill: 0}
  no_counts: {shape: [$k, 1], fill: 0}
  one: 1
steps:
  - {op: slice, in: x, out: c, index: ":$k"}
  - repeat: $steps
    steps:
      - {op: reduce, in: c, out: cc, expr: c*c, axis: 1}
      - {op: matmul, in: [x, c, cc], out: dist, transpose_b: true, alpha: -2}
      - {op: reduce, in: dist, out: label, kind: argmin, axis: 1}
      - {op: scatter, in: [no_sums, x, label], out: sums}
      - {op: scatter, in: [no_counts, one, label], out: count}
      - {op: map, in: [sums, count], out: c, expr: "sums / max(count, 1)"}
outputs: {c: km.npz}
