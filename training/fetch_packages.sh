#!/bin/sh
# Unpacks each package of packages.txt into FOLDER/packages/PART/NAME. Nothing is installed.
set -eu
grep -v '^#' "$(dirname "$0")/packages.txt" | while read -r part kind package; do
    target="$1/packages/$part/$(echo "$package" | tr / -)"
    [ ! -d "$target" ] || continue
    download=$(mktemp -d)
    case $kind in
    npm) npm pack --silent --pack-destination "$download" "$package" ;;
    wheel) python3 -m pip download --quiet --no-deps --only-binary :all: --dest "$download" "$package" ;;
    source) python3 -m pip download --quiet --no-deps --no-binary "${package%==*}" --dest "$download" "$package" ;;
    esac </dev/null
    mkdir -p "$target"
    case $kind in
    wheel) python3 -m zipfile --extract "$download"/* "$target" ;;
    *) tar -xzf "$download"/* -C "$target" ;;
    esac
    rm -r "$download"
done
