# Where should data that is read only once live? Compare
#   kernelpipe run pipelines/dot.yaml
#   kernelpipe run pipelines/dot.yaml --set memory=mapped
# Mapped inputs stay in pinned host memory, and the kernel reads them over the bus.
description: A dot product from device memory or from mapped host memory
params:
  n: 2^24
  memory: device
x-test: {n: 5001}
inputs:
  a: {shape: [$n], fill: 1.5, memory: $memory}
  b: {like: a, fill: 2, memory: $memory}
steps:
  - {op: dot, in: [a, b], out: total}
outputs: [total]
expect:
  total: {value: 3 * $n, rtol: 1e-7}
