# shellcheck shell=sh
# Fills new tool folders with links to the image's own: tool_homes.sh DONE [VARIABLE ORIGINAL NEW]...
# Folders that a tool adds to are made anew, and small files that it rewrites are copied.

# links FROM TO: a folder with a link to each thing in FROM.
links() {
    from=$1 to=$2
    mkdir -p "$to" || exit 1
    set -- "$from"/*
    [ ! -e "$1" ] || ln -sf "$@" "$to" || exit 1
}

# copies NAME...: those of them that the original has, and that can be read.
copies() {
    for name; do
        [ ! -r "$original/$name" ] || { cp -RL "$original/$name" "$new/$name" && chmod -R u+w "$new/$name"; }
    done
}

done=$1
shift
while [ $# -gt 0 ]; do
    variable=$1 original=$2 new=$3
    shift 3
    mkdir -p "$new" || exit 1
    case $variable in
        CARGO_HOME)
            links "$original/bin" "$new/bin"
            for folder in "$original"/registry/src/* "$original"/registry/cache/* "$original"/git/checkouts/*; do
                [ ! -d "$folder" ] || links "$folder" "$new${folder#"$original"}"
            done
            copies registry/index git/db .crates.toml .crates2.json
            ;;
        RUSTUP_HOME)
            links "$original/toolchains" "$new/toolchains"
            copies settings.toml update-hashes
            continue
            ;;
        GOPATH)
            links "$original/bin" "$new/bin"
            links "$original/src" "$new/src"
            # Go unpacks a module again from its download, with no network.
            mkdir -p "$new/pkg/mod"
            [ ! -d "$original/pkg/mod/cache" ] || cp -Rs "$original/pkg/mod/cache" "$new/pkg/mod"
            ;;
        GOMODCACHE)
            [ ! -d "$original/cache" ] || cp -Rsf "$original/cache" "$new"
            continue
            ;;
        *)
            [ ! -d "$original" ] || { cp -R "$original/." "$new" && chmod -R u+w "$new"; }
            continue
            ;;
    esac
    # All else, such as config.toml.
    for path in "$original"/*; do
        [ ! -e "$path" ] || [ -e "$new/${path##*/}" ] || ln -s "$path" "$new"
    done
done
: >"$done"
