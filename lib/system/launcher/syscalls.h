// System calls and small helpers, in place of a C library.

#if defined(__x86_64__)
enum {
  READ = 0, WRITE = 1, CLOSE = 3, FSTAT = 5, SIGACTION = 13, SIGPROCMASK = 14, IOCTL = 16, GETPID = 39, SOCKET = 41,
  CONNECT = 42, ACCEPT = 43, SHUTDOWN = 48, BIND = 49, LISTEN = 50, CLONE = 56, EXECVE = 59, EXIT = 60, WAIT4 = 61,
  KILL = 62, FCNTL = 72, FLOCK = 73, GETCWD = 79, CHDIR = 80, FCHDIR = 81, SETPGID = 109, GETPPID = 110,
  PIVOT_ROOT = 155, PRCTL = 157, MOUNT = 165, UMOUNT = 166, ADD_KEY = 248, OPENAT = 257, MKDIRAT = 258, MKNODAT = 259,
  SYMLINKAT = 266, PPOLL = 271, UNSHARE = 272, SIGNALFD = 289, DUP3 = 292, PIPE2 = 293, SETNS = 308, SECCOMP = 317,
};
// The 32-bit programs that the same kernel runs have numbers of their own.
enum { ARCH = 0xc000003e, ARCH_32 = 0x40000003, SOCKET_32 = 359, ADD_KEY_32 = 286, STAT_MODE_AT = 6 };
__asm__(".globl _start\n_start: mov %rsp, %rdi\n call start");
static long sys(long number, long a, long b, long c, long d, long e) {
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e;
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8) : "rcx", "r11", "memory");
  return number;
}
#elif defined(__aarch64__)
enum {
  READ = 63, WRITE = 64, CLOSE = 57, FSTAT = 80, SIGACTION = 134, SIGPROCMASK = 135, IOCTL = 29, GETPID = 172,
  SOCKET = 198, CONNECT = 203, ACCEPT = 202, SHUTDOWN = 210, BIND = 200, LISTEN = 201, CLONE = 220, EXECVE = 221,
  EXIT = 93, WAIT4 = 260, KILL = 129, FCNTL = 25, FLOCK = 32, GETCWD = 17, CHDIR = 49, FCHDIR = 50, SETPGID = 154,
  GETPPID = 173, PIVOT_ROOT = 41, PRCTL = 167, MOUNT = 40, UMOUNT = 39, ADD_KEY = 217, OPENAT = 56, MKDIRAT = 34,
  MKNODAT = 33, SYMLINKAT = 36, PPOLL = 73, UNSHARE = 97, SIGNALFD = 74, DUP3 = 24, PIPE2 = 59, SETNS = 268,
  SECCOMP = 277,
};
enum { ARCH = 0xc00000b7, ARCH_32 = 0x40000028, SOCKET_32 = 281, ADD_KEY_32 = 309, STAT_MODE_AT = 4 };
__asm__(".globl _start\n_start: mov x0, sp\n bl start");
static long sys(long number, long a, long b, long c, long d, long e) {
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b;
  register long x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4) : "memory");
  return x0;
}
#endif

// Takes a call's number and up to five arguments. It returns the result, or a negative error number.
#define call(...) call_padded(__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define call_padded(number, a, b, c, d, e, ...) sys(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e))

// Newer calls have the same number on every architecture.
enum {
  IO_URING_SETUP = 425, OPEN_TREE = 428, MOVE_MOUNT = 429, FSOPEN = 430, FSCONFIG = 431, FSMOUNT = 432,
  PIDFD_OPEN = 434, OPENAT2 = 437, MOUNT_SETATTR = 442, LANDLOCK_CREATE = 444, LANDLOCK_ADD = 445,
  LANDLOCK_RESTRICT = 446,
};
enum { ENOENT = 2, EAGAIN = 11, ENOMEM = 12, EACCES = 13, ENOSYS = 38 };
enum { SIGKILL = 9, SIGTERM = 15, SIGCHLD = 17, SIG_SETMASK = 2, WNOHANG = 1, POLLIN = 1 };
enum { AT_FDCWD = -100, O_WRONLY = 1, O_CLOEXEC = 02000000, O_PATH = 010000000, F_SETFL = 4, FIONREAD = 0x541B };
enum { SET_PDEATHSIG = 1, CAPBSET_DROP = 24, SET_CHILD_SUBREAPER = 36, SET_NO_NEW_PRIVS = 38 };
enum { AF_UNIX = 1, AF_INET = 2, AF_INET6 = 10, AF_NETLINK = 16, SOCK_STREAM = 1, SOCK_DGRAM = 2 };
enum { NEWNS = 0x20000, NEWIPC = 0x8000000, NEWUSER = 0x10000000, NEWPID = 0x20000000, NEWNET = 0x40000000 };

struct pollfd { int fd; short events, happened; };

static char buffer[65536];

static long print(int fd, const char *text) {
  long length = 0;
  while (text[length]) length++;
  return call(WRITE, fd, text, length);
}

// Copies a text without its NUL, and returns the place after it.
static char *append(char *to, const char *text) {
  while (*text) *to++ = *text++;
  return to;
}

// Returns the digits of a number. The next call overwrites them.
static char *decimal(unsigned long number) {
  static char digits[24];
  char *first = digits + sizeof digits - 1;
  do *--first = '0' + number % 10;
  while (number /= 10);
  return first;
}

static long parse_decimal(const char *digits) {
  long number = 0;
  while (*digits >= '0' && *digits <= '9') number = number * 10 + *digits++ - '0';
  return number;
}

// Returns a call's result, or exits with a message if the call failed.
static long require(long result, const char *action) {
  if (result >= 0) return result;
  print(2, "helix: could not ");
  print(2, action);
  print(2, " (error ");
  print(2, decimal(-result));
  print(2, ")\n");
  return call(EXIT, 126);
}

static void pause_ms(long milliseconds) {
  long time[] = {0, milliseconds * 1000000};
  call(PPOLL, 0, 0, time);
}

static void block_signals(unsigned long mask) {
  call(SIGPROCMASK, SIG_SETMASK, &mask, 0, 8);
}

// Forks. If no process can be made just now, it waits until one can, or until SIGTERM ends it.
static long fork_patiently(long namespaces) {
  for (;;) {
    long child = call(CLONE, namespaces | SIGCHLD);
    if (child != -EAGAIN && child != -ENOMEM) return require(child, "start a process");
    unsigned long all_but_term = ~(1ul << (SIGTERM - 1));
    long time[] = {0, 100000000};
    call(PPOLL, 0, 0, time, &all_but_term, 8);
  }
}

// Opens a path that has no link in it. Paths are real when helix grants them, so a link that an agent has put on the
// way since then opens nothing.
static long open_real(long folder, const char *path) {
  enum { RESOLVE_NO_SYMLINKS = 4 };
  struct { unsigned long flags, mode, resolve; } how = {O_PATH | O_CLOEXEC, 0, RESOLVE_NO_SYMLINKS};
  return call(OPENAT2, folder, path, &how, sizeof how);
}

// Copies what one read gives, and returns the result of that read. A negative `to` discards the bytes.
static long forward(int from, int to) {
  long length = call(READ, from, buffer, sizeof buffer);
  for (long sent = 0, wrote = 1; sent < length && wrote > 0; sent += wrote) {
    wrote = call(WRITE, to, buffer + sent, length - sent);
  }
  return length;
}
