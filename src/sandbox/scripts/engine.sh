# shellcheck shell=sh
# Runs a private engine until it is told to stop: engine.sh ADDRESS UID:GID FOLDER...
# Its containers write as root, so what they left in the folders is then given to the operator.
address=$1 owner=$2
shift 2

# The official image's entrypoint prepares cgroups and the firewall, and then runs its arguments.
$(command -v dockerd-entrypoint.sh) dockerd --host "$address" --tls=false &
engine=$!
trap 'kill -s KILL "$engine"' TERM
wait "$engine"

# Nothing may be left that could swap a folder for a link while owners change.
kill -s KILL -- -1
find "$@" -xdev ! -user "${owner%:*}" -exec chown -h "$owner" {} +
