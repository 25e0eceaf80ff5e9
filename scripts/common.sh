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

# Whether every dependency has wheels for this interpreter. onnxruntime has the fewest.
has_wheels() {
  "$1" -P - 2>/dev/null <<'PYTHON'
import platform, sys, sysconfig

oldest, newest = (3, 11), (3, 14)
if platform.system() == "Darwin":
    release = int(platform.mac_ver()[0].split(".")[0])
    if release < 13:
        newest = (3, 12)
    elif release < 14 or platform.machine() != "arm64":
        newest = (3, 13)
is_usual = sys.implementation.name == "cpython" and not sysconfig.get_config_var("Py_GIL_DISABLED")
sys.exit(not (is_usual and oldest <= sys.version_info[:2] <= newest))
PYTHON
}

find_python() {
  local candidates=(python3 python3.14 python3.13 python3.12 python3.11 python) python lacking=
  [ -z "${PYTHON:-}" ] || candidates=("$PYTHON")
  for python in "${candidates[@]}"; do
    has_wheels "$python" || continue
    if "$python" -c 'import ensurepip' 2>/dev/null; then
      echo "$python"
      return
    fi
    lacking=$python
  done
  [ -z "$lacking" ] ||
    fail "$lacking cannot make a virtual environment. $(advice python3-venv python3-pip)"
  fail "Signet needs Python 3.11 to 3.14 (to 3.13 on an Intel Mac or macOS 13, and to 3.12 on an" \
    "older macOS). Install one, or name yours in the PYTHON variable."
}

# advice DEBIAN_PACKAGE FEDORA_PACKAGE
advice() {
  if [ "$(uname)" = Darwin ]; then
    echo "Run: xcode-select --install"
  else
    echo "On Debian or Ubuntu: sudo apt install $1. On Fedora: sudo dnf install $2."
  fi
}

# pip_install VENV PIP_ARGUMENT...
pip_install() {
  # Without bytecode, a server starts too slowly for some harnesses.
  "$1/bin/python" -m pip install --quiet --disable-pip-version-check --compile --prefer-binary "${@:2}"
}

# install_into VENV PIP_ARGUMENT...
install_into() {
  local venv=$1 python
  shift
  # An upgrade of Python can leave an environment that no longer runs.
  if ! has_wheels "$venv/bin/python"; then
    python=$(find_python)
    "$python" -m venv --clear "$venv"
  elif ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
    "$venv/bin/python" -m ensurepip >/dev/null
  fi
  # An older pip writes a `signet` command that imports `re`, which slows every tool call's hook.
  pip_install "$venv" --retries 0 'pip>=25.2' >/dev/null 2>&1 || true
  pip_install "$venv" "$@" ||
    fail "pip could not install Signet. Mend what it reports above, then run this again."
  add_hnswlib "$venv"
}

# The `hnsw` extra. It has no wheels, so pip compiles it, and Signet works without it.
add_hnswlib() {
  local venv=$1 headers requirement log=$1/hnswlib-build.log
  local without="Signet works without hnswlib, which speeds up search with some models. To add it,"
  requirement=$(sed -n 's/^hnsw = \["\(.*\)"\]$/\1/p' "$REPOSITORY/pyproject.toml")
  pip_install "$venv" --no-index --no-deps --only-binary :all: "$requirement" >/dev/null 2>&1 && return
  headers=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
  # shellcheck disable=SC2086  # CXX may hold a command with arguments.
  if ! { ${CXX:-c++} --version || g++ --version; } >/dev/null 2>&1; then
    echo "$without install a C++ compiler and run this again. $(advice g++ gcc-c++)"
  elif [ ! -f "$headers/Python.h" ]; then
    echo "$without install Python's headers and run this again. $(advice python3-dev python3-devel)"
  # A native build can crash on another processor, as after a move or on a shared home.
  elif ! HNSWLIB_NO_NATIVE=1 pip_install "$venv" "$requirement" >"$log" 2>&1; then
    echo "$without mend what $log reports and run this again."
  fi
}
