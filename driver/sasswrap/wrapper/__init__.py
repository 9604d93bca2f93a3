"""One call of a wrapped compiler, from its command line to its outputs. `main.run` is the way in."""
