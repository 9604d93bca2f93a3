/* With an auditor, glibc sizes static thread-local storage before it loads the program's libraries, and one that needs
 * more than the small surplus cannot be loaded. Such a program is started again, with a tunable that makes the room.
 * None of its code has run by then.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include "rtc_audit.h"

#define TUNABLE "GLIBC_TUNABLES=glibc.rtld.optional_static_tls="
enum { FITS_ANYWAY = 1024, USUAL_SURPLUS = 512, DIGITS = 12 };

static char **arguments, **variables;
static size_t variable_count, needed, room = FITS_ANYWAY;
static const char* started_as;
static bool may_restart;

/* The tunable is the last variable. The loader has read it by now, and the program's children must not get it. */
static void take_tunable_back(void) {
  const char *start = variable_count ? after(variables[variable_count - 1], TUNABLE "0") : NULL, *digit = start;
  size_t size = 0;
  for (; digit && *digit >= '0' && *digit <= '7'; digit++) size = size * 8 + (*digit - '0');
  if (!start || digit != start + DIGITS || *digit) return;
  room = size - USUAL_SURPLUS, variables[--variable_count] = "_SASSWRAP_RESTARTED=1";
}

static __attribute__((constructor)) void note_the_start(int count, char** argv, char** env) {
  (void)count;
  arguments = argv, variables = env;
  while (env[variable_count]) variable_count++;
  for (const ElfW(auxv_t)* entry = (void*)(env + variable_count + 1); entry->a_type != AT_NULL; entry++) {
    if (entry->a_type == AT_EXECFN) started_as = (char*)entry->a_un.a_val;
    if (entry->a_type == AT_BASE) may_restart = entry->a_un.a_val; /* It is 0 if the loader was run by its own name. */
  }
  take_tunable_back();
}

static bool read_at(long file, size_t offset, void* data, long size) {
  return system_call(SYS_lseek, file, offset, SEEK_SET) >= 0 && system_call(SYS_read, file, (long)data, size) == size;
}

/* The size of an ELF file's thread-local storage, or -1 for any other file. */
static long tls_size_of(const char* path) {
  const long file = system_call(SYS_openat, AT_FDCWD, (long)path, O_RDONLY | O_CLOEXEC);
  ElfW(Ehdr) header;
  ElfW(Phdr) segments[32];
  if (file < 0) return -1;
  long size = read_at(file, 0, &header, sizeof header) && after((char*)header.e_ident, ELFMAG) ? 0 : -1;
  const int count = size ? 0 : header.e_phnum < 32 ? header.e_phnum : 32;
  if (count && read_at(file, header.e_phoff, segments, count * sizeof *segments))
    for (int i = 0; i < count; i++)
      if (segments[i].p_type == PT_TLS) size += segments[i].p_memsz + segments[i].p_align;
  system_call(SYS_close, file, 0, 0);
  return size;
}

static void restart(size_t size) {
  static char tunable[] = TUNABLE "0000000000000"; /* The number is in octal. */
  for (char* digit = tunable + sizeof tunable - 2; size; size /= 8) *digit-- = '0' + size % 8;
  char* env[variable_count + 2];
  for (size_t i = 0; i < variable_count; i++) env[i] = variables[i];
  env[variable_count] = tunable, env[variable_count + 1] = NULL;
  /* The arguments of a script are its interpreter's by now. */
  const char* program = started_as && tls_size_of(started_as) >= 0 ? started_as : "/proc/self/exe";
  system_call(SYS_execve, (long)program, (long)arguments, (long)env);
}

void make_room_for_tls(const char* path) {
  may_restart &= !contains(path, "/vgpreload_"); /* The program would leave Valgrind. */
  const long size = may_restart && contains(path, "/") ? tls_size_of(path) : 0;
  if (size > 0 && (needed += size) > room) restart(needed + FITS_ANYWAY + USUAL_SURPLUS), may_restart = false;
}
