# The plate starts as one broad and one fine sine wave, with its surroundings held at zero. Each
# wave keeps its shape and shrinks by a known factor a step, which gives the exact answer.
description: Heat spreading through a plate
params:
  n: 512
  steps: 2000
  rate: 0.2
  angle: pi / ($n + 1)
  broad_left: (1 - 4*$rate*(1 - cos($angle))) ^ $steps
  fine_left: (1 - 4*$rate*(1 - cos(7*$angle))) ^ $steps
x-test: {n: 40, steps: 10}
steps:
  - {op: map, out: x, shape: [$n], expr: (index(0) + 1) * $angle}
  - {op: reshape, in: x, out: y, shape: [$n, 1]}
  - {op: map, in: [x, y], out: broad, dtype: float32, expr: sin(x) * sin(y)}
  - {op: map, in: [x, y], out: fine, dtype: float32, expr: sin(7*x) * sin(7*y)}
  - {op: map, in: [broad, fine], out: plate, expr: broad + fine}
  - op: stencil
    in: plate
    out: later
    weights: [[0, $rate, 0], [$rate, 1 - 4*$rate, $rate], [0, $rate, 0]]
    iterations: $steps
  - {op: map, in: [broad, fine], out: exact, expr: $broad_left * broad + $fine_left * fine}
outputs:
  later: heat.png
expect:
  later: {equals: exact, rtol: 1e-3}  # rounding the weights to float32 costs 1e-8 a step
