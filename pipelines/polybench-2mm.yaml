# D = alpha A B C + beta D, on PolyBench's small data set. `expect` holds for these sizes.
description: PolyBench 2mm
params: {ni: 40, nj: 50, nk: 70, nl: 80}
steps:
  - {op: map, out: a, shape: [$ni, $nk], expr: (index(0) * index(1) + 1) % $ni / $ni}
  - {op: map, out: b, shape: [$nk, $nj], expr: index(0) * (index(1) + 1) % $nj / $nj}
  - {op: map, out: c, shape: [$nj, $nl], expr: (index(0) * (index(1) + 3) + 1) % $nl / $nl}
  - {op: map, out: d, shape: [$ni, $nl], expr: index(0) * (index(1) + 2) % $nk / $nk}
  - {op: matmul, in: [a, b], out: ab, alpha: 1.5}
  - {op: matmul, in: [ab, c, d], out: d, beta: 1.2}
outputs: [d]
expect:  # from NumPy: see data/make_data.py
  d: {file: data/expected.npz, key: 2mm}
