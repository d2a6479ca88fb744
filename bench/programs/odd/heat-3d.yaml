description: Heat in an insulated block, whose conductivity varies
params: {n: 401, steps: 101}
inputs:
  u: {shape: [$n, $n + 2, $n + 108], random: uniform}
  k: {like: u, random: uniform, high: 0.15}
steps:
  - repeat: $steps
    steps:
      - op: map
        in: [u, k]
        out: u
        boundary: reflect
        expr: >
          u + k * (shift(u, 1, 0, 0) + shift(u, -1, 0, 0) + shift(u, 0, 1, 0) + shift(u, 0, -1, 0)
          + shift(u, 0, 0, 1) + shift(u, 0, 0, -1) - 6*u)
outputs: {u: u.npy}
