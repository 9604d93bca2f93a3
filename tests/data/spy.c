/* Preloaded into a build, it logs each program that starts, and makes the file system fail on demand. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int is_python;
static long events;

__attribute__((constructor)) static void started(int argc, char** argv) {
  const char* log = getenv("SPY_LOG");
  is_python = !strncmp(program_invocation_short_name, "python", 6);
  if (log && !is_python) {
    int preprocesses = 0, file = REAL(open)(log, O_WRONLY | O_APPEND | O_CREAT, 0666);
    for (int i = 1; i < argc; i++) preprocesses |= !strcmp(argv[i], "-E") || !strcmp(argv[i], "/dev/null");
    dprintf(file, "%s%s\n", program_invocation_short_name, preprocesses ? " -E" : "");
    close(file);
  }
}

static int is_under(const char* variable, const char* path) {
  const char* folder = getenv(variable);
  return folder && !strncmp(path, folder, strlen(folder));
}

/* SPY_KILL_AT=N kills the wrapper and all that it started, halfway through its Nth write or rename. */
static int is_time_to_die(void) { return is_python && getenv("SPY_KILL_AT") && ++events == atol(getenv("SPY_KILL_AT")); }

ssize_t write(int file, const void* data, size_t size) {
  char link[64], path[4096] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  if (is_python && readlink(link, path, sizeof path - 1) > 0 && path[0] == '/') {
    if (is_time_to_die()) REAL(write)(file, data, size / 2), kill(0, SIGKILL);
    if (is_under("SPY_FULL", path)) return size > 1 && !lseek(file, 0, SEEK_CUR) ? REAL(write)(file, data, size / 2) : (errno = ENOSPC, -1);
  }
  return REAL(write)(file, data, size);
}

int rename(const char* old, const char* new) {
  if (is_time_to_die()) kill(0, SIGKILL);
  return REAL(rename)(old, new);
}

int open64(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  int mode = va_arg(rest, int);
  va_end(rest);
  return (flags & O_ACCMODE) != O_RDONLY && is_under("SPY_READ_ONLY", path) ? (errno = EROFS, -1) : REAL(open64)(path, flags, mode);
}
