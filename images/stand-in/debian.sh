# shellcheck shell=bash
# Stands in for the official debian image.
. images/stand-in/lib.sh

# shellcheck disable=SC2016 # mmdebstrap gives its hooks the tree as $1.
options=(
    --variant=apt --format=tar
    '--dpkgopt=force-unsafe-io'
    '--dpkgopt=path-exclude=/usr/share/doc/*'
    '--dpkgopt=path-exclude=/usr/share/locale/*'
    '--dpkgopt=path-exclude=/usr/share/man/*'
    '--customize-hook=mkdir -p "$1/usr/local/share/ca-certificates"'
)

# A network without a registry tends to serve packages under a certificate authority of its own.
# Installing ca-certificates in the image makes it trust the ones that the host was told to trust.
for certificate in /usr/local/share/ca-certificates/*.crt; do
    [ ! -r "$certificate" ] ||
        options+=("--customize-hook=upload '$certificate' '$certificate'")
done

# Without root, mmdebstrap needs a user namespace with a range of ids, or else has to fake it.
if [ "$(id -u)" != 0 ] && ! { have mmdebstrap && mmdebstrap --unshare-helper true 2>/dev/null; }; then
    need mmdebstrap fakechroot fakeroot
    options+=(--mode=fakechroot)
fi

bootstrap - "${options[@]}"
