//go:build !linux

package cores

// Share does nothing outside Linux.
func Share(...int) (release func()) { return func() {} }

// Follow does nothing outside Linux.
func Follow() {}
