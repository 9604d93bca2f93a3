/* The library in LD_AUDIT. When NVRTC or nvJitLink is loaded, it points their symbols at the hooks.
 *
 * It edits their symbol tables in memory, so every kind of lookup is diverted: dlsym, lazy binding and relocations.
 * Every program in the shell loads it, so it links no C library, and does nothing until such a library appears.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#include "rtc.h"
#include "rtc_audit.h"

static const char* const kNames[][CALLS] = {
    [NVRTC] = {[GET_SIZE + CUBIN] = "nvrtcGetCUBINSize", [GET + CUBIN] = "nvrtcGetCUBIN",
               [GET_SIZE + PTX] = "nvrtcGetPTXSize", [GET + PTX] = "nvrtcGetPTX",
               [GET_SIZE + LTO_IR] = "nvrtcGetLTOIRSize", [GET + LTO_IR] = "nvrtcGetLTOIR",
               [GET_SIZE + LOG] = "nvrtcGetProgramLogSize", [GET + LOG] = "nvrtcGetProgramLog",
               [CREATE] = "nvrtcCreateProgram", [BUILD] = "nvrtcCompileProgram", [DESTROY] = "nvrtcDestroyProgram"},
    [NVJITLINK] = {[GET_SIZE + CUBIN] = "nvJitLinkGetLinkedCubinSize", [GET + CUBIN] = "nvJitLinkGetLinkedCubin",
                   [GET_SIZE + PTX] = "nvJitLinkGetLinkedPtxSize", [GET + PTX] = "nvJitLinkGetLinkedPtx",
                   [GET_SIZE + LOG] = "nvJitLinkGetErrorLogSize", [GET + LOG] = "nvJitLinkGetErrorLog",
                   [CREATE] = "nvJitLinkCreate", [ADD_DATA] = "nvJitLinkAddData", [ADD_FILE] = "nvJitLinkAddFile",
                   [BUILD] = "nvJitLinkComplete", [DESTROY] = "nvJitLinkDestroy"},
};
/* These Python packages keep compiled kernels on disk. */
static const char* const kPackages[] = {"/cuda/core/", "/cupy/", "/numba/"};

/* A library whose symbols were diverted. Its data stays after it is closed, as other threads may run during exit. */
typedef struct {
  Library library;
  const struct link_map* map;
  Lmid_t namespace;
  bool is_open;
  Hook* hook;
} Diverted;

typedef struct {
  Diverted* owner;
  enum Call call;
  Function real;
} Slot;

typedef struct {
  ElfW(Sym) *first, *end;
  const char *names, *soname;
} Symbols;

static Diverted diverted[32];
static Slot slots[512];
static bool has_started, has_imported;

/* Going on would give the program unpatched code. */
static _Noreturn void give_up(const char* library, const char* why) {
  const char* parts[] = {"sasswrap: error: cannot reach ", library, ": ", why,
                         ". Unset LD_AUDIT to run without the passes.\n"};
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
    long size = 0;
    while (parts[i][size]) size++;
    system_call(SYS_write, 2, (long)parts[i], size);
  }
  for (;;) system_call(SYS_exit_group, 2, 0, 0);
}

/* A GNU hash table tells the number of symbols only by the end of its last chain. */
static size_t count_symbols(const uint32_t* table) {
  const uint32_t* buckets = table + 4 + table[2] * (sizeof(ElfW(Addr)) / sizeof *table);
  uint32_t last = 0;
  for (uint32_t i = 0; i < table[0]; i++) last = buckets[i] > last ? buckets[i] : last;
  if (last < table[1]) return table[1];
  while (!(buckets[table[0] + last - table[1]] & 1)) last++;
  return last + 1;
}

static Symbols symbols_of(const struct link_map* map) {
  Symbols symbols = {NULL, NULL, NULL, ""};
  const uint32_t *hash = NULL, *gnu_hash = NULL;
  const ElfW(Dyn)* soname = NULL;
  for (const ElfW(Dyn)* entry = map->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
    /* The loader adds the base address to these only where the section can be written. */
    void* address = (void*)(entry->d_un.d_ptr + (entry->d_un.d_ptr < map->l_addr ? map->l_addr : 0));
    if (entry->d_tag == DT_SYMTAB) symbols.first = address;
    if (entry->d_tag == DT_STRTAB) symbols.names = address;
    if (entry->d_tag == DT_HASH) hash = address;
    if (entry->d_tag == DT_GNU_HASH) gnu_hash = address;
    if (entry->d_tag == DT_SONAME) soname = entry;
  }
  symbols.end = symbols.first + (hash ? hash[1] : gnu_hash ? count_symbols(gnu_hash) : 0);
  if (soname && symbols.names) symbols.soname = symbols.names + soname->d_un.d_val;
  return symbols;
}

