# Sourced by the scripts beside it, in the checkout's root: makes .venv if need be, and enters it.

[ -x .venv/bin/python ] || "${PYTHON:-python3}" -m venv .venv
. .venv/bin/activate

# Python compiles the modules that are used, once. Compiling all that pip installs takes minutes.
unset PYTHONDONTWRITEBYTECODE
pip_install() {
    python -m pip install --quiet --disable-pip-version-check --no-compile "$@"
}

# Debian's names. Elsewhere, says what to install.
system_install() {
    if ! command -v apt-get >/dev/null; then
        echo "Please install these with your system's package manager, then run this again: $*" >&2
        exit 1
    fi
    sudo=$([ "$(id -u)" = 0 ] || echo sudo)
    $sudo apt-get update -qq
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >/dev/null
}

if [ "$(uname -sm)" = "Linux x86_64" ] && ! command -v cc >/dev/null; then
    system_install gcc libc6-dev
fi

# Call it first, so that nothing that depends on torch picks another version.
install_torch() {
    echo "Installing into .venv"
    pip_install torch==2.13.0
}
