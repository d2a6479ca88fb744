# Everything that the build and the tests need, the CUDA toolkit included. See scripts/setup.
channels: [conda-forge, nodefaults]
dependencies:
  - gcc=14
  - gxx=14
  - cmake
  - ninja
  - make
  - pkg-config
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-nvrtc-dev
  - cuda-nvtx-dev
  - libcublas-dev
  - catch2=3
  - cli11=2
  - dlpack
  - fmt=12
  - giflib
  - libboost-devel
  - libpng
  - libzip
  - nlohmann_json=3
  - openblas
  - openmpi=4.1
  - yaml-cpp
  - zlib
  # The Python package, its wheel and its tests.
  - python
  - nanobind=2
  - numpy
  - ml_dtypes
  - patchelf
  - pip
  - pytest
  # To test `kernelpipe schema` with a real validator.
  - jsonschema
  - pyyaml
