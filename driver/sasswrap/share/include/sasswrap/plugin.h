/* The C ABI of a sasswrap plugin. It is all that a plugin needs: there is no library to link against.
 *
 *     cc -shared -fPIC -I"$(sasswrap env include)" my_pass.c -o libmy-pass.so
 *
 * The accessors call through a table that the host hands over. The table only ever grows at its end, so a plugin
 * keeps working with later releases for as long as SASS_PASS_ABI_VERSION stays the same.
 */
#ifndef SASSWRAP_PLUGIN_H
#define SASSWRAP_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SASS_PASS_ABI_VERSION 1
#define SASS_PASS_EXPORT __attribute__((visibility("default")))

typedef struct sass_func_s* sass_func;              /* Opaque: one function. */
typedef struct sass_pass_config_s sass_pass_config; /* Opaque: the mode and the options of one block. */

enum { SASS_PASS_REPORT = 0, SASS_PASS_APPLY = 1 };

typedef struct {
  int32_t rewritten;   /* Instructions rewritten, or that would be in report mode. Below 0 fails the build. */
  const char* message; /* NULL, or a remark for the report. The plugin owns it. */
} sass_pass_result;

/* What a plugin must define. */
SASS_PASS_EXPORT const char* sass_pass_name(void);     /* The `name` of its [[pass]] block. */
SASS_PASS_EXPORT uint32_t sass_pass_abi_version(void); /* Return SASS_PASS_ABI_VERSION. */
SASS_PASS_EXPORT sass_pass_result sass_pass_run(sass_func f, const sass_pass_config* cfg);

/* What it may define. */
SASS_PASS_EXPORT const char* sass_pass_options(void); /* Its options, with spaces between. Any other is an error. */
SASS_PASS_EXPORT int sass_pass_idempotent(void);      /* 1 if a second run changes nothing. `apply --check` needs it. */

typedef enum {
  SASS_STALL = 0,         /* 0 to 15 cycles. */
  SASS_KEEP_ISSUING = 1,  /* The yield flag: 1 stays with this warp, 0 prefers another. */
  SASS_WRITE_BARRIER = 2, /* 0 to 5, or 7 for none. */
  SASS_READ_BARRIER = 3,
  SASS_WAIT_MASK = 4, /* A bit for each barrier. */
  SASS_REUSE = 5      /* 1 is operand A, 2 is B and 4 is C. */
} sass_control_field;

typedef enum {
  SASS_REGISTER = 0,
  SASS_UNIFORM_REGISTER = 1,
  SASS_PREDICATE = 2,
  SASS_UNIFORM_PREDICATE = 3,
  SASS_IMMEDIATE = 4,
  SASS_FLOAT = 5,
  SASS_CONSTANT = 6, /* c[0x0][0x160] */
  SASS_ADDRESS = 7,  /* [R2.64+0x10] */
  SASS_TARGET = 8,   /* Of a branch. */
  SASS_BARRIER = 9,
  SASS_NAME = 10 /* SR_TID.X */
} sass_operand_kind;

enum { SASS_READ = 1, SASS_WRITE = 2 };
enum { SASS_RZ = 255, SASS_PT = 7 }; /* URZ and UPT have the same numbers. */

typedef struct {
  const char* text;  /* As nvdisasm prints it. */
  int64_t value;     /* A register's number, an immediate, a target, or the offset in an address or a bank. */
  double real;       /* The value of a SASS_FLOAT. */
  int32_t kind;      /* A sass_operand_kind. */
  int32_t width;     /* How many registers it takes, or -1 if that is not known. */
  int32_t direction; /* SASS_READ, SASS_WRITE or both; 0 if that is not known. */
  int32_t negated;   /* It has a -, ~ or !. */
  int32_t absolute;
  int32_t base; /* The first register in an address or a constant, or -1. */
  int32_t bank; /* Of a SASS_CONSTANT, or -1. */
} sass_operand;

