"""Algorithms on any graph: hashable nodes other than None, and a mapping to their successors. None of them recurses."""
