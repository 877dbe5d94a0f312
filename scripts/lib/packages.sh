# shellcheck shell=bash
# The system packages that the scripts need, on Debian 12, Debian 13 and Ubuntu 24.04.

# Debian 12's default Boost is 1.74, which has no Boost.URL, so the names carry a version.
boost_version() {
  if grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release; then echo 1.81; else echo 1.83; fi
}

# packages_in GROUP: prints the group's packages.
packages_in() {
  case $1 in
    build)
      echo g++ cmake ninja-build ccache pkg-config ca-certificates \
        libboost{,-json,-url}"$(boost_version)-dev" \
        libssl-dev libcurl4-openssl-dev libkrb5-dev zlib1g-dev \
        libgrpc++-dev libprotobuf-dev protobuf-compiler protobuf-compiler-grpc libabsl-dev \
        libfmt-dev nlohmann-json3-dev libyaml-cpp-dev libcli11-dev libspdlog-dev \
        prometheus-cpp-dev libcpp-jwt-dev libsqlite3-dev libpugixml-dev \
        libkainjow-mustache-dev libcsv-dev libsimde-dev tzdata libgtest-dev libgmock-dev
      ;;
    rig)
      echo curl python3-pytest python3-grpcio python3-protobuf python3-yaml python3-cryptography \
        libfaketime strace groff-base
      command -v etcd >/dev/null || echo etcd-server
      ;;
    hadoop) command -v mvn >/dev/null || echo maven ;;
    kerberos) echo krb5-kdc krb5-admin-server ;;
    prometheus) echo prometheus ;;
    gridengine) echo gridengine-master gridengine-exec gridengine-client iproute2 ;;
    bench) echo nginx jq time sqlite3 ;;
    fuzz) echo clang-19 libclang-rt-19-dev llvm-19 ;;
    deb) echo dpkg-dev file ;;
    image) echo buildah debootstrap openssl ;;
    lint) echo clang-format-19 clang-tidy-19 clang-tools-19 shellcheck git ;;
    # Debian's npm conflicts with the Node.js packages of other publishers.
    proto) command -v npm >/dev/null || echo npm ;;
    *)
      echo "There is no package group named '$1'." >&2
      return 1
      ;;
  esac
}

is_installed() {
  dpkg-query --show --showformat '${db:Status-Status}\n' "$1" 2>/dev/null | grep -qx installed
}

# Without a terminal, sudo has nowhere to ask for a password.
can_sudo() {
  command -v sudo >/dev/null && { sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }; }
}

# install_packages GROUP...: installs what is missing, or says what that is and fails.
install_packages() {
  local group packages package missing=() installer=$ROOT/scripts/lib/apt-install.sh
  for group in "$@"; do
    packages=$(packages_in "$group") || return
    for package in $packages; do
      is_installed "$package" || missing+=("$package")
    done
  done
  ((${#missing[@]})) || return 0

  if ! command -v apt-get >/dev/null; then
    echo "This script installs through apt. It needs these Debian packages: ${missing[*]}" >&2
    return 1
  elif ((EUID == 0)); then
    "$installer" "${missing[@]}"
  elif can_sudo; then
    sudo "$installer" "${missing[@]}"
  else
    echo "Packages are missing. Install them as root, with apt-get or with this command," \
      "which starts no service:" >&2
    echo "  $installer ${missing[*]}" >&2
    return 1
  fi
}
