package transport

import (
	"context"
	"net"
)

func dialSocket(ctx context.Context, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return newSocket(conn.(*net.TCPConn))
}

type socketListener struct{ *net.TCPListener }

func (l socketListener) Accept() (net.Conn, error) {
	conn, err := l.AcceptTCP()
	if err != nil {
		return nil, err
	}
	return newSocket(conn)
}
