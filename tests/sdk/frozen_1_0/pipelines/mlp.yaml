# A small network has learnt to tell three spiral arms apart. Classify every point of the plane,
# and draw the three probabilities as red, green and blue. The weights have PyTorch's layout.
description: An MLP's forward pass from a .safetensors file
params:
  detail: 24
  n: 16 * $detail + 1
  model: data/spirals.safetensors
x-test: {detail: 1}
inputs:
  w1: {file: $model, key: fc1.weight}
  b1: {file: $model, key: fc1.bias}
  w2: {file: $model, key: fc2.weight}
  b2: {file: $model, key: fc2.bias}
  w3: {file: $model, key: fc3.weight}
  b3: {file: $model, key: fc3.bias}
steps:
  - op: map
    out: points
    shape: [$n^2, 2]
    dtype: float32
    expr: where(index(1) == 0, index(0) % $n, index(0) // $n) * 2 / ($n - 1) - 1
  - {op: matmul, in: [points, w1, b1], out: hidden, transpose_b: true}
  - {op: map, in: hidden, out: hidden, expr: tanh(hidden)}
  - {op: matmul, in: [hidden, w2, b2], out: hidden, transpose_b: true}
  - {op: map, in: hidden, out: hidden, expr: "max(hidden, 0)"}
  - {op: matmul, in: [hidden, w3, b3], out: logits, transpose_b: true}
  - {op: reduce, in: logits, out: top, kind: max, axis: 1, keepdims: true}
  - {op: reduce, in: [logits, top], out: total, expr: exp(logits - top), axis: 1, keepdims: true}
  - {op: map, in: [logits, top, total], out: probabilities, expr: exp(logits - top) / total}
  - {op: reshape, in: probabilities, out: picture, shape: [$n, $n, 3]}
  - {op: slice, in: picture, out: coarse, index: "::$detail, ::$detail"}
outputs:
  picture: mlp.png
expect:  # from NumPy: see data/make_data.py
  coarse: {file: data/expected.npz, key: mlp}
