# What the scripts in this folder share. They source it; it does nothing by itself.

REPOSITORY=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
PROGRAM_VENV=${XDG_DATA_HOME:-$HOME/.local/share}/signet-mcp/venv
COMMAND=$HOME/.local/bin/signet
PROFILE_MARK='# added by the Signet installer'

fail() {
  echo "$*" >&2
  exit 1
}

is_our_command() {
  [ "$(readlink "$COMMAND")" = "$PROGRAM_VENV/bin/signet" ]
}

find_python() {
  local candidates=(python3 python3.14 python3.13 python3.12 python3.11 python) python
  [ -z "${PYTHON:-}" ] || candidates=("$PYTHON")
  for python in "${candidates[@]}"; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$python"
      return
    fi
  done
  fail "Signet needs Python 3.11 or newer. Install it, or name yours in the PYTHON variable."
}

# advice DEBIAN_PACKAGE FEDORA_PACKAGE
advice() {
  if [ "$(uname)" = Darwin ]; then
    echo "Run: xcode-select --install"
  else
    echo "On Debian or Ubuntu: sudo apt install $1. On Fedora: sudo dnf install $2."
  fi
}

# hnswlib publishes no wheels, so pip compiles it.
check_build_tools() {
  local python=$1 headers
  # shellcheck disable=SC2086  # CXX may hold a command with arguments.
  ${CXX:-c++} --version >/dev/null 2>&1 || g++ --version >/dev/null 2>&1 ||
    fail "Signet needs a C++ compiler to build hnswlib. $(advice g++ gcc-c++)"
  headers=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
  [ -f "$headers/Python.h" ] ||
    fail "Signet needs Python's headers to build hnswlib. $(advice python3-dev python3-devel)"
  "$python" -c 'import ensurepip' 2>/dev/null ||
    fail "This Python cannot make a virtual environment. $(advice python3-venv python3-pip)"
}

# install_into VENV PIP_ARGUMENT...
install_into() {
  local venv=$1 python
  shift
  if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
    python=$(find_python)
    check_build_tools "$python"
    # An upgrade of Python can leave an environment that no longer runs.
    "$venv/bin/python" -c '' 2>/dev/null || rm -rf "$venv"
    "$python" -m venv "$venv"
  fi
  # A native build can crash on another processor, as after a move or on a shared home.
  # Without bytecode, a server starts too slowly for some harnesses.
  HNSWLIB_NO_NATIVE=1 "$venv/bin/python" -m pip install \
    --quiet --disable-pip-version-check --compile "$@" ||
    fail "pip could not install Signet. Mend what it reports above, then run this again."
}
