/* What the auditor, which diverts calls of NVRTC and nvJitLink, shares with the hooks, which get those calls. */
#pragma once
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))
#define HOOKS_LIBRARY "libsasswrap-rtc.so"

/* Each diverted function takes at most six integers or pointers, so one type serves for all. */
typedef intptr_t Word;
typedef Word (*Function)(Word, Word, Word, Word, Word, Word);

enum Output { CUBIN, PTX, LTO_IR, LOG, OUTPUTS };
enum Call {
  GET_SIZE,                 /* There is one of these for each output. */
  GET = GET_SIZE + OUTPUTS, /* There is one of these for each output. */
  CREATE = GET + OUTPUTS,
  ADD_DATA,
  ADD_FILE,
  BUILD,
  DESTROY,
  IMPORT, /* Python starts an extension module. */
  CALLS
};
enum Family { NVRTC, NVJITLINK, PYTHON };

typedef struct {
  enum Family family;
  const char* path;
  Function real[CALLS];
} Library;

typedef Word Hook(const Library* library, enum Call call, Function real, const Word* args);
EXPORTED Hook sasswrap_hook;
