"""NVRTC and nvJitLink in a running program. `native/rtc_hooks.c` hands over what they made."""
