description: The Game of Life on a torus, in int32
params: {n: 7001, steps: 203}
inputs:
  alive: {shape: [$n, $n + 2006], random: uniform, high: 2, dtype: int32}
steps:
  - repeat: $steps
    steps:
      - {op: stencil, in: alive, out: around, weights: [[1, 1, 1], [1, 0, 1], [1, 1, 1]], boundary: wrap}
      - {op: map, in: [alive, around], out: alive, expr: around == 3 or around == 2 and alive}
outputs: {alive: alive.npy}
