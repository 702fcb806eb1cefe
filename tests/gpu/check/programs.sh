#!/usr/bin/env bash
# programs.sh serve|job BIREME [OPTION...]: the part of check.sh that uses the programs as a user
# does, in the present folder, with OpenSSL to judge their results. With $QUICK it has a short key
# and few rows.
set -euo pipefail

bireme=$2
options=("${@:3}")
bits=2048 rows=4096000 bench=(--seconds 1.5 --batch "16,64,256,2048")
if [[ -n ${QUICK:-} ]]; then
  bits=1024 rows=8 bench=(--seconds 0 --batch 32)
  options=(--allow-weak --gpu-from 1 --kernel channel --threads 1)
fi
oaep=(-pkeyopt rsa_padding_mode:oaep -pkeyopt rsa_oaep_md:sha256)

# The default engine would hide a GPU that it cannot use.
expect_gpu() {
  grep -q '^engine *cuda+' "$1" || { echo "It did not use the GPU." && return 1; }
  if grep -E 'GPU [0-9]+:|CPU alone' "$@"; then return 1; fi
}

start_server() {
  : >banner
  "$bireme" serve --key-file key.pem --listen "$BIREME_SERVER" "${options[@]}" "$@" >banner 2>log &
  server=$!
  until grep -q ^listening banner; do
    kill -0 "$server" || { cat log && return 1; }
    sleep 0.1
  done
}

stop_server() { kill "$server" && wait "$server"; }

serve() {
  export BIREME_SERVER=unix:$PWD/socket
  start_server
  sed 's/^/    /' banner
  "$bireme" bench --key key --engine openssl "${bench[@]}" 2>&1 | sed 's/^/    /'
  stop_server
  expect_gpu banner log

  start_server --engine cuda # So that even a lone request goes to the GPU.
  "$bireme" sign --key key message | cmp - signature
  "$bireme" decrypt --key key ciphertext | cmp - message
  stop_server
  printf '\n%s\n' "A signature and a decryption through it are OpenSSL's."
}

# run_job COMMAND INPUT RESULT FILES gives it files of that input in base64, and expects that result.
run_job() {
  local TIMEFORMAT='    %R s in all, with its start, on %P%% of a core'
  rm -rf in out && mkdir in
  (yes "$(base64 -w0 "$2")" || true) | head -n "$rows" | split -l $((rows / $4)) - in/
  printf '\n%s, files: %s\n\n' "$1" "$4"
  time "$bireme" job "$1" --key-file key.pem "${options[@]}" --out out in/* >log 2>&1 || { cat log && return 1; }
  sed 's/^/    /' log
  expect_gpu log
  [[ $(cat out/a? | uniq -c | xargs) == "$rows $(base64 -w0 "$3")" ]] || { echo "Its results are WRONG." && return 1; }
}

job() {
  local files
  for files in 1 8; do
    run_job sign digest signature "$files"
    run_job decrypt ciphertext message "$files"
  done
  rm -rf in out
  printf '\n%s\n' "Every result is OpenSSL's."
}

echo "As user $(id -u)."
echo
openssl genrsa -out key.pem "$bits" 2>/dev/null
printf 'a message' >message
openssl dgst -sha256 -binary -out digest message
openssl dgst -sha256 -sign key.pem -out signature message
openssl pkeyutl -encrypt -inkey key.pem "${oaep[@]}" -in message -out ciphertext
"$1"
