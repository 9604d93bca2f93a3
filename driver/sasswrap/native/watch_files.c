/* The watcher's view of files: what is read, looked for, listed and written. */
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "hooks.h"

#define HERE AT_FDCWD
typedef const char* Path;

static void opened(int folder, Path path, int flags, int file) {
  const bool writes = (flags & O_ACCMODE) != O_RDONLY || (flags & O_CREAT);
  struct stat status;
  if ((flags & O_TMPFILE) == O_TMPFILE) return;
  if (file < 0 && (errno == ENOENT || errno == ENOTDIR) && !(flags & O_DIRECTORY)) {
    report_path(ABSENT, folder, path, "");
  } else if (file < 0) {
    /* Whether a file may be opened is no fact that a result can be kept by. */
    if ((errno == EACCES || errno == EROFS) && (writes || !status_at(folder, path, &status, 0)))
      report_path(ESCAPED, folder, path, "open");
    if (errno == ENOSPC || errno == EDQUOT) report_cut(path);
    report_probe(PROBED, folder, path);
  } else if (writes && flags & (O_TRUNC | O_EXCL)) {
    report_path(CREATED, folder, path, "");
  } else if (writes) {
    const bool is_empty = !status_at(file, "", &status, AT_EMPTY_PATH) && !status.st_size;
    report_path(MODIFIED, folder, path, is_empty ? "empty" : "");
  } else if (!status_at(file, "", &status, AT_EMPTY_PATH)) {
    report_status(S_ISDIR(status.st_mode) ? PROBED : READ, folder, path, &status);
  }
}

static void streamed(Path path, const char* mode, FILE* stream) {
  const int flags = mode[0] == 'w' ? O_WRONLY | O_TRUNC : mode[0] == 'a' || strchr(mode, '+') ? O_RDWR : O_RDONLY;
  opened(HERE, path, flags, stream ? fileno(stream) : -1);
}

AFTER_BOTH(int, open, (Path path, int flags, mode_t mode), (path, flags, mode), opened(HERE, path, flags, result))
AFTER_BOTH(int, openat, (int at, Path path, int flags, mode_t mode), (at, path, flags, mode),
           opened(at, path, flags, result))
AFTER(int, __open_2, (Path path, int flags), (path, flags), opened(HERE, path, flags, result))
AFTER(int, __open64_2, (Path path, int flags), (path, flags), opened(HERE, path, flags, result))
AFTER(int, __openat_2, (int at, Path path, int flags), (at, path, flags), opened(at, path, flags, result))
AFTER(int, __openat64_2, (int at, Path path, int flags), (at, path, flags), opened(at, path, flags, result))
AFTER_BOTH(int, creat, (Path path, mode_t mode), (path, mode), opened(HERE, path, O_WRONLY | O_TRUNC, result))
AFTER_BOTH(FILE*, fopen, (Path path, const char* mode), (path, mode), streamed(path, mode, result))
AFTER_BOTH(FILE*, freopen, (Path path, const char* mode, FILE* old), (path, mode, old), streamed(path, mode, result))

static void made(enum Kind kind, int folder, Path path, bool succeeded) {
  if (succeeded)
    report_path(kind, folder, path, "");
  else
    report_probe(PROBED, folder, path);
}

AFTER_BOTH(int, mkstemp, (char* path), (path), made(CREATED, HERE, path, result >= 0))
AFTER_BOTH(int, mkstemps, (char* path, int end), (path, end), made(CREATED, HERE, path, result >= 0))
AFTER_BOTH(int, mkostemp, (char* path, int flags), (path, flags), made(CREATED, HERE, path, result >= 0))
AFTER_BOTH(int, mkostemps, (char* path, int end, int flags), (path, end, flags), made(CREATED, HERE, path, result >= 0))
AFTER(char*, mkdtemp, (char* path), (path), made(FOLDER, HERE, path, result))
AFTER(int, mkdir, (Path path, mode_t mode), (path, mode), made(FOLDER, HERE, path, !result))
AFTER(int, mkdirat, (int at, Path path, mode_t mode), (at, path, mode), made(FOLDER, at, path, !result))
AFTER(int, unlink, (Path path), (path), made(REMOVED, HERE, path, !result))
AFTER(int, unlinkat, (int at, Path path, int flags), (at, path, flags), made(REMOVED, at, path, !result))
AFTER(int, remove, (Path path), (path), made(REMOVED, HERE, path, !result))
AFTER(int, rmdir, (Path path), (path), made(REMOVED, HERE, path, !result))

