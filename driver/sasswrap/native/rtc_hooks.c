/* What runs in place of NVRTC's and nvJitLink's functions. The real ones run, and a helper patches the result. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "rtc.h"
#include "rtc_helper.h"

/* These are NVRTC_ERROR_COMPILATION and NVJITLINK_ERROR_INTERNAL, after which programs show the log. */
static const int kFailure[] = {[NVRTC] = 6, [NVJITLINK] = 6};
static const int kOutOfMemory[] = {[NVRTC] = 1, [NVJITLINK] = 6};
static const char kLetters[OUTPUTS] = {[CUBIN] = 'c', [PTX] = 'p', [LTO_IR] = 'l'};

/* An NVRTC program or a link. As with the real ones, each is used by one thread at a time. */
typedef struct Job {
  struct Job* next;
  Word handle;
  const Library* library;
  Buffer inputs, request, log;
  Buffer reply;
  pid_t builder;
  bool makes_ptx, has_failed, is_taken[OUTPUTS];
} Job;

static Job* jobs;
static pthread_mutex_t jobs_lock = PTHREAD_MUTEX_INITIALIZER;
static __thread bool is_inside;

static void lock(void) { pthread_mutex_lock(&jobs_lock); }
static void unlock(void) { pthread_mutex_unlock(&jobs_lock); }
static __attribute__((constructor)) void survive_forks(void) { pthread_atfork(lock, unlock, unlock); }

static int call_with(Function function, const Word* a) { return (int)function(a[0], a[1], a[2], a[3], a[4], a[5]); }

static Job* find_job(const Library* library, Word handle, bool removes) {
  lock();
  Job** place = &jobs;
  while (*place && ((*place)->handle != handle || (*place)->library != library)) place = &(*place)->next;
  Job* job = *place;
  if (job && removes) *place = job->next;
  unlock();
  return job;
}

static void add_options(Buffer* message, int count, const char* const* options) {
  for (int i = 0; options && i < count; i++) add_text(message, 'O', options[i]);
}

static int create(const Library* library, Function real, const Word* args) {
  Job* job = calloc(1, sizeof *job);
  if (!job) return kOutOfMemory[library->family];
  const int status = call_with(real, args);
  if (status) return free(job), status;
  char* path = realpath(library->path, NULL);
  add_text(&job->inputs, library->family == NVRTC ? 'R' : 'J', path ? path : library->path);
  free(path);
  if (library->family == NVRTC) {
    add_text(&job->inputs, 'N', (char*)args[2]);
    add_text(&job->inputs, 'D', (char*)args[1]);
  } else {
    const char* const* options = (void*)args[2];
    add_options(&job->inputs, (int)args[1], options);
    for (int i = 0; options && i < (int)args[1]; i++) job->makes_ptx |= !strcmp(options[i], "-ptx");
  }
  job->handle = *(Word*)args[0], job->library = library;
  lock();
  job->next = jobs, jobs = job;
  unlock();
  return 0;
}

static int add_input(Job* job, enum Call call, Function real, const Word* args) {
  const int status = call_with(real, args);
  if (status) return status;
  add_field(&job->inputs, 'T', &(char){(char)args[1]}, 1);
  add_text(&job->inputs, 'N', (char*)args[call == ADD_DATA ? 4 : 2]);
  if (call == ADD_DATA) return add_field(&job->inputs, 'D', (void*)args[2], args[3]), 0;
  /* The program may delete the file before the link is complete. */
  Buffer contents = {0};
  char piece[8192];
  FILE* file = fopen((char*)args[2], "rbe");
  for (size_t size; file && (size = fread(piece, 1, sizeof piece, file));) append(&contents, piece, size);
  if (file) fclose(file);
  add_field(&job->inputs, 'D', contents.data, contents.size);
  job->inputs.is_cut |= contents.is_cut;
  clear(&contents);
  return 0;
}

static Buffer real_output(const Job* job, enum Output output) {
  const Function* real = job->library->real;
  Buffer found = {0};
  if (!real[GET + output] || call_with(real[GET_SIZE + output], (Word[6]){job->handle, (Word)&found.size}))
    return (Buffer){0};
  found.data = calloc(found.size + 1, 1);
  if (!found.data || (found.size && call_with(real[GET + output], (Word[6]){job->handle, (Word)found.data})))
    found.is_cut = true, found.size = 0;
  return found;
}

static void forget_results(Job* job) {
  clear(&job->request), clear(&job->reply), clear(&job->log);
  memset(job->is_taken, 0, sizeof job->is_taken);
  job->has_failed = false;
}

