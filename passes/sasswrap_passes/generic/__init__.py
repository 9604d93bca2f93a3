"""Passes that treat an image as bytes."""
