# A case small enough to work out by hand, and a larger one for `kernelpipe bench`.
params:
  n: 100000
x-test: {n: 1000}
inputs:
  small: {values: [2, 4, 6, 8]}
  large: {shape: [$n], random: uniform}
steps:
  - {op: my_plugin, in: small, out: y}
  - {op: my_plugin, in: large, out: z, weight: 0.25}
outputs:
  y: print
expect:
  y: {value: [4, 8, 12, 11]}
  z: {min: 0, max: 1.5}
