"""Puts the passes into a graph, runs them, and checks that each block is accounted for in what was written."""
