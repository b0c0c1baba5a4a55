# Sourced by the other scripts: installs what is missing on Debian 12, and builds into build/.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

venv=$PWD/build/venv
export PYTHONPATH=$PWD/build/python${PYTHONPATH:+:$PYTHONPATH}
# pip is told not to compile the modules that it installs, so Python must keep those that it compiles on use.
unset PYTHONDONTWRITEBYTECODE

# Takes a name and a command. Runs the command and prints how long it took.
phase() {
  local start=$SECONDS
  "${@:2}"
  echo "== $1: $((SECONDS - start)) s"
}

# Runs its arguments, each a command line, at the same time. Fails if one does, once all have ended.
together() {
  local line job jobs=() status=0
  for line in "$@"; do
    eval "$line" &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job" || status=$?; done
  return $status
}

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

# Takes names of lists in scripts/requirements/.
apt_install_lists() {
  local list packages=()
  for list in "$@"; do mapfile -t -O ${#packages[@]} packages < <(grep -v '^#' "scripts/requirements/$list.txt"); done
  apt_install "${packages[@]}"
}

install_python() { apt_install ca-certificates python3 python3-dev python3-venv; }

# Takes the name of a list in scripts/requirements/.
pip_install() {
  install_python
  [[ -x $venv/bin/pip ]] || /usr/bin/python3 -m venv "$venv"
  "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile -r "scripts/requirements/$1.txt"
}

# Takes a folder and packages of conda-forge.
conda_install() {
  [[ -e $1/conda-meta/history ]] || micromamba create --quiet --yes --prefix "$1" --channel conda-forge "${@:2}"
}

# oneDNN 3 is the oracle for its own ops. Without micromamba its tests are skipped, or in CI fail.
install_onednn() {
  ! command -v micromamba >/dev/null || conda_install "$PWD/build/onednn" 'onednn=3.13.4=*omp*'
}

# Its wheel has no headers. Without them the provider is not built, and its tests are skipped, or in CI fail.
install_onnxruntime_headers() {
  local prefix=$PWD/build/onnxruntime
  command -v micromamba >/dev/null || return 0
  conda_install "$prefix" --no-deps 'onnxruntime-cpp=1.24.2=*cpu'
  [[ -e $prefix/LICENSE ]] ||
    cp "$(grep -ohP '"extracted_package_dir": "\K[^"]+' "$prefix"/conda-meta/*.json)/info/licenses/LICENSE" "$prefix"
}

# The peers that use WebGPU find no adapter in Debian's lavapipe.
install_lavapipe() { ! command -v micromamba >/dev/null || conda_install "$PWD/build/lavapipe" mesa-lavapipe=26.2.3; }

install_llama_cpp() { conda_install "$PWD/build/llama.cpp" llama.cpp=9222; }

install_everything() {
  install_python
  together 'apt_install_lists debian debian-develop' 'pip_install develop' 'install_onednn && install_onnxruntime_headers'
}

# Takes extra CMake options.
configure() {
  apt_install_lists debian
  cmake -S . -B build -G Ninja -DANYGPU_PYTHON=ON -DPython_EXECUTABLE="$venv/bin/python" --log-level=WARNING "$@"
}

configure_everything() {
  phase install install_everything
  configure -DBUILD_TESTING=ON -DANYGPU_BENCH=ON -DCMAKE_COMPILE_WARNING_AS_ERROR=ON
}

build_everything() {
  configure_everything
  phase build cmake --build build
}

run_ctest() { ctest --test-dir build --parallel "$(nproc)" --output-on-failure; }
run_pytest() { "$venv/bin/pytest" --quiet --numprocesses 2 --dist worksteal "$@"; }
