// Package certs makes the certificates for mutual TLS between an orchestrator
// and its daemons.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io/fs"
	"net"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/perturb/perturb/transport"
)

// Lifetime is how long the certificates are valid.
const Lifetime = 5 * 365 * 24 * time.Hour

var (
	loopback = []string{"localhost", "127.0.0.1", "::1"}
	hostName = regexp.MustCompile(`^(\*\.)?[\w-]+(\.[\w-]+)*$`)
)

// Write makes a new authority, and with it a server's and a client's certificate.
// The server's is valid for hosts, or else this machine's name, and for loopback;
// Write returns them all. The authority's key is not kept, so nobody can add a
// certificate later. If dir holds any of the files, it writes none.
func Write(dir string, hosts []string) ([]string, error) {
	if own, err := os.Hostname(); len(hosts) == 0 && err == nil && hostName.MatchString(own) {
		hosts = []string{own}
	}
	authority := template(transport.AuthorityRole)
	authority.IsCA, authority.MaxPathLenZero, authority.KeyUsage = true, true, x509.KeyUsageCertSign
	server, client := template(transport.ServerRole, x509.ExtKeyUsageServerAuth), template(transport.ClientRole, x509.ExtKeyUsageClientAuth)
	var names []string
	for _, host := range slices.Concat(hosts, loopback) {
		switch ip := net.ParseIP(host); {
		case slices.Contains(names, host):
			continue
		case ip != nil && !ip.IsUnspecified():
			server.IPAddresses = append(server.IPAddresses, ip)
		case ip == nil && hostName.MatchString(host):
			server.DNSNames = append(server.DNSNames, host)
		default:
			return nil, transport.Errorf(transport.ErrInvalid, "--host is %q, want the name or IP address that clients will dial, without a port", host)
		}
		names = append(names, host)
	}

	var files []file
	var signer *ecdsa.PrivateKey
	for _, holder := range []struct {
		role        string
		certificate *x509.Certificate
	}{{transport.AuthorityRole, authority}, {transport.ServerRole, server}, {transport.ClientRole, client}} {
		// P-256 is what every gRPC library takes; some refuse Ed25519.
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return nil, err
		}
		certificatePath, keyPath := transport.CertificateFiles(dir, holder.role)
		if holder.certificate == authority {
			signer = key
		} else {
			encoded, err := x509.MarshalPKCS8PrivateKey(key)
			if err != nil {
				return nil, err
			}
			files = append(files, file{keyPath, 0o600, pem.Block{Type: "PRIVATE KEY", Bytes: encoded}})
		}
		signed, err := x509.CreateCertificate(rand.Reader, holder.certificate, authority, &key.PublicKey, signer)
		if err != nil {
			return nil, err
		}
		// Parsed, the authority has the key identifier that the others refer to it by.
		if holder.certificate == authority {
			if authority, err = x509.ParseCertificate(signed); err != nil {
				return nil, err
			}
		}
		files = append(files, file{certificatePath, 0o644, pem.Block{Type: "CERTIFICATE", Bytes: signed}})
	}
	return names, writeAll(dir, files)
}

func template(role string, usage ...x509.ExtKeyUsage) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject:   pkix.Name{CommonName: "perturb " + role},
		NotBefore: now.Add(-48 * time.Hour), // The clock of a lab's computer may be a time zone behind.
		NotAfter:  now.Add(Lifetime),
		KeyUsage:  x509.KeyUsageDigitalSignature, ExtKeyUsage: usage, BasicConstraintsValid: true,
	}
}

type file struct {
	path  string
	mode  fs.FileMode
	block pem.Block
}

// writeAll creates every file, or none.
func writeAll(dir string, files []file) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return transport.Errorf(transport.ErrInvalid, "%w", err)
	}
	for i, f := range files {
		out, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.mode)
		created := files[:i]
		if err == nil {
			created, err = files[:i+1], errors.Join(pem.Encode(out, &f.block), out.Close())
		} else if errors.Is(err, fs.ErrExist) {
			err = transport.Errorf(transport.ErrInvalid, "%s exists, and is never overwritten; give a new directory", f.path)
		}
		if err != nil {
			for _, f := range created {
				err = errors.Join(err, os.Remove(f.path))
			}
			return err
		}
	}
	return nil
}
