/* The built-in pass natural-yield, as a native plugin. It gives the same bytes. */
#include <sasswrap/plugin.h>
#include <string.h>

static int is_plain_arithmetic(const char* mnemonic) {
  static const char* const names[] = {"FFMA", "FADD", "FMUL", "HFMA2", "IMAD", "IADD3", "LOP3"};
  for (size_t n = 0; n < sizeof names / sizeof *names; n++)
    if (strcmp(mnemonic, names[n]) == 0) return 1;
  return 0;
}

const char* sass_pass_name(void) { return "natural-yield-c"; }
uint32_t sass_pass_abi_version(void) { return SASS_PASS_ABI_VERSION; }
const char* sass_pass_options(void) { return "max_stall"; }
int sass_pass_idempotent(void) { return 1; }

sass_pass_result sass_pass_run(sass_func f, const sass_pass_config* cfg) {
  sass_pass_result result = {0, NULL};
  const int apply = sass_pass_mode(cfg) == SASS_PASS_APPLY;
  const int64_t max_stall = sass_option_int(cfg, "max_stall", 2);
  if (max_stall < 1 || max_stall > 11) {
    result.rewritten = -1;
    result.message = "max_stall must be 1 to 11";
    return result;
  }
  for (size_t i = 0, size = sass_func_size(f); i < size; i++) {
    if (sass_control(f, i, SASS_KEEP_ISSUING) != 0) continue; /* A carrier gives -1. */
    const int stall = sass_control(f, i, SASS_STALL);
    if (stall < 1 || stall > max_stall || sass_control(f, i, SASS_REUSE) != 0) continue;
    if (!sass_editable(f, i) || !is_plain_arithmetic(sass_mnemonic(f, i))) continue;
    result.rewritten++;
    if (apply)
      sass_set_control(f, i, SASS_KEEP_ISSUING, 1);
    else
      sass_flag(f, i);
  }
  return result;
}
