"""The content cache. `key`, `manifest`, `store` and `stats` are on the cache-hit path."""
