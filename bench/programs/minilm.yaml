description: Forward passes of MiniLM-L6, on random weights
params: {b: 64, s: 256, dtype: float32, steps: 4}
define:
  linear:
    params: {features: 384, reads: 384, seed: null}
    inputs:
      x: given
      weight: {shape: [$features, $reads], random: normal, std: 0.05, dtype: $dtype, seed: $seed}
      bias: {shape: [$features], random: normal, std: 0.05, dtype: $dtype}
    steps: [{op: matmul, in: [x, weight, bias], out: y, transpose_b: true}]
    outputs: [y]
  norm:
    inputs:
      x: given
      gain: {shape: [384], random: normal, std: 0.05, dtype: $dtype}
      bias: {like: gain, random: normal, std: 0.05}
    steps:
      - {op: reduce, out: mean, kind: mean, expr: x, axis: -1, keepdims: true}
      - {op: reduce, out: spread, kind: mean, expr: (x - mean)^2, axis: -1, keepdims: true}
      - {op: map, out: y, expr: (x - mean) / sqrt(spread + 1e-12) * gain + bias}
    outputs: [y]
inputs:
  ids: {shape: [$b, $s, 1], random: uniform, high: 30522, dtype: int32}
  mask: {shape: [$b, 1, 1, $s], fill: 1, dtype: int32}
  words: {shape: [30522, 384], random: normal, std: 0.05, dtype: $dtype}
  places: {shape: [512, 384], random: normal, std: 0.05, dtype: $dtype}
  kinds: {shape: [2, 384], random: normal, std: 0.05, dtype: $dtype}
steps:
  - repeat: $steps
    steps:
      - {op: map, out: ids, expr: (ids + 1) % 30522}
      - {op: map, out: x, shape: [$b, $s, 384], expr: "at(words, ids, index(2)) + at(places, index(1), index(2)) + at(kinds, 0, index(2))"}
      - {use: norm, in: x, out: x}
      - for: {layer: range(6)}
        steps:
          - for: {part: [q, k, v], number: range(3)}
            steps:
              - {use: linear, with: {seed: $(4 * layer + number)}, in: x, out: $part}
              - {op: reshape, in: $part, out: $part, shape: [$b, $s, 12, 32]}
              - {op: transpose, in: $part, out: $part, axes: [0, 2, 1, 3]}
          - {op: matmul, in: [q, k], out: a, transpose_b: true, alpha: 1/sqrt(32)}
          - {op: map, out: a, expr: "where(mask, a, -inf)"}
          - {op: reduce, in: a, out: top, kind: max, axis: -1, keepdims: true}
          - {op: reduce, out: total, expr: exp(a - top), axis: -1, keepdims: true}
          - {op: map, out: a, expr: exp(a - top) / total}
          - {op: matmul, in: [a, v], out: h}
          - {op: transpose, in: h, out: h, axes: [0, 2, 1, 3]}
          - {op: reshape, in: h, out: h, shape: [$b, $s, 384]}
          - {use: linear, with: {seed: $(4 * layer + 3)}, in: h, out: h}
          - {op: map, out: x, expr: x + h}
          - {use: norm, in: x, out: x}
          - {use: linear, with: {features: 1536, seed: $layer}, in: x, out: h}
          - {op: map, out: h, expr: 0.5 * h * (1 + erf(h / sqrt(2)))}
          - {use: linear, with: {reads: 1536, seed: $layer}, in: h, out: h}
          - {op: map, out: x, expr: x + h}
          - {use: norm, in: x, out: x}
outputs: {x: hidden.npy}
