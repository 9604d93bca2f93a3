/* Feeds the launcher's readers with changed copies of a real replay. Usage: fuzz STORE KEY ROUNDS, or fuzz FILE. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "replay.h"

static Bytes changed(Bytes whole, size_t first) {
  const size_t size = rand() % 4 ? whole.size : first + (size_t)rand() % (whole.size - first + 1);
  char* copy = memcpy(malloc(size ? size : 1), whole.data, size);
  for (int i = rand() % 4; i && size > first; i--)
    copy[first + (size_t)rand() % (size - first)] = (char)(rand() % 3 ? rand() : rand() % 2 * 255);
  return (Bytes){copy, size};
}

int main(int count, char** words) {
  enum { BODY = sizeof "sasswrap cache 1" + DIGEST_LENGTH };
  char path[4096], digest[DIGEST_LENGTH + 1];
  if (count == 2) {
    const Bytes file = read_file(AT_FDCWD, words[1]);
    for (size_t size = 0; size <= file.size; size += size < 2100 ? 1 : 1021) digest_of(file.data, size, digest), puts(digest);
    free(file.data);
    return 0;
  }
  const char *store = words[1], *key = words[2];
  snprintf(path, sizeof path, "%s/entries/%.2s/%s", store, key, key + 2);
  const Bytes file = read_file(AT_FDCWD, path);
  Entry real, entry;
  int unpacked = 0, held = 0;
  if (!load_entry(store, key, &real) || !checks_hold(real.parts[0])) return 1;
  srand(1);
  for (int round = atoi(words[3]); round; round--) {
    /* The checksum is put right, or nothing behind it would be tried. */
    const Bytes packed = changed(file, BODY);
    digest_of(memcpy(packed.data + BODY - DIGEST_LENGTH, key, DIGEST_LENGTH), packed.size - BODY + DIGEST_LENGTH, digest);
    memcpy(packed.data + BODY - DIGEST_LENGTH, digest, DIGEST_LENGTH);
    if (unpack_entry(key, packed, &entry)) unpacked++, free(entry.memory);
    const Bytes checks = changed(real.parts[0], 0);
    held += checks_hold(checks);
    /* Its paths are relative, so that whatever they become they stay in the test's folder. */
    char effects[] = "c\0stats\0hit 1\nsaved 2\n\0\0l\0log\0" "2\0\0h\0same\0" "2\0+666\0r\0record\0" "2\0" "644\0w\0out\0x\0+666";
    entry = real;
    entry.parts[1] = changed((Bytes){effects, sizeof effects - rand() % 2 * sizeof "w\0out\0x\0+666"}, 0);
    if (!memchr(entry.parts[1].data, '/', entry.parts[1].size)) take_effect(store, &entry);
    free(packed.data), free(checks.data), free(entry.parts[1].data);
  }
  fprintf(stderr, "\n%d %d\n", unpacked, held);
  free(file.data), free(real.memory);
}
