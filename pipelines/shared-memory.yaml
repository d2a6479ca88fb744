description: The steps of the shared-memory course, for `bench` on a GPU or `run --counters` on the emulator
params: {n: 96, m: 64}
inputs:
  grid: {shape: [$n, $n], random: uniform}
  a: {shape: [$m, $m], random: uniform}
steps:
  - {op: transpose, in: grid, out: turned}
  - {op: matmul, in: [a, a], out: square}
  - {op: stencil, in: grid, out: five, weights: [[0, 0.2, 0], [0.2, 0.2, 0.2], [0, 0.2, 0]]}
  - {op: stencil, in: grid, out: box, radius: 4}
  - {op: dot, in: [grid, grid], out: energy}
  - {op: dot, in: [turned, turned], out: turned_energy}
outputs: {energy: print}
expect:
  turned_energy: {equals: energy}
  square: {min: 0, max: $m}
  five: {min: 0, max: 1}
  box: {min: 0, max: 81}
