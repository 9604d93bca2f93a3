/* BLAKE3, from its specification. The launcher is built on users' machines, where no library of it can be counted on. */
#include <stdint.h>
#include <string.h>

#include "entry.h"

enum { BLOCK = 64, CHUNK = 1024, CHUNK_START = 1, CHUNK_END = 2, PARENT = 4, ROOT = 8 };

static const uint32_t kStart[8] = {0x6A09E667, 0xBB67AE85, 0x3C6EF372, 0xA54FF53A,
                                   0x510E527F, 0x9B05688C, 0x1F83D9AB, 0x5BE0CD19};
static const uint8_t kOrder[7][16] = {
    {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, {2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8},
    {3, 4, 10, 12, 13, 2, 7, 14, 6, 5, 9, 0, 11, 15, 8, 1}, {10, 7, 12, 9, 14, 3, 13, 15, 4, 0, 11, 2, 5, 8, 1, 6},
    {12, 13, 9, 11, 15, 10, 14, 8, 7, 2, 5, 3, 0, 1, 6, 4}, {9, 14, 11, 5, 8, 12, 15, 1, 13, 3, 0, 10, 2, 6, 4, 7},
    {11, 15, 5, 0, 1, 9, 8, 6, 14, 10, 2, 12, 3, 4, 7, 13},
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "words are copied as they lie in memory");

#define ROTATED(word, by) ((word) >> (by) | (word) << (32 - (by)))
#define HALF(a, b, c, d, word, first, second) \
  (v[a] += v[b] + (word), v[d] = ROTATED(v[d] ^ v[a], first), v[c] += v[d], v[b] = ROTATED(v[b] ^ v[c], second))
#define MIX(a, b, c, d, at) (HALF(a, b, c, d, block[order[at]], 16, 12), HALF(a, b, c, d, block[order[at + 1]], 8, 7))

static void compress(uint32_t* state, const uint32_t* block, uint64_t counter, uint32_t size, uint32_t flags) {
  uint32_t v[16] = {[12] = (uint32_t)counter, (uint32_t)(counter >> 32), size, flags};
  memcpy(v, state, 32);
  memcpy(v + 8, kStart, 16);
#pragma GCC unroll 7
  for (int round = 0; round < 7; round++) {
    const uint8_t* order = kOrder[round];
    MIX(0, 4, 8, 12, 0), MIX(1, 5, 9, 13, 2), MIX(2, 6, 10, 14, 4), MIX(3, 7, 11, 15, 6);
    MIX(0, 5, 10, 15, 8), MIX(1, 6, 11, 12, 10), MIX(2, 7, 8, 13, 12), MIX(3, 4, 9, 14, 14);
  }
  for (int i = 0; i < 8; i++) state[i] = v[i] ^ v[i + 8];
}

static void hash_tree(const char* data, size_t size, uint64_t chunk, uint32_t root, uint32_t* state) {
  uint32_t block[16];
  memcpy(state, kStart, 32);
  if (size > CHUNK) {
    size_t left = CHUNK;
    while (left * 2 < size) left *= 2;
    hash_tree(data, left, chunk, 0, block);
    hash_tree(data + left, size - left, chunk + left / CHUNK, 0, block + 8);
    compress(state, block, 0, BLOCK, PARENT | root);
    return;
  }
  uint32_t flags = CHUNK_START;
  for (; size > BLOCK; data += BLOCK, size -= BLOCK, flags = 0) compress(state, memcpy(block, data, BLOCK), chunk, BLOCK, flags);
  memset(block, 0, BLOCK);
  compress(state, memcpy(block, data, size), chunk, (uint32_t)size, flags | CHUNK_END | root);
}

void digest_of(const void* data, size_t size, char* digest) {
  uint32_t state[8];
  hash_tree(data, size, 0, ROOT, state);
  for (int i = 0; i < DIGEST_LENGTH; i++) digest[i] = "0123456789abcdef"[((uint8_t*)state)[i / 2] >> (i % 2 ? 0 : 4) & 15];
  digest[DIGEST_LENGTH] = '\0';
}
