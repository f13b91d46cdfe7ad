// Runs one program for helix on Linux: it confines the program, and leaves none of its descendants behind.
//
//   launcher PARENT MODE RULE... -- PATH ARG...
//   launcher                  exits with the kernel's Landlock version, or 0 if it has none
//   launcher lock             the same, after it has locked the file on stdin for as long as helix has that file open
//   launcher test             exits with 1 if the file on stdin is locked
//   launcher hold ENTRY...    holds the namespaces of a run; see namespaces.h
//   launcher probe MAP        exits with 1 if it can make them, with this line as the map of user ids
//
// PARENT  the process whose death ends everything, or 0 for none
// MODE    program: stdio passes through, and the program's end is the end of everything
//         background: stderr first gets the line "pid N". The output goes to stdout, and then the exit code to stderr.
//         What it leaves running lives on, and a + after the code says that there is some. A signal that ends N ends
//         everything
//         command: the same without N, but the last ARG is replaced by what stdin gives, up to a NUL. If it leaves
//         nothing running, its code is followed by the number of bytes that it wrote, and the launcher waits for the next
// RULE    f confines files; rPATH and wPATH allow reading and writing below PATH; uPATH allows connecting to the
//         sockets there; sPATH is wPATH without those; n denies TCP; jPID joins the namespaces that PID is in; i says
//         that they are an isolated run's
//
// It uses no C library, so that it starts in microseconds on any distribution. scripts/build-launcher.sh builds it.

#include "syscalls.h"

#include "confine.h"
#include "namespaces.h"

// How long descendants get between SIGTERM and SIGKILL.
static int grace_ms = 300;

// Orphans become this process's children, so signalling its children again and again reaches every descendant.
static void signal_children(int signal) {
  long fd = call(OPENAT, AT_FDCWD, "/proc/thread-self/children");
  long length = call(READ, fd, buffer, sizeof buffer);
  call(CLOSE, fd);
  for (long i = 0, first = 0; i < length; i++) {
    if (buffer[i] != ' ') continue;
    call(KILL, parse_decimal(buffer + first), signal);
    first = i + 1;
  }
}

// Ends all descendants. SIGTERM comes first, so that programs such as git remove their lock files. `group` is 0 once
// its id may have been reused.
static void end_descendants(long group) {
  if (group) call(KILL, -group, SIGTERM);
  else signal_children(SIGTERM);
  for (int waited = 0; waited < grace_ms + 1700; waited += 2) {
    long reaped;
    while ((reaped = call(WAIT4, -1, 0, WNOHANG)) > 0) {}
    if (reaped < 0) break;
    if (waited == grace_ms && group) call(KILL, -group, SIGKILL);
    if (waited >= grace_ms) signal_children(SIGKILL);
    pause_ms(2);
  }
}

static int exit_code(int status) {
  return status & 127 ? 128 + (status & 127) : status >> 8 & 255;
}

// The bytes of the present command's output that have been read.
static long output_size;

static long pass_on(int output, int sink) {
  long length = forward(output, sink);
  if (length > 0) output_size += length;
  return length;
}

// Passes on what the command wrote before it exited, and no more: something that it left running may write for ever.
static void report(int output, int code, const char *mark) {
  int waiting = 0;
  call(IOCTL, output, FIONREAD, &waiting);
  while (waiting > 0) waiting -= pass_on(output, 1);
  char *end = append(append(buffer, decimal(code)), mark);
  if (*mark == ' ') end = append(end, decimal(output_size));
  call(WRITE, 2, buffer, append(end, "\n") - buffer);
  if (*mark == ' ') return;
  call(CLOSE, 1);
  call(CLOSE, 2);
}

// Waits for the child and its descendants, and then exits. It returns instead if the launcher can take another command.
// `output` is the pipe that the child writes to, or -1 for a program.
static void supervise(long child, int output, char mode) {
  unsigned long watched = 1 << (SIGCHLD - 1) | 1 << (SIGTERM - 1);
  struct pollfd polled[] = {{call(SIGNALFD, -1, &watched, 8), POLLIN, 0}, {output, POLLIN, 0}};
  output_size = 0;
  for (int sink = 1;;) {
    if (call(PPOLL, polled, 2) < 0) continue;
    if (polled[1].happened && pass_on(output, sink) <= 0) polled[1].fd = -1;
    if (!polled[0].happened) continue;
    call(READ, polled[0].fd, buffer, 128);
    if (buffer[0] == SIGTERM) {
      end_descendants(child);
      call(EXIT, 128 + SIGTERM);
    }
    int status, child_status = -1;
    long reaped;
    while ((reaped = call(WAIT4, -1, &status, WNOHANG)) > 0) {
      if (reaped == child) child_status = status;
    }
    if (child_status >= 0) {
      int code = exit_code(child_status);
      if (mode == 'c' && reaped < 0) {
        report(output, code, " ");
        call(CLOSE, polled[0].fd);
        call(CLOSE, output);
        return;
      }
      int ends_all = mode == 'p' || (mode == 'b' && child_status & 127);
      if (ends_all) end_descendants(child);
      if (mode != 'p') report(output, code, !ends_all && reaped == 0 ? "+" : "");
      if (ends_all) call(EXIT, code);
      child = 0;
      sink = -1;
    }
    if (reaped < 0) call(EXIT, 0);
  }
}

