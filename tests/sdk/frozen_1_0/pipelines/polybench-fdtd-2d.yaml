# Maxwell's equations on a staggered grid, driven along the top row, on PolyBench's small data
# set. `expect` holds for these sizes.
description: PolyBench fdtd-2d
params: {nx: 60, ny: 80, steps: 40}
steps:
  - {op: map, out: ex, shape: [$nx, $ny], expr: index(0) * (index(1) + 1) / $nx}
  - {op: map, out: ey, shape: [$nx, $ny], expr: index(0) * (index(1) + 2) / $ny}
  - {op: map, out: hz, shape: [$nx, $ny], expr: index(0) * (index(1) + 3) / $nx}
  - repeat: $steps
    count: t
    steps:
      - op: map
        in: [ey, hz, t]
        out: ey
        expr: where(index(0) == 0, t, ey - 0.5 * (hz - shift(hz, -1, 0)))
      - op: map
        in: [ex, hz]
        out: ex
        expr: where(index(1) == 0, ex, ex - 0.5 * (hz - shift(hz, 0, -1)))
      - op: map
        in: [hz, ex, ey]
        out: hz
        expr: >
          where(index(0) == $nx - 1 or index(1) == $ny - 1, hz,
                hz - 0.7 * (shift(ex, 0, 1) - ex + shift(ey, 1, 0) - ey))
outputs:
  hz: print
expect:  # from NumPy: see data/make_data.py
  hz: {file: data/expected.npz, key: fdtd}
