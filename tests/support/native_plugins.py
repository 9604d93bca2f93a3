"""A plugin with the C ABI, built around a few lines of the test's own."""

from support.toolkits import ROOT

INCLUDE = ROOT / "driver" / "sasswrap" / "share" / "include"
PLUGIN = """
#include <sasswrap/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
const char* sass_pass_name(void) { return "mine"; }
uint32_t sass_pass_abi_version(void) { return SASS_PASS_ABI_VERSION; }
sass_pass_result sass_pass_run(sass_func f, const sass_pass_config* cfg) {
  static char said[900];
  sass_pass_result result = {0, said};
  size_t i = 0;
  while (strcmp(sass_mnemonic(f, i), "FFMA") || sass_control(f, i, SASS_REUSE)) i++;
  BODY
  return result;
}
"""
SLOW_DOWN = "sass_set_control(f, i, SASS_KEEP_ISSUING, 0); sass_set_control(f, i, SASS_STALL, {});"


def install(project, body, block='mode = "apply"\nfn = "hot"', source=PLUGIN, compiler=("gcc", "-x", "c"), more=()):
    project.write("mine.c", source.replace("BODY", body))
    (project / "passes").mkdir(exist_ok=True)
    project.run(
        *compiler, "-shared", "-fPIC", "-fvisibility=hidden", f"-I{INCLUDE}", "mine.c", "-o", "passes/libmine.so", *more
    )
    project.configure(f'plugins = ["passes"]\nplugin_timeout = 3\n[[pass]]\nname = "mine"\n{block}')
