#!/usr/bin/env bash
# Builds the images from a git URL of this repository, on a fresh Debian 12, and has each sign
# through the service and run a job. That also builds and installs the Debian package. It needs root
# and some 20 minutes for each image, but no Docker and no registry.
#
#   tests/images.sh [cpu] [cuda]
set -euo pipefail
cd "$(dirname "$0")/.."
source deploy/setup.sh

((EUID == 0)) || fail "it must run as root"
(($#)) || set -- cpu cuda
install_packages buildah debootstrap git openssl
work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
buildah=(buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs)
export BUILDAH_ISOLATION=chroot

step "Making the base image, which takes this machine's proxy and CAs"
debootstrap --variant=minbase --include=ca-certificates bookworm "$work/base" ${MIRROR:+"$MIRROR"} >/dev/null
for settings in /etc/apt/apt.conf.d/*prox* /usr/local/share/ca-certificates; do
  if [[ -e $settings ]]; then cp -r --parents "$settings" "$work/base"; fi
done
chroot "$work/base" update-ca-certificates >/dev/null
printf '[global]\ncert = /etc/ssl/certs/ca-certificates.crt\n' >"$work/base/etc/pip.conf"
if [[ $* == *cuda* ]]; then
  command -v micromamba >/dev/null || fail "the cuda image needs micromamba on this machine"
  holder=$("${buildah[@]}" from scratch)
  "${buildah[@]}" add --quiet "$holder" "$(realpath "$(command -v micromamba)")" /bin/micromamba
  "${buildah[@]}" commit --quiet --rm "$holder" micromamba
fi
base=$("${buildah[@]}" from scratch)
"${buildah[@]}" add --quiet "$base" "$work/base" /
"${buildah[@]}" config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin "$base"
"${buildah[@]}" commit --quiet --rm "$base" base
git clone --quiet "file://$PWD" "$work/clone"

for kind in "$@"; do
  step "Building the $kind image"
  "${buildah[@]}" build --pull-never --build-arg BASE=base --target cluster --tag "$kind" \
    --build-arg MICROMAMBA=micromamba \
    ${CUDAARCHS:+--build-arg "CUDAARCHS=$CUDAARCHS"} \
    --file "$work/clone/deploy/docker/Dockerfile.$kind" "$work/clone"

  step "Running it"
  container=$("${buildah[@]}" from --pull-never "$kind")
  "${buildah[@]}" run "$container" bash -s "$kind" <tests/deploy/in_image.sh
done
step "Passed: $*"
