//go:build unix

package lifecycle

import "syscall"

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// signal reaches the process's whole group, and so what its nodes have started.
func signal(pid int, kill bool) error {
	if kill {
		return syscall.Kill(-pid, syscall.SIGKILL)
	}
	return syscall.Kill(-pid, syscall.SIGTERM)
}
