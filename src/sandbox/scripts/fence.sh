# shellcheck shell=sh
# Installs the fence in the network namespace that it shares with a sandbox: fence.sh RULES
# The sandbox has no network yet, so its resolv.conf still names the servers that the engine will forward lookups to.
resolvers=''
while read -r key address _; do
    case $key:$address in
        nameserver:*[!0-9.]* | nameserver:) ;;
        nameserver:*) resolvers="$resolvers ip daddr $address meta l4proto { tcp, udp } th dport 53 accept;" ;;
    esac
done </etc/resolv.conf

PATH=$PATH:/usr/sbin:/sbin
printf 'table inet jverify {\nchain lookups { %s }\n%s\n}\n' "$resolvers" "$1" | nft -f -