typedef struct {
  size_t first;    /* Its first instruction. */
  size_t size;     /* How many it has. */
  int32_t exits;   /* The last can end the thread or return. */
  int32_t calls;   /* The last can call a function. */
  int32_t unknown; /* Control may also go to a place that is not among the successors. */
} sass_block;

enum { SASS_UNKNOWN = -1 };  /* An analysis has no answer, as after a carrier or an indirect branch. */
#define SASS_ENTRY SIZE_MAX /* Among definitions, the value that the function was entered with. */

/* Use the accessors below, and not this. */
struct sass_api {
  size_t size;
  int (*mode)(void);
  int (*option_int)(const char*, int64_t*);
  int (*option_float)(const char*, double*);
  int (*option_bool)(const char*, int64_t*);
  const char* (*option_string)(const char*);
  const char* (*option_json)(const char*);
  const char* (*func_name)(void);
  const char* (*func_arch)(void);
  int (*func_is_kernel)(void);
  int (*func_registers)(void);
  size_t (*func_size)(void);
  void (*decline)(const char*);
  uint64_t (*offset)(size_t);
  int (*editable)(size_t);
  void (*flag)(size_t);
  const char* (*mnemonic)(size_t);
  const char* (*text)(size_t);
  int (*set_text)(size_t, const char*);
  int (*control)(size_t, int);
  int (*set_control)(size_t, int, int);
  const char* (*modifiers)(size_t);
  int (*set_modifiers)(size_t, const char*);
  int (*has_modifier)(size_t, const char*);
  int (*set_modifier)(size_t, const char*, int);
  const char* (*guard)(size_t);
  int (*set_guard)(size_t, const char*);
  size_t (*operand_count)(size_t);
  int (*operand)(size_t, size_t, sass_operand*, size_t);
  int (*set_operand)(size_t, size_t, const char*);
  int (*set_operand_value)(size_t, size_t, int64_t);
  const char* (*flow_unknown)(void);
  size_t (*block_count)(void);
  size_t (*block_of)(size_t);
  int (*block)(size_t, sass_block*, size_t);
  int (*successors)(size_t, size_t*, size_t);
  int (*predecessors)(size_t, size_t*, size_t);
  int (*dominates)(size_t, size_t);
  const char* (*reads)(size_t);
  const char* (*writes)(size_t);
  int (*definitions)(size_t, const char*, size_t*, size_t);
  int (*uses)(size_t, const char*, size_t*, size_t);
  int (*live_before)(size_t, const char*);
  int (*live_after)(size_t, const char*);
  const char* (*unmovable)(void);
  int (*destinations)(size_t, size_t*, size_t*);
  int (*move)(size_t, size_t);
};
#define SASS_API_(handle) (*(const struct sass_api* const*)(const void*)(handle))

/* The block. An option that is absent gives `otherwise` or NULL. One of another type fails the pass. */
static inline int sass_pass_mode(const sass_pass_config* cfg) { return SASS_API_(cfg)->mode(); }
static inline int64_t sass_option_int(const sass_pass_config* cfg, const char* name, int64_t otherwise) {
  SASS_API_(cfg)->option_int(name, &otherwise);
  return otherwise;
}
static inline double sass_option_float(const sass_pass_config* cfg, const char* name, double otherwise) {
  SASS_API_(cfg)->option_float(name, &otherwise);
  return otherwise;
}
static inline int sass_option_bool(const sass_pass_config* cfg, const char* name, int otherwise) {
  int64_t value = otherwise;
  SASS_API_(cfg)->option_bool(name, &value);
  return value != 0;
}
static inline const char* sass_option_string(const sass_pass_config* cfg, const char* name) {
  return SASS_API_(cfg)->option_string(name);
}
/* Any value, a list or a table too, as JSON. */
static inline const char* sass_option_json(const sass_pass_config* cfg, const char* name) {
  return SASS_API_(cfg)->option_json(name);
}

