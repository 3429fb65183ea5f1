#!/bin/sh
# Installs whichever of the named Debian packages are missing or, without the right to, prints the
# command that does. Fails only for want of a package named before --optional.
#
#     install-packages.sh PACKAGE ... [--optional PACKAGE ...]
set -eu

if ! command -v apt-get >/dev/null; then
    echo "This system has no apt-get; assuming that it has the like of: $*" >&2
    exit 0
fi

# A tool counts wherever it came from.
present() {
    command -v "$1" >/dev/null ||
        [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

missing='' required=true status=0
for package; do
    if [ "$package" = --optional ]; then
        required=false
    elif ! present "$package"; then
        case "$missing " in *" $package "*) ;; *) missing="$missing $package" ;; esac
        if $required; then status=1; fi
    fi
done
[ -n "$missing" ] || exit 0

apt() { $as_root env DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes "$@"; }

as_root=
[ "$(id -u)" = 0 ] || as_root='sudo --non-interactive'
if $as_root true 2>/dev/null; then
    echo "Installing$missing"
    # shellcheck disable=SC2086
    apt update && apt install --no-install-recommends $missing && exit 0
fi
printf 'Some packages are missing. To install them, run:\n\n    %s\n\n' \
    "sudo sh -c 'apt-get update && apt-get install$missing'" >&2
exit $status
