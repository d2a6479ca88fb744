# The linters, pinned because their verdicts change between releases. See scripts/lint.
channels: [conda-forge, nodefaults]
dependencies:
  - clang-tools=22
  - clang-22  # for its built-in headers
  - ruff
  - mypy
  - numpy
