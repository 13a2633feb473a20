# shellcheck shell=bash
# Shared by the stand-ins. Each runs at the repository's root, and prints a tar archive of the parts
# of an official image that are used here, made from what this machine can get without a registry.
set -euo pipefail
. scripts/lib.sh

[ "$(uname -s)" = Linux ] ||
    die "no image registry answers, and only Linux can make the images without one. Check: docker pull busybox:stable"
umask 022
make_scratch
tree=$scratch/tree
mkdir "$tree"

# Prints $tree, owned by root whoever made it.
pack() { tar --create --owner=0 --group=0 --numeric-owner --directory "$tree" .; }

# bootstrap TARGET [MMDEBSTRAP_OPTION...]
bootstrap() {
    local target=$1 setting key
    shift
    need mmdebstrap
    if have apt-get && [ ! -e /usr/share/keyrings/debian-archive-keyring.gpg ]; then
        need debian-archive-keyring
    fi
    # A host that is served a snapshot of the archive has told its apt to accept the snapshot's
    # dates. The image is served the same one.
    for key in Acquire::Check-Valid-Until Acquire::Check-Date; do
        setting=$(apt-config dump "$key")
        [ -z "$setting" ] || set -- "$@" "--aptopt=$setting"
    done
    mmdebstrap "$@" bookworm "$target" </dev/null 2>"$scratch/log" || {
        cat "$scratch/log" >&2
        die "mmdebstrap could not make an image from Debian's packages."
    }
}
