# y = A' (A x), on PolyBench's small data set. `expect` holds for these sizes.
description: PolyBench atax
params: {m: 116, n: 124}
steps:
  - {op: map, out: a, shape: [$m, $n], expr: (index(0) + index(1)) % $n / (5 * $m)}
  - {op: map, out: x, shape: [$n], expr: 1 + index(0) / $n}
  - {op: matmul, in: [a, x], out: ax}
  - {op: matmul, in: [a, ax], out: y, transpose_a: true}
outputs: [y]
expect:  # from NumPy: see data/make_data.py
  y: {file: data/expected.npz, key: atax}
