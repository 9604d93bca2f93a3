/* The process that runs the passes for one compile or link. `rtc/protocol.py` is the other end. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

typedef struct {
  char* data;
  size_t size;
  bool is_cut; /* Memory ran out while it grew. */
} Buffer;

typedef struct {
  pid_t pid;
  int socket, error;
} Helper;

void append(Buffer* buffer, const void* data, size_t size);
void clear(Buffer* buffer);

/* A message is a row of fields, each a letter, a size of eight bytes, and that many bytes. */
void add_field(Buffer* message, char letter, const void* data, size_t size);
void add_text(Buffer* message, char letter, const char* text);
bool find_field(const Buffer* message, char letter, Buffer* view);

Helper start_helper(void);
void cancel_helper(Helper helper);
/* Sends the request, and waits for the end of the helper. Whatever goes wrong becomes an error in the reply. */
Buffer ask_helper(Helper helper, const Buffer* request);