/* The function. Every string from an accessor lasts until sass_pass_run returns. */
static inline const char* sass_func_name(sass_func f) { return SASS_API_(f)->func_name(); }
static inline const char* sass_func_arch(sass_func f) { return SASS_API_(f)->func_arch(); }
static inline int sass_func_is_kernel(sass_func f) { return SASS_API_(f)->func_is_kernel(); }
static inline int sass_func_registers(sass_func f) { return SASS_API_(f)->func_registers(); }
/* Its instructions are numbered from 0 to one below this. */
static inline size_t sass_func_size(sass_func f) { return SASS_API_(f)->func_size(); }
/* Leave the function as it was, and record why. */
static inline void sass_decline(sass_func f, const char* reason) { SASS_API_(f)->decline(reason); }

/* Reading instruction i. A carrier, which is not identified, has NULL for each string, -1 for each control field,
 * and no operands. */
static inline uint64_t sass_offset(sass_func f, size_t i) { return SASS_API_(f)->offset(i); }
/* 0 for a carrier, and if a relocation points into it. */
static inline int sass_editable(sass_func f, size_t i) { return SASS_API_(f)->editable(i); }
static inline const char* sass_mnemonic(sass_func f, size_t i) { return SASS_API_(f)->mnemonic(i); }
static inline const char* sass_text(sass_func f, size_t i) { return SASS_API_(f)->text(i); }
static inline int sass_control(sass_func f, size_t i, sass_control_field field) {
  return SASS_API_(f)->control(i, (int)field);
}
/* Such as "FTZ.RZ", or "". */
static inline const char* sass_modifiers(sass_func f, size_t i) { return SASS_API_(f)->modifiers(i); }
static inline int sass_has_modifier(sass_func f, size_t i, const char* name) {
  return SASS_API_(f)->has_modifier(i, name);
}
/* Such as "!P0", or "" if it always runs. */
static inline const char* sass_guard(sass_func f, size_t i) { return SASS_API_(f)->guard(i); }
static inline size_t sass_operand_count(sass_func f, size_t i) { return SASS_API_(f)->operand_count(i); }
/* 0, or -1 if there is no operand n. */
static inline int sass_get_operand(sass_func f, size_t i, size_t n, sass_operand* out) {
  return SASS_API_(f)->operand(i, n, out, sizeof *out);
}
/* In report mode: list instruction i among those that the pass would rewrite. */
static inline void sass_flag(sass_func f, size_t i) { SASS_API_(f)->flag(i); }

/* Editing instruction i. Each returns 0, or else -1, and then the pass fails whatever it goes on to do.
 * In report mode every one of them fails. */
static inline int sass_set_control(sass_func f, size_t i, sass_control_field field, int value) {
  return SASS_API_(f)->set_control(i, (int)field, value);
}
static inline int sass_set_modifiers(sass_func f, size_t i, const char* modifiers) {
  return SASS_API_(f)->set_modifiers(i, modifiers);
}
static inline int sass_set_modifier(sass_func f, size_t i, const char* name, int present) {
  return SASS_API_(f)->set_modifier(i, name, present);
}
static inline int sass_set_guard(sass_func f, size_t i, const char* guard) { return SASS_API_(f)->set_guard(i, guard); }
/* From text such as "-R4" or "c[0x0][0x168]". */
static inline int sass_set_operand(sass_func f, size_t i, size_t n, const char* text) {
  return SASS_API_(f)->set_operand(i, n, text);
}
/* Changes the operand's `value` alone. */
static inline int sass_set_operand_value(sass_func f, size_t i, size_t n, int64_t value) {
  return SASS_API_(f)->set_operand_value(i, n, value);
}
/* All but the control code, from text such as "@P0 FMUL.FTZ R0, R1, 0.5". */
static inline int sass_set_text(sass_func f, size_t i, const char* text) { return SASS_API_(f)->set_text(i, text); }

