/* What the parts of the auditor share. It links no C library. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

/* Is told of each library that the program starts with, and may start the program again. */
void make_room_for_tls(const char* path);

static inline long system_call(long number, long a, long b, long c) {
#if defined(__x86_64__)
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory");
  return x0;
#else
#error NVRTC exists only for x86-64 and AArch64.
#endif
}

/* The rest of `text` after `prefix`, or NULL if it starts otherwise. */
static inline const char* after(const char* text, const char* prefix) {
  for (; *prefix; text++, prefix++)
    if (*text != *prefix) return NULL;
  return text;
}

static inline bool contains(const char* text, const char* part) {
  while (*text && !after(text, part)) text++;
  return *text;
}
