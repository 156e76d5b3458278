#!/bin/sh
# A program that starts while one setting is being changed still finds the others.
set -eu
here=$(dirname "$0")
folder=$(mktemp -d)
cp "$here/app.conf" "$folder"

sh "$here/set.sh" "$folder/app.conf" workers 4 &
port=$(grep '^port=' "$folder/app.conf" || echo 'no port')
wait
rm -r "$folder"

echo "$port"
[ "$port" = port=8080 ]
