#define _GNU_SOURCE
#include "rtc_helper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

void append(Buffer* buffer, const void* data, size_t size) {
  char* grown = buffer->is_cut ? NULL : realloc(buffer->data, buffer->size + size + 1);
  if ((buffer->is_cut = !grown)) return;
  if (size) memcpy(grown + buffer->size, data, size);
  buffer->data = grown, buffer->size += size;
}

void clear(Buffer* buffer) {
  free(buffer->data);
  *buffer = (Buffer){0};
}

void add_field(Buffer* message, char letter, const void* data, size_t size) {
  append(message, &letter, 1);
  append(message, &(uint64_t){size}, sizeof(uint64_t));
  append(message, data, size);
}

void add_text(Buffer* message, char letter, const char* text) {
  add_field(message, letter, text, text ? strlen(text) : 0);
}

bool find_field(const Buffer* message, char letter, Buffer* view) {
  uint64_t size;
  for (size_t at = 0; message->size - at > sizeof size; at += size) {
    const char found = message->data[at];
    memcpy(&size, message->data + at + 1, sizeof size);
    if (size > message->size - (at += 1 + sizeof size)) break;
    if (found == letter) return *view = (Buffer){message->data + at, size, false}, true;
  }
  return false;
}

/* The helper loads the compiler itself, and must get the real one. A preloaded sanitizer is the program's affair. */
static char** helpers_environment(void) {
  size_t count = 0, kept = 0;
  while (environ && environ[count]) count++;
  char** env = calloc(count + 1, sizeof *env);
  for (size_t i = 0; env && i < count; i++)
    if (strncmp(environ[i], "LD_AUDIT=", 9) && strncmp(environ[i], "LD_PRELOAD=", 11)) env[kept++] = environ[i];
  return env;
}

Helper start_helper(void) {
  char* argv[] = {getenv("_SASSWRAP_COMMAND"), "--serve-rtc", NULL};
  int ends[2];
  if (!argv[0]) return (Helper){.error = ENOENT};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends)) return (Helper){.error = errno};
  Helper helper = {.socket = ends[0]};
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t none, child;
  sigemptyset(&none), sigemptyset(&child), sigaddset(&child, SIGCHLD);
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &child);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  char** env = helpers_environment();
  helper.error = env ? posix_spawn(&helper.pid, argv[0], &actions, &attributes, argv, env) : ENOMEM;
  free(env);
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  close(ends[1]);
  if (helper.error) close(ends[0]);
  return helper;
}

/* The status is of no use, as the program may ignore SIGCHLD or reap children itself. */
static void finish(Helper helper) {
  close(helper.socket);
  while (waitpid(helper.pid, NULL, 0) < 0 && errno == EINTR) continue;
}

void cancel_helper(Helper helper) {
  if (helper.error) return;
  if (!waitpid(helper.pid, NULL, WNOHANG)) kill(helper.pid, SIGKILL);
  finish(helper);
}

static Buffer exchange(int socket, const Buffer* request) {
  Buffer reply = {0}, end;
  ssize_t size;
  for (size_t sent = 0; sent < request->size; sent += size > 0 ? size : 0)
    if ((size = send(socket, request->data + sent, request->size - sent, MSG_NOSIGNAL)) < 0 && errno != EINTR) break;
  shutdown(socket, SHUT_WR);
  /* A child that the program forked meanwhile may hold the other end open, so the reply marks its own end. */
  for (char piece[8192]; !reply.is_cut && !find_field(&reply, '.', &end);) {
    if ((size = recv(socket, piece, sizeof piece, 0)) > 0)
      append(&reply, piece, size);
    else if (!size || errno != EINTR)
      break;
  }
  return reply;
}

Buffer ask_helper(Helper helper, const Buffer* request) {
  Buffer reply = {0}, end;
  if (request->is_cut) {
    cancel_helper(helper);
    helper.error = ENOMEM;
  } else if (!helper.error) {
    reply = exchange(helper.socket, request);
    finish(helper);
  }
  if (find_field(&reply, '.', &end)) return reply;
  char text[256];
  snprintf(text, sizeof text,
           "sasswrap: error: the passes did not run: %s. "
           "Run eval \"$(sasswrap env nvrtc)\" again, or unset LD_AUDIT.\n",
           helper.error ? strerror(helper.error) : "their process ended without an answer");
  clear(&reply);
  add_text(&reply, 'e', text);
  return reply;
}
