"""Finding, reading and checking the config. `document`, `find` and `settings` are on the cache-hit path."""