static bool is_defined_function(const ElfW(Sym)* symbol) {
  return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
}

/* A function of the C library that the program itself uses. */
static void* from_libc(const struct link_map* map, const char* name) {
  const char* path = map->l_name;
  while (map->l_prev) map = map->l_prev;
  for (; map; map = map->l_next) {
    const Symbols symbols = symbols_of(map);
    if (!after(symbols.soname, "libc.so") && !after(symbols.soname, "libdl.so")) continue;
    for (const ElfW(Sym)* symbol = symbols.first; symbol < symbols.end; symbol++) {
      const char* rest = after(symbols.names + symbol->st_name, name);
      if (rest && !*rest && is_defined_function(symbol)) return (void*)(map->l_addr + symbol->st_value);
    }
  }
  give_up(path, "the program has no dynamic loader functions");
}

/* The hooks lie beside this library. They are loaded among the program's own libraries, to share its C library. */
static Hook* load_hook(const Diverted* owner) {
  Dl_info self;
  char path[4096 + sizeof HOOKS_LIBRARY];
  size_t folder = 0;
  ((__typeof__(&dladdr))from_libc(owner->map, "dladdr"))(slots, &self);
  for (size_t i = 0; self.dli_fname[i] && i < 4096; i++)
    if ((path[i] = self.dli_fname[i]) == '/') folder = i + 1;
  for (const char* name = HOOKS_LIBRARY; (path[folder++] = *name++);) continue;
  void* hooks = ((__typeof__(&dlmopen))from_libc(owner->map, "dlmopen"))(owner->namespace, path, RTLD_NOW);
  Hook* hook = hooks ? ((__typeof__(&dlsym))from_libc(owner->map, "dlsym"))(hooks, "sasswrap_hook") : NULL;
  if (!hook) give_up(owner->library.path, HOOKS_LIBRARY " cannot be loaded");
  return hook;
}

static __attribute__((noinline)) Word enter(Word a, Word b, Word c, Word d, Word e, Word f, const Slot* slot) {
  Hook* hook = __atomic_load_n(&slot->owner->hook, __ATOMIC_ACQUIRE);
  if (!hook) __atomic_store_n(&slot->owner->hook, hook = load_hook(slot->owner), __ATOMIC_RELEASE);
  if (slot->call == IMPORT) __atomic_store_n(&has_imported, true, __ATOMIC_RELAXED);
  return hook(&slot->owner->library, slot->call, slot->real, (Word[]){a, b, c, d, e, f});
}

