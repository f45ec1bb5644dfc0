//go:build !linux

package cores

// Share does nothing outside Linux.
func Share(...int) (release func()) { return func() {} }

// Try does nothing outside Linux.
func Try(func() int64, []int, []int) (release func()) { return func() {} }

// Follow does nothing outside Linux.
func Follow() {}
