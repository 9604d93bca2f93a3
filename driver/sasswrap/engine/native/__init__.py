"""Plugins that are shared libraries. They are only ever loaded in a child process."""
