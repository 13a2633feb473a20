# shellcheck shell=bash
# Shared by the scripts. Written for bash 3.2, which is what macOS has.

say() { printf '%s\n' "$*" >&2; }

die() {
    say "error: $*"
    exit 1
}

have() { command -v "$1" >/dev/null 2>&1; }

# Whether as_root works without asking for a password.
can_be_root() { [ "$(id -u)" = 0 ] || sudo -n true 2>/dev/null; }

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

# need PROGRAM[:PACKAGE]...
# Installs the programs that are missing, or ends the script with the command that would.
# Nothing goes to stdout, which may be carrying an image.
need() {
    local want packages=()
    for want in "$@"; do
        have "${want%%:*}" || packages+=("${want#*:}")
    done
    [ ${#packages[@]} -gt 0 ] || return 0

    if have apt-get; then
        can_be_root || die "programs are missing. Run: sudo apt-get install ${packages[*]}"
        say "Installing ${packages[*]}"
        # One unreachable source fails the update, though the others may have all that is needed.
        as_root apt-get -qq update >&2 || true
        as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 \
            install --no-install-recommends "${packages[@]}" </dev/null >&2 ||
            die "apt-get could not install: ${packages[*]}"
    elif have brew; then
        brew install "${packages[@]}" >&2 || die "brew could not install: ${packages[*]}"
    else
        die "programs are missing. Install these packages: ${packages[*]}"
    fi
}

need_engine() {
    have docker || die "the docker command is missing. Install Docker."
    docker version >/dev/null ||
        die "the Docker engine does not answer. Start it, and check that you may use its socket."
}

# within SECONDS COMMAND...
# Stands for timeout(1), which macOS lacks.
within() {
    local tenths=$(($1 * 10)) pid
    shift
    "$@" &
    pid=$!
    while kill -0 "$pid" 2>/dev/null; do
        tenths=$((tenths - 1))
        [ "$tenths" -gt 0 ] || kill -9 "$pid"
        sleep 0.1
    done
    wait "$pid"
}

# Whether official images can be pulled. Only the engine knows its mirrors and proxies, so it is
# asked for a tiny image, with a deadline for networks that drop packets instead of refusing them.
# The answer is exported, so that it is sought once; REGISTRY_REACHABLE=yes or no overrides it.
registry_reachable() {
    if [ -z "${REGISTRY_REACHABLE:-}" ]; then
        export REGISTRY_REACHABLE=no
        if within 20 docker pull --quiet busybox:stable >/dev/null 2>&1; then
            REGISTRY_REACHABLE=yes
        fi
    fi
    [ "$REGISTRY_REACHABLE" = yes ]
}

# Makes a folder, $scratch, which is removed however the script ends. The path is physical, since
# macOS reaches its temporary folder through a symlink.
make_scratch() {
    scratch=$(mktemp -d "${TMPDIR:-/tmp}/jverify.XXXXXX")
    scratch=$(cd "$scratch" && pwd -P)
    trap 'rm -rf "$scratch"' EXIT
    trap 'exit 129' HUP
    trap 'exit 130' INT
    trap 'exit 143' TERM
}

# Sets $jverify to the program under test: $JVERIFY_BIN, else a debug build of this checkout.
build_jverify() {
    jverify=${JVERIFY_BIN:-}
    [ -z "$jverify" ] || return 0
    have cargo || die "cargo is missing. Install Rust."
    cargo build --locked
    jverify=$(cargo metadata --locked --no-deps --format-version 1 |
        sed 's/.*"target_directory":"\([^"]*\)".*/\1/')/debug/jverify
}

# Points git, jverify and jackin at $scratch, so that none of them sees the user's own settings, and
# has jverify remove its containers however the script ends.
isolate() {
    # shellcheck disable=SC2046 # One name a word.
    unset $(git rev-parse --local-env-vars)
    export GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=$scratch/gitconfig
    export GIT_AUTHOR_NAME=Example GIT_AUTHOR_EMAIL=example@example.invalid
    export GIT_COMMITTER_NAME=$GIT_AUTHOR_NAME GIT_COMMITTER_EMAIL=$GIT_AUTHOR_EMAIL
    export JVERIFY_HOME=$scratch/home JVERIFY_CONFIG=$scratch/config.toml
    export JACKIN_CONFIG_DIR=$scratch/jackin
    mkdir "$JACKIN_CONFIG_DIR"
    : >"$JVERIFY_CONFIG"
    printf '[init]\ndefaultBranch = main\n[core]\nexcludesFile = /dev/null\n' >"$GIT_CONFIG_GLOBAL"
    trap leave_isolation EXIT
}

leave_isolation() {
    local status=$? left
    if [ -d "$JVERIFY_HOME" ] && ! "$jverify" clean --all --caches >"$scratch/clean.log" 2>&1; then
        cat "$scratch/clean.log" >&2
        [ "$status" != 0 ] || status=1
        # jverify itself may be what is broken.
        for left in $(docker ps --all --quiet --filter "label=jverify.home=$JVERIFY_HOME"); do
            docker rm --force --volumes "$left" >/dev/null || true
        done
        for left in $(docker network ls --quiet --filter "label=jverify.home=$JVERIFY_HOME"); do
            docker network rm "$left" >/dev/null || true
        done
    fi
    rm -rf "$scratch"
    exit "$status"
}

# Makes the bare repository $scratch/origin.git, and enters a clone of it.
enter_new_repository() {
    git init --quiet --bare "$scratch/origin.git"
    git init --quiet "$scratch/clone"
    cd "$scratch/clone" || exit
    git remote add origin "$scratch/origin.git"
}

# publish MESSAGE REF...
# Commits everything, and pushes it to each REF of origin.
publish() {
    local ref
    git add --all
    git commit --quiet --message "$1"
    shift
    for ref in "$@"; do
        git push --quiet origin "HEAD:$ref"
    done
}

# need_from_conda PROGRAM...
# Puts the programs that are missing on PATH, from conda-forge, in a folder under target/.
need_from_conda() {
    local program missing=()
    export PATH=$PATH:$PWD/target/tools/bin
    for program in "$@"; do
        have "$program" || missing+=("$program")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    have micromamba || die "programs are missing. Install micromamba, or these: ${missing[*]}"
    [ -d target/tools/conda-meta ] && program=install || program=create
    micromamba "$program" --quiet --yes --prefix "$PWD/target/tools" --channel conda-forge "${missing[@]}" >&2
}
