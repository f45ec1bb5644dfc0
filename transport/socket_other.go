//go:build !linux

package transport

import "net"

func newSocket(conn *net.TCPConn) (net.Conn, error) { return conn, nil }