/* Analyses of the function as it is now. After any edit but sass_set_control the next call computes them anew.
 * A register is named as in "R4", "UR5", "P0" or "UP1". A call that lists things writes at most `room` of them to
 * `out`, and returns how many there are. */
/* 0 under a release that is older than these accessors, where they must not be called. */
static inline int sass_has_analyses(sass_func f) { return SASS_API_(f)->size > offsetof(struct sass_api, live_after); }
/* NULL if the control-flow graph has all its edges, or else why it may not. */
static inline const char* sass_flow_unknown(sass_func f) { return SASS_API_(f)->flow_unknown(); }
/* Block 0 is the entry. */
static inline size_t sass_block_count(sass_func f) { return SASS_API_(f)->block_count(); }
static inline size_t sass_block_of(sass_func f, size_t i) { return SASS_API_(f)->block_of(i); }
static inline int sass_get_block(sass_func f, size_t block, sass_block* out) {
  return SASS_API_(f)->block(block, out, sizeof *out);
}
static inline int sass_successors(sass_func f, size_t block, size_t* out, size_t room) {
  return SASS_API_(f)->successors(block, out, room);
}
static inline int sass_predecessors(sass_func f, size_t block, size_t* out, size_t room) {
  return SASS_API_(f)->predecessors(block, out, room);
}
/* Whether every path to instruction j passes instruction i: 1, 0 or SASS_UNKNOWN. */
static inline int sass_dominates(sass_func f, size_t i, size_t j) { return SASS_API_(f)->dominates(i, j); }
/* Such as "P0 R2 R3 UR4 UR5", with those that it touches without naming them. NULL for a carrier. */
static inline const char* sass_reads(sass_func f, size_t i) { return SASS_API_(f)->reads(i); }
static inline const char* sass_writes(sass_func f, size_t i) { return SASS_API_(f)->writes(i); }
/* The instructions whose result `reg` may hold just before instruction i, or SASS_UNKNOWN. */
static inline int sass_definitions(sass_func f, size_t i, const char* reg, size_t* out, size_t room) {
  return SASS_API_(f)->definitions(i, reg, out, room);
}
/* The instructions that may read what `reg` holds just after instruction i, or SASS_UNKNOWN. */
static inline int sass_uses(sass_func f, size_t i, const char* reg, size_t* out, size_t room) {
  return SASS_API_(f)->uses(i, reg, out, room);
}
/* 1, 0 or SASS_UNKNOWN. Only 0 means that the register is free. */
static inline int sass_live_before(sass_func f, size_t i, const char* reg) { return SASS_API_(f)->live_before(i, reg); }
static inline int sass_live_after(sass_func f, size_t i, const char* reg) { return SASS_API_(f)->live_after(i, reg); }

/* Moving an instruction within its block. */
/* 0 under a release that is older than these accessors, where they must not be called. */
static inline int sass_has_moves(sass_func f) { return SASS_API_(f)->size > offsetof(struct sass_api, move); }
/* NULL if instructions of this function can be moved, or else why none can, which suits sass_decline. */
static inline const char* sass_unmovable(sass_func f) { return SASS_API_(f)->unmovable(); }
/* Instruction i may be moved to any number from *first to *last. Both are i if it must stay. Returns 0 or -1. */
static inline int sass_destinations(sass_func f, size_t i, size_t* first, size_t* last) {
  return SASS_API_(f)->destinations(i, first, last);
}
/* Makes instruction i number `to`, and shifts those between by one. sasswrap sets the stalls, the waits and the reuse
 * flags, and updates the cubin's records. It fails as an edit does, and unless the block says experimental = true. */
static inline int sass_move(sass_func f, size_t i, size_t to) { return SASS_API_(f)->move(i, to); }

#ifdef __cplusplus
}
#endif
#endif
