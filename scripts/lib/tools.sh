# shellcheck shell=bash
# What Debian does not package, fetched once into the cache folder at a pinned version.

KUBERNETES_VERSION=1.34.3
# Before 1.33, the HPA controller rounds the edges of its tolerance the other way.
export OLDER_KUBERNETES_VERSION=1.32.3
KUBERNETES_PROGRAMS=(kube-apiserver kube-controller-manager kubectl)
HELM_VERSION=4.2.0
GRPCURL_VERSION=1.9.3
LLAMA_CPP_BUILD=9222
RUFF_VERSION=0.16.9
ACTIONLINT_VERSION=1.7.12
GOOGLE_PROTO_FILES_VERSION=6.0.1

# on_path PROGRAM...: succeeds if all of them are.
on_path() {
  local program
  for program in "$@"; do
    command -v "$program" >/dev/null || return
  done
}

# conda_install PREFIX PACKAGE...: makes a new environment from conda-forge alone.
conda_install() {
  local prefix=$1 client
  shift
  for client in micromamba mamba conda; do
    on_path "$client" || continue
    echo "Installing $* into $prefix" >&2
    rm -rf "$prefix" # What an interrupted run left would be refused.
    quietly "$client" create --yes --quiet --prefix "$prefix" \
      --override-channels --channel conda-forge "$@"
    return
  done
  echo "Installing $* takes micromamba, mamba or conda, and none is on PATH." >&2
  echo "micromamba is one file and needs no root:" \
    "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
  return 1
}

# install_kubernetes VERSION: into the cache folder, where tests/e2e/rig/control_plane.py looks.
install_kubernetes() {
  local prefix=$CACHE_DIR/kubernetes-$1
  PATH=$prefix/bin on_path "${KUBERNETES_PROGRAMS[@]}" ||
    conda_install "$prefix" kubernetes-{server,client}="$1"
}

# Puts etcd, kube-apiserver, kube-controller-manager and kubectl on PATH, or says why not and fails.
find_control_plane() {
  if ! on_path etcd; then
    echo "etcd is not on PATH. Its Debian package is etcd-server." >&2
    return 1
  fi
  on_path "${KUBERNETES_PROGRAMS[@]}" && return
  install_kubernetes "$KUBERNETES_VERSION" || return
  export PATH=$CACHE_DIR/kubernetes-$KUBERNETES_VERSION/bin:$PATH
}

# Puts kubectl on PATH, or says why not and fails.
find_kubectl() {
  on_path kubectl && return
  install_kubernetes "$KUBERNETES_VERSION" || return
  export PATH=$CACHE_DIR/kubernetes-$KUBERNETES_VERSION/bin:$PATH
}

# Puts helm on PATH, or says why not and fails.
find_helm() {
  local prefix=$CACHE_DIR/helm-$HELM_VERSION
  on_path helm && return
  [[ -x $prefix/bin/helm ]] || conda_install "$prefix" "kubernetes-helm=$HELM_VERSION" || return
  export PATH=$prefix/bin:$PATH
}

# Puts grpcurl on PATH, or says why not and fails.
find_grpcurl() {
  local prefix=$CACHE_DIR/grpcurl-$GRPCURL_VERSION
  on_path grpcurl && return
  [[ -x $prefix/bin/grpcurl ]] || conda_install "$prefix" "grpcurl=$GRPCURL_VERSION" || return
  export PATH=$prefix/bin:$PATH
}

# Exports LLAMA_SERVER, the path of a build for the CPU. One that is on PATH is passed over, since
# builds differ in how they answer under load. Its environment would hide openssl and kinit there.
find_llama_server() {
  local prefix=$CACHE_DIR/llama.cpp-$LLAMA_CPP_BUILD
  [[ -x $prefix/bin/llama-server ]] ||
    conda_install "$prefix" "llama.cpp=$LLAMA_CPP_BUILD=cpu*" || return
  export LLAMA_SERVER=$prefix/bin/llama-server
}

# Prints the path of ruff. Its environment stays off PATH, where it would hide python3 and openssl.
find_ruff() {
  local prefix=$CACHE_DIR/ruff-$RUFF_VERSION
  command -v ruff && return
  [[ -x $prefix/bin/ruff ]] || conda_install "$prefix" "ruff=$RUFF_VERSION" || return
  echo "$prefix/bin/ruff"
}

# Prints the path of actionlint.
find_actionlint() {
  local prefix=$CACHE_DIR/actionlint-$ACTIONLINT_VERSION
  command -v actionlint && return
  [[ -x $prefix/bin/actionlint ]] ||
    conda_install "$prefix" "actionlint=$ACTIONLINT_VERSION" || return
  echo "$prefix/bin/actionlint"
}

# Exports GOOGLE_PROTO_FILES, the folder of Google's published API definitions.
find_google_protos() {
  local folder=$CACHE_DIR/google-proto-files-$GOOGLE_PROTO_FILES_VERSION
  if [[ ! -d $folder ]]; then
    local download=$folder.download
    rm -rf "$download"
    mkdir -p "$download" || return
    # `npm pack` fetches the one archive: no dependencies, and none of its code runs. Its copy of
    # google/protobuf is left out because it is too new for Debian's protoc, which has its own.
    (cd "$download" &&
      quietly npm pack --ignore-scripts "google-proto-files@$GOOGLE_PROTO_FILES_VERSION" &&
      tar -xzf ./*.tgz --no-same-owner --exclude package/google/protobuf package/google &&
      mv package "$folder") || return
    rm -rf "$download"
  fi
  export GOOGLE_PROTO_FILES=$folder
}
