# A regression test for kernels: shared memory must change the speed and nothing else. The data is
# random and the sizes divide by no block size. With no GPU, add --device emulator --set n=45.
description: The naive and shared kernels of each operation agree
params:
  n: 1001
x-test: {n: 45}
x-blur: &blur {op: stencil, in: a, weights: [[1, 2, 0], [2, 4, 3], [0, 1, 1]], boundary: reflect}
inputs:
  a: {shape: [$n, $n], random: uniform}
  b: {like: a, random: uniform}
steps:
  - {op: dot, impl: naive, in: [a, b], out: dot_naive}
  - {op: dot, impl: shared, in: [a, b], out: dot_shared}
  - {<<: *blur, impl: naive, out: blur_naive}
  - {<<: *blur, impl: shared, out: blur_shared}
  - {op: matmul, impl: naive, in: [a, b], out: product_naive}
  - {op: matmul, impl: shared, in: [a, b], out: product_shared}
expect:
  dot_shared: {equals: dot_naive}
  blur_shared: {equals: blur_naive}
  product_shared: {equals: product_naive}
