/* The program of an action on a remote worker. It makes the input root the root, and runs a command there under the
   watcher. `cache/workers/shipping.py` writes its plan, a list of steps of three strings each. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#define OURS "/.sasswrap"
#define REPORT_HEADER (16 + 4096)
#define REPORT_SIZE (64 << 20)
enum { COMMAND_FAILED = 3, DISK_FULL = 4, NO_TERMINAL = 5, BROKEN = 124, NO_ROOT = 125 };

static long need(long result, const char* what) {
  if (result >= 0) return result;
  const int status = errno == ENOSPC || errno == EDQUOT ? DISK_FULL : BROKEN;
  perror(what);
  exit(status);
}

static int create(const char* path, mode_t mode) {
  return (int)need(open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, mode), path);
}

/* A terminal ends with an error, so a failed read counts as the end. Returns the number of bytes left to copy. */
static uint64_t pour(int from, int to, uint64_t left) {
  static char piece[1 << 18];
  for (ssize_t size; left && (size = read(from, piece, left < sizeof piece ? left : sizeof piece)) > 0; left -= (size_t)size)
    for (ssize_t done = 0; done < size;) done += need(write(to, piece + done, (size_t)(size - done)), "write");
  return left;
}

static void place(const char* old, const char* new) {
  if (!link(old, new)) return;
  struct stat status;
  const int from = (int)need(open(old, O_RDONLY | O_CLOEXEC), old);
  need(fstat(from, &status), old);
  const int to = create(new, status.st_mode & 0777);
  need(pour(from, to, (uint64_t)status.st_size) ? -1 : close(to), new);
  close(from);
}

static bool map_id(const char* path, unsigned id) {
  const int file = open(path, O_WRONLY | O_CLOEXEC);
  return file >= 0 && dprintf(file, "%u %u 1\n", id, id) > 0 && !close(file);
}

static bool take_own_mounts(void) {
  const unsigned user = geteuid(), group = getegid();
  if (unshare(CLONE_NEWNS)) {
    if (unshare(CLONE_NEWUSER | CLONE_NEWNS)) return false;
    const int groups = open("/proc/self/setgroups", O_WRONLY | O_CLOEXEC);
    if (groups >= 0) dprintf(groups, "deny");
    if (!map_id("/proc/self/uid_map", user) || !map_id("/proc/self/gid_map", group)) exit(NO_ROOT);
  }
  return !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL);
}

/* Some workers have done this already. One that allows a chroot and no mounts leaves the command without /proc. */
static void enter_the_input_root(void) {
  struct stat here, root;
  need(stat(".", &here) | stat("/", &root), "stat");
  if (here.st_dev == root.st_dev && here.st_ino == root.st_ino) return;
  const bool can_mount = take_own_mounts();
  for (const char* const* folder = (const char* const[]){"/proc", "/dev", NULL}; can_mount && *folder; folder++) {
    mkdir(*folder + 1, 0755);
    mount(*folder, *folder + 1, NULL, MS_BIND | MS_REC, NULL);
  }
  if (can_mount) mount("tmpfs", "dev/shm", "tmpfs", 0, NULL);
  if (chroot(".")) perror("chroot"), exit(NO_ROOT);
}

/* The end of a terminal that the command writes to, or -1. Compilers colour their messages for one. */
static int open_terminal(int* reader) {
  struct termios mode;
  *reader = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  const int writer = *reader < 0 || unlockpt(*reader) ? -1 : open(ptsname(*reader), O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (writer >= 0 && !tcgetattr(writer, &mode)) cfmakeraw(&mode), tcsetattr(writer, TCSANOW, &mode);
  return writer;
}

static void run(const char* program, const char* folder, char** words, char** variables, bool wants_terminal) {
  const int report = create(OURS "/report", 0600);
  need(ftruncate(report, REPORT_SIZE), "ftruncate");
  need(pwrite(report, folder, strlen(folder), 16), "pwrite");
  need(chdir(folder), folder);
  const int output = create(OURS "/out/stdout", 0644), errors = create(OURS "/out/stderr", 0644);
  int reader = -1, status;
  const int terminal = wants_terminal ? open_terminal(&reader) : -1;
  const pid_t child = (pid_t)need(fork(), "fork");
  if (!child) {
    need(dup2(output, 1) | dup2(terminal < 0 ? errors : terminal, 2), "dup2");
    _exit(execve(program, words, variables));
  }
  if (terminal >= 0) close(terminal), pour(reader, errors, UINT64_MAX);
  need(waitpid(child, &status, 0), "waitpid");
  if (status) exit(COMMAND_FAILED);
  if (wants_terminal && terminal < 0 && lseek(errors, 0, SEEK_END)) exit(NO_TERMINAL);
  uint64_t used;
  need(pread(report, &used, sizeof used, 0), "pread");
  need(lseek(report, REPORT_HEADER, SEEK_SET), "lseek");
  if (pour(report, create(OURS "/out/events", 0644), used)) exit(BROKEN);
}

/* Tools ignore a failed write, and without /proc the watcher cannot report one. */
static void collect(const char* path, const char* destination) {
  struct statvfs disk;
  if (statvfs(path, &disk)) return;
  if (disk.f_blocks && !disk.f_bavail) exit(DISK_FULL);
  place(path, destination);
}

int main(void) {
  enter_the_input_root();
  const int file = (int)need(open(OURS "/plan", O_RDONLY | O_CLOEXEC), "plan");
  const size_t size = (size_t)need(lseek(file, 0, SEEK_END), "plan");
  char *plan = calloc(size + 3, 1), **words = calloc(size, sizeof *words), **variables = calloc(size, sizeof *words);
  if (!plan || !words || !variables || pread(file, plan, size, 0) != (ssize_t)size) return BROKEN;
  mkdir(OURS "/out", 0755);
  size_t word_count = 0, variable_count = 0;
  bool wants_terminal = false;
  for (char *kind = plan, *first, *second; kind < plan + size; kind = second + strlen(second) + 1) {
    first = kind + strlen(kind) + 1, second = first + strlen(first) + 1;
    if (!strcmp(kind, "folder")) mkdir(first, 0755);
    if (!strcmp(kind, "link")) need(symlink(second, first), first);
    if (!strcmp(kind, "file")) place(second, first);
    if (!strcmp(kind, "variable")) variables[variable_count++] = first;
    if (!strcmp(kind, "argument")) words[word_count++] = first;
    if (!strcmp(kind, "terminal")) wants_terminal = true;
    if (!strcmp(kind, "run")) run(first, second, words, variables, wants_terminal);
    if (!strcmp(kind, "output")) collect(first, second);
  }
  return 0;
}
