"""The parts of the pass `scalar-to-uniform`."""
