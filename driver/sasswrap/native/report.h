/* The report that watched processes share. `sasswrap/watch/report.py` makes it and reads it. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

/* An event is three strings: its kind with the number of its process, a path or a name, and a detail. */
enum Kind {
  STARTED = 'P',    /* A program began. The detail is its arguments, each followed by the byte 1. */
  SURROUNDED = 'G', /* The subject is its folder, and the detail its environment in the same form. */
  LIMITED = 'O',    /* The subject is its umask, and the detail its limits on resources. */
  /* For the next nine, the detail is a letter for the file's type, and then its signature. */
  STARTING = 'X',
  NOT_STARTED = 'x',
  RUNNING = 'Y',    /* This is the answer to STARTING, from the new program. */
  LIBRARY = 'B',    /* The detail is empty for a name that was given to dlopen. */
  READ = 'R',
  STATTED = 'S',
  PROBED = 'T',
  LISTED = 'L',
  FINISHED = 'w',   /* A file that was written has been closed or renamed. The detail is empty if it is gone. */
  ABSENT = 'A',
  LINK = 'K',       /* The detail is the link's target, or empty if it is no link. */
  RESOLVED = 'Z',   /* The detail is the real path. */
  VARIABLE = 'V',
  DATE = 'D',       /* The subject is the time that was turned into a date. */
  HOST = 'H',       /* The machine's name was asked for. */
  CREATED = 'W',    /* A file was created or truncated. */
  MODIFIED = 'M',   /* A file was changed in some other way. The detail is "empty" if it was so when opened. */
  FOLDER = 'F',     /* A folder was made. */
  RENAMED = 'N',    /* The detail is the new path. */
  REMOVED = 'U',
  CUT = 'C',        /* A write failed. */
  ESCAPED = 'E',    /* What happened cannot be told. The detail names the function. */
};

/* These leave errno alone, allocate nothing and keep no descriptor, so they are safe after vfork and close. */
bool is_watched(void);
void report(enum Kind kind, const char* subject, const char* detail);
void report_path(enum Kind kind, int folder, const char* path, const char* detail);
void report_status(enum Kind kind, int folder, const char* path, const struct stat* status);
void report_probe(enum Kind kind, int folder, const char* path);
void report_cut(const char* path);

/* The path as the wrapper would spell it: as it is from the action's own folder, and else from the root. */
const char* full_path(int folder, const char* path, char* room);
bool path_of(int descriptor, char* room);
const char* find_variable(const char* name);
long system_call(long number, long a, long b, long c, long d, long e, long f);
int status_at(int folder, const char* path, struct stat* status, int flags);

#define PATH_ROOM 8448
