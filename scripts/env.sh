# Sourced by .ci/run and benches/run, from the repository's root.
# Builds, corpora and virtual environments are kept outside the checkout, and are reused.
cache=${CORPUSMILL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/corpusmill}
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$cache/target}
unset PYTHONDONTWRITEBYTECODE
export PYTHONPYCACHEPREFIX=$cache/pycache RUFF_CACHE_DIR=$cache/ruff MYPY_CACHE_DIR=$cache/mypy

# use_venv NAME REQUIREMENTS: puts a virtual environment with those packages first on PATH.
use_venv() {
    local venv=$cache/$1
    if ! cmp -s "$2" "$venv/requirements.txt"; then
        python3 -m venv "$venv"
        # Few of the modules are ever imported, and Python compiles those on first use.
        "$venv/bin/pip" install --quiet --no-compile --requirement "$2"
        cp "$2" "$venv/requirements.txt"
    fi
    PATH=$venv/bin:$PATH
}

# use_check_venvs: readies the three environments of tests/python, and puts the main one on PATH.
use_check_venvs() {
    (use_venv encoder-venv benches/encoder-requirements.txt)
    (use_venv trainer-venv tests/python/trainer-requirements.txt)
    export TEST_ENCODER_PYTHON=$cache/encoder-venv/bin/python TEST_TRAINER_PYTHON=$cache/trainer-venv/bin/python
    use_venv check-venv tests/python/requirements.txt
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# install_packages NAME...: installs those of Debian's packages that are missing.
install_packages() {
    if ! dpkg --status "$@" >/dev/null 2>&1; then
        as_root apt-get update -qq
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
    fi
}
