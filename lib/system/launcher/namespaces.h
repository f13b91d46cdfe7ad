// Makes and holds the namespaces of a run, which its commands then join.
//
// A run with no relay has only a user namespace and a file system of its own, and one process holds them. A run with
// relays is isolated. Its first process has its user and network namespaces, and relays connections from its loopback
// to helix. It forks the second, which is process 1 of the run and builds its file system. When that ends, the kernel
// ends the rest.
//
// The arguments are pairs. Mounts come with parents before children, and every path is absolute and real.
//
//   rPATH ""       shows the machine's PATH, read-only
//   wPATH ""       the same, writable
//   ePATH ""       an empty folder, read-only once the mounts below it are made
//   hPATH ""       covers a file, so that it cannot be opened
//   cPATH FILE     covers a file with the machine's FILE, read-only
//   tPATH ""       a writable folder in memory
//   pPATH ""       the run's own /proc
//   yPATH ""       the run's own pseudo-terminals
//   lPATH TARGET   a symbolic link
//   sPATH ADDRESS  relays connections to the Unix socket at PATH, from a sockaddr that is given in hexadecimal
//
// It prints a line when helix is to write the user namespace's id maps, and waits for a byte. It then prints the id of
// the process to join, and "ready", and closes its output. An isolated run ends with its input, unless a further byte
// has come. Other namespaces last as long as any process is in them.

enum { AT_EMPTY_PATH = 0x1000, AT_RECURSIVE = 0x8000, READ_ONLY = 1, NO_SETUID = 2, NO_DEVICES = 4 };
enum { PRIVATE_RECURSIVE = 1 << 18 | 1 << 14 };
enum { MAX_LISTENERS = 256, MAX_EMPTY_FOLDERS = 1024 };

static long old_root;

static const char *relative(const char *path) {
  return path[1] ? path + 1 : ".";
}

static int is_folder(long fd) {
  unsigned stat[36];
  return call(FSTAT, fd, stat) == 0 && (stat[STAT_MODE_AT] & 0170000) == 0040000;
}

static void set_attributes(long mount, unsigned long attributes, int flags) {
  static unsigned long change[4];
  change[0] = attributes;
  require(call(MOUNT_SETATTR, mount, "", AT_EMPTY_PATH | flags, change, sizeof change), "restrict a mount");
}

// Returns a copy of the machine's mounts at this path, or a negative number if the path cannot be opened.
static long copy_tree(const char *path, unsigned long attributes) {
  enum { CLONE_TREE = 1 };
  long source = open_real(old_root, relative(path));
  if (source < 0) return source;
  long mount = require(call(OPEN_TREE, source, "", CLONE_TREE | AT_EMPTY_PATH | AT_RECURSIVE), "bind a folder");
  call(CLOSE, source);
  set_attributes(mount, attributes | NO_SETUID, AT_RECURSIVE);
  return mount;
}

static long new_file_system(const char *type, const char *key, const char *value, long attributes, const char *action) {
  enum { SET_STRING = 1, CREATE = 6 };
  long context = require(call(FSOPEN, type), action);
  if (key) call(FSCONFIG, context, SET_STRING, key, value);
  require(call(FSCONFIG, context, CREATE), action);
  long mount = require(call(FSMOUNT, context, 0, attributes | NO_SETUID), action);
  call(CLOSE, context);
  return mount;
}

static void make_parents(char *path) {
  for (char *end = path + 1; *end; end++) {
    if (*end != '/') continue;
    *end = 0;
    call(MKDIRAT, AT_FDCWD, path + 1, 0755);
    *end = '/';
  }
}

// Puts a mount at a path of the new root, which is the working directory.
static void attach(long mount, char *path, int only_hides) {
  enum { FROM_FD = 4, TO_FD = 0x40, REGULAR_FILE = 0100000 };
  make_parents(path);
  if (is_folder(mount)) call(MKDIRAT, AT_FDCWD, relative(path), 0755);
  else if (!only_hides) call(MKNODAT, AT_FDCWD, relative(path), REGULAR_FILE | 0644);
  long target = open_real(AT_FDCWD, relative(path));
  // A file that was to be hidden may have been deleted since helix saw it.
  if (target == -ENOENT && only_hides) return;
  require(target, "make a mount point");
  require(call(MOVE_MOUNT, mount, "", target, "", FROM_FD | TO_FD), "attach a mount");
  call(CLOSE, target);
  if (!path[1]) call(FCHDIR, mount);
}

