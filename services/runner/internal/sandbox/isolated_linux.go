package sandbox

import (
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// isolated is Landlock with its gaps closed as far as a process without privileges can.
type isolated struct{ landlock }

// Isolate returns the sandbox of a runner that has a pod to itself. From then on this process adopts every orphan.
func Isolate() (Isolating, error) {
	found, err := findLandlock()
	if err != nil {
		return nil, err
	}
	return isolated{found.(landlock)}, adoptOrphans()
}

func (i isolated) ClosesPorts() bool { return i.abi >= abiPorts }

func (i isolated) Gaps(access Access) []string {
	gaps := []string{"the command can test for a path that it knows, and list the runner's processes with their command lines"}
	if access.Network {
		gaps = append(gaps, "the network is all that the runner's pod can reach")
	}
	if access.Network && !i.ClosesPorts() {
		gaps = append(gaps, "before Linux 6.7 that includes the runner's own ports")
	}
	return gaps
}

func (i isolated) wrap(spec *Spec, argv []string) (launch, error) {
	c := i.confinement(spec, argv)
	c.Isolated, c.SystemV = true, spec.Access.SharedMemory
	if c.Network && i.ClosesPorts() {
		var err error
		if c.ClosedPorts, err = listening(); err != nil {
			return launch{}, err
		}
	}
	program, err := c.start()
	program.Supervised = []uint32{
		unix.SYS_SETPRIORITY, unix.SYS_IOPRIO_SET,
		unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETATTR,
	}
	if i.abi < abiScopes {
		program.Supervised = append(program.Supervised,
			unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO)
	}
	return program, err
}

// listening returns the TCP ports that this process listens on.
func listening() (ports []int, _ error) {
	open, err := os.ReadDir(descriptorDir)
	for _, entry := range open {
		fd, _ := strconv.Atoi(entry.Name()) // Every name there is a number.
		if accepts, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ACCEPTCONN); err != nil || accepts == 0 {
			continue
		}
		address, _ := unix.Getsockname(fd) // One that has just been closed has none.
		switch address := address.(type) {
		case *unix.SockaddrInet4:
			ports = append(ports, address.Port)
		case *unix.SockaddrInet6:
			ports = append(ports, address.Port)
		}
	}
	return ports, err
}

const portRights = unix.LANDLOCK_ACCESS_NET_BIND_TCP | unix.LANDLOCK_ACCESS_NET_CONNECT_TCP

// allowPorts allows each port but the closed ones, since Landlock has no rule that forbids, and none for a range.
func allowPorts(ruleset uintptr, closed []int) error {
	const ruleNetPort = 2
	attr := &struct{ rights, port uint64 }{rights: portRights}
	for port := range math.MaxUint16 + 1 {
		if attr.port = uint64(port); slices.Contains(closed, port) {
			continue
		}
		if _, _, errno := unix.RawSyscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, ruleNetPort, uintptr(unsafe.Pointer(attr)), 0, 0, 0); errno != 0 {
			return errno
		}
	}
	return nil
}

// isolationRules are a filter of their own, on top of the usual one.
func (c confinement) isolationRules() []rule {
	var rules []rule
	refuseAll := func(errno unix.Errno, calls ...uint32) {
		for _, call := range calls {
			rules = append(rules, refuse(call, errno))
		}
	}
	// These would leave something for a later job to find.
	refuseAll(unix.EOPNOTSUPP, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_SETXATTRAT,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR, unix.SYS_REMOVEXATTRAT, unix.SYS_FILE_SETATTR)
	refuseAll(unix.ENOSYS, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK)
	if !c.SystemV {
		refuseAll(unix.ENOSYS, unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV,
			unix.SYS_MSGCTL, unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL)
	}
	if len(c.ClosedPorts) > 0 {
		// Landlock sees neither Multipath TCP, which falls back on TCP, nor a connection that is opened by sending.
		rules = append(rules, rule{
			call: unix.SYS_SOCKET, arg: 2, only: true, values: []uint32{0, unix.IPPROTO_TCP, unix.IPPROTO_UDP}, errno: unix.EPROTONOSUPPORT,
		})
		for call, flags := range map[uint32]uint32{unix.SYS_SENDTO: 3, unix.SYS_SENDMSG: 2, unix.SYS_SENDMMSG: 3} {
			rules = append(rules, rule{call: call, arg: flags, ignore: ^uint32(unix.MSG_FASTOPEN), values: []uint32{unix.MSG_FASTOPEN}, errno: unix.EOPNOTSUPP})
		}
	}
	if c.ABI < abiScopes {
		// The keeper cannot see whom these signal: the target is behind a descriptor, or the kernel sends it later.
		const fioSetOwn = 0x8901
		refuseAll(unix.ENOSYS, unix.SYS_PIDFD_SEND_SIGNAL)
		rules = append(rules,
			rule{call: unix.SYS_FCNTL, arg: 1, values: []uint32{unix.F_SETOWN, unix.F_SETOWN_EX}, errno: unix.EPERM},
			rule{call: unix.SYS_IOCTL, arg: 1, values: []uint32{fioSetOwn, unix.SIOCSPGRP}, errno: unix.EPERM})
	}
	if c.ABI < abiTruncate {
		// Opening a file without asking to write can still empty it. openat2 has its flags where no filter sees them.
		refuseAll(unix.ENOSYS, unix.SYS_OPENAT2)
		opens := map[uint32]uint32{unix.SYS_OPENAT: 2}
		if runtime.GOARCH == "amd64" {
			const sysOpen = 2
			opens[sysOpen] = 1
		}
		for call, flags := range opens {
			rules = append(rules, rule{
				call: call, arg: flags, ignore: ^uint32(unix.O_ACCMODE | unix.O_TRUNC),
				values: []uint32{unix.O_TRUNC, unix.O_TRUNC | unix.O_ACCMODE}, errno: unix.EACCES,
			})
		}
	}
	return rules
}
