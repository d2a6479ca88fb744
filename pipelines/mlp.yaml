# A small network has learnt to tell three spiral arms apart. Classify every point of the plane,
# and draw the three probabilities as red, green and blue. The weights have PyTorch's layout.
description: An MLP's forward pass from a .safetensors file
params:
  detail: 24
  n: 16 * $detail + 1
  model: data/spirals.safetensors
x-test: {detail: 1}
define:
  dense:
    params: {layer: null}
    inputs: {x: given, w: {file: $model, key: $layer.weight}, b: {file: $model, key: $layer.bias}}
    steps: [{op: matmul, in: [x, w, b], out: y, transpose_b: true}]
    outputs: [y]
steps:
  - op: map
    out: points
    shape: [$n^2, 2]
    dtype: float32
    expr: where(index(1) == 0, index(0) % $n, index(0) // $n) * 2 / ($n - 1) - 1
  - {use: dense, with: {layer: fc1}, in: points, out: hidden}
  - {op: map, out: hidden, expr: tanh(hidden)}
  - {use: dense, with: {layer: fc2}, in: hidden, out: hidden}
  - {op: map, out: hidden, expr: "max(hidden, 0)"}
  - {use: dense, with: {layer: fc3}, in: hidden, out: logits}
  - {op: reduce, in: logits, out: top, kind: max, axis: 1, keepdims: true}
  - {op: reduce, out: total, expr: exp(logits - top), axis: 1, keepdims: true}
  - {op: map, out: probabilities, expr: exp(logits - top) / total}
  - {op: reshape, in: probabilities, out: picture, shape: [$n, $n, 3]}
  - {op: slice, in: picture, out: coarse, index: "::$detail, ::$detail"}
outputs:
  picture: mlp.png
expect:  # from NumPy: see data/make_data.py
  coarse: {file: data/expected.npz, key: mlp}
