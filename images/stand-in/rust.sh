# shellcheck shell=bash
# Stands in for the two toolchain folders of the official rust image, with this machine's toolchain.
. images/stand-in/lib.sh

have rustup || die "rustup is missing. Install Rust through rustup: the image gets a copy of both."
sysroot=$(rustc --print sysroot)
host=$(rustc -vV | sed -n 's/^host: //p')
toolchain=$(rustc -vV | sed -n 's/^release: //p')-$host
case $toolchain in
*-nightly-*) toolchain=nightly-$host ;;
*-beta*) toolchain=beta-$host ;;
esac

cargo_home=$tree/usr/local/cargo
rustup_home=$tree/usr/local/rustup
copy=$rustup_home/toolchains/$toolchain
mkdir -p "$cargo_home/bin" "$copy" "$rustup_home"/{downloads,tmp,update-hashes}

cp "$(command -v rustup)" "$cargo_home/bin/rustup"
for proxy in cargo cargo-clippy cargo-fmt cargo-miri clippy-driver rls rust-analyzer \
    rust-gdb rust-gdbgui rust-lldb rustc rustdoc rustfmt; do
    ln -s rustup "$cargo_home/bin/$proxy"
done

# The documentation is over half of a toolchain's size.
tar --create --directory "$sysroot" --exclude=./share/doc . | tar --extract --directory "$copy"
sed -i '/^rust-docs-/d' "$copy/lib/rustlib/components"
cat >"$rustup_home/settings.toml" <<SETTINGS
version = "12"
default_host_triple = "$host"
default_toolchain = "$toolchain"
profile = "minimal"

[overrides]
SETTINGS

chmod -R a+rwX "$cargo_home" "$rustup_home"
pack
