# Gosper's gun has 36 cells. Every 30 generations it is back as it was, and has fired one more
# glider of 5 cells.
description: Conway's Game of Life
params:
  gliders: 10
  n: 32 + 8 * $gliders
x-test: {gliders: 1}
inputs:
  gun: {file: data/glider-gun.txt, dtype: int32}
steps:
  - {op: map, out: alive, shape: [$n, $n], expr: "at(gun, index(0) - 2, index(1) - 2)"}
  - repeat: 30 * $gliders
    steps:
      - {op: stencil, in: alive, out: around, weights: [[1, 1, 1], [1, 0, 1], [1, 1, 1]]}
      - {op: map, out: alive, expr: around == 3 or around == 2 and alive}
  - {op: reduce, in: alive, out: population}
  - {op: map, out: zoomed, shape: [4*$n, 4*$n], expr: "at(alive, index(0) // 4, index(1) // 4)"}
outputs:
  zoomed: life.png
  population: print
expect:
  population: {value: 36 + 5 * $gliders}
