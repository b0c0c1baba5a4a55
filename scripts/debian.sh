# Sourced after common.sh: unpacks Debian's packages under build/, without touching the system's own.

debian_mirror() {
  [[ $(apt-get indextargets) ]] || apt-get update -qq
  apt-get indextargets --format '$(REPO_URI)' 'Codename: bookworm' 'Origin: Debian' | sort -u | sed -n 1p | grep . ||
    { echo "Expected Debian 12's package lists, found none; run apt-get update" >&2; return 1; }
}

# Takes a folder, an architecture and lines for sources.list. Makes a package database there, for `apt-get -c FOLDER/apt.conf`.
open_database() {
  mkdir -p "$1"/{lists/partial,archives/partial}
  touch "$1/status"
  printf '%s\n' "${@:3}" >"$1/sources.list"
  cat >"$1/apt.conf" <<END
#clear APT::Architectures;
APT { Architecture "$2"; Architectures { "$2"; }; Install-Recommends "false"; Sandbox::User "$(id -un)"; };
Dir { State "$1"; State::status "$1/status"; Cache "$1"; };
Dir::Etc { SourceList "$1/sources.list"; SourceParts "/dev/null"; };
END
  apt-get -qq -c "$1/apt.conf" update
}

# Takes a folder, an architecture, a Debian release and packages, which go into the folder's sysroot/.
unpack_packages() {
  local state=$PWD/$1/apt sysroot=$PWD/$1/sysroot architecture=$2 release=$3 mirror package
  shift 3
  local stamp=$sysroot/.unpacked-$(cksum <<<"$release $*" | cut -d' ' -f1)
  [[ ! -e $stamp ]] || return 0
  echo "Unpacking $* for $architecture"
  mirror=$(debian_mirror)
  open_database "$state" "$architecture" "deb $mirror "{bookworm,bookworm-backports}" main"
  apt-get -qq -c "$state/apt.conf" install --yes --download-only --target-release "$release" "$@"
  mkdir -p "$sysroot"
  for package in "$state"/archives/*.deb; do
    dpkg-deb --extract "$package" "$sysroot"
    rm "$package"
  done
  touch "$stamp"
}

# Supplies the pinned sources, so that a build downloads none of them.
unpack_sources() {
  export ANYGPU_SOURCES=$PWD/build/sources
  local list=scripts/requirements/sources.txt state=$ANYGPU_SOURCES/apt mirror name package version subfolder
  ! cmp --silent $list "$ANYGPU_SOURCES/unpacked.txt" || return 0
  echo "Unpacking the sources of the dependencies"
  apt_install xz-utils
  rm -rf "$ANYGPU_SOURCES"
  mirror=$(debian_mirror)
  open_database "$state" "$(dpkg --print-architecture)" "deb-src $mirror trixie main"
  while read -r name package version subfolder; do
    (cd "$state" && apt-get -qq -c apt.conf source --tar-only "$package" >/dev/null)
    mkdir "$state/$name"
    tar --extract --file "$state/${package}_$version"*.orig.tar.?z --directory "$state/$name" --strip-components 1
    mv "$state/$name/$subfolder" "$ANYGPU_SOURCES/$name"
  done < <(grep -v '^#' $list)
  rm -r "$state"
  cp $list "$ANYGPU_SOURCES/unpacked.txt"
}
