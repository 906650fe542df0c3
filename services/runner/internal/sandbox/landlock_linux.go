package sandbox

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock's interface that brought what the sandbox uses.
const (
	abiRefer      = 2 // Linux 5.19
	abiTruncate   = 3 // Linux 6.2
	abiPorts      = 4 // Linux 6.7
	abiScopes     = 6 // Linux 6.12
	abiUnixSocket = 9
)

const (
	readRights  = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	writeRights = ^uint64(unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)
	// fileRights are those that a rule on something other than a folder may hold.
	fileRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE |
		unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
)

type landlock struct{ abi int }

func findLandlock() (Sandbox, error) {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return nil, fmt.Errorf("this kernel offers no Landlock, which needs Linux 5.13 (%w)", errno)
	}
	return landlock{int(abi)}, nil
}

func (landlock) Kind() Kind { return Landlock }

func (landlock) CanOverlay(context.Context, string, string) bool { return false }

func (l landlock) Gaps(access Access) []string {
	gaps := []string{
		"the command can test for any path, and change the permissions, times and attributes of the user's files",
		"it can list other processes with their command lines, change their priority, and use System V IPC",
	}
	if l.abi < abiTruncate {
		gaps = append(gaps, "before Linux 6.2 it can empty a file of the user's that it can read")
	}
	if l.abi < abiScopes {
		gaps = append(gaps, "before Linux 6.12 it can signal the user's other processes")
	}
	if access.Network {
		gaps = append(gaps, "the network includes this machine's loopback")
	}
	if access.SharedMemory {
		gaps = append(gaps, "it shares /dev/shm with the user's other processes")
	}
	return gaps
}

// confinement is what the confiner reads: this program started again, to restrict itself and become the command.
type confinement struct {
	ABI     int
	Rights  map[string]uint64
	Network bool
	Launch  launch
	// The rest is for an isolated runner.
	Isolated, SystemV bool
	ClosedPorts       []int
}

func (l landlock) wrap(spec *Spec, argv []string) (launch, error) {
	return l.confinement(spec, argv).start()
}

func (l landlock) confinement(spec *Spec, argv []string) confinement {
	c := confinement{ABI: l.abi, Network: spec.Access.Network, Launch: launch{Argv: argv, Env: spec.Env}}
	// All of /proc is needed for /proc/self. Landlock refuses the environ, mem and fd of processes outside.
	c.Rights = map[string]uint64{
		"/proc": readRights, "/sys/fs/cgroup": readRights, "/dev/random": readRights, "/dev/urandom": readRights,
		"/dev/null": writeRights, "/dev/zero": writeRights, "/dev/full": writeRights,
	}
	if spec.Access.SharedMemory {
		c.Rights["/dev/shm"] = writeRights
	}
	for _, path := range spec.View.roots() {
		c.Rights[path] |= readRights
	}
	for _, m := range spec.Mounts {
		c.Rights[m.From] |= readRights
		if m.Writable {
			c.Rights[m.From] = writeRights
		}
	}
	return c
}

// start returns the launch of a confiner.
func (c confinement) start() (launch, error) {
	var encoded bytes.Buffer
	err := gob.NewEncoder(&encoded).Encode(c)
	return launch{Argv: []string{confinerName}, inputs: [][]byte{encoded.Bytes()}}, err
}

func confine() error {
	var c confinement
	input := os.NewFile(firstInputFD, "confinement")
	if err := errors.Join(gob.NewDecoder(input).Decode(&c), input.Close()); err != nil {
		return err
	}
	// Each restriction binds the calling thread, which is the only one that exec keeps.
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("giving up new privileges: %w", err)
	}
	if err := c.restrictFiles(); err != nil {
		return fmt.Errorf("restricting files: %w", err)
	}
	// With no new privileges, not even root gets its capabilities back from exec.
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	if err := install(append(kernelRules(), c.rules()...)); err != nil {
		return fmt.Errorf("restricting system calls: %w", err)
	}
	if c.Isolated {
		if err := install(c.isolationRules()); err != nil {
			return fmt.Errorf("isolating system calls: %w", err)
		}
	}
	return unix.Exec(c.Launch.Argv[0], c.Launch.Argv, c.Launch.Env)
}

func (c confinement) restrictFiles() error {
	// The first version's rights are the bits up to the one for making links.
	attr := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_MAKE_SYM<<1 - 1}
	for since, right := range map[int]uint64{
		abiRefer:      unix.LANDLOCK_ACCESS_FS_REFER,
		abiTruncate:   unix.LANDLOCK_ACCESS_FS_TRUNCATE,
		abiUnixSocket: unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX,
	} {
		if c.ABI >= since {
			attr.Handled_access_fs |= right
		}
	}
	if c.ABI >= abiScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if len(c.ClosedPorts) > 0 {
		attr.Handled_access_net = portRights
	}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	if len(c.ClosedPorts) > 0 {
		if err := allowPorts(ruleset, c.ClosedPorts); err != nil {
			return fmt.Errorf("closing the runner's ports: %w", err)
		}
	}
	for path, rights := range c.Rights {
		if err := allow(ruleset, path, rights&attr.Handled_access_fs); err != nil && !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

func allow(ruleset uintptr, path string, rights uint64) error {
	f, err := os.OpenFile(path, unix.O_PATH, 0)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // It only names a path.
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if !info.IsDir() {
		rights &= fileRights
	}
	attr := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(f.Fd())}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH,
		uintptr(unsafe.Pointer(&attr)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// rules has seccomp refuse what this version of Landlock cannot.
func (c confinement) rules() []rule {
	var families []uint32
	if c.Network {
		families = append(families, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK)
	}
	rules := []rule{{call: unix.SYS_PRLIMIT64, only: true, values: []uint32{0}, errno: unix.EPERM}}
	if c.ABI >= abiUnixSocket {
		families = append(families, unix.AF_UNIX)
	} else {
		// One end of a datagram pair could still send to any named socket.
		const typeMask = 0xf
		rules = append(rules, rule{
			call: unix.SYS_SOCKETPAIR, arg: 1, ignore: ^uint32(typeMask), only: true,
			values: []uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}, errno: unix.EACCES,
		})
	}
	if c.ABI < abiTruncate {
		rules = append(rules, refuse(unix.SYS_TRUNCATE, unix.EACCES))
	}
	if c.ABI < abiScopes {
		const everyone = ^uint32(0)
		rules = append(rules, rule{call: unix.SYS_KILL, values: []uint32{everyone, uint32(os.Getppid())}, errno: unix.EPERM})
	}
	return append(rules, rule{call: unix.SYS_SOCKET, only: true, values: families, errno: unix.EACCES})
}
