# Sourced after common.sh: the arm64 packages and the cross-build, both under build/aarch64.
sysroot=$PWD/build/aarch64/sysroot

# Takes a folder, an architecture, a Debian release and packages, which go into the folder's sysroot/. It keeps a package
# database of its own, so the system's is not touched.
unpack_packages() {
  local state=$PWD/$1/apt sysroot=$PWD/$1/sysroot architecture=$2 release=$3 archive package
  shift 3
  local stamp=$sysroot/.unpacked-$(cksum <<<"$release $*" | cut -d' ' -f1)
  [[ ! -e $stamp ]] || return 0
  mkdir -p "$state"/{lists/partial,archives/partial} "$sysroot"
  touch "$state/status"
  archive=$(apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Origin: Debian' | sort -u | sed -n 1p)
  [[ $archive ]] || { echo "Expected Debian 12's package lists, found none; run apt-get update" >&2; return 1; }
  echo -e "deb $archive bookworm main\ndeb $archive bookworm-backports main" >"$state/sources.list"
  cat >"$state/apt.conf" <<END
#clear APT::Architectures;
APT { Architecture "$architecture"; Architectures { "$architecture"; }; Install-Recommends "false"; Sandbox::User "$(id -un)"; };
Dir { State "$state"; State::status "$state/status"; Cache "$state"; };
Dir::Etc { SourceList "$state/sources.list"; SourceParts "/dev/null"; };
END
  echo "Unpacking $* for $architecture"
  apt-get -qq -c "$state/apt.conf" update
  apt-get -qq -c "$state/apt.conf" install --yes --download-only --target-release "$release" "$@"
  for package in "$state"/archives/*.deb; do
    # The cross-compiler has its own C library, and this one's linker script names absolute paths.
    [[ $package == */libc6-dev_* ]] || dpkg-deb --extract "$package" "$sysroot"
    rm "$package"
  done
  touch "$stamp"
}

unpack_arm64() { unpack_packages build/aarch64 arm64 "$@"; }

# Takes the targets to build.
build_aarch64() {
  apt_install ccache cmake g++-aarch64-linux-gnu ninja-build qemu-user-static
  # shellcheck disable=SC2046
  unpack_arm64 bookworm $(grep -v '^#' scripts/requirements/aarch64.txt)
  cmake -S . -B build/aarch64/build -G Ninja --toolchain cmake/aarch64-linux.cmake -DANYGPU_SYSROOT="$sysroot" --log-level=WARNING
  cmake --build build/aarch64/build --target "$@"
}