static long mount_for(char kind, const char *path, const char *file) {
  if (kind == 'r' || kind == 'w') return copy_tree(path, kind == 'r' ? READ_ONLY : 0);
  if (kind == 'h') return require(copy_tree("/dev/null", READ_ONLY | NO_DEVICES), "cover a file");
  if (kind == 'c') return require(copy_tree(file, READ_ONLY), "cover a file");
  if (kind == 'p') return new_file_system("proc", 0, 0, READ_ONLY, "mount /proc");
  if (kind == 'y') return new_file_system("devpts", "ptmxmode", "0666", 0, "mount /dev/pts");
  if (kind == 'e' || kind == 't') return new_file_system("tmpfs", "mode", kind == 't' ? "1777" : "755", 0, "mount a tmpfs");
  return -1;
}

static void build_file_system(char **entries) {
  enum { DETACH = 2 };
  // The old root moves aside first, so that the new one covers nothing that has to be copied.
  require(call(MOUNT, 0, "/", 0, PRIVATE_RECURSIVE), "make the mounts private");
  require(call(MOUNT, "tmpfs", "/dev", "tmpfs"), "mount a tmpfs");
  call(MKDIRAT, AT_FDCWD, "/dev/old", 0755);
  call(MKDIRAT, AT_FDCWD, "/dev/new", 0755);
  require(call(PIVOT_ROOT, "/dev", "/dev/old"), "change the root folder");
  old_root = open_real(AT_FDCWD, "/old");
  require(call(CHDIR, "/new"), "change the root folder");

  static int empty[MAX_EMPTY_FOLDERS];
  int empty_count = 0;
  for (; *entries; entries += 2) {
    char kind = **entries, *path = *entries + 1;
    if (kind == 'l') {
      make_parents(path);
      call(SYMLINKAT, entries[1], AT_FDCWD, relative(path));
    }
    long mount = mount_for(kind, path, entries[1]);
    if (mount < 0) continue;
    attach(mount, path, kind == 'h' || kind == 'c' || kind == 'e');
    if (kind != 'e') call(CLOSE, mount);
    else if (empty_count < MAX_EMPTY_FOLDERS) empty[empty_count++] = mount;
    else require(-ENOMEM, "hide so many folders");
  }
  while (empty_count--) {
    set_attributes(empty[empty_count], READ_ONLY, 0);
    call(CLOSE, empty[empty_count]);
  }
  call(CLOSE, old_root);
  require(call(PIVOT_ROOT, ".", "."), "change the root folder");
  require(call(UMOUNT, ".", DETACH), "detach the old root folder");
}

// Builds the file system, and waits for the end of the input. Returns whether the run is to outlast it.
static int hold_file_system(char **entries) {
  build_file_system(entries);
  print(1, "ready\n");
  call(CLOSE, 1);
  call(CLOSE, 2);
  int keep = 0;
  while (call(READ, 0, buffer, 1) > 0) keep = 1;
  return keep;
}

static void run_init(char **entries) {
  call(PRCTL, SET_PDEATHSIG, SIGKILL);
  int keep = hold_file_system(entries);
  // If helix was killed, commands get a moment to end by SIGTERM. Those that are to outlive it get as long as they need.
  for (int round = 0; (keep || round < 50) && call(KILL, -1, 0) == 0; round++) pause_ms(keep ? 500 : 10);
  call(EXIT, 0);
}

static void start_loopback(void) {
  enum { SET_FLAGS = 0x8914, UP = 1 };
  static struct { char name[16]; short flags; char rest[22]; } request = {"lo", UP, ""};
  long fd = require(call(SOCKET, AF_INET, SOCK_DGRAM), "start a loopback");
  require(call(IOCTL, fd, SET_FLAGS, &request), "start a loopback");
  call(CLOSE, fd);
}

static long listen_at(const char *hex) {
  unsigned short address[14];
  unsigned char *bytes = (unsigned char *)address;
  long digits = 0;
  for (; hex[digits]; digits++) {
    int value = hex[digits] <= '9' ? hex[digits] - '0' : hex[digits] - 'a' + 10;
    bytes[digits / 2] = digits % 2 ? bytes[digits / 2] | value : value << 4;
  }
  long fd = require(call(SOCKET, address[0], SOCK_STREAM), "listen on the run's loopback");
  require(call(BIND, fd, address, digits / 2), "listen on the run's loopback");
  call(LISTEN, fd, 4096);
  return fd;
}

