#!/bin/sh
# Installs the Debian packages that the tests need. Run it as root.
set -eu
apt-get update -qq || echo "The package lists are not fresh, which matters only if a download fails." >&2
llvm=$(apt-cache show llvm-spirv-15 2>/dev/null | grep -q ^Package && echo 15 || echo 19)

# For a device link, hipcc's clang wants an llvm-mc with no version in its name.
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    build-essential git strace time \
    hipcc libamdhip64-dev rocm-device-libs llvm clang-19 clang-tools-19 lld-19 llvm-19 \
    glslc glslang-tools spirv-tools mesa-vulkan-drivers libvulkan1 "clang-$llvm" "llvm-spirv-$llvm" "libclc-$llvm" \
    chromium chromium-driver zsh fish >/dev/null
