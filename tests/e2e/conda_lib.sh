# shellcheck shell=bash
# For tests of programs, or of versions, that Debian does not have.
MICROMAMBA=$(command -v micromamba)

# from_conda SPEC...: puts those packages of conda-forge first on PATH, and sets $CONDA to their
# prefix, or else skips the test. They are kept for the next time.
from_conda() {
    local name=$*
    CONDA=${XDG_CACHE_HOME:-$HOME/.cache}/rewind/conda/${name//[^A-Za-z0-9.]/-}
    if [ ! -e "$CONDA.done" ]; then
        [ -n "$MICROMAMBA" ] || skip "micromamba is not installed"
        mkdir -p "${CONDA%/*}"
        flock "$CONDA.lock" "$MICROMAMBA" create -q -y -p "$CONDA" -c conda-forge "$@" ||
            skip "micromamba cannot get $name"
        touch "$CONDA.done"
    fi
    export PATH=$CONDA/bin:$PATH
    [ ! -d "$CONDA/lib/jvm" ] || export JAVA_HOME=$CONDA/lib/jvm
}
