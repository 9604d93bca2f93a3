"""Device code as passes see it: one package per kind of image, each of which reads, edits, verifies and writes."""
