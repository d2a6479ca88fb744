# One step from each of three plugins. On a GPU, each runs the implementation that it names and
# the tensors stay on the device between steps.
description: Smooth eight noisy sensors, then correlate each with the others
inputs:
  readings: {file: data/sensors.csv, dtype: float32}  # 200 samples x 8 sensors
steps:
  - op: stencil
    impl: tuned
    in: readings
    out: smooth
    weights: [1/4, 1/2, 1/4]
    axes: [0]
    boundary: nearest
    iterations: 4
  - op: matmul
    impl: shared
    in: [smooth, smooth]
    out: correlation
    transpose_a: true
    alpha: 1/200
  - op: dot
    impl: naive
    in: [correlation, correlation]
    out: strength
outputs:
  correlation: correlation.csv
  strength: print
expect:  # from SciPy and NumPy: see data/make_data.py
  correlation: {file: data/expected.npz, key: correlation}
  strength: {file: data/expected.npz, key: strength}
