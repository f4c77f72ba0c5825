# What the other scripts share: saying what is installed, and installing it. Source it from the repository's root.
# shellcheck shell=bash

build_folder=$(realpath -m "${CARGO_TARGET_DIR:-target}")
oldest_rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)

say() { printf '==> %s\n' "$*" >&2; }

stop() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

have() { command -v "$1" >/dev/null; }

# at_least VERSION OLDEST
at_least() { [[ -n $1 ]] && printf '%s\n' "$2" "$1" | sort --version-sort --check=quiet; }

install_packages() {
    have apt-get || stop "missing, and only installed automatically on Debian: $*"
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    if ((EUID != 0)); then
        have sudo || stop "missing, and there is no sudo. As root, run: apt-get install $*"
        apt=(sudo "${apt[@]}")
    fi
    say "Installing Debian packages: $*"
    # One broken source should not stop packages that the others have.
    "${apt[@]}" update >&2 || say "apt-get update failed; trying the package lists as they are"
    "${apt[@]}" install --yes --no-install-recommends "$@" >&2 || stop "could not install: $*"
}

# need COMMAND PACKAGE...
need() { have "$1" || install_packages "${@:2}"; }

need_rust() {
    need cc gcc libc6-dev
    PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
    at_least "$(rustc --version 2>/dev/null | cut -d ' ' -f 2)" "$oldest_rust" && return
    PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
    say "Installing stable Rust with rustup, since version $oldest_rust or later is needed"
    if have rustup; then
        rustup toolchain install stable --profile minimal >&2
    else
        need curl curl ca-certificates
        curl --proto =https --silent --show-error --fail https://sh.rustup.rs |
            sh -s -- -y --profile minimal --no-modify-path >&2
    fi || stop "could not install Rust. Install version $oldest_rust or later, and run this again."
    export RUSTUP_TOOLCHAIN=stable
}

# from_conda_forge FOLDER PACKAGE...: installs into a folder of the build folder, unless that has been done.
from_conda_forge() {
    local folder=$1 tool
    shift
    # What is installed holds its own path, and so does not survive a move of the checkout.
    [[ -f $folder/.installed && $(<"$folder/.installed") == "$folder $*" ]] && return
    tool=$(command -v micromamba mamba conda | head -n 1) || true
    if [[ -z $tool ]] && apt-cache show micromamba >/dev/null 2>&1; then
        install_packages micromamba
        tool=micromamba
    fi
    [[ -n $tool ]] || stop "this system's are missing or too old: $*. They can be had from conda-forge with" \
        "micromamba, which is not installed. Put micromamba (or mamba, or conda) on the PATH, and run this again."
    say "Installing from conda-forge into $folder: $*"
    rm -rf "$folder"
    "$tool" create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" >&2 ||
        stop "could not install from conda-forge: $*"
    echo "$folder $*" >"$folder/.installed"
}
