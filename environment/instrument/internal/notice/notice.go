// Package notice logs for code that must never wait on its log. Standard error
// blocks on a full pipe, after Ctrl-S, and while text is selected in a Windows
// console, and a device has to go safe all the same.
package notice

import (
	"context"
	"log/slog"
	"time"
)

// patience keeps lines in order, and ahead of an exit, while the log is flowing.
const patience = 100 * time.Millisecond

// Log is [slog.Log], but leaves a line that is held up to be written later.
func Log(level slog.Level, message string, args ...any) {
	written := make(chan struct{})
	go func() {
		slog.Log(context.Background(), level, message, args...)
		close(written)
	}()
	select {
	case <-written:
	case <-time.After(patience):
	}
}
