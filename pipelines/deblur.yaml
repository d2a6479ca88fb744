# Richardson-Lucy deconvolution: blur the estimate as the camera did, compare it with the picture,
# and send the ratio back through the blur as a correction.
# For files of your own, delete `expect` and add --input picture=grey.png --input shake=psf.csv.
description: Undoing camera shake, given its point-spread function
params: {passes: 100}
x-test: {passes: 2}
inputs:
  picture: data/shaken.png
  shake: data/shake.txt  # odd extents, at any scale
steps:
  - {op: reduce, in: shake, out: exposure}
  - {op: map, in: [shake, exposure], out: psf, expr: shake / exposure}
  - {op: slice, in: psf, out: flipped, index: "::-1, ::-1"}  # correlating with this convolves
  - {op: map, in: picture, out: sharp, expr: 0 * picture + 0.5}
  - repeat: $passes
    steps:
      - {op: correlate, in: [sharp, flipped], out: blurred}
      - {op: map, in: [picture, blurred], out: ratio, expr: picture / (blurred + 1e-12)}
      - {op: correlate, in: [ratio, psf], out: correction}
      - {op: map, in: [sharp, correction], out: sharp, expr: sharp * correction}
  - {op: slice, in: sharp, out: sample, index: "::3, ::3"}
outputs:
  sharp: {file: sharp.png, colormap: gray, range: [0, 1]}
expect:  # from scikit-image's richardson_lucy: see data/make_deblur.py
  sample: {file: data/deblur.npz, key: after_$passes, atol: 1e-4}