static void describe(Job* job, const Word* args) {
  const bool is_link = job->library->family == NVJITLINK;
  append(&job->request, job->inputs.data, job->inputs.size);
  job->request.is_cut |= job->inputs.is_cut;
  if (!is_link) add_options(&job->request, (int)args[1], (void*)args[2]);
  for (enum Output output = 0; output < LOG; output++) {
    /* nvJitLink writes to its error log when it is asked for what it has not made. */
    if (is_link && output != (job->makes_ptx ? PTX : CUBIN)) continue;
    Buffer made = real_output(job, output);
    add_field(&job->request, kLetters[output], made.data, made.size);
    job->request.is_cut |= made.is_cut;
    clear(&made);
  }
}

static int build(Job* job, Function real, const Word* args) {
  forget_results(job);
  const Helper helper = start_helper(); /* It starts up while the compiler works. */
  const int status = call_with(real, args);
  if (status) return cancel_helper(helper), status;
  job->log = real_output(job, LOG);
  describe(job, args);
  job->reply = ask_helper(helper, &job->request), job->builder = getpid();
  Buffer error = {0};
  if (!(job->has_failed = find_field(&job->reply, 'e', &error) || job->reply.is_cut)) return 0;
  job->log.size = job->log.data ? strlen(job->log.data) : 0;
  append(&job->log, error.data, error.size);
  append(&job->log, "", 1);
  return kFailure[job->library->family];
}

static int get(Job* job, enum Call call, Function real, const Word* args) {
  const enum Output output = call % OUTPUTS;
  Buffer ours = job->log;
  job->is_taken[output] |= call >= GET;
  if (job->has_failed && output != LOG) return kFailure[job->library->family];
  if (!args[1] || !(output == LOG ? job->has_failed : find_field(&job->reply, kLetters[output], &ours)))
    return call_with(real, args);
  if (call >= GET)
    memcpy((void*)args[1], ours.data, ours.size);
  else
    *(size_t*)args[1] = ours.size;
  return 0;
}

/* The record must not claim a patched cubin if the program took the PTX in its place. */
static void correct_the_record(Job* job) {
  Buffer cubin;
  if (!job->is_taken[PTX] || job->is_taken[CUBIN] || job->builder != getpid()) return;
  if (!find_field(&job->reply, kLetters[CUBIN], &cubin)) return;
  add_text(&job->request, 'U', "");
  Buffer reply = ask_helper(start_helper(), &job->request);
  clear(&reply);
}

static __attribute__((destructor)) void correct_the_last_records(void) {
  lock();
  for (Job* job = jobs; job; job = job->next) correct_the_record(job);
  unlock();
}

static int destroy(const Library* library, Function real, const Word* args) {
  Job* job = args[0] ? find_job(library, *(Word*)args[0], true) : NULL;
  if (job) {
    correct_the_record(job);
    forget_results(job), clear(&job->inputs), free(job);
  }
  return call_with(real, args);
}

/* Runs rtc/disk_caches.py in the program's own Python, which is importing a module and so holds its lock. */
static void follow_disk_caches(void) {
  int (*run)(const char*, void*) = dlsym(RTLD_DEFAULT, "PyRun_SimpleStringFlags");
  Dl_info self;
  char *path = run && dladdr(&jobs, &self) ? realpath(self.dli_fname, NULL) : NULL, *hex, *code;
  if (path && (hex = calloc(strlen(path) + 1, 2))) {
    for (size_t i = 0; path + i < strrchr(path, '/'); i++) sprintf(hex + 2 * i, "%02x", (unsigned char)path[i]);
    if (asprintf(&code,
                 "exec('with open(path, \"rb\") as file: exec(compile(file.read(), path, \"exec\"))', "
                 "{'__name__': 'sasswrap_disk_caches', 'path': bytes.fromhex('%s') + b'/../rtc/disk_caches.py'})",
                 hex) > 0)
      run(code, NULL), free(code);
    free(hex);
  }
  free(path);
}

static int dispatch(const Library* library, enum Call call, Function real, const Word* args) {
  if (call == CREATE) return create(library, real, args);
  if (call == DESTROY) return destroy(library, real, args);
  Job* job = find_job(library, args[0], false);
  if (!job) return call_with(real, args);
  return call == BUILD ? build(job, real, args) : (call < CREATE ? get : add_input)(job, call, real, args);
}

Word sasswrap_hook(const Library* library, enum Call call, Function real, const Word* args) {
  static bool has_followed;
  if (call == IMPORT && !__atomic_exchange_n(&has_followed, true, __ATOMIC_RELAXED)) follow_disk_caches();
  if (call == IMPORT || is_inside) return real(args[0], args[1], args[2], args[3], args[4], args[5]);
  is_inside = true; /* A library may call its own functions by their symbols. */
  const int status = dispatch(library, call, real, args);
  is_inside = false;
  return status;
}
