# The stencil exercise of OLCF's CUDA training series: each cell becomes the sum of the seven
# around it. `fixed` keeps the halo, the cells whose window would leave the array.
description: A radius-3 window sum over 4096 ones
params:
  n: 4096
  radius: 3
inputs:
  ones: {shape: [$n + 2*$radius], fill: 1, dtype: int32}
steps:
  - {op: stencil, impl: shared, in: ones, out: sums, radius: $radius, boundary: fixed}
  - {op: slice, in: sums, out: interior, index: "$radius:-$radius"}
  - {op: slice, in: sums, out: left_halo, index: ":$radius"}
  - {op: slice, in: sums, out: right_halo, index: "-$radius:"}
outputs: [sums]
expect:
  interior: {value: 2*$radius + 1}
  left_halo: {value: 1}
  right_halo: {value: 1}
