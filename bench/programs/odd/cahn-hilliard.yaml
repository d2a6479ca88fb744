description: Cahn-Hilliard in float64, a Laplacian of a Laplacian, with a probe
params: {n: 5003, steps: 199}
inputs:
  c: {shape: [$n, $n + 1004], random: uniform, low: -0.1, high: 0.1, dtype: float64}
steps:
  - repeat: $steps
    collect: {trace: here}
    steps:
      - {op: stencil, in: c, out: curve, weights: &laplacian [[0, 1, 0], [1, -4, 1], [0, 1, 0]], boundary: mirror}
      - {op: map, in: [c, curve], out: potential, expr: c*c*c - c - 0.5 * curve}
      - {op: stencil, in: potential, out: flow, weights: *laplacian, boundary: mirror}
      - {op: map, in: [c, flow], out: c, expr: c + 0.02 * flow}
      - {op: map, in: c, out: here, shape: [], expr: "at(c, 17, 23)"}
outputs: {c: c.npy, trace: trace.npy}
