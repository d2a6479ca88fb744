# Sourced by the other scripts.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

say() { echo "kernelpipe: $*" >&2; }

# An initialised shell may know these only as functions, and then names the program in a variable.
conda_tool() {
  type -P micromamba || type -P mamba || type -P conda || type -P "${MAMBA_EXE:-${CONDA_EXE:-}}"
}

uses_conda() { [[ ${KERNELPIPE_DEPS:-} != system ]] && conda_tool >/dev/null; }

# environment_folder NAME: where the packages of the checkout's NAME really are. conda's compilers
# put their own path into flags without quotes, so it must be free of spaces and the like.
environment_folder() {
  local checkout folder
  checkout=$(cksum <<<"$root" | cut -d' ' -f1)
  for folder in "$root" {"${XDG_DATA_HOME:-${HOME:-}/.local/share}"/kernelpipe,/var/tmp/kernelpipe-$UID}/"$checkout"; do
    [[ $folder == *[^[:alnum:]/._+@~-]* ]] || break
  done
  echo "$folder/$1"
}

# make_environment FILE NAME: does nothing if NAME was made from this very FILE.
make_environment() {
  local folder packages
  folder=$(environment_folder "$2")
  cmp -s "$1" "$folder/made-from.yml" && return
  say "installing the packages of ${1#"$root"/} into ${folder#"$root"/}"
  if [[ $folder == /var/tmp/kernelpipe-$UID/* ]]; then  # which anyone could have made
    mkdir -p "/var/tmp/kernelpipe-$UID"
    [[ -O /var/tmp/kernelpipe-$UID ]] || { say "/var/tmp/kernelpipe-$UID is not yours"; exit 1; }
  fi
  rm -rf "$folder"
  # Not `env create`, which would also ask the channels in the user's settings.
  mapfile -t packages < <(sed -n 's/^  - \([^ ]*\).*/\1/p' "$1")
  "$(conda_tool)" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge \
    "${packages[@]}" >&2
  cp "$1" "$folder/made-from.yml"
  [[ $folder == "$root/$2" ]] || { rm -rf "${root:?}/$2" && ln -s "$folder" "$root/$2"; }
}

# at_least VERSION PROGRAM: whether the program is there, and that new.
at_least() {
  local found
  found=$("$2" --version 2>/dev/null | grep -oE '[0-9]+\.[0-9.]+' | head -n 1) || return 1
  printf '%s\n' "$1" "$found" | sort --version-sort --check=quiet
}

# Puts the compilers and libraries that scripts/setup installed within reach.
activate() {
  if uses_conda; then
    CONDA_PREFIX=$(environment_folder .env)
    export CONDA_PREFIX PATH=$CONDA_PREFIX/bin:$PATH
    set +eu  # conda's scripts are not written for these
    for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do source "$script" >/dev/null; done
    set -eu
    return
  fi
  at_least 3.25 cmake || export PATH=$root/.env-cmake/cmake/data/bin:$PATH
  at_least 12 "${CXX:-c++}" || export CC=${CC:-gcc-12} CXX=${CXX:-g++-12} CUDAHOSTCXX=${CXX:-g++-12}
}
