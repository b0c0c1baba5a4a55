# Sourced by the other scripts: installs what is missing on Debian 12, and builds into build/.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

venv=$PWD/build/venv
export PYTHONPATH=$PWD/build/python${PYTHONPATH:+:$PYTHONPATH}

apt_install() {
  local package missing=() sudo=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  echo "Installing ${missing[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Takes the name of a list in scripts/requirements/.
pip_install() {
  apt_install ca-certificates python3 python3-dev python3-venv
  [[ -x $venv/bin/pip ]] || /usr/bin/python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check -r "scripts/requirements/$1.txt"
}

# Takes extra CMake options.
configure() {
  # shellcheck disable=SC2046
  apt_install $(grep -v '^#' scripts/requirements/debian.txt)
  cmake -S . -B build -G Ninja -DANYGPU_PYTHON=ON -DPython_EXECUTABLE="$venv/bin/python" --log-level=WARNING "$@"
}

# Takes a folder and a package of conda-forge.
conda_install() {
  [[ -e $1/conda-meta/history ]] || micromamba create --quiet --yes --prefix "$1" --channel conda-forge "$2"
}

# oneDNN 3 is the oracle for its own ops. Without micromamba its tests are skipped.
install_onednn() {
  ! command -v micromamba >/dev/null || conda_install "$PWD/build/onednn" 'onednn=3.13.4=*omp*'
}

configure_everything() {
  apt_install chromium chromium-driver dpkg-dev file git libclblast-dev libgmock-dev libgtest-dev ocl-icd-opencl-dev pkgconf vulkan-validationlayers
  pip_install develop
  configure -DBUILD_TESTING=ON -DANYGPU_BENCH=ON -DCMAKE_COMPILE_WARNING_AS_ERROR=ON
}

build_everything() {
  configure_everything
  install_onednn
  cmake --build build
}

run_pytest() { "$venv/bin/pytest" --quiet --numprocesses 2 --dist worksteal "$@"; }
