# shellcheck shell=bash
# What the scripts in tests/ need beyond the product. Source it from the project's root.
source deploy/setup.sh

TEST_PACKAGES=(libgtest-dev libgmock-dev libgmp-dev valgrind binutils python3-venv git shellcheck)
if [[ $(uname -m) == x86_64 ]]; then
  # To run the engines on CPUs other than this one.
  TEST_PACKAGES+=(qemu-user g++-aarch64-linux-gnu)
fi

# Installs everything, and puts the Python tools on the PATH.
install_test_tools() {
  install_packages "${BUILD_PACKAGES[@]}" "${TEST_PACKAGES[@]}"
  local venv=$PWD/build/venv
  if ! cmp -s tests/requirements.txt "$venv/requirements.txt"; then
    step "Installing tests/requirements.txt into build/venv/"
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r tests/requirements.txt
    cp tests/requirements.txt "$venv/requirements.txt"
  fi
  PATH=$venv/bin:$PATH
}

# Published test vectors are not part of the project. The tests read them from this folder if it
# is there, and skip by name if not.
if [[ -z ${BIREME_VECTORS:-} && -d ../shared/vectors ]]; then
  BIREME_VECTORS=$(realpath ../shared/vectors)
  export BIREME_VECTORS
fi
