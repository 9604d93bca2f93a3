/* The cache's entries, as `sasswrap/cache/entry.py` writes them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  char* data;
  size_t size;
} Bytes;

enum { DIGEST_LENGTH = 40, MAX_PARTS = 64 };

typedef struct {
  char* memory;
  size_t count;
  Bytes parts[MAX_PARTS];
} Entry;

/* The first 20 bytes of BLAKE3, in hex and with a zero byte after them. */
void digest_of(const void* data, size_t size, char* digest);

/* Returns false for whatever is wrong with the entry. It overwrites the checksum in `file`. */
bool unpack_entry(const char* key, Bytes file, Entry* entry);