// Relays one connection, with a process for each direction. Each ends when its reader ends or its writer is refused.
static void relay(long client, long socket_file) {
  enum { SHUT_WR = 1 };
  block_signals(0);
  // The socket's name has been deleted, so that nothing can take its place. It is reached by its descriptor.
  static struct { short family; char path[108]; } address = {AF_UNIX, "/proc/self/fd/"};
  append(address.path + sizeof "/proc/self/fd/" - 1, decimal(socket_file));
  long server = call(SOCKET, AF_UNIX, SOCK_STREAM);
  if (call(CONNECT, server, &address, sizeof address) < 0) call(EXIT, 1);
  int outward = fork_patiently(0) == 0;
  long from = outward ? client : server, to = outward ? server : client;
  while (forward(from, to) > 0) {}
  call(SHUTDOWN, to, SHUT_WR);
  // The outward process is reaped here. As an orphan it would stay a zombie in a container that has no init.
  call(WAIT4, -1);
  call(EXIT, 0);
}

static void hold_isolated(char **entries) {
  require(call(UNSHARE, NEWNET), "make a network namespace");
  start_loopback();

  static struct pollfd polled[1 + MAX_LISTENERS];
  static int socket_files[1 + MAX_LISTENERS];
  int count = 1;
  for (char **entry = entries; *entry; entry += 2) {
    if (**entry != 's') continue;
    if (count > MAX_LISTENERS) require(-ENOMEM, "relay so many addresses");
    socket_files[count] = require(open_real(AT_FDCWD, *entry + 1), "open the proxy's socket");
    polled[count++] = (struct pollfd){listen_at(entry[1]), POLLIN, 0};
  }

  // Ignoring SIGCHLD makes the kernel reap children, both here and in process 1.
  static const long ignore[4] = {1};
  call(SIGACTION, SIGCHLD, ignore, 0, 8);
  long init = fork_patiently(NEWPID | NEWNS | NEWIPC);
  if (!init) {
    while (--count) call(CLOSE, socket_files[count]);
    run_init(entries);
  }
  polled[0] = (struct pollfd){require(call(PIDFD_OPEN, init), "watch the run's first process"), POLLIN, 0};
  print(1, decimal(init));
  for (int fd = 0; fd <= 2; fd++) call(CLOSE, fd);

  while (call(PPOLL, polled, count) < 0 || !polled[0].happened) {
    for (int i = 1; i < count; i++) {
      long client = polled[i].happened ? call(ACCEPT, polled[i].fd) : -1;
      if (client < 0) continue;
      if (!fork_patiently(0)) relay(client, socket_files[i]);
      call(CLOSE, client);
    }
  }
  call(EXIT, 0);
}

static void hold_namespaces(char **entries) {
  block_signals(-1);
  require(call(UNSHARE, NEWUSER), "make a user namespace");
  print(1, "\n");
  if (call(READ, 0, buffer, 1) < 1) call(EXIT, 1);
  for (char **entry = entries; *entry; entry += 2) {
    if (**entry == 's') hold_isolated(entries);
  }
  require(call(UNSHARE, NEWNS), "make a mount namespace");
  print(1, decimal(call(GETPID)));
  hold_file_system(entries);
  call(EXIT, 0);
}

// Takes each kind of step that building a file system does, since a security module or a container may refuse any one.
static void probe_namespaces(const char *id_map) {
  require(call(UNSHARE, NEWUSER | NEWNS), "make a user namespace");
  require(print(call(OPENAT, AT_FDCWD, "/proc/self/uid_map", O_WRONLY), id_map), "map its user");
  require(call(MOUNT, 0, "/", 0, PRIVATE_RECURSIVE), "make the mounts private");
  old_root = open_real(AT_FDCWD, "/");
  require(copy_tree("/proc", READ_ONLY), "bind a folder");
  require(call(MOUNT, "tmpfs", "/dev", "tmpfs"), "mount a tmpfs");
  require(call(PIVOT_ROOT, "/dev", "/dev"), "change the root folder");
  call(EXIT, 1);
}

// Enters the namespaces that a process is in. Only later children are in an isolated run's PID namespace.
static void join_namespaces(long holder, int isolated) {
  long fd = require(call(PIDFD_OPEN, holder), "enter the sandbox");
  require(call(SETNS, fd, NEWUSER | NEWNS | (isolated ? NEWNET | NEWPID | NEWIPC : 0)), "enter the sandbox");
  call(CLOSE, fd);
}
