# shellcheck shell=sh
# Carries connections to a port of the container's loopback, one after another: relay.sh PORT WORD
# Starting an exec costs far more than a connection does, so this one is used again while the server closes first.
#
# The host sends WORD on a line to dial. The answer is `+` and the server's bytes, or nothing where it is refused,
# or `!` where the image cannot dial. Then come byte 255 and WORD. The end of stdin ends everything.
port=$1 word=$2
exec 4<&0 5>&1 >/dev/null 2>&1

# busybox's cat splices, and so locks the pipe against its reader for as long as the socket is silent.
export copy=cat
command -v dd && copy='dd bs=65536'

# Runs with the socket as descriptor 3.
# shellcheck disable=SC2016
carry='
    printf + >&5
    $copy <&4 >&3 & up=$!
    { $copy <&3 >&5; kill $up; } &
    wait $up && kill 0
    wait
'

netcat=nc
command -v busybox && netcat='busybox nc'
dial() {
    if [ -n "$BASH_VERSION" ]; then
        # shellcheck disable=SC3025
        { eval "$carry"; } 3<>"/dev/tcp/$1/$port"
    elif [ -n "$can_run" ]; then
        $netcat "$1" "$port" -e /bin/sh -c "exec 3<&0 </dev/null >/dev/null; $carry"
    elif command -v nc; then
        nc -z "$1" "$port" && printf + >&5 && { nc -N "$1" "$port" <&4 >&5 || :; }
    else
        printf ! >&5
    fi
}

# With -e, the same two processes do the carrying, and no netcat's own idea of when to stop matters.
can_run=''
[ -n "$BASH_VERSION" ] || case $($netcat -h 2>&1) in *' -e '* | *'	-e '*) can_run=yes ;; esac

while read -r line; do
    # Anything else is what the last client sent too late.
    [ "$line" = "$word" ] || continue
    dial 127.0.0.1 || dial ::1
    printf '\377%s' "$word" >&5
done
