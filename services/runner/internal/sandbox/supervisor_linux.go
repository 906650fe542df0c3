package sandbox

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// supervised calls start, and has the kernel ask this process before what was started makes one of the calls. They name
// a process by a number, and no fixed filter can know the numbers of the threads that the runner has yet to start.
func supervised(calls []uint32, start func() (int, error)) (pid int, err error) {
	if len(calls) == 0 {
		return start()
	}
	// The collector signals threads. From the filtered one it would wait for an answer while nobody runs.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // The thread keeps the filter, and so must end with this goroutine.
		var l listener
		if l, err = listen(calls); err != nil {
			err = fmt.Errorf("supervising system calls: %w", err)
			return
		}
		go l.answer()
		pid, err = start()
	}()
	<-done
	return pid, err
}

// listener is where supervised calls are announced.
type listener struct {
	fd int
	// holds says that no signal interrupts a call once it has been received, as since Linux 5.19.
	holds bool
}

// listen binds the calling thread and its children.
func listen(calls []uint32) (listener, error) {
	var rules []rule
	for _, call := range calls {
		rules = append(rules, rule{call: call, only: true, ask: true})
	}
	prog, err := compile(rules)
	if err == nil {
		err = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	}
	if err != nil {
		return listener{}, err
	}
	for _, flag := range []uintptr{unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, 0} {
		fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|flag, uintptr(unsafe.Pointer(prog)))
		if errno == 0 {
			return listener{int(fd), flag != 0}, nil
		}
		err = errno
	}
	return listener{}, err
}

// question and reply are the kernel's seccomp_notif and seccomp_notif_resp.
type question struct {
	id     uint64
	thread uint32
	_      uint32
	call   uint32
	_      uint32
	_      uint64
	args   [6]uint64
}

type reply struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

// answer serves the listener while a process is bound by its filter. Once it is closed, the calls fail.
func (l listener) answer() {
	defer unix.Close(l.fd) //nolint:errcheck // Nothing is written to it.
	for {
		var q question
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l.fd), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&q)))
		if errno != 0 {
			// ENOENT means that the caller has gone, or that all have.
			state := []unix.PollFd{{Fd: int32(l.fd), Events: unix.POLLIN}}
			_, _ = unix.Poll(state, 0) // If it fails, the next turn asks again.
			if errno != unix.EINTR && errno != unix.ENOENT || state[0].Revents&unix.POLLHUP != 0 {
				return
			}
			continue
		}
		r := reply{id: q.id, errno: -int32(q.weigh())}
		if r.errno == 0 && (!l.holds || !q.endChild()) {
			r.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		}
		// It fails for good only if the caller has gone.
		for errno = unix.EINTR; errors.Is(errno, unix.EINTR); {
			_, _, errno = unix.Syscall(unix.SYS_IOCTL, uintptr(l.fd), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&r)))
		}
	}
}

// endChild carries out a kill by which the caller ends its own child, and reports whether it did. It gives the child a
// moment to die, whose SIGCHLD would otherwise interrupt the caller's next call: the second half of `kill $a $b`.
func (q *question) endChild() bool {
	const moment = 50 // Milliseconds.
	pid, signal := int(int32(q.args[0])), unix.Signal(int32(q.args[1]))
	if q.call != unix.SYS_KILL || signal != unix.SIGTERM && signal != unix.SIGKILL {
		return false
	}
	if p, alive := inspect(pid); !alive || p.parent != int(q.thread) {
		return false
	}
	child, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return false
	}
	defer unix.Close(child) //nolint:errcheck // It only names a process.
	if unix.Kill(pid, signal) != nil {
		return false
	}
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(child), Events: unix.POLLIN}}, moment) // The signal is sent either way.
	return true
}

// weigh returns zero if the call is aimed at the command's own processes. It goes by registers alone, which the caller
// cannot change while it waits.
func (q *question) weigh() unix.Errno {
	const ioprioProcess = 1
	first, second := int(int32(q.args[0])), int(int32(q.args[1]))
	switch {
	case q.call == unix.SYS_SETPRIORITY && first == unix.PRIO_PROCESS, q.call == unix.SYS_IOPRIO_SET && first == ioprioProcess:
		return ownProcess(second)
	case q.call == unix.SYS_SETPRIORITY, q.call == unix.SYS_IOPRIO_SET, first == -1:
		return unix.EPERM
	case q.call == unix.SYS_KILL && first < 0:
		// A group lies within a session, and the command shares none with others.
		if slices.ContainsFunc(descendants(), func(p process) bool { return p.group == -first }) {
			return 0
		}
		return unix.ESRCH
	}
	return ownProcess(first)
}

// ownProcess returns zero for a process or thread below this process, and for 0, which stands for the caller or its group.
func ownProcess(id int) unix.Errno {
	const maxSteps = 1 << 16
	if id == 0 {
		return 0
	}
	for at, steps := id, 0; at != 0 && steps < maxSteps; steps++ {
		switch p, alive := inspect(at); {
		case alive && p.parent == os.Getpid():
			return 0
		case alive:
			at = p.parent
		case at == id:
			return unix.ESRCH
		default:
			at = id // An ancestor has just ended, so the line has changed.
		}
	}
	return unix.EPERM
}
