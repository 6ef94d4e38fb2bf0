package sandbox

import (
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	landlockcall "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// entryName is the name under which the binary runs itself to enter the sandbox.
const entryName = "comfysmith-sandbox"

// Entering happens in init so that it works in whatever imports this package,
// test binaries included. Go runs init on the main thread, which is the thread
// that is confined and that calls exec.
func init() {
	if len(os.Args) > 1 && os.Args[0] == entryName {
		fmt.Fprintln(os.Stderr, "entering the sandbox:", enter(os.Args[1:]))
		os.Exit(1)
	}
}

// enter gives up every privilege and becomes the command. It returns only on failure.
func enter(command []string) error {
	const rulesetFD = 3
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	if err := seccomp.SetNoNewPrivs(); err != nil {
		return err
	}
	if landlockVersion() > 0 {
		if err := landlockcall.LandlockRestrictSelf(rulesetFD, 0); err != nil {
			return fmt.Errorf("applying Landlock: %w", err)
		}
	}
	if seccomp.Supported() {
		if err := loadInterpreterFilter(); err != nil {
			return err
		}
	}
	return unix.Exec(command[0], command, os.Environ())
}

// refused are the system calls that reach past Landlock: the network, other
// processes, files' metadata, memory that no limit counts, and the kernel's own state.
const refused = `socket socketcall connect bind listen accept accept4 sendmsg sendmmsg
	io_uring_setup io_uring_enter io_uring_register
	kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_open pidfd_getfd pidfd_send_signal
	ptrace process_vm_readv process_vm_writev process_madvise process_mrelease kcmp migrate_pages move_pages
	setsid setpgid setpriority ioprio_set sched_setscheduler sched_setparam sched_setattr
	chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat chown32 fchown32 lchown32 truncate truncate64 fallocate
	utime utimes futimesat utimensat utimensat_time64 file_setattr
	setxattr lsetxattr fsetxattr setxattrat removexattr lremovexattr fremovexattr removexattrat
	getxattr lgetxattr getxattrat listxattr llistxattr listxattrat inotify_add_watch fanotify_init
	memfd_create memfd_secret ipc shmget shmat shmctl msgget msgsnd msgrcv msgctl semget semop semtimedop semctl mq_open mq_unlink
	unshare setns mount umount2 pivot_root chroot open_by_handle_at
	bpf perf_event_open userfaultfd keyctl add_key request_key syslog`

// loadInterpreterFilter allows by name, so that calls newer than the list and
// calls of another architecture are refused too.
func loadInterpreterFilter() error {
	machine, err := arch.GetInfo("")
	if err != nil {
		return err
	}
	allowed := seccomp.SyscallGroup{Action: seccomp.ActionAllow}
	denied := strings.Fields(refused)
	for name := range machine.SyscallNames {
		if !slices.Contains(denied, name) {
			allowed.Names = append(allowed.Names, name)
		}
	}
	slices.SortFunc(allowed.Names, func(a, b string) int { return machine.SyscallNames[a] - machine.SyscallNames[b] })
	return seccomp.LoadFilter(seccomp.Filter{Policy: seccomp.Policy{
		DefaultAction: seccomp.ActionErrno,
		Syscalls:      []seccomp.SyscallGroup{allowed},
	}})
}

// trialFilter returns the program that a trial loads on top: threads but no
// processes, and no way to change what ends it.
func trialFilter() ([]byte, error) {
	machine, err := arch.GetInfo("")
	if err != nil {
		return nil, err
	}
	when := func(name string, argument uint32, operation seccomp.Operation, value uint64) seccomp.NameWithConditions {
		return seccomp.NameWithConditions{Name: name, Conditions: seccomp.ArgumentConditions{{Argument: argument, Operation: operation, Value: value}}}
	}
	policy := seccomp.Policy{DefaultAction: seccomp.ActionAllow, Syscalls: []seccomp.SyscallGroup{
		// The flags of clone3 cannot be inspected. Told that it does not exist, libc uses clone.
		{Action: seccomp.ActionErrno | seccomp.Action(unix.ENOSYS), Names: []string{"clone3"}},
		{
			Action: seccomp.ActionErrno,
			Names: slices.DeleteFunc([]string{"fork", "vfork", "execve", "execveat", "prctl", "sched_setaffinity"},
				func(name string) bool { return machine.SyscallNames[name] == 0 }),
			NamesWithCondtions: []seccomp.NameWithConditions{
				when("clone", 0, seccomp.BitsNotSet, unix.CLONE_THREAD),
				when("prlimit64", 0, seccomp.NotEqual, 0), // another process's limits
				when("sendto", 4, seccomp.NotEqual, 0),    // from a socket pair to an address
			},
		},
	}}
	instructions, err := policy.Assemble()
	if err != nil {
		return nil, err
	}
	raw, err := bpf.Assemble(instructions)
	if err != nil {
		return nil, err
	}
	return binary.Append(nil, binary.NativeEndian, raw)
}
