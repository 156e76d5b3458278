#!/bin/bash
# Starts `rewind open`, and prints its page and what it answers when asked to run a command.
# It is for a root that has nothing but bash.
#
# Usage: ask_app.sh WORD...
set -euo pipefail

exec {server}< <(exec rewind open --no-browser)
trap 'kill $!' EXIT
IFS=/ read -r -u "$server" _ _ host token _

# ask PATH [HEADER]...
ask() {
    exec 3<>"/dev/tcp/${host/://}"
    printf '%s\r\n' "GET /$token/$1 HTTP/1.1" "Host: $host" "${@:2}" '' >&3
}

ask '' 'Connection: close'
grep -a -m1 '<title>' <&3

ask socket "Origin: http://$host" 'Connection: Upgrade' 'Upgrade: websocket' \
    'Sec-WebSocket-Version: 13' 'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA=='
while read -r line <&3 && [ "$line" != $'\r' ]; do :; done
words=$(printf '"%s",' "$@")
request="{\"id\":1,\"op\":\"command\",\"words\":[${words%,}]}"
# One short frame of text, with a mask of zeros.
printf '%b%s' "\\x81\\x$(printf %x $((0x80 + ${#request})))\\0\\0\\0\\0" "$request" >&3
while IFS= read -r -d '}' piece <&3; do
    echo "$piece"
    [[ $piece != *'"status"'* ]] || break
done
