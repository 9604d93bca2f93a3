#include "entry.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static const char kHeader[] = "sasswrap cache 1\n";
enum { HEADER_SIZE = sizeof kHeader - 1, MAX_BYTES = 1 << 30, LEAST_MATCH = 4 };

/* In LZ4, a length of 15 goes on in the next bytes. */
static bool read_length(const uint8_t** from, const uint8_t* end, size_t* length) {
  for (bool goes_on = *length == 15; goes_on; goes_on = *(*from)++ == 255) {
    if (*from == end) return false;
    *length += **from;
  }
  return true;
}

/* An LZ4 block is runs of plain bytes, each but the last followed by a copy of earlier output. */
static bool decompress(const uint8_t* from, const uint8_t* end, char* output, size_t size) {
  size_t done = 0;
  while (from < end) {
    size_t plain = *from >> 4, copied = *from & 15;
    from++;
    if (!read_length(&from, end, &plain) || plain > (size_t)(end - from) || plain > size - done) return false;
    memcpy(output + done, from, plain);
    from += plain, done += plain;
    if (end - from < 2) break;
    const size_t distance = from[0] | (size_t)from[1] << 8;
    from += 2;
    if (!read_length(&from, end, &copied) || !distance || distance > done) return false;
    if ((copied += LEAST_MATCH) > size - done) return false;
    const char* source = output + done - distance;
    for (size_t step; copied; done += step, copied -= step) {
      step = (size_t)(output + done - source);
      memcpy(output + done, source, step = step < copied ? step : copied);
    }
  }
  return from == end && done == size;
}

static bool split(Entry* entry, size_t size) {
  for (size_t at = 0; at < size; entry->count++) {
    uint64_t length;
    if (entry->count == MAX_PARTS || size - at < sizeof length) return false;
    memcpy(&length, entry->memory + at, sizeof length);
    if (length > size - (at += sizeof length)) return false;
    entry->parts[entry->count] = (Bytes){entry->memory + at, length};
    at += length;
  }
  return true;
}

bool unpack_entry(const char* key, Bytes file, Entry* entry) {
  char stated[DIGEST_LENGTH], digest[DIGEST_LENGTH + 1];
  uint32_t size;
  entry->memory = NULL, entry->count = 0;
  if (file.size < HEADER_SIZE + DIGEST_LENGTH + sizeof size || memcmp(file.data, kHeader, HEADER_SIZE)) return false;
  char *checksum = file.data + HEADER_SIZE, *body = checksum + DIGEST_LENGTH;
  memcpy(stated, checksum, DIGEST_LENGTH);
  digest_of(memcpy(checksum, key, DIGEST_LENGTH), file.size - HEADER_SIZE, digest);
  memcpy(&size, body, sizeof size);
  if (memcmp(stated, digest, DIGEST_LENGTH) || size > MAX_BYTES || size / 256 > file.size) return false;
  if ((entry->memory = malloc(size + 1)) &&
      decompress((uint8_t*)body + sizeof size, (uint8_t*)file.data + file.size, entry->memory, size) &&
      split(entry, size))
    return true;
  free(entry->memory);
  entry->memory = NULL;
  return false;
}
