/* The watcher's view of processes: the programs and libraries that start, and what they ask of their surroundings. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "hooks.h"

#define HERE AT_FDCWD
typedef const char* Path;
typedef char* const* Words;

static unsigned long long libraries_reported;

static int report_library(struct dl_phdr_info* library, size_t size, void* is_first) {
  (void)size;
  if (*(bool*)is_first && library->dlpi_adds == libraries_reported) return 1;
  *(bool*)is_first = false;
  libraries_reported = library->dlpi_adds;
  if (strchr(library->dlpi_name, '/')) report_probe(LIBRARY, HERE, library->dlpi_name);
  return 0;
}

/* The loader opens files by itself, so it is asked at the start, and before each moment at which it would forget. */
__attribute__((destructor)) static void report_libraries(void) {
  bool is_first = true;
  if (is_watched()) dl_iterate_phdr(report_library, &is_first);
}

static void report_words(enum Kind kind, const char* subject, char** words) {
  size_t size = 1;
  for (char** word = words; *word; word++) size += strlen(*word) + 1;
  char *joined = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *end = joined;
  if (joined == MAP_FAILED) return report(ESCAPED, "", "mmap");
  for (char** word = words; *word; word++) *(end = stpcpy(end, *word)) = '\1', end++;
  report(kind, subject, joined);
  munmap(joined, size);
}

static void report_limits(void) {
  char mask[12], limits[RLIM_NLIMITS * 17 + 1], *end = limits;
  const mode_t bits = umask(0);
  umask(bits);
  sprintf(mask, "%o", (unsigned)bits);
  for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
    struct rlimit limit = {0, 0};
    getrlimit(resource, &limit);
    end += sprintf(end, "%llx ", (unsigned long long)limit.rlim_cur);
  }
  report(LIMITED, mask, limits);
}

__attribute__((constructor)) static void started(int count, char** words) {
  if (!is_watched()) return;
  const int saved = errno;
  char program[PATH_ROOM];
  const long length = system_call(SYS_readlinkat, HERE, (long)"/proc/self/exe", (long)program, 4096, 0, 0);
  program[length > 0 ? length : 0] = '\0';
  const Path asked_for = (Path)getauxval(AT_EXECFN);
  if (length <= 0 && !realpath(asked_for, program)) program[0] = '\0'; /* A remote worker may have no /proc. */
  report_words(STARTED, program, words);
  char folder[PATH_ROOM];
  if (environ) report_words(SURROUNDED, full_path(HERE, ".", folder), environ);
  report_limits();
  report_probe(RUNNING, HERE, asked_for);
  report_probe(READ, HERE, program);
  /* For a script this is its interpreter, as the first line spells it. */
  if (count && words[0][0] == '/') report_probe(READ, HERE, words[0]);
  report_libraries();
  errno = saved;
}

/* The loader goes by its caller's address, for $ORIGIN. So this must end in a jump, which -O2 makes of it. */
HOOK(void*, dlopen, (Path name, int flags)) {
  if (name) report(LIBRARY, name, "");
  return NEXT(dlopen)(name, flags);
}

HOOK(int, dlclose, (void* library)) { return report_libraries(), NEXT(dlclose)(library); }
HOOK(void, _exit, (int status)) { report_libraries(), NEXT(_exit)(status); }
HOOK(void, _Exit, (int status)) { report_libraries(), NEXT(_Exit)(status); }

/* The file that the C library will find for a name. Each place that lacks it is reported. */
static Path search(Path name, char* room) {
  if (!is_watched() || !name || strchr(name, '/') || strlen(name) > 4096) return name;
  const int saved = errno;
  const char* folders = find_variable("PATH");
  struct stat status;
  for (const char *start = folders ? folders : "/bin:/usr/bin", *end = ""; start; start = *end ? end + 1 : NULL) {
    const size_t length = (size_t)((end = strchrnul(start, ':')) - start);
    if (length > 4096) continue;
    strcpy(stpcpy(mempcpy(room, start, length), length ? "/" : "./"), name);
    report_probe(PROBED, HERE, room);
    if (!status_at(HERE, room, &status, 0) && S_ISREG(status.st_mode) && status.st_mode & 0111) break;
  }
  errno = saved;
  return room;
}