/* Each slot has an entry point of its own, which is named after its number in octal. */
#define TIMES_8(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define TIMES_64(X, n) \
  TIMES_8(X, n##0) TIMES_8(X, n##1) TIMES_8(X, n##2) TIMES_8(X, n##3) \
  TIMES_8(X, n##4) TIMES_8(X, n##5) TIMES_8(X, n##6) TIMES_8(X, n##7)
#define TIMES_256(X, a, b, c, d) TIMES_64(X, a) TIMES_64(X, b) TIMES_64(X, c) TIMES_64(X, d)
#define EACH_SLOT(X) TIMES_256(X, 00, 01, 02, 03) TIMES_256(X, 04, 05, 06, 07)
#define DEFINE(n) \
  static Word entry_##n(Word a, Word b, Word c, Word d, Word e, Word f) { return enter(a, b, c, d, e, f, &slots[n]); }
#define CHOOSE(n) \
  case n:         \
    return entry_##n;
EACH_SLOT(DEFINE)

static Function entry_of(size_t slot) {
  switch (slot) { EACH_SLOT(CHOOSE) }
  return NULL;
}

/* nvJitLink has each function once more for each release, as in __nvJitLinkCreate_13_0. */
static enum Call call_named(enum Family family, const char* name) {
  if (family == PYTHON) return after(name, "PyInit_") ? IMPORT : CALLS;
  const char* bare = after(name, "__");
  for (enum Call call = 0; call < CALLS; call++) {
    const char* rest = kNames[family][call] ? after(bare ? bare : name, kNames[family][call]) : NULL;
    if (rest && *rest == (bare ? '_' : '\0')) return call;
  }
  return CALLS;
}

/* Lets the segment that holds `address` be written, or gives it back its own rights. */
static void unprotect(const struct link_map* map, const void* address, bool is_wanted) {
  const ElfW(Ehdr)* header = (void*)map->l_addr;
  const ElfW(Phdr)* segment = (void*)(map->l_addr + header->e_phoff);
  for (int i = 0; i < header->e_phnum; i++, segment++) {
    const uintptr_t start = map->l_addr + segment->p_vaddr, end = start + segment->p_memsz;
    if (segment->p_type != PT_LOAD || (uintptr_t)address - start >= end - start || segment->p_flags & PF_W) continue;
    const long rights = PROT_READ | (is_wanted ? PROT_WRITE : segment->p_flags & PF_X ? PROT_EXEC : 0);
    /* The size of a page is not known here. The kernel refuses a start that is not on one. */
    for (uintptr_t page = 4096; system_call(SYS_mprotect, start & -page, end - (start & -page), rights); page *= 4)
      if (page == 65536) give_up(map->l_name, "the system does not let its symbol table be changed");
  }
}

static void divert(const struct link_map* map, Lmid_t namespace, enum Family family, Symbols symbols) {
  Diverted* owner = diverted;
  while (owner->is_open)
    if (++owner == diverted + sizeof diverted / sizeof *diverted) give_up(map->l_name, "too many copies are loaded");
  for (size_t i = 0; i < sizeof slots / sizeof *slots; i++)
    if (slots[i].owner == owner) slots[i].owner = NULL;
  owner->library.family = family, owner->library.path = map->l_name;
  owner->map = map, owner->namespace = namespace, owner->is_open = true, owner->hook = NULL;
  for (enum Call call = 0; call < CALLS; call++) owner->library.real[call] = NULL;
  unprotect(map, symbols.first, true);
  size_t next = 0;
  for (ElfW(Sym)* symbol = symbols.first; symbol < symbols.end; symbol++) {
    const enum Call call = is_defined_function(symbol) ? call_named(family, symbols.names + symbol->st_name) : CALLS;
    if (call == CALLS) continue;
    while (entry_of(next) && slots[next].owner && slots[next].owner->is_open) next++;
    if (!entry_of(next)) give_up(map->l_name, "too many copies are loaded");
    slots[next] = (Slot){owner, call, owner->library.real[call] = (Function)(map->l_addr + symbol->st_value)};
    symbol->st_value = (uintptr_t)entry_of(next) - map->l_addr;
  }
  unprotect(map, symbols.first, false);
}

static bool is_in_a_package(const char* path) {
  for (size_t i = 0; i < sizeof kPackages / sizeof *kPackages; i++)
    if (contains(path, kPackages[i])) return true;
  return false;
}

static bool is_extension_module(Symbols symbols) {
  for (const ElfW(Sym)* symbol = symbols.first; symbol < symbols.end; symbol++)
    if (is_defined_function(symbol) && call_named(PYTHON, symbols.names + symbol->st_name) == IMPORT) return true;
  return false;
}

EXPORTED unsigned la_version(unsigned version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

EXPORTED unsigned la_objopen(struct link_map* map, Lmid_t namespace, uintptr_t* cookie) {
  (void)cookie;
  if (!has_started && namespace == LM_ID_BASE) make_room_for_tls(map->l_name);
  const Symbols symbols = symbols_of(map);
  /* A wheel's own copy has a name such as libnvrtc-672ee683.so.11.2. The builtins have none of the functions. */
  if (after(symbols.soname, "libnvrtc") && !after(symbols.soname, "libnvrtc-builtins"))
    divert(map, namespace, NVRTC, symbols);
  else if (after(symbols.soname, "libnvJitLink"))
    divert(map, namespace, NVJITLINK, symbols);
  else if (!__atomic_load_n(&has_imported, __ATOMIC_RELAXED) && is_in_a_package(map->l_name) &&
           is_extension_module(symbols))
    divert(map, namespace, PYTHON, symbols);
  return 0;
}

EXPORTED void la_activity(uintptr_t* cookie, unsigned event) {
  (void)cookie;
  has_started |= event == LA_ACT_CONSISTENT;
}

/* The loader sets each cookie to the object's link map. */
EXPORTED unsigned la_objclose(uintptr_t* cookie) {
  for (size_t i = 0; i < sizeof diverted / sizeof *diverted; i++)
    if ((uintptr_t)diverted[i].map == *cookie) diverted[i].is_open = false;
  return 0;
}