/* What these leave behind is more than a file's contents, so no copy of the file could stand in for it. */
#define ALTERS(name, parameters, arguments, folder) \
  AFTER(int, name, parameters, arguments, report_path(ESCAPED, folder, path, #name))
ALTERS(link, (Path old, Path path), (old, path), HERE)
ALTERS(linkat, (int from, Path old, int at, Path path, int flags), (from, old, at, path, flags), at)
ALTERS(symlink, (Path target, Path path), (target, path), HERE)
ALTERS(symlinkat, (Path target, int at, Path path), (target, at, path), at)
ALTERS(mkfifo, (Path path, mode_t mode), (path, mode), HERE)
ALTERS(utime, (Path path, const void* times), (path, times), HERE)
ALTERS(utimes, (Path path, const void* times), (path, times), HERE)
ALTERS(utimensat, (int at, Path path, const void* times, int flags), (at, path, times, flags), at)
AFTER(int, chmod, (Path path, mode_t mode), (path, mode), made(MODIFIED, HERE, path, !result))
AFTER(int, fchmodat, (int at, Path path, mode_t mode, int flags), (at, path, mode, flags),
      made(MODIFIED, at, path, !result))
AFTER_BOTH(int, truncate, (Path path, off_t size), (path, size), made(MODIFIED, HERE, path, !result))

static void finished(int folder, Path path) {
  const int saved = errno;
  struct stat status;
  if (status_at(folder, path, &status, 0))
    report_path(FINISHED, folder, path, "");
  else
    report_status(FINISHED, folder, path, &status);
  errno = saved;
}

static void renamed(int from, Path old, int to, Path new, int result) {
  char room[PATH_ROOM];
  if (result)
    report_probe(PROBED, from, old);
  else
    report_path(RENAMED, from, old, full_path(to, new, room)), finished(to, new);
}

AFTER(int, rename, (Path old, Path new), (old, new), renamed(HERE, old, HERE, new, result))
AFTER(int, renameat, (int from, Path old, int to, Path new), (from, old, to, new), renamed(from, old, to, new, result))
AFTER(int, renameat2, (int from, Path old, int to, Path new, unsigned flags), (from, old, to, new, flags),
      renamed(from, old, to, new, result))

static void read_link(int folder, Path path) {
  char target[PATH_MAX + 1];
  const long length = system_call(SYS_readlinkat, folder, (long)path, (long)target, PATH_MAX, 0, 0);
  target[length > 0 ? length : 0] = '\0';
  report_path(length > 0 || errno == EINVAL ? LINK : ABSENT, folder, path, target);
}

static void statted(int folder, Path path, int flags, const struct stat* status) {
  if (!path || !path[0]) return;
  if (flags & AT_SYMLINK_NOFOLLOW) read_link(folder, path);
  if (status && !S_ISLNK(status->st_mode))
    report_status(STATTED, folder, path, status);
  else if (!status)
    report_path(ABSENT, folder, path, "");
}

#define STAT(name, flags) \
  AFTER(int, name, (Path path, struct stat* status), (path, status), statted(HERE, path, flags, result ? NULL : status))
STAT(stat, 0)
STAT(stat64, 0)
STAT(lstat, AT_SYMLINK_NOFOLLOW)
STAT(lstat64, AT_SYMLINK_NOFOLLOW)
AFTER_BOTH(int, fstatat, (int at, Path path, struct stat* status, int flags), (at, path, status, flags),
           statted(at, path, flags, result ? NULL : status))

static void statted_again(int folder, Path path, int flags) {
  struct stat status;
  if (path && path[0]) statted(folder, path, flags, status_at(folder, path, &status, flags) ? NULL : &status);
}

AFTER(int, statx, (int at, Path path, int flags, unsigned mask, void* status), (at, path, flags, mask, status),
      statted_again(at, path, flags & AT_SYMLINK_NOFOLLOW))

/* Programs that were built before glibc 2.33 call these, and from then on dlsym does not find them. */
#define OLD_STAT(name, parameters, arguments, folder, flags)                                   \
  HOOK(int, name, parameters) {                                                                \
    static bool is_gone;                                                                       \
    is_gone = is_gone || (!NEXT(name) && (dlerror(), true));                                   \
    const int result = is_gone ? status_at(folder, path, status, flags) : NEXT(name) arguments; \
    const int error = errno;                                                                   \
    if (is_watched()) statted(folder, path, flags, result ? NULL : status);                    \
    errno = error;                                                                             \
    return result;                                                                             \
  }
#define OLD_STATS(end)                                                                                              \
  OLD_STAT(__xstat##end, (int version, Path path, struct stat* status), (version, path, status), HERE, 0)           \
  OLD_STAT(__lxstat##end, (int version, Path path, struct stat* status), (version, path, status), HERE,             \
           AT_SYMLINK_NOFOLLOW)                                                                                     \
  OLD_STAT(__fxstatat##end, (int version, int at, Path path, struct stat* status, int flags),                       \
           (version, at, path, status, flags), at, flags)
OLD_STATS()
OLD_STATS(64)

AFTER(int, access, (Path path, int mode), (path, mode), report_probe(PROBED, HERE, path))
AFTER(int, eaccess, (Path path, int mode), (path, mode), report_probe(PROBED, HERE, path))
AFTER(int, euidaccess, (Path path, int mode), (path, mode), report_probe(PROBED, HERE, path))
AFTER(int, faccessat, (int at, Path path, int mode, int flags), (at, path, mode, flags), report_probe(PROBED, at, path))
AFTER(ssize_t, readlink, (Path path, char* room, size_t size), (path, room, size), read_link(HERE, path))
AFTER(ssize_t, __readlink_chk, (Path path, char* room, size_t size, size_t whole), (path, room, size, whole),
      read_link(HERE, path))
AFTER(ssize_t, readlinkat, (int at, Path path, char* room, size_t size), (at, path, room, size), read_link(at, path))

static void resolved(Path path, Path real) { report_path(real ? RESOLVED : ABSENT, HERE, path, real ? real : ""); }

AFTER(char*, canonicalize_file_name, (Path path), (path), resolved(path, result))
AFTER(char*, __realpath_chk, (Path path, char* room, size_t size), (path, room, size), resolved(path, result))

/* Before glibc 2.36, dlsym finds the oldest realpath, which does not allocate. */
HOOK(char*, realpath, (Path path, char* room)) {
  char own[PATH_MAX];
  char* real = NEXT(realpath)(path, room ? room : own);
  resolved(path, real);
  return real && !room ? strdup(real) : real ? room : NULL;
}

/* The paths after a change of folder are reported from the root, so they hold only while this one leads there. */
static void entered(Path path) {
  char room[PATH_ROOM];
  const long length = system_call(SYS_getcwd, (long)room, PATH_MAX, 0, 0, 0, 0);
  report(RESOLVED, path, length > 0 ? room : "");
}

HOOK(int, chdir, (Path path)) {
  char room[PATH_ROOM];
  const Path full = path ? full_path(HERE, path, room) : "";
  const int result = NEXT(chdir)(path);
  if (result)
    report_probe(PROBED, HERE, path);
  else if (is_watched())
    entered(full);
  return result;
}

static void listed_by_descriptor(int folder) {
  char path[PATH_ROOM];
  if (path_of(folder, path)) report_probe(LISTED, HERE, path);
}

AFTER(DIR*, opendir, (Path path), (path), report_probe(LISTED, HERE, path))
AFTER(DIR*, fdopendir, (int folder), (folder), listed_by_descriptor(folder))
AFTER_BOTH(int, scandir, (Path path, void* names, void* filter, void* order), (path, names, filter, order),
           report_probe(LISTED, HERE, path))

/* These walk folders inside the C library, out of sight. */
#define WALKS(name, parameters, arguments) \
  AFTER_BOTH(int, name, parameters, arguments, report_path(ESCAPED, HERE, path, #name))
WALKS(glob, (Path path, int flags, void* failed, void* found), (path, flags, failed, found))
WALKS(ftw, (Path path, void* visit, int most), (path, visit, most))
WALKS(nftw, (Path path, void* visit, int most, int flags), (path, visit, most, flags))

static bool reaches_files(long number) {
  static const long numbers[] = {
#ifdef SYS_open
      SYS_creat, SYS_stat, SYS_lstat, SYS_access, SYS_rename, SYS_unlink, SYS_getdents,
#endif
      SYS_newfstatat, SYS_faccessat, SYS_unlinkat, SYS_renameat2, SYS_execve, SYS_execveat, SYS_getdents64, SYS_connect,
      425 /* io_uring_setup */, 437 /* openat2 */, 439 /* faccessat2 */,
  };
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
    if (number == numbers[i]) return true;
  return false;
}

/* The allocator in cicc opens files this way, and Rust's library asks for a status. Any other use is an escape. */
HOOK(long, syscall, (long number, long a, long b, long c, long d, long e, long f)) {
  if (reaches_files(number)) report(ESCAPED, "", "syscall");
  const long result = system_call(number, a, b, c, d, e, f);
  const int error = errno;
  if (!is_watched()) return result;
#ifdef SYS_open
  if (number == SYS_open) opened(HERE, (Path)a, (int)b, (int)result);
  if (number == SYS_readlink) read_link(HERE, (Path)a);
#endif
  if (number == SYS_openat) opened((int)a, (Path)b, (int)c, (int)result);
  if (number == SYS_readlinkat) read_link((int)a, (Path)b);
#ifdef SYS_statx
  if (number == SYS_statx) statted_again((int)a, (Path)b, (int)c & AT_SYMLINK_NOFOLLOW);
#endif
  errno = error;
  return result;
}

/* Tools ignore a failed write, and exit with 0. */
static void wrote(int file, ssize_t result) {
  char path[PATH_ROOM];
  if (result < 0 && (errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO) && path_of(file, path))
    report_cut(path);
}

/* A plain file takes less than it is given only when it can take no more. */
static void wrote_of(size_t size, int file, ssize_t result) {
  struct stat status;
  if (result >= 0 && (size_t)result < size && !status_at(file, "", &status, AT_EMPTY_PATH) && S_ISREG(status.st_mode))
    errno = ENOSPC, result = -1;
  wrote(file, result);
}

AFTER(ssize_t, write, (int file, const void* data, size_t size), (file, data, size), wrote_of(size, file, result))
AFTER(ssize_t, writev, (int file, const struct iovec* data, int count), (file, data, count), wrote(file, result))
AFTER_BOTH(ssize_t, pwrite, (int file, const void* data, size_t size, off_t at), (file, data, size, at),
           wrote_of(size, file, result))

static bool is_output(FILE* stream, char* path) { return __fwritable(stream) && path_of(fileno(stream), path); }

HOOK(int, fclose, (FILE* stream)) {
  char path[PATH_ROOM];
  const int saved = errno;
  const bool counts = stream && is_watched() && is_output(stream, path), had_failed = counts && ferror(stream);
  const bool is_own = counts && fileno(stream) > STDERR_FILENO;
  errno = saved;
  const int result = NEXT(fclose)(stream);
  if (is_own) finished(HERE, path);
  if (counts && (result || had_failed)) report_cut(path);
  return result;
}

#ifdef __GLIBC__
extern FILE* _IO_list_all;

__attribute__((destructor)) static void check_unclosed_streams(void) {
  char path[PATH_ROOM];
  for (FILE* stream = is_watched() ? _IO_list_all : NULL; stream; stream = stream->_chain)
    if (is_output(stream, path) && (fflush(stream) || ferror(stream))) report_cut(path);
}
#endif
