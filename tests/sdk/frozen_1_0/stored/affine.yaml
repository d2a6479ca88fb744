params: {n: 5000, f: 3}
inputs: {x: {shape: [$n], fill: 2, dtype: f64}}
steps: [{op: affine, in: x, out: y, factor: $f, offsets: [10, 20]}]
expect: {y: {min: 16, max: 26}}
