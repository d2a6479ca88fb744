# The matrix exercise of OLCF's CUDA training series: every element of the product is 3 * 2 * n,
# which is 49152 at n = 8192. See what tiles in shared memory gain with
#   kernelpipe bench pipelines/olcf-matmul.yaml
description: A matrix of 3s times a matrix of 2s
params:
  n: 8192
x-test: {n: 64}
inputs:
  a: {shape: [$n, $n], fill: 3}
  b: {like: a, fill: 2}
steps:
  - {op: matmul, impl: shared, in: [a, b], out: c}
outputs: [c]
expect:
  c: {value: 6 * $n, rtol: 0, atol: 0}
