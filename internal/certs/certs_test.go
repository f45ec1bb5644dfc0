package certs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/perturb/perturb/transport"
)

func newDir(t *testing.T, hosts ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "certs")
	if _, err := Write(dir, hosts); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestOnlyTheDirectorysClientIsServed(t *testing.T) {
	dir := newDir(t, "lab-pc")
	server, err := transport.Listen(transport.ListenOptions{Address: "127.0.0.1:0", TLS: dir})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- server.Serve(ctx) }()
	defer func() {
		stop()
		if err := <-served; err != nil {
			t.Error(err)
		}
	}()

	authority := x509.NewCertPool()
	if pem, err := os.ReadFile(filepath.Join(dir, "ca.pem")); err != nil || !authority.AppendCertsFromPEM(pem) {
		t.Fatal("no authority:", err)
	}
	// Each client trusts the server, so a refusal is the server's.
	holding := func(dir, role, serverName string) credentials.TransportCredentials {
		var certificate tls.Certificate
		if dir != "" {
			if certificate, err = tls.LoadX509KeyPair(transport.CertificateFiles(dir, role)); err != nil {
				t.Fatal(err)
			}
		}
		return credentials.NewTLS(&tls.Config{RootCAs: authority, ServerName: serverName,
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &certificate, nil }})
	}
	for _, c := range []struct {
		name     string
		security credentials.TransportCredentials
		served   bool
	}{
		{"its own client", holding(dir, transport.ClientRole, ""), true},
		{"by the given host name", holding(dir, transport.ClientRole, "lab-pc"), true},
		{"by another host name", holding(dir, transport.ClientRole, "other-pc"), false},
		{"no certificate", holding("", "", ""), false},
		{"another authority's", holding(newDir(t), transport.ClientRole, ""), false},
		{"the server's certificate", holding(dir, transport.ServerRole, ""), false},
		{"no TLS", insecure.NewCredentials(), false},
	} {
		conn, err := grpc.NewClient("passthrough:///"+server.Address(), grpc.WithTransportCredentials(c.security), grpc.WithNoProxy())
		if err != nil {
			t.Fatal(err)
		}
		_, err = grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
		if conn.Close(); (err == nil) != c.served {
			t.Errorf("%s: got %v, want to be served: %t", c.name, err, c.served)
		}
	}
}

func TestListeningBeyondLoopbackNeedsTLS(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0"} {
		_, err := transport.Listen(transport.ListenOptions{Address: address})
		if !errors.Is(err, transport.ErrInvalid) || !strings.Contains(err.Error(), "orchestrator certs") {
			t.Errorf("listening on %s gives %v, want a refusal that names the fix", address, err)
		}
	}
}

func TestKeysArePrivate(t *testing.T) {
	keys, _ := filepath.Glob(filepath.Join(newDir(t), "*-key.pem"))
	if len(keys) != 2 {
		t.Fatalf("the keys are %v, want the server's and the client's", keys)
	}
	for _, key := range keys {
		if info, err := os.Stat(key); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
			t.Errorf("%s has %v, %v, want the mode 0600", key, info, err)
		}
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	dir := t.TempDir()
	precious := filepath.Join(dir, "client.pem")
	if err := os.WriteFile(precious, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Write(dir, nil)
	content, _ := os.ReadFile(precious)
	if entries, _ := os.ReadDir(dir); !errors.Is(err, transport.ErrInvalid) || string(content) != "mine" || len(entries) != 1 {
		t.Errorf("got %v, and the directory holds %v with %q; want a refusal and no change", err, entries, content)
	}
}

func TestHostsAreChecked(t *testing.T) {
	for _, host := range []string{"lab-pc:7001", "0.0.0.0", "", "two words"} {
		if _, err := Write(t.TempDir(), []string{host}); !errors.Is(err, transport.ErrInvalid) {
			t.Errorf("the host %q gives %v, want a refusal", host, err)
		}
	}
}
