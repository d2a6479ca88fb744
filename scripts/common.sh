# Sourced by the other scripts.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

say() { echo "kernelpipe: $*" >&2; }

conda_tool() { type -P micromamba || type -P mamba || type -P conda; }

uses_conda() { [[ ${KERNELPIPE_DEPS:-} != system ]] && conda_tool >/dev/null; }

# make_environment FILE FOLDER: does nothing if FOLDER was made from this very FILE.
make_environment() {
  cmp -s "$1" "$2/made-from.yml" && return
  say "installing the packages of ${1#"$root"/} into ${2#"$root"/}"
  rm -rf "$2"
  "$(conda_tool)" env create --yes --quiet --prefix "$2" --file "$1" >&2
  cp "$1" "$2/made-from.yml"
}

# Puts the compilers and libraries that scripts/setup installed within reach.
activate() {
  if uses_conda; then
    export CONDA_PREFIX=$root/.env PATH=$root/.env/bin:$PATH
    set +eu  # conda's scripts are not written for these
    for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do source "$script" >/dev/null; done
    set -eu
  elif ! type -P nvcc >/dev/null && [[ -x /usr/local/cuda/bin/nvcc ]]; then
    export PATH=$PATH:/usr/local/cuda/bin
  fi
}
