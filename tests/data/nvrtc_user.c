/* Compiles the source on stdin with NVRTC, and with an argument links it with nvJitLink. The cubin goes to stdout. */
#include <nvJitLink.h>
#include <nvrtc.h>
#include <stdio.h>

int main(int count, char** words) {
  static char source[1 << 16], code[1 << 20];
  const char* options[] = {"-arch=sm_90", words[1]};
  nvrtcProgram program;
  nvJitLinkHandle link;
  size_t size = fread(source, 1, sizeof source - 1, stdin);
  if (nvrtcCreateProgram(&program, source, "k.cu", 0, NULL, NULL) || nvrtcCompileProgram(program, count, options) ||
      nvrtcGetCUBINSize(program, &size) || nvrtcGetCUBIN(program, code) || nvrtcDestroyProgram(&program))
    return 1;
  if (count > 1 &&
      (nvJitLinkCreate(&link, 1, options) || nvJitLinkAddData(link, NVJITLINK_INPUT_ANY, code, size, NULL) ||
       nvJitLinkComplete(link) || nvJitLinkGetLinkedCubinSize(link, &size) || nvJitLinkGetLinkedCubin(link, code) ||
       nvJitLinkDestroy(&link)))
    return 1;
  return fwrite(code, size, 1, stdout) != 1;
}
