/* Whether the files and variables that a call depended on are as they were. */
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "replay.h"

bool next_row(Bytes* rows, Row* row) {
  const char* fields[4];
  Bytes rest = *rows;
  for (int i = 0; i < 4; i++) {
    char* end = rest.size ? memchr(rest.data, '\0', rest.size) : NULL;
    if (!end) return false;
    fields[i] = rest.data;
    rest = (Bytes){end + 1, rest.size - (size_t)(end + 1 - rest.data)};
  }
  *rows = rest, *row = (Row){fields[0][0], fields[1], fields[2], fields[3]};
  return true;
}

Bytes read_file(int folder, const char* path) {
  Bytes whole = {NULL, 0};
  struct stat status;
  const int file = openat(folder, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return whole;
  if (!fstat(file, &status) && S_ISREG(status.st_mode) && (whole.data = malloc((size_t)status.st_size + 1))) {
    for (ssize_t got = 1; got > 0 && whole.size < (size_t)status.st_size; whole.size += got > 0 ? (size_t)got : 0)
      got = read(file, whole.data + whole.size, (size_t)status.st_size - whole.size);
    if (whole.size != (size_t)status.st_size) free(whole.data), whole.data = NULL;
  }
  close(file);
  return whole;
}

static uint64_t nanoseconds(struct timespec time) { return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec; }

static bool has_signature(const struct stat* status, const char* text) {
  const uint64_t fields[] = {status->st_ino, (uint64_t)status->st_size, nanoseconds(status->st_mtim),
                             nanoseconds(status->st_ctim)};
  for (int i = 0; i < 4; i++, text++) {
    uint64_t number = 0;
    for (; *text >= '0' && *text <= '9'; text++) number = number * 10 + (uint64_t)(*text - '0');
    if (number != fields[i] || *text != (i < 3 ? ':' : '\0')) return false;
  }
  return true;
}

static bool has_digest(const void* data, size_t size, const char* wanted) {
  char digest[DIGEST_LENGTH + 1];
  if (data) digest_of(data, size, digest);
  return data && !strcmp(digest, wanted);
}

/* A file that was touched, or checked out again, is read if the row has a digest. */
static bool is_unchanged(int folder, Row row, int flags) {
  struct stat status;
  if (fstatat(folder, row.subject, &status, flags)) return false;
  if (has_signature(&status, row.detail)) return true;
  if (!row.more[0] || !S_ISREG(status.st_mode)) return false;
  const Bytes file = read_file(folder, row.subject);
  const bool is_same = has_digest(file.data, file.size, row.more);
  free(file.data);
  return is_same;
}

static char type_of(int folder, const char* path) {
  struct stat status;
  if (fstatat(folder, path, &status, 0)) return '\0';
  return S_ISDIR(status.st_mode) ? 'd' : !S_ISREG(status.st_mode) ? 'o' : status.st_mode & 0111 ? 'x' : 'f';
}

/* A folder also changes when an object is written into it. Then each name is looked for. */
static bool are_absent(int folder, Row row) {
  struct stat status;
  if (fstatat(folder, row.subject, &status, 0)) return false;
  if (has_signature(&status, row.detail)) return true;
  const int opened = openat(folder, row.subject, O_PATH | O_DIRECTORY | O_CLOEXEC);
  bool holds = opened >= 0;
  for (const char *name = row.more, *end; holds && *name; name = end + (*end == '/')) {
    char own[NAME_MAX + 1];
    end = strchrnul(name, '/');
    if (end - name > NAME_MAX) continue;
    *(char*)mempcpy(own, name, (size_t)(end - name)) = '\0';
    holds = fstatat(opened, own, &status, AT_SYMLINK_NOFOLLOW);
  }
  if (opened >= 0) close(opened);
  return holds;
}

/* `names` has an equals sign on both sides of each. */
static bool is_among(const char* entry, const char* names) {
  char wanted[260];
  const int length = (int)strcspn(entry, "=");
  return snprintf(wanted, sizeof wanted, "=%.*s=", length, entry) < (int)sizeof wanted && strstr(names, wanted);
}

static bool are_unset(const char* names) {
  for (char** entry = environ; *entry; entry++)
    if (is_among(*entry, names)) return false;
  return true;
}

/* The row has the start of some variables' names, all the names that start so, and their number. */
static bool start_alike(Row row) {
  unsigned long count = 0;
  for (char** entry = environ; *entry; entry++) {
    if (strncmp(*entry, row.subject, strlen(row.subject))) continue;
    if (!is_among(*entry, row.detail)) return false;
    count++;
  }
  return count == strtoul(row.more, NULL, 10);
}

/* One call to the kernel tells what realpath takes one for each part of the path to find. */
static bool leads_to(int folder, const char* path, const char* wanted) {
  char link[40], real[PATH_MAX];
  const int opened = openat(folder, path, O_PATH | O_CLOEXEC);
  if (opened < 0) return false;
  snprintf(link, sizeof link, "/proc/self/fd/%d", opened);
  const ssize_t length = readlink(link, real, sizeof real);
  close(opened);
  return length == (ssize_t)strlen(wanted) && !memcmp(real, wanted, (size_t)length);
}

static bool links_to(int folder, const char* path, const char* wanted) {
  char target[PATH_MAX];
  const ssize_t length = readlinkat(folder, path, target, sizeof target);
  return length < 0 ? !wanted[0] : length == (ssize_t)strlen(wanted) && !memcmp(target, wanted, (size_t)length);
}

/* The sum of the digests of the names that match tells whether they are the same, in whatever order they come. */
static bool lists_alike(Row row) {
  DIR* folder = opendir(row.subject);
  unsigned long long sum = 0;
  if (!folder) return !row.more[0];
  for (const struct dirent* item; (item = readdir(folder));) {
    char digest[DIGEST_LENGTH + 1];
    const char* name = item->d_name;
    if (!strcmp(name, ".") || !strcmp(name, "..") || fnmatch(row.detail, name, FNM_NOESCAPE)) continue;
    digest_of(name, strlen(name), digest);
    digest[12] = '\0';
    sum += strtoull(digest, NULL, 16);
  }
  closedir(folder);
  return row.more[0] && sum == strtoull(row.more, NULL, 10);
}

static bool is_host(const char* wanted) {
  struct utsname host;
  char text[sizeof host];
  if (uname(&host)) return false;
  snprintf(text, sizeof text, "%s %s %s %s %s", host.sysname, host.nodename, host.release, host.version, host.machine);
  return !strcmp(text, wanted);
}

static bool holds(int folder, Row row) {
  struct stat status;
  const char* value;
  switch (row.kind) {
    case 'v': return (value = getenv(row.subject)) && has_digest(value, strlen(value), row.detail);
    case 'u': return are_unset(row.subject);
    case 'p': return start_alike(row);
    case 'f': return is_unchanged(folder, row, AT_SYMLINK_NOFOLLOW);
    case 'F': return is_unchanged(folder, row, 0);
    case 't': return type_of(folder, row.subject) == row.detail[0];
    case 'a': return are_absent(folder, row);
    case 'l': return lists_alike(row);
    case 'k': return links_to(folder, row.subject, row.detail);
    case 'r': return leads_to(folder, row.subject, row.detail);
    case 'h': return is_host(row.detail);
    case 'm': return !fstatat(folder, row.subject, &status, 0) && status.st_mode == strtoul(row.detail, NULL, 10);
    case 'o': /* An output may replace nothing but a plain file that could be written. */
      if (fstatat(folder, row.subject, &status, AT_SYMLINK_NOFOLLOW)) return errno == ENOENT;
      return S_ISREG(status.st_mode) && status.st_mode & S_IWUSR;
    default: return false;
  }
}

bool checks_hold(Bytes checks) {
  int folder = AT_FDCWD;
  bool all = true;
  for (Row row; all && next_row(&checks, &row);) {
    if (row.kind != 'd') {
      all = holds(folder, row);
      continue;
    }
    /* The paths in the next rows start at this folder, which saves walking to it for each. */
    if (folder >= 0) close(folder);
    folder = open(row.subject, O_PATH | O_DIRECTORY | O_CLOEXEC);
    all = folder >= 0;
  }
  if (folder >= 0) close(folder);
  return all && !checks.size;
}
