#!/bin/sh
# The API calls that an application makes. ORDER is a number.
set -eu

post() {
  curl --silent --show-error --fail-with-body --unix-socket .sidereal/sidereal.sock \
    "http://sidereal/api/v1/$1" --data "$2"
}

# The key identifies the reminder. A second request with the same key moves the
# queued reminder instead of adding another, so a call is safe to repeat.
case ${1-} in
remind)
  post trigger "$(printf '{"job": "remind", "key": "order-%d", "inputs": {"order": "%d"}, "at": "%s"}' "$2" "$2" "$3")"
  ;;
cancel)
  post cancel "$(printf '{"job": "remind", "key": "order-%d"}' "$2")"
  ;;
*)
  echo "usage: app.sh remind ORDER TIME | app.sh cancel ORDER" >&2
  exit 2
  ;;
esac
