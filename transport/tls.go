package transport

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
)

// The holders of certificates in a TLS directory.
const (
	AuthorityRole = "ca"
	ServerRole    = "server"
	ClientRole    = "client"
)

// CertificateFiles returns where a TLS directory keeps a role's certificate and key.
func CertificateFiles(dir, role string) (certificate, key string) {
	return filepath.Join(dir, role+".pem"), filepath.Join(dir, role+"-key.pem")
}

// loadTLS returns the configuration for mutual TLS in which only the
// directory's own authority is trusted.
func loadTLS(dir, role string) (*tls.Config, error) {
	certificate, err := tls.LoadX509KeyPair(CertificateFiles(dir, role))
	if err != nil {
		return nil, Errorf(ErrInvalid, "the %s certificate in %s: %w", role, dir, err)
	}
	authorityFile, _ := CertificateFiles(dir, AuthorityRole)
	pem, err := os.ReadFile(authorityFile)
	if err != nil {
		return nil, Errorf(ErrInvalid, "the authority's certificate: %w", err)
	}
	authority := x509.NewCertPool()
	if !authority.AppendCertsFromPEM(pem) {
		return nil, Errorf(ErrInvalid, "%s holds no certificate", authorityFile)
	}
	return &tls.Config{
		Certificates: []tls.Certificate{certificate},
		RootCAs:      authority,
		ClientCAs:    authority,
		ClientAuth:   tls.RequireAndVerifyClientCert,
		MinVersion:   tls.VersionTLS13,
	}, nil
}
