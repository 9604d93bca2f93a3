"""The content cache. `key`, `manifest`, `results`, `store`, `stats` and `history` are on the cache-hit path."""
