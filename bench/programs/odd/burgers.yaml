description: Burgers' equation on a ring, in float64
params: {n: 30000001, steps: 307}
inputs:
  u: {shape: [$n], random: uniform, dtype: float64}
steps:
  - repeat: $steps
    steps:
      - {op: map, in: u, out: u, boundary: wrap, expr: "u - 0.2 * u * (u - shift(u, -1)) + 0.1 * (shift(u, 1) - 2*u + shift(u, -1))"}
outputs: {u: u.npy}
