/* Serves a repeated call from what `sasswrap/cache/replay.py` wrote down. */
#pragma once

#include "entry.h"

/* `store` is the cache's folder. */
bool load_entry(const char* store, const char* key, Entry* entry);

/* Whether each check holds. They are rows of four strings, as the effects are. */
bool checks_hold(Bytes checks);

/* Writes the outputs and tells of the hit. If it returns false, nothing has been said or counted. */
bool take_effect(const char* store, const Entry* replay);

typedef struct {
  char kind;
  const char *subject, *detail, *more;
} Row;

/* Takes the first row off `rows`. If one is cut short, it returns false and leaves `rows` with a size. */
bool next_row(Bytes* rows, Row* row);

/* All of a plain file, in memory that the caller frees. The data is null if it cannot be read. */
Bytes read_file(int folder, const char* path);
