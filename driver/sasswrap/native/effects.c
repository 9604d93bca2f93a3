/* What a hit does: it writes the outputs, repeats the messages, and leaves its record and its count. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "replay.h"

static struct timespec began;

__attribute__((constructor)) static void begin(void) { clock_gettime(CLOCK_REALTIME, &began); }

static bool entry_path(const char* store, const char* key, char* path) {
  return strlen(key) == DIGEST_LENGTH && strspn(key, "0123456789abcdef") == DIGEST_LENGTH &&
         snprintf(path, PATH_MAX, "%s/entries/%.2s/%s", store, key, key + 2) < PATH_MAX;
}

bool load_entry(const char* store, const char* key, Entry* entry) {
  char path[PATH_MAX];
  const Bytes file = entry_path(store, key, path) ? read_file(AT_FDCWD, path) : (Bytes){NULL, 0};
  const bool is_whole = file.data && unpack_entry(key, file, entry);
  free(file.data);
  return is_whole;
}

static bool write_all(int file, Bytes bytes) {
  while (bytes.size) {
    const ssize_t done = write(file, bytes.data, bytes.size);
    if (done < 0 && errno == EAGAIN) poll(&(struct pollfd){.fd = file, .events = POLLOUT}, 1, -1);
    if (done < 0 && errno != EAGAIN && errno != EINTR) return false;
    if (done > 0) bytes.data += done, bytes.size -= (size_t)done;
  }
  return true;
}

/* `mode` is in octal. With a plus sign the umask applies to it. */
static bool replace(const char* path, Bytes head, Bytes bytes, const char* mode) {
  char partial[PATH_MAX];
  const char* slash = strrchr(path, '/');
  if (snprintf(partial, sizeof partial, "%.*s.sasswrap-%08x%08x", slash ? (int)(slash - path + 1) : 0, path,
               (unsigned)getpid(), (unsigned)began.tv_nsec) >= PATH_MAX)
    return false;
  const mode_t bits = (mode_t)strtoul(mode, NULL, 8) & 0777;
  const int file = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, bits);
  if (file < 0) return false;
  /* With room set aside, ext4 has no reason to start writing to the disk when the file replaces another. */
  if (head.size + bytes.size) (void)!fallocate(file, FALLOC_FL_KEEP_SIZE, 0, (off_t)(head.size + bytes.size));
  const bool is_written = write_all(file, head) && write_all(file, bytes) && (mode[0] == '+' || !fchmod(file, bits));
  if (!close(file) && is_written && !rename(partial, path)) return true;
  unlink(partial);
  return false;
}

/* Whoever made an empty file for the output may read it through a descriptor, so that file is filled and stays. */
static bool fill(const char* path, Bytes bytes) {
  const int file = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
  if (file < 0) return false;
  const bool is_written = write_all(file, bytes);
  if (!close(file) && is_written) return true;
  (void)!truncate(path, 0);
  return false;
}

static bool put(const char* path, Bytes bytes, const char* mode) {
  struct stat status;
  if (lstat(path, &status) || status.st_size) return replace(path, (Bytes){NULL, 0}, bytes, mode);
  return !(strtoul(mode, NULL, 8) & ~status.st_mode & S_IXUSR) && S_ISREG(status.st_mode) && fill(path, bytes);
}

static bool write_output(const char* store, Row row) {
  Entry blob;
  if (!load_entry(store, row.detail, &blob)) return false;
  const bool is_written = blob.count == 1 && put(row.subject, blob.parts[0], row.more);
  free(blob.memory);
  return is_written;
}

static void write_record(Row row, Bytes rest) {
  char head[120];
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  const long taken = (now.tv_sec - began.tv_sec) * 1000 + (now.tv_nsec - began.tv_nsec) / 1000000;
  const int size = snprintf(head, sizeof head, "{\"cache\": \"hit\", \"time\": %ld.%06ld, \"seconds\": %ld.%03ld, ",
                            (long)now.tv_sec, now.tv_nsec / 1000, labs(taken) / 1000, labs(taken) % 1000);
  replace(row.subject, (Bytes){head, (size_t)size}, rest, row.more);
}

static void write_unless_there(Row row, Bytes bytes) {
  const Bytes old = read_file(AT_FDCWD, row.subject);
  if (!old.data || old.size != bytes.size || memcmp(old.data, bytes.data, old.size))
    replace(row.subject, (Bytes){NULL, 0}, bytes, row.more);
  free(old.data);
}

static void append(const char* path, Bytes bytes) {
  const int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666);
  if (file >= 0) write_all(file, bytes), close(file);
}

/* The counters are lines of a name and a number. Lines of one name add up, and this folds them. */
static void count(const char* path, const char* more) {
  enum { ROOM = 4096, MAX_COUNTERS = 100 };
  char text[2 * ROOM + 2], *names[MAX_COUNTERS], *rest = NULL;
  unsigned long long totals[MAX_COUNTERS];
  const int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0) return;
  flock(file, LOCK_EX);
  const ssize_t size = pread(file, text, ROOM, 0);
  size_t known = 0;
  if (size >= 0 && size < ROOM) {
    snprintf(text + size, ROOM, "\n%s", more);
    for (char *line = strtok_r(text, "\n", &rest), *space; line; line = strtok_r(NULL, "\n", &rest)) {
      if (!(space = strchr(line, ' '))) continue;
      size_t at = 0;
      for (*space = '\0'; at < known && strcmp(names[at], line);) at++;
      if (at == known && known < MAX_COUNTERS) names[known] = line, totals[known++] = 0;
      if (at < known) totals[at] += strtoull(space + 1, NULL, 10);
    }
    char folded[sizeof text + MAX_COUNTERS * 24], *end = folded;
    for (size_t at = 0; at < known; at++) end += sprintf(end, "%s %llu\n", names[at], totals[at]);
    if (write_all(file, (Bytes){folded, (size_t)(end - folded)}) && end - folded < size) (void)!ftruncate(file, end - folded);
  }
  close(file);
}

static Bytes part_of(const Entry* replay, Row row) {
  const size_t number = strtoul(row.detail, NULL, 10);
  return number < replay->count ? replay->parts[number] : (Bytes){"", 0};
}

bool take_effect(const char* store, const Entry* replay) {
  char path[PATH_MAX];
  sigset_t all, before;
  Row row;
  Bytes rows = replay->parts[1];
  bool is_done = true;
  /* A signal waits until no partial file is left. */
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, &before);
  while (is_done && next_row(&rows, &row)) is_done = row.kind != 'w' || write_output(store, row);
  is_done = is_done && !rows.size;
  for (rows = replay->parts[1]; is_done && next_row(&rows, &row);) {
    if (row.kind == 'r') write_record(row, part_of(replay, row));
    if (row.kind == 'h') write_unless_there(row, part_of(replay, row));
    if (row.kind == 'u' && entry_path(store, row.subject, path)) utimensat(AT_FDCWD, path, NULL, 0);
  }
  sigprocmask(SIG_SETMASK, &before, NULL);
  for (rows = replay->parts[1]; is_done && next_row(&rows, &row);) {
    if (row.kind == 'c') count(row.subject, row.detail);
    if (row.kind == 'l') append(row.subject, part_of(replay, row));
    if (row.kind == '2') write_all(STDERR_FILENO, part_of(replay, row));
    if (row.kind == 'p' && !write_all(STDOUT_FILENO, part_of(replay, row)) && errno != EBADF) {
      fprintf(stderr, "sasswrap: error: cannot write to stdout: %s.\n", strerror(errno));
      exit(2);
    }
  }
  return is_done;
}
