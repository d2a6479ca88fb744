# Two chemicals diffuse and react, and a drop of v grows into a coral. Try feed=0.0367 kill=0.0649
# for dividing cells; `expect` holds for the feed and kill below.
description: Gray-Scott reaction and diffusion
params:
  n: 256
  steps: 9000
  feed: 0.0545
  kill: 0.062
  middle: $n // 2
x-test: {n: 64, steps: 2}
steps:
  - op: map
    out: v
    shape: [$n, $n]
    dtype: float32
    expr: 0.5 * (abs(index(0) - $middle) < 4 and abs(index(1) - $middle + (index(0) > $middle)) < 7)
  - {op: map, out: u, expr: 1 - v}
  - repeat: 50
    steps: &react
      - op: map
        out: next_u
        boundary: wrap
        expr: >
          u - u*v*v + $feed * (1 - u)
          + 0.2 * (shift(u, -1, 0) + shift(u, 1, 0) + shift(u, 0, -1) + shift(u, 0, 1) - 4*u)
      - op: map
        out: v
        boundary: wrap
        expr: >
          v + u*v*v - ($feed + $kill) * v
          + 0.1 * (shift(v, -1, 0) + shift(v, 1, 0) + shift(v, 0, -1) + shift(v, 0, 1) - 4*v)
      - assign: {u: next_u}
  # The finished pattern magnifies every rounding error, so the young drop is what is checked.
  - {op: map, out: drop, shape: [16, 16], expr: "at(v, index(0) + $middle - 8, index(1) + $middle - 8)"}
  - {repeat: $steps, steps: *react}
outputs:
  v: gray-scott.png
expect:  # from SciPy: see data/make_data.py
  drop: {file: data/expected.npz, key: gray_scott}
  v: {min: 0, max: 1}
