package line

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"go.bug.st/serial"
)

// MaxLineBytes is the longest line that a device may send.
const MaxLineBytes = 1 << 20

var errSilent = errors.New("the device is silent")

// port is an open connection. A goroutine does the reading, since sockets and
// serial ports have no kind of deadline in common.
type port struct {
	device  io.ReadWriteCloser
	chunks  chan []byte
	failure error // Why chunks is closed.
	unread  []byte
}

func (c *Config) open(ctx context.Context) (*port, error) {
	p := &port{chunks: make(chan []byte, 16)}
	var err error
	if c.TCP != "" {
		dialer := net.Dialer{Timeout: max(c.Timeout, time.Second)}
		p.device, err = dialer.DialContext(ctx, "tcp", c.TCP)
	} else {
		parities := map[string]serial.Parity{"even": serial.EvenParity, "odd": serial.OddParity}
		mode := &serial.Mode{BaudRate: c.Baud, DataBits: c.DataBits, Parity: parities[c.Parity]}
		if c.StopBits == 2 {
			mode.StopBits = serial.TwoStopBits
		}
		p.device, err = serial.Open(c.Serial, mode)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", c.TCP+c.Serial, err)
	}
	go p.pump()
	return p, nil
}

func (p *port) pump() {
	defer close(p.chunks)
	for buffer := make([]byte, 4096); p.failure == nil; {
		var n int
		if n, p.failure = p.device.Read(buffer); n > 0 {
			p.chunks <- bytes.Clone(buffer[:n])
		}
	}
}

func (p *port) write(text string, timeout time.Duration) error {
	if socket, ok := p.device.(net.Conn); ok {
		_ = socket.SetWriteDeadline(time.Now().Add(timeout)) // The write reports a closed socket.
	}
	_, err := io.WriteString(p.device, text)
	return err
}

// readLine returns the next line without its ending, or errSilent once the
// deadline has passed and all that came in time is read.
func (p *port) readLine(end string, deadline time.Time) (string, error) {
	for {
		if text, rest, found := bytes.Cut(p.unread, []byte(end)); found {
			p.unread = rest
			return string(text), nil
		}
		if len(p.unread) > MaxLineBytes {
			return "", fmt.Errorf("a line is longer than the limit of %d MiB", MaxLineBytes>>20)
		}
		chunk, err := p.receive(deadline)
		if err != nil {
			return "", err
		}
		p.unread = append(p.unread, chunk...)
	}
}

func (p *port) receive(deadline time.Time) (chunk []byte, _ error) {
	var open bool
	select {
	case chunk, open = <-p.chunks:
	default:
		left := time.Until(deadline)
		if left <= 0 {
			return nil, errSilent
		}
		select {
		case chunk, open = <-p.chunks:
		case <-time.After(left):
			// Whatever made this timer late held up the pump too, and a reply
			// that came in time may be waiting for it.
			select {
			case chunk, open = <-p.chunks:
			case <-time.After(min(time.Since(deadline), left)):
				return nil, errSilent
			}
		}
	}
	if !open {
		return nil, fmt.Errorf("the connection was lost (%v)", p.failure) //nolint:errorlint // An io.EOF would pass for a clean end.
	}
	return chunk, nil
}

func (p *port) close(abandon bool) {
	if socket, ok := p.device.(*net.TCPConn); ok && abandon {
		_ = socket.SetLinger(0) // A command still queued must not arrive after the next connection's.
	}
	_ = p.device.Close() // Nothing is left to lose.
	for range p.chunks {
	}
}

// Device returns one name for all the ways to spell the same address or port.
func (c *Config) Device(ctx context.Context) string {
	if c.Serial != "" {
		if target, err := filepath.EvalSymlinks(c.Serial); err == nil {
			if target, err = filepath.Abs(target); err == nil {
				return target
			}
		}
		if runtime.GOOS == "windows" {
			return strings.ToUpper(strings.TrimPrefix(c.Serial, `\\.\`))
		}
		return c.Serial
	}
	host, service, _ := net.SplitHostPort(c.TCP)
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip4", host)
	if err == nil {
		host = slices.MinFunc(addresses, netip.Addr.Compare).Unmap().String()
	}
	return net.JoinHostPort(strings.ToLower(host), strings.TrimLeft(service, "0"))
}
