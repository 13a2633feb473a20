# shellcheck shell=bash
# Stands in for /usr/local of the official bun image, with conda-forge's build.
. images/stand-in/lib.sh

have micromamba || die "micromamba is missing. Install it: without a registry, bun comes from conda-forge."
prefix=$scratch/prefix
micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge bun >&2

# This build looks for its libraries in ../lib.
mkdir -p "$tree"/usr/local/{bin,lib}
cp "$prefix/bin/bun" "$tree/usr/local/bin/"
ldd "$prefix/bin/bun" | while read -r _ _ library _; do
    case $library in
    "$prefix"/*) cp "$library" "$tree/usr/local/lib/" ;;
    esac
done
pack