/* Each start is announced, so that a program which then does not report can be told. */
#define STARTS(name, parameters, arguments, program, has_failed) \
  HOOK(int, name, parameters) {                                  \
    char room[PATH_ROOM];                                        \
    (void)room;                                                  \
    const Path file = program;                                   \
    report_libraries();                                          \
    report_probe(STARTING, HERE, file);                          \
    const int result = NEXT(name) arguments;                     \
    if (has_failed) report_probe(NOT_STARTED, HERE, file);       \
    return result;                                               \
  }

STARTS(execve, (Path path, Words words, Words env), (path, words, env), path, true)
STARTS(execv, (Path path, Words words), (path, words), path, true)
STARTS(execvp, (Path name, Words words), (name, words), search(name, room), true)
STARTS(execvpe, (Path name, Words words, Words env), (name, words, env), search(name, room), true)
STARTS(fexecve, (int program, Words words, Words env), (program, words, env), (path_of(program, room), room), true)
STARTS(posix_spawn, (pid_t* child, Path path, const void* actions, const void* settings, Words words, Words env),
       (child, path, actions, settings, words, env), path, result)
STARTS(posix_spawnp, (pid_t* child, Path name, const void* actions, const void* settings, Words words, Words env),
       (child, name, actions, settings, words, env), search(name, room), result)
STARTS(system, (const char* command), (command), "/bin/sh", result == -1)
AFTER(FILE*, popen, (const char* command, const char* mode), (command, mode),
      report_probe(result ? STARTING : PROBED, HERE, "/bin/sh"))

/* The C library opens this in the new process, out of sight. */
AFTER(int, posix_spawn_file_actions_addopen, (void* actions, int file, Path path, int flags, mode_t mode),
      (actions, file, path, flags, mode),
      flags & O_ACCMODE ? report_path(flags & O_TRUNC ? CREATED : MODIFIED, HERE, path, "")
                        : report_probe(READ, HERE, path))

#define STARTS_FROM_A_LIST(name, call)                                        \
  HOOK(int, name, (Path path, char* first, ...)) {                            \
    va_list rest;                                                             \
    size_t count = 1;                                                         \
    va_start(rest, first);                                                    \
    for (char* word = first; word; word = va_arg(rest, char*)) count++;       \
    va_end(rest);                                                             \
    char* words[count];                                                       \
    va_start(rest, first);                                                    \
    for (size_t i = 0; i < count; i++) words[i] = i ? va_arg(rest, char*) : first; \
    const int result = call;                                                  \
    va_end(rest);                                                             \
    return result;                                                            \
  }

STARTS_FROM_A_LIST(execl, hook_execv(path, words))
STARTS_FROM_A_LIST(execlp, hook_execvp(path, words))
STARTS_FROM_A_LIST(execle, hook_execve(path, words, va_arg(rest, Words)))

/* dlsym can allocate, and an allocator can ask for variables, so these do not look for the next function. */
HOOK(const char*, getenv, (const char* name)) {
  report(VARIABLE, name, "");
  return find_variable(name);
}

HOOK(const char*, secure_getenv, (const char* name)) { return getauxval(AT_SECURE) ? NULL : hook_getenv(name); }

static void dated(const time_t* time) {
  char text[24] = "";
  if (time) snprintf(text, sizeof text, "%lld", (long long)*time);
  report(DATE, text, "");
}

AFTER(struct tm*, localtime, (const time_t* time), (time), dated(time))
AFTER(struct tm*, gmtime, (const time_t* time), (time), dated(time))
AFTER(char*, ctime, (const time_t* time), (time), dated(time))
AFTER(struct tm*, localtime_r, (const time_t* time, struct tm* date), (time, date), dated(time))
AFTER(struct tm*, gmtime_r, (const time_t* time, struct tm* date), (time, date), dated(time))
AFTER(char*, ctime_r, (const time_t* time, char* text), (time, text), dated(time))
AFTER(int, gethostname, (char* name, size_t size), (name, size), report(HOST, "", ""))
AFTER(int, uname, (void* names), (names), report(HOST, "", ""))
AFTER(int, connect, (int socket, const void* address, unsigned size), (socket, address, size),
      report(ESCAPED, "", "connect"))
