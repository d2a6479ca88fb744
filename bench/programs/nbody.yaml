description: Gravity between all pairs of bodies
params: {n: 32768, steps: 10, dt: 0.001}
inputs:
  x: {shape: [$n], random: normal}
  y: {shape: [$n], random: normal}
  z: {shape: [$n], random: normal}
  vx: {shape: [$n], fill: 0}
steps:
  - assign: {vy: vx, vz: vx}
  - repeat: $steps
    steps:
      - {op: reshape, in: x, out: xi, shape: [$n, 1]}
      - {op: reshape, in: y, out: yi, shape: [$n, 1]}
      - {op: reshape, in: z, out: zi, shape: [$n, 1]}
      - {op: map, in: [x, y, z, xi, yi, zi], out: r2, expr: (x - xi)^2 + (y - yi)^2 + (z - zi)^2 + 0.01}
      - {op: map, in: r2, out: w, expr: rsqrt(r2) * rsqrt(r2) * rsqrt(r2)}
      - {op: reduce, in: [x, xi, w], out: ax, axis: 1, expr: (x - xi) * w}
      - {op: reduce, in: [y, yi, w], out: ay, axis: 1, expr: (y - yi) * w}
      - {op: reduce, in: [z, zi, w], out: az, axis: 1, expr: (z - zi) * w}
      - {op: map, in: [vx, ax], out: vx, expr: vx + $dt * ax}
      - {op: map, in: [vy, ay], out: vy, expr: vy + $dt * ay}
      - {op: map, in: [vz, az], out: vz, expr: vz + $dt * az}
      - {op: map, in: [x, vx], out: x, expr: x + $dt * vx}
      - {op: map, in: [y, vy], out: y, expr: y + $dt * vy}
      - {op: map, in: [z, vz], out: z, expr: z + $dt * vz}
outputs: {x: nbody.npz, y: nbody.npz, z: nbody.npz}
