"""Experiments on the user's own build: which edits make it faster, and which one broke it."""
