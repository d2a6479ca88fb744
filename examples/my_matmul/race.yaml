# kernelpipe bench race.yaml --plugin-path build
params:
  n: 2048
inputs:
  a: {shape: [$n, $n], random: normal}
  b: {shape: [$n, $n], random: normal}
steps:
  - {op: matmul, in: [a, b], out: c}
outputs:
  c: print
