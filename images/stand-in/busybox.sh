# shellcheck shell=bash
# Stands in for the official busybox image, with Debian's static build.
. images/stand-in/lib.sh

# Only unpacks, so it needs no privilege.
bootstrap "$scratch/package" --mode=chrootless --variant=extract --include=busybox-static >&2

mkdir "$tree"/{bin,etc,home,root,tmp}
chmod 1777 "$tree/tmp"
cp "$scratch/package/bin/busybox" "$tree/bin/"
for applet in $("$tree/bin/busybox" --list); do
    [ -e "$tree/bin/$applet" ] || ln "$tree/bin/busybox" "$tree/bin/$applet"
done
mkdir -p "$tree/usr/bin"
ln -s ../../bin/env "$tree/usr/bin/env"
printf '%s\n' root:x:0:0:root:/root:/bin/sh nobody:x:65534:65534:nobody:/home:/bin/false >"$tree/etc/passwd"
printf '%s\n' root:x:0: nogroup:x:65534: >"$tree/etc/group"
pack
