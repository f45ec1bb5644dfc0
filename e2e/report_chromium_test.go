//go:build unix

package e2e

import (
	"bufio"
	"context"
	"encoding/json"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A browser is headless Chromium with one tab. It is driven by the DevTools
// protocol over a pair of pipes, on which each message ends in a zero byte.
type browser struct {
	commands, pipe *os.File
	replies        *bufio.Reader
	session        string
	lastID         int
	loaded         bool
	// What the present page has done.
	requests, complaints []string
}

type object = map[string]any

func openBrowser(t *testing.T) *browser {
	program, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on the PATH")
	}
	// Not t.TempDir, which fails a test if the browser's helpers write on as they die.
	profile, err := os.MkdirTemp("", "perturb-chromium-")
	if err != nil {
		t.Fatal(err)
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND", "--disable-dev-shm-usage", "--hide-scrollbars", "--remote-debugging-pipe", "--user-data-dir=" + profile,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // It refuses to start as root otherwise.
	}
	theirCommands, commands, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	replies, theirReplies, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	chromium := exec.CommandContext(ctx, program, args...)
	chromium.ExtraFiles, chromium.SysProcAttr = []*os.File{theirCommands, theirReplies}, &syscall.SysProcAttr{Setpgid: true}
	chromium.Cancel = func() error { return syscall.Kill(-chromium.Process.Pid, syscall.SIGKILL) }
	t.Cleanup(func() {
		cancel()
		_ = chromium.Wait()
		commands.Close()
		replies.Close()
		os.RemoveAll(profile)
	})
	if err := chromium.Start(); err != nil {
		t.Fatal(err)
	}
	theirCommands.Close()
	theirReplies.Close()

	b := &browser{commands: commands, pipe: replies, replies: bufio.NewReader(replies)}
	tab := b.call(t, "Target.createTarget", object{"url": "about:blank"})
	b.session = b.call(t, "Target.attachToTarget", object{"targetId": tab["targetId"], "flatten": true})["sessionId"].(string)
	for _, domain := range []string{"Page", "Network", "Log", "Runtime"} {
		b.call(t, domain+".enable", object{})
	}
	return b
}

// receive takes note of the next message, and returns it if it is the awaited reply.
func (b *browser) receive(t *testing.T) (result object) {
	t.Helper()
	_ = b.pipe.SetReadDeadline(time.Now().Add(patience)) // A pipe has deadlines.
	text, err := b.replies.ReadBytes(0)
	if err != nil {
		t.Fatalf("the browser is silent: %v", err)
	}
	var message struct {
		ID            int
		Method        string
		Result, Error object
		Params        json.RawMessage
	}
	if err := json.Unmarshal(text[:len(text)-1], &message); err != nil || message.Error != nil {
		t.Fatalf("the browser said %s: %v", text, err)
	}
	var event struct{ Request, Frame struct{ URL string } }
	_ = json.Unmarshal(message.Params, &event) // Most events have neither.
	switch message.Method {
	case "Page.frameNavigated":
		b.loaded = false
	case "Page.loadEventFired":
		b.loaded = true
	case "Network.requestWillBeSent":
		if !strings.HasPrefix(event.Request.URL, "data:") {
			b.requests = append(b.requests, event.Request.URL)
		}
	case "Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown":
		b.complaints = append(b.complaints, string(message.Params))
	}
	if message.ID != b.lastID {
		return nil
	}
	return message.Result
}

func (b *browser) call(t *testing.T, method string, params object) (result object) {
	t.Helper()
	b.lastID++
	command := object{"id": b.lastID, "method": method, "params": params}
	if b.session != "" {
		command["sessionId"] = b.session
	}
	text, err := json.Marshal(command)
	if err == nil {
		_, err = b.commands.Write(append(text, 0))
	}
	if err != nil {
		t.Fatal(err)
	}
	for result == nil {
		result = b.receive(t)
	}
	return result
}

func (b *browser) evaluate(t *testing.T, script string) string {
	t.Helper()
	result := b.call(t, "Runtime.evaluate", object{"expression": script, "returnByValue": true})
	text, is := result["result"].(object)["value"].(string)
	if !is {
		t.Fatalf("a script gave %v", result)
	}
	return text
}

// open loads a local file, and returns its address.
func (b *browser) open(t *testing.T, path string) string {
	t.Helper()
	address := (&url.URL{Scheme: "file", Path: path}).String()
	b.requests, b.complaints = nil, nil
	b.call(t, "Page.navigate", object{"url": address})
	for b.evaluate(t, "location.href") != address || !b.loaded {
		if !b.loaded {
			b.receive(t)
		}
	}
	return address
}
