# Blurs each channel of a colour image, then finds its edges with Sobel's two filters.
# To run it on a picture of your own, delete `expect` and add --input picture=yours.png.
description: Blur and edge detection on a colour PNG
inputs:
  picture: data/shapes.png  # height x width x 3
  luminance: {values: [0.299, 0.587, 0.114]}
steps:
  - op: stencil
    in: picture
    out: blurred
    weights: [[1/16, 2/16, 1/16], [2/16, 4/16, 2/16], [1/16, 2/16, 1/16]]
    axes: [0, 1]
    boundary: reflect
  - {op: reduce, in: [blurred, luminance], out: grey, expr: blurred * luminance, axis: 2}
  - {op: stencil, in: grey, out: dx, weights: [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]], boundary: reflect}
  - {op: stencil, in: grey, out: dy, weights: [[-1, -2, -1], [0, 0, 0], [1, 2, 1]], boundary: reflect}
  - {op: map, in: [dx, dy], out: edges, expr: sqrt(dx^2 + dy^2) / 4}
outputs:
  blurred: blurred.png
  edges: edges.png
expect:  # from SciPy, as a 16-bit image: see data/make_data.py
  edges: {file: data/shapes-edges.png, atol: 1e-5}
