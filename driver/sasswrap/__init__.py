"""Patch, check and cache the device code that GPU compilers emit. Passes import `sasswrap.api`."""

__version__ = "0.1.0"
