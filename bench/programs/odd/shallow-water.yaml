description: Shallow water on a staggered grid, over a random bed, between walls
params: {n: 6001, steps: 201}
inputs:
  h: {shape: [$n, $n + 1002], random: uniform, high: 0.1}
  depth: {like: h, random: uniform, low: 0.9, high: 1}
  u: {like: h, fill: 0}
  v: {like: h, fill: 0}
steps:
  - repeat: $steps
    steps:
      - {op: map, in: [u, h], out: u, boundary: nearest, expr: "0.999 * u - 0.3 * (shift(h, 0, 1) - h)"}
      - {op: map, in: [v, h], out: v, boundary: nearest, expr: "0.999 * v - 0.3 * (shift(h, 1, 0) - h)"}
      - {op: map, in: [u, h, depth], out: east, expr: u * (depth + h)}
      - {op: map, in: [v, h, depth], out: south, expr: v * (depth + h)}
      - {op: map, in: [h, east, south], out: h, expr: "h - 0.3 * (east - shift(east, 0, -1) + south - shift(south, -1, 0))"}
outputs: {h: h.npy}
