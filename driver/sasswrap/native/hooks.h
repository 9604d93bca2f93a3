/* The means to stand in for a function of the C library. */
#pragma once

#include <dlfcn.h>
#include <errno.h>

#include "report.h"

/* Each has its symbol by a label, so that the headers' inline forms and redirections do not get in the way. */
#define HOOK(type, name, parameters)                                                 \
  __attribute__((visibility("default"))) type hook_##name parameters __asm__(#name); \
  type hook_##name parameters

/* The function that the program would have called: that of another preloaded library, or the C library's. */
#define NEXT(name)                             \
  ({                                           \
    static __typeof__(&hook_##name) next;      \
    if (!next) {                               \
      const int errno_before = errno;          \
      next = dlsym(RTLD_NEXT, #name);          \
      errno = errno_before;                    \
    }                                          \
    next;                                      \
  })

/* Call the function, and then do `afterwards`, which can look at `result`. */
#define AFTER(type, name, parameters, arguments, afterwards) \
  HOOK(type, name, parameters) {                             \
    type result = NEXT(name) arguments;                      \
    const int error = errno;                                 \
    if (is_watched()) afterwards;                            \
    errno = error;                                           \
    return result;                                           \
  }

/* The same for a function and for its twin with 64 in the name. */
#define AFTER_BOTH(type, name, ...) AFTER(type, name, __VA_ARGS__) AFTER(type, name##64, __VA_ARGS__)
