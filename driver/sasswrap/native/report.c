#define _GNU_SOURCE
#include "report.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* It is shared memory, so a full disk or a closed descriptor cannot lose an event. */
static struct Report {
  uint64_t used;
  uint32_t processes;
  uint32_t has_cut_file;
  char folder[4096];
  char events[];
}* shared;
static uint64_t capacity;
static uint32_t process;
static bool has_tried;

long system_call(long number, long a, long b, long c, long d, long e, long f) {
  static long (*next)(long, ...);
  if (!next) next = dlsym(RTLD_NEXT, "syscall");
  return next(number, a, b, c, d, e, f);
}

int status_at(int folder, const char* path, struct stat* status, int flags) {
  return (int)system_call(SYS_newfstatat, folder, (long)path, (long)status, flags, 0, 0);
}

const char* find_variable(const char* name) {
  const size_t length = strlen(name);
  for (char** entry = environ; entry && *entry; entry++)
    if (!strncmp(*entry, name, length) && (*entry)[length] == '=') return *entry + length + 1;
  return NULL;
}

/* Other libraries' constructors run before ours, so the first event attaches. */
bool is_watched(void) {
  if (has_tried || !environ) return shared;
  has_tried = true;
  const int saved = errno;
  const char* path = find_variable("_SASSWRAP_WATCH");
  const int file = path ? (int)system_call(SYS_openat, AT_FDCWD, (long)path, O_RDWR | O_CLOEXEC, 0, 0, 0) : -1;
  struct stat status;
  if (file >= 0 && !status_at(file, "", &status, AT_EMPTY_PATH) && (size_t)status.st_size > sizeof *shared) {
    struct Report* mapped = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (mapped != MAP_FAILED) {
      capacity = (uint64_t)status.st_size - sizeof *shared;
      process = __atomic_add_fetch(&mapped->processes, 1, __ATOMIC_RELAXED);
      shared = mapped;
    }
  }
  if (file >= 0) close(file);
  errno = saved;
  return shared;
}

static char* put_number(char* end, uint64_t number) {
  if (number > 9) end = put_number(end, number / 10);
  *end++ = (char)('0' + number % 10);
  *end = '\0';
  return end;
}

void report(enum Kind kind, const char* subject, const char* detail) {
  if (!is_watched()) return;
  char head[16] = {(char)kind};
  const size_t sizes[] = {(size_t)(put_number(head + 1, process) - head) + 1, strlen(subject) + 1, strlen(detail) + 1};
  const uint64_t size = sizes[0] + sizes[1] + sizes[2];
  const uint64_t start = __atomic_fetch_add(&shared->used, size, __ATOMIC_RELAXED);
  if (start + size > capacity) return; /* The reader sees that more was used than fits. */
  memcpy(mempcpy(mempcpy(shared->events + start, head, sizes[0]), subject, sizes[1]), detail, sizes[2]);
}

bool path_of(int descriptor, char* room) {
  char link[40] = "/proc/self/fd/";
  put_number(link + strlen(link), (uint64_t)descriptor);
  const int saved = errno;
  const long length = system_call(SYS_readlinkat, AT_FDCWD, (long)link, (long)room, 4096, 0, 0);
  room[length > 0 ? length : 0] = '\0';
  errno = saved;
  return room[0] == '/';
}

const char* full_path(int folder, const char* path, char* room) {
  if (path[0] == '/' || !is_watched()) return path;
  const int saved = errno;
  const bool is_known =
      folder == AT_FDCWD ? system_call(SYS_getcwd, (long)room, 4096, 0, 0, 0, 0) > 0 : path_of(folder, room);
  errno = saved;
  if (!is_known || strlen(path) > 4096) {
    report(ESCAPED, "", "getcwd");
    return path;
  }
  return strcmp(room, shared->folder) ? strcat(strcat(room, "/"), path) : path;
}

void report_path(enum Kind kind, int folder, const char* path, const char* detail) {
  char room[PATH_ROOM];
  if (is_watched() && path && path[0]) report(kind, full_path(folder, path, room), detail);
}

static uint64_t nanoseconds(struct timespec time) { return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec; }

void report_status(enum Kind kind, int folder, const char* path, const struct stat* status) {
  const mode_t mode = status->st_mode;
  const uint64_t fields[] = {status->st_ino, (uint64_t)status->st_size, nanoseconds(status->st_mtim),
                             nanoseconds(status->st_ctim)};
  char detail[96] = {S_ISDIR(mode) ? 'd' : !S_ISREG(mode) ? 'o' : mode & 0111 ? 'x' : 'f'}, *end = detail + 1;
  for (int i = 0; i < 4; i++) {
    if (i) *end++ = ':';
    end = put_number(end, fields[i]);
  }
  report_path(kind, folder, path, detail);
}

void report_probe(enum Kind kind, int folder, const char* path) {
  if (!is_watched() || !path) return;
  const int saved = errno;
  struct stat status;
  if (status_at(folder, path, &status, 0))
    report_path(ABSENT, folder, path, "");
  else
    report_status(kind, folder, path, &status);
  errno = saved;
}

void report_cut(const char* path) {
  if (!is_watched()) return;
  report(CUT, path, "");
  shared->has_cut_file = 1;
}
