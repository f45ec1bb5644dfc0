package transport

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

// socket reads and writes without telling Go's scheduler. An ordinary system call
// first wakes the runtime's monitor thread, in case it should block. Ours never
// do, and in an exchange of small messages that waking is a quarter of the time.
type socket struct {
	net.Conn
	raw syscall.RawConn
}

func newSocket(conn *net.TCPConn) (net.Conn, error) {
	raw, err := conn.SyscallConn()
	return &socket{conn, raw}, err
}

// transfer makes one read or write, through await, which waits for the socket to
// be ready whenever the function that it is given returns false.
func transfer(await func(func(fd uintptr) bool) error, name string, call uintptr, data []byte) (int, error) {
	var moved uintptr
	var errno syscall.Errno
	err := await(func(fd uintptr) bool {
		for errno = syscall.EINTR; errno == syscall.EINTR; {
			moved, _, errno = syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)))
		}
		return errno != syscall.EAGAIN
	})
	switch {
	case err != nil:
		return 0, err
	case errno != 0:
		return 0, os.NewSyscallError(name, errno)
	}
	return int(moved), nil
}

func (s *socket) Read(data []byte) (int, error) {
	n, err := transfer(s.raw.Read, "read", syscall.SYS_READ, data)
	if n == 0 && err == nil && len(data) > 0 {
		err = io.EOF
	}
	return n, err
}

func (s *socket) Write(data []byte) (written int, err error) {
	for n := 0; written < len(data) && err == nil; written += n {
		n, err = transfer(s.raw.Write, "write", syscall.SYS_WRITE, data[written:])
	}
	return written, err
}
