# Sentence embeddings with sentence-transformers/all-MiniLM-L6-v2. The defaults are a small made-up
# model with the same layout. For the real one, with `ids` and `mask` from its tokenizer:
#   kernelpipe run minilm.yaml --set model=model.safetensors --set tokens=mine.npz --set expect={}
description: MiniLM, a BERT of six layers, from its own model.safetensors
params:
  model: data/tiny-bert.safetensors
  tokens: data/tokens.npz
  layers: 6
  heads: 12
  expect: {embeddings: {file: data/minilm.npy}}  # from NumPy: see data/make_data.py
define:
  linear:
    params: {at: null}
    inputs: {x: given, weight: {file: $model, key: $at.weight}, bias: {file: $model, key: $at.bias}}
    steps: [{op: matmul, in: [x, weight, bias], out: y, transpose_b: true}]
    outputs: [y]
  add_and_norm:
    params: {at: null}
    inputs: {x: given, change: given, gain: {file: $model, key: $at.weight}, bias: {file: $model, key: $at.bias}}
    steps:
      - {op: map, out: x, expr: x + change}
      - {op: reduce, out: mean, kind: mean, expr: x, axis: -1, keepdims: true}
      - {op: reduce, out: spread, kind: mean, expr: (x - mean)^2, axis: -1, keepdims: true}
      - {op: map, out: y, expr: (x - mean) * rsqrt(spread + 1e-12) * gain + bias}
    outputs: [y]
  layer:
    params: {at: null}
    inputs: {x: given, mask: given}  # sentences x tokens x features, and sentences x tokens
    steps:
      - for: {part: [query, key, value]}
        steps:
          - {use: linear, with: {at: $at.attention.self.$part}, in: x, out: $part}
          - {op: reshape, in: $part, out: $part, shape: ["size(x, 0)", "size(x, 1)", $heads, -1]}
          - {op: transpose, in: $part, out: $part, axes: [0, 2, 1, 3]}
      - {op: matmul, in: [query, key], out: score, transpose_b: true, alpha: "1 / sqrt(size(key, 3))"}
      - {op: reshape, in: mask, out: mask, shape: ["size(x, 0)", 1, 1, -1]}
      - {op: map, out: score, expr: "where(mask, score, -inf)"}
      - {op: reduce, out: top, kind: max, expr: score, axis: -1, keepdims: true}
      - {op: reduce, out: total, expr: exp(score - top), axis: -1, keepdims: true}
      - {op: map, out: attention, expr: exp(score - top) / total}
      - {op: matmul, in: [attention, value], out: h}
      - {op: transpose, in: h, out: h, axes: [0, 2, 1, 3]}
      - {op: reshape, in: h, out: h, shape: ["size(x, 0)", "size(x, 1)", -1]}
      - {use: linear, with: {at: $at.attention.output.dense}, in: h, out: h}
      - {use: add_and_norm, with: {at: $at.attention.output.LayerNorm}, in: [x, h], out: x}
      - {use: linear, with: {at: $at.intermediate.dense}, in: x, out: h}
      - {op: map, out: h, expr: 0.5 * h * (1 + erf(h / sqrt(2)))}
      - {use: linear, with: {at: $at.output.dense}, in: h, out: h}
      - {use: add_and_norm, with: {at: $at.output.LayerNorm}, in: [x, h], out: x}
    outputs: [x]
inputs:
  ids: {file: $tokens, key: ids, dtype: int32}
  mask: {file: $tokens, key: mask, dtype: float32}
  words: {file: $model, key: embeddings.word_embeddings.weight}
  places: {file: $model, key: embeddings.position_embeddings.weight}
  kinds: {file: $model, key: embeddings.token_type_embeddings.weight}
steps:
  - {op: map, out: x, shape: ["size(ids, 0)", "size(ids, 1)", "size(words, 1)"], expr: "at(words, at(ids, index(0), index(1)), index(2))"}
  - {op: map, out: place, shape: ["size(x, 1)", "size(x, 2)"], expr: "at(places, index(0), index(1)) + at(kinds, 0, index(1))"}
  - {use: add_and_norm, with: {at: embeddings.LayerNorm}, in: [x, place], out: x}
  - for: {k: range($layers)}
    steps: [{use: layer, with: {at: encoder.layer.$k}, in: [x, mask], out: x}]
  - {op: reduce, out: pooled, expr: "x * at(mask, index(0), index(1))", axis: 1}  # a mean, but for its length
  - {op: reduce, out: length2, expr: pooled^2, axis: 1, keepdims: true}
  - {op: map, out: embeddings, expr: pooled * rsqrt(length2)}
  - {op: matmul, in: [embeddings, embeddings], out: similarity, transpose_b: true}
outputs: {embeddings: embeddings.npy, similarity: print}
expect: $expect
