// Restricts the process that is about to become the program: Landlock for files and TCP, and seccomp for other sockets.

enum {
  WRITE_FILE = 1 << 1, READ_FILE = 1 << 2, CHANGE_TREE = 0x1ff0, MAKE_DEVICE = 1 << 6 | 1 << 11, REFER = 1 << 13,
  TRUNCATE = 1 << 14, RESOLVE_UNIX = 1 << 16, BIND_AND_CONNECT = 3,
};

static long landlock_version(void) {
  long version = call(LANDLOCK_CREATE, 0, 0, 1);
  return version < 0 ? 0 : version;
}

// Returns what follows the letter of the first rule of this kind, or null if there is none.
static char *find_rule(char **rules, char kind) {
  for (; **rules != '-'; rules++) {
    if (**rules == kind) return *rules + 1;
  }
  return 0;
}

static void allow(long ruleset, const char *path, unsigned long access) {
  struct __attribute__((packed)) { unsigned long access; int fd; } rule = {access, open_real(AT_FDCWD, path)};
  if (rule.fd < 0) return;
  if (call(LANDLOCK_ADD, ruleset, 1, &rule) < 0) {
    // It is not a directory, so it takes only a file's rights.
    rule.access &= READ_FILE | WRITE_FILE | TRUNCATE | RESOLVE_UNIX;
    call(LANDLOCK_ADD, ruleset, 1, &rule);
  }
  call(CLOSE, rule.fd);
}

static void apply_landlock(char **rules, int no_network) {
  long version = landlock_version();
  struct { unsigned long files, network; } handled = {0, no_network ? BIND_AND_CONNECT : 0};
  if (find_rule(rules, 'f')) {
    handled.files = READ_FILE | WRITE_FILE | CHANGE_TREE | (version >= 2 ? REFER : 0) | (version >= 3 ? TRUNCATE : 0) |
      (version >= 9 ? RESOLVE_UNIX : 0);
  }
  long ruleset = require(call(LANDLOCK_CREATE, &handled, sizeof handled), "apply the sandbox");
  for (char **rule = rules; **rule != '-'; rule++) {
    if (**rule == 'r') allow(ruleset, *rule + 1, READ_FILE);
    if (**rule == 'u') allow(ruleset, *rule + 1, handled.files & RESOLVE_UNIX);
    if (**rule == 'w') allow(ruleset, *rule + 1, handled.files & ~MAKE_DEVICE);
    if (**rule == 's') allow(ruleset, *rule + 1, handled.files & ~MAKE_DEVICE & ~RESOLVE_UNIX);
  }
  require(call(LANDLOCK_RESTRICT, ruleset), "apply the sandbox");
}

enum { BPF_LOAD = 0x20, BPF_AND = 0x54, BPF_IF_EQUAL = 0x15, BPF_RETURN = 0x06, ALLOW = 0x7fff0000, REFUSE = 0x50000 };
enum { NUMBER_AT = 0, ARCH_AT = 4, FAMILY_AT = 16, TYPE_AT = 24 };

static struct instruction { unsigned short code; unsigned char if_true, if_false; unsigned value; } filter[64];
static unsigned short filter_length;

static struct instruction *emit(unsigned short code, unsigned value) {
  filter[filter_length] = (struct instruction){code, 0, 0, value};
  return &filter[filter_length++];
}

static void return_if(unsigned value, unsigned verdict) {
  emit(BPF_IF_EQUAL, value)->if_false = 1;
  emit(BPF_RETURN, verdict);
}

static void emit_for_arch(unsigned arch, unsigned socket, unsigned add_key, int isolated, int no_network) {
  enum { X32_BIT = 0x40000000, ARCH_I386 = 0x40000003, SOCKETCALL = 102 };
  emit(BPF_LOAD, ARCH_AT);
  struct instruction *skip = emit(BPF_IF_EQUAL, arch);
  emit(BPF_LOAD, NUMBER_AT);
  emit(BPF_AND, ~X32_BIT);
  // These two make sockets with arguments that a filter cannot see.
  return_if(IO_URING_SETUP, REFUSE | ENOSYS);
  if (arch == ARCH_I386) return_if(SOCKETCALL, REFUSE | EACCES);
  // No namespace covers the kernel's keyrings. add_key, request_key and keyctl have consecutive numbers.
  for (int i = 0; isolated && i < 3; i++) return_if(add_key + i, REFUSE | ENOSYS);
  emit(BPF_IF_EQUAL, socket)->if_true = 1;
  emit(BPF_RETURN, ALLOW);

  emit(BPF_LOAD, FAMILY_AT);
  return_if(AF_UNIX, ALLOW);
  return_if(AF_NETLINK, ALLOW);
  // Other families get round the limits: SMC falls back to TCP, and VSOCK ignores network namespaces.
  emit(BPF_IF_EQUAL, AF_INET)->if_true = 2;
  emit(BPF_IF_EQUAL, AF_INET6)->if_true = 1;
  emit(BPF_RETURN, REFUSE | EACCES);
  if (no_network) {
    // Landlock sees only the bind and connect of plain TCP, and so misses MPTCP and TCP Fast Open.
    emit(BPF_LOAD, TYPE_AT);
    emit(BPF_AND, 15);
    return_if(SOCK_STREAM, REFUSE | EACCES);
  }
  skip->if_false = emit(BPF_RETURN, ALLOW) - skip;
}

static void apply_seccomp(int isolated, int no_network) {
  // Without this flag, kernels before 5.16 slow a filtered process down with speculation barriers.
  enum { SET_FILTER = 1, ALLOW_SPECULATION = 4 };
  emit_for_arch(ARCH, SOCKET, ADD_KEY, isolated, no_network);
  emit_for_arch(ARCH_32, SOCKET_32, ADD_KEY_32, isolated, no_network);
  emit(BPF_RETURN, REFUSE | ENOSYS);
  struct { unsigned short length; struct instruction *filter; } program = {filter_length, filter};
  require(call(SECCOMP, SET_FILTER, ALLOW_SPECULATION, &program), "apply a seccomp filter");
}

static void drop_capabilities(int isolated) {
  // With SYS_MODULE, SYS_RAWIO, SYS_PTRACE, SYS_ADMIN, PERFMON or BPF, root could read helix's memory.
  unsigned long dropped = 1 << 16 | 1 << 17 | 1 << 19 | 1 << 21 | 1ul << 38 | 1ul << 39;
  // In an isolated run, root keeps only CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID and NET_BIND_SERVICE.
  if (isolated) dropped = ~0x4fbul;
  for (int capability = 0; capability < 64; capability++) {
    if (dropped >> capability & 1) call(PRCTL, CAPBSET_DROP, capability);
  }
}

static void confine(char **rules) {
  int isolated = find_rule(rules, 'i') != 0, no_network = find_rule(rules, 'n') != 0;
  drop_capabilities(isolated);
  call(PRCTL, SET_NO_NEW_PRIVS, 1);
  apply_landlock(rules, no_network);
  if (isolated || no_network) apply_seccomp(isolated, no_network);
}