// Waits for a command, and returns it. SIGTERM or the end of stdin ends the launcher.
static char *read_command(void) {
  static char command[128 * 1024];
  unsigned long all_but_term = ~(1ul << (SIGTERM - 1));
  struct pollfd input = {0, POLLIN, 0};
  for (long length = 0; !length || command[length - 1];) {
    if (call(PPOLL, &input, 1, 0, &all_but_term, 8) < 0) continue;
    long got = call(READ, 0, command + length, sizeof command - length);
    if (got <= 0) call(EXIT, 0);
    length += got;
  }
  return command;
}

// Forks a child that leads a new process group. Both sides set the group, since either may run first.
static long fork_group(void) {
  long child = fork_patiently(0);
  call(SETPGID, child, 0);
  return child;
}

// Returns in a child that is inside the run's PID namespace, since only there can it adopt the command's orphans.
static void continue_in_pid_namespace(void) {
  long child = fork_group();
  if (!child) {
    call(PRCTL, SET_PDEATHSIG, SIGTERM);
    return;
  }
  for (int fd = 0; fd <= 2; fd++) call(CLOSE, fd);
  // The child needs time to end its own descendants.
  grace_ms = 2500;
  supervise(child, -1, 'p');
}

// Returns in a child. This process stays as the one that `kill N` names, since a program may catch the signal.
static void continue_under_handle(void) {
  long child = fork_patiently(0);
  if (!child) return;
  int status = 0;
  call(WAIT4, child, &status);
  call(EXIT, exit_code(status));
}

// Makes the kernel pick this process before helix when memory runs out.
static void prefer_for_oom_kill(void) {
  long fd = call(OPENAT, AT_FDCWD, "/proc/self/oom_score_adj", O_WRONLY);
  print(fd, "1000");
  call(CLOSE, fd);
}

static void launch(long parent, char mode, char **rules, char **environment) {
  char **program = rules, *init = find_rule(rules, 'j');
  while (**program++ != '-') {}
  int confined = **rules != '-', isolated = find_rule(rules, 'i') != 0;
  char **last_argument = environment - 2;
  static char workdir[4096];

  block_signals(-1);
  if (init || mode == 'c') require(call(GETCWD, workdir, sizeof workdir), "find the working directory");
  long nothing = mode == 'c' ? require(call(OPENAT, AT_FDCWD, "/dev/null", O_CLOEXEC), "open /dev/null") : -1;
  // In the run's namespaces /proc is read-only, so this has to come first.
  if (init) prefer_for_oom_kill();
  if (init) join_namespaces(parse_decimal(init), isolated);
  if (parent) call(PRCTL, SET_PDEATHSIG, SIGTERM);
  if (parent && call(GETPPID) != parent) call(EXIT, 128 + SIGTERM);
  if (isolated) continue_in_pid_namespace();
  call(PRCTL, SET_CHILD_SUBREAPER, 1);

  int pipe[] = {-1, -1};
  if (mode != 'p') call(FCNTL, 1, F_SETFL, 0);
  for (;;) {
    if (mode == 'c') *last_argument = read_command();
    if (mode != 'p') require(call(PIPE2, pipe, O_CLOEXEC), "open a pipe");
    long child = fork_group();
    if (!child) break;
    call(CLOSE, pipe[1]);
    if (mode == 'b') {
      print(2, "pid ");
      print(2, decimal(child));
      print(2, "\n");
    }
    supervise(child, pipe[0], mode);
  }

  call(PRCTL, SET_PDEATHSIG, SIGKILL);
  block_signals(0);
  if (mode == 'c') call(DUP3, nothing, 0);
  for (int fd = 1; fd <= 2 && pipe[1] >= 0; fd++) call(DUP3, pipe[1], fd);
  // It goes by its path, which leads elsewhere in the namespaces, or after an earlier command has replaced the folder.
  if (init || mode == 'c') require(call(CHDIR, workdir), "enter the working directory, which the sandbox hides");
  if (mode == 'b') continue_under_handle();
  if (!init && (confined || mode != 'p')) prefer_for_oom_kill();
  if (confined) confine(rules);
  require(call(EXECVE, program[0], program, environment), "start the program");
}

__attribute__((used)) void start(long *stack) {
  enum { LOCK_SHARED = 1, LOCK_EXCLUSIVE = 2, LOCK_NO_WAIT = 4 };
  long count = stack[0];
  char **args = (char **)stack + 1;
  if (count > 1 && *args[1] == 'l') call(FLOCK, 0, LOCK_EXCLUSIVE);
  if (count == 1 || *args[1] == 'l') call(EXIT, landlock_version());
  if (*args[1] == 't') call(EXIT, call(FLOCK, 0, LOCK_SHARED | LOCK_NO_WAIT) == -EAGAIN);
  if (*args[1] == 'p') probe_namespaces(args[2]);
  if (*args[1] == 'h') hold_namespaces(args + 2);
  launch(parse_decimal(args[1]), *args[2], args + 3, args + count + 1);
}
