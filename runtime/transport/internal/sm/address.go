// Package sm is the shared-memory transport: the address by which ranks know that
// they share a kernel, the device, and the rings that carry messages.
package sm

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/fnv"
	"io/fs"
	"strconv"
	"strings"
)

const (
	// defaultIPCNamespace is the inode of the kernel's initial IPC namespace.
	defaultIPCNamespace = 0xEFFFFFFF

	namespaceFlag = 1 << 63
)

// Address says which processes can share memory: those whose addresses are equal.
type Address struct {
	// ID identifies the running kernel. Bit 63 is set outside the default IPC namespace.
	ID uint64
	// Namespace is the IPC namespace if bit 63 of ID is set, and otherwise 0.
	Namespace uint64
}

// NewAddress returns the address of a process in an IPC namespace of a system.
func NewAddress(system, ipcNamespace uint64) Address {
	if ipcNamespace == defaultIPCNamespace {
		return Address{ID: system &^ namespaceFlag}
	}
	return Address{ID: system | namespaceFlag, Namespace: ipcNamespace}
}

// ReadAddress returns the address of the process whose /proc is under root.
func ReadAddress(root fs.FS, hostName string) Address {
	return NewAddress(systemID(root, hostName), namespace(root, "ipc", defaultIPCNamespace))
}

// UserNamespace returns the inode of the process's user namespace, or 0 if it is unknown.
func UserNamespace(root fs.FS) uint64 { return namespace(root, "user", 0) }

// System returns the part of the address that identifies the kernel.
func (a Address) System() uint64 { return a.ID &^ namespaceFlag }

// IPCNamespace returns the inode of the IPC namespace.
func (a Address) IPCNamespace() uint64 {
	if a.ID&namespaceFlag == 0 {
		return defaultIPCNamespace
	}
	return a.Namespace
}

func (a Address) String() string {
	return fmt.Sprintf("system %#x, IPC namespace %d", a.System(), a.IPCNamespace())
}

// MarshalBinary packs the address into 8 bytes, or 16 outside the default namespace.
func (a Address) MarshalBinary() ([]byte, error) {
	b := binary.LittleEndian.AppendUint64(nil, a.ID)
	if a.ID&namespaceFlag != 0 {
		b = binary.LittleEndian.AppendUint64(b, a.Namespace)
	}
	return b, nil
}

// UnmarshalBinary reads a packed address, whose length must agree with its flag.
func (a *Address) UnmarshalBinary(b []byte) error {
	want := 8
	if len(b) >= 8 && binary.LittleEndian.Uint64(b)&namespaceFlag != 0 {
		want = 16
	}
	if len(b) != want {
		return fmt.Errorf("the shared-memory address has %d bytes, and needs %d", len(b), want)
	}
	*a = Address{ID: binary.LittleEndian.Uint64(b)}
	if want == 16 {
		a.Namespace = binary.LittleEndian.Uint64(b[8:])
	}
	return nil
}

// MarshalText gives the packed address in hexadecimal, as it travels between processes.
func (a Address) MarshalText() ([]byte, error) {
	b, err := a.MarshalBinary()
	return hex.AppendEncode(nil, b), err
}

// UnmarshalText is the inverse of MarshalText.
func (a *Address) UnmarshalText(text []byte) error {
	b, err := hex.AppendDecode(nil, text)
	if err != nil {
		return fmt.Errorf("the shared-memory address: %w", err)
	}
	return a.UnmarshalBinary(b)
}

// systemID folds the boot id, or where there is none hashes what identifies the machine.
func systemID(root fs.FS, hostName string) uint64 {
	if text, err := fs.ReadFile(root, "proc/sys/kernel/random/boot_id"); err == nil {
		if id, ok := foldBootID(string(text)); ok {
			return id
		}
	}
	machine, _ := fs.ReadFile(root, "etc/machine-id") // without one, the name must do
	h := fnv.New64a()
	h.Write(machine)
	h.Write([]byte(hostName))
	return h.Sum64() &^ namespaceFlag
}

// foldBootID XORs the halves of a boot id as UCX does, and clears bit 63.
func foldBootID(text string) (id uint64, ok bool) {
	text = strings.TrimSpace(text)
	if len(text) != 36 {
		return 0, false
	}
	var b [16]byte
	digits := text[:8] + text[9:13] + text[14:18] + text[19:23] + text[24:]
	if _, err := hex.Decode(b[:], []byte(digits)); err != nil {
		return 0, false
	}
	be := binary.BigEndian
	low := uint64(be.Uint32(b[:])) | uint64(be.Uint16(b[4:]))<<32 | uint64(be.Uint16(b[6:]))<<48
	high := uint64(be.Uint16(b[8:])) | binary.LittleEndian.Uint64(b[8:])&^0xffff
	return (low ^ high) &^ namespaceFlag, true
}

// namespace reads a link such as "ipc:[4026531839]".
func namespace(root fs.FS, kind string, unknown uint64) uint64 {
	link, err := fs.ReadLink(root, "proc/self/ns/"+kind)
	if err != nil {
		return unknown
	}
	inode, err := strconv.ParseUint(strings.Trim(strings.TrimPrefix(link, kind), ":[]"), 10, 64)
	if err != nil {
		return unknown
	}
	return inode
}
