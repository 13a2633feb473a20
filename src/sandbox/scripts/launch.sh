# shellcheck shell=sh
# Starts a command in a sandbox: launch.sh terminal|pipes TOKEN WITNESS HOLD FOLDER COMMAND...
# It assigns no variable, since that could overwrite one of the command's own.

# The host sends a line once the terminal has its size.
[ "$1" = pipes ] || read -r _

# An engine on another machine mounts empty folders without complaint.
if [ ! -e "$2" ] || { [ ! -e "$3" ] && [ ! -L "$3" ]; }; then
    echo jverify:unmounted
    exit 1
fi
echo "jverify:started $$"

if ! cd "$5" 2>/dev/null; then
    echo "jverify: the checkout has no folder $5" >&2
    exit 1
fi

if [ ! -e "$6" ] && ! command -v "$6" >/dev/null; then
    echo "jverify: $6: command not found" >&2
    exit 127
fi

if [ "$1" = terminal ]; then
    shift 5
    exec "$@"
fi

# This shell outlives the command and a `kill 0` from it, and adds nothing to its output.
trap : HUP INT QUIT TERM
exec 3>&2 2>/dev/null
(shift 5 && exec "$@" 2>&3 3>&-)
set -- "$?" "$4"

# The engine drops what is unread two seconds after an exit, so wait while the host's reader is behind.
while [ -e "$2" ]; do sleep 0.05 || sleep 1; done
exit "$1"
