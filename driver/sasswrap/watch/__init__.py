"""Running programs under the watcher, and reading what it saw."""
