/* Each `sasswrap` command. It serves a call that was seen before, and hands any other to Python. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "replay.h"

/* The build writes each command's name after the colon, so that a link or a copy is still that command. */
static volatile char identity[64] = "sasswrap launcher:";
static const char kScript[] = ".sasswrap-python";

static int compare(const void* a, const void* b) { return strcmp(*(char* const*)a, *(char* const*)b); }

static bool key_of(const char* self, const char* folder, char** words, char* key) {
  Bytes text;
  size_t count = 0, own = 0;
  while (environ[count]) count++;
  char** settings = calloc(count + 1, sizeof *settings);
  FILE* stream = settings ? open_memstream(&text.data, &text.size) : NULL;
  if (!stream) return false;
  for (size_t i = 0; i < count; i++)
    if (!strncmp(environ[i] + (environ[i][0] == '_'), "SASSWRAP_", 9)) settings[own++] = environ[i];
  qsort(settings, own, sizeof *settings, compare);
  fprintf(stream, "%s%c%s%c%u %d %d %zu%c", self, 0, folder, 0, geteuid(), isatty(1), isatty(2), own, 0);
  for (char** setting = settings; *setting; setting++) fwrite(*setting, strlen(*setting) + 1, 1, stream);
  for (; *words; words++) fwrite(*words, strlen(*words) + 1, 1, stream);
  if (fclose(stream)) return false;
  digest_of(text.data, text.size, key);
  return true;
}

/* Under the call's key are the keys of a few replays, the latest first. */
static bool serve(const char* store, const char* key) {
  Entry index, replay;
  for (size_t i = 0, count = load_entry(store, key, &index) ? index.count : 0; i < count; i++) {
    char name[DIGEST_LENGTH + 1] = "";
    if (index.parts[i].size != DIGEST_LENGTH) break;
    if (!load_entry(store, memcpy(name, index.parts[i].data, DIGEST_LENGTH), &replay)) continue;
    if (replay.count >= 2 && checks_hold(replay.parts[0])) return take_effect(store, &replay);
    free(replay.memory);
  }
  return false;
}

static bool serve_from_any_store(const char* folder, const char* key) {
  char store[PATH_MAX], pointer_key[DIGEST_LENGTH + 1];
  const char *named = getenv("SASSWRAP_CACHE_DIR"), *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
  if (named && named[0]) return serve(named, key);
  if (caches && caches[0] == '/') {
    snprintf(store, sizeof store, "%s/sasswrap", caches);
  } else {
    const struct passwd* user = home ? NULL : getpwuid(getuid());
    snprintf(store, sizeof store, "%s/.cache/sasswrap", home ? home : user ? user->pw_dir : "");
  }
  if (serve(store, key)) return true;
  /* Where a config names another store, the usual one has a pointer to it for each working directory. */
  Entry pointer;
  digest_of(folder, strlen(folder), pointer_key);
  if (!load_entry(store, pointer_key, &pointer) || pointer.count != 1) return false;
  snprintf(store, sizeof store, "%.*s", (int)pointer.parts[0].size, pointer.parts[0].data);
  return serve(store, key);
}

/* The script lies beside the installed commands. A copy of one finds it on PATH. */
static char* find_script(const char* self) {
  char* path;
  const char* folders = getenv("PATH");
  if (asprintf(&path, "%.*s%s", (int)(basename(self) - self), self, kScript) > 0 && !access(path, R_OK)) return path;
  for (const char *start = folders, *end = ""; start; start = *end ? end + 1 : NULL) {
    end = strchrnul(start, ':');
    if (asprintf(&path, "%.*s/%s", (int)(end - start), start, kScript) > 0 && !access(path, R_OK)) return path;
  }
  return NULL;
}

/* The installer wrote its Python into the script's first line, or in an odd path a shell that starts the one beside. */
static void start_python(char* script, char** words) {
  const Bytes text = read_file(AT_FDCWD, script);
  char *named = NULL, *beside = NULL;
  if (text.data) text.data[text.size] = '\0', sscanf(text.data, "#!%m[^\n]", &named);
  if (asprintf(&beside, "%.*spython", (int)(basename(script) - script), script) < 0) beside = NULL;
  char* choices[] = {named && strcmp(named, "/bin/sh") ? named : NULL, beside};
  /* Until it has set its handlers, Python would answer Ctrl-C with a traceback. */
  sigset_t interrupt;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  sigprocmask(SIG_BLOCK, &interrupt, NULL);
  words[-1] = script, words[-2] = "-E";
  for (int i = 0; i < 2; i++)
    if ((words[-3] = choices[i])) execv(choices[i], words - 3);
  execv(script, words - 1);
}

int main(int count, char** given) {
  char self[PATH_MAX] = "", folder[PATH_MAX], key[DIGEST_LENGTH + 1] = "";
  /* Python is told the key, the command and the name that it was called by, and then the arguments. */
  char** room = calloc((size_t)count + 7, sizeof *room);
  if (!room || count < 1) return 2;
  char** words = room + 3;
  memcpy(words + 2, given, (size_t)count * sizeof *given);
  words[0] = key, words[1] = strchr((char*)identity, ':') + 1, words[2] = basename(given[0]);
  if (readlink("/proc/self/exe", self, sizeof self - 1) > 0 && getcwd(folder, sizeof folder) &&
      key_of(self, folder, words + 1, key) && serve_from_any_store(folder, key))
    return 0;
  char* script = find_script(self);
  if (script) start_python(script, words);
  fprintf(stderr, "sasswrap: error: cannot start Python through %s beside %s: %s. Install sasswrap again.\n", kScript,
          self, strerror(errno));
  return 2;
}
