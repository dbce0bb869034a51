# .venv, made with a Python 3.12 or later. PYTHON names one; otherwise the usual places are searched.

is_suitable() { "$1" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 12))' >/dev/null 2>&1; }

find_python() {
    for candidate in python3 python3.12 python3.13 python3.14 python \
        "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.*/bin/python3 \
        "${UV_PYTHON_INSTALL_DIR:-${XDG_DATA_HOME:-$HOME/.local/share}/uv/python}"/cpython-3.*/bin/python3 \
        /opt/homebrew/bin/python3 /usr/local/bin/python3; do
        is_suitable "$candidate" && echo "$candidate" && return
    done
    return 1
}

# pip comes last when a venv is made, and its first line holds the folder's path, so it tells of a move as well.
if ! .venv/bin/pip --version >/dev/null 2>&1; then
    python=${PYTHON:-$(find_python)} ||
        fail "install Python 3.12 or later with its venv module (apt install python3-venv, or uv python install 3.12)"
    is_suitable "$python" || fail "PYTHON is $python, which is not Python 3.12 or later with its venv module"
    say "making .venv with $("$python" --version)"
    quietly "$python" -m venv --clear .venv || fail "could not make .venv, as shown above"
fi
