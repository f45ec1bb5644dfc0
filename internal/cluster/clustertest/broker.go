// Package clustertest is what the cluster's tests and benchmark share: a real
// nats-server inside the process, on loopback only, and a world whose results
// are as large as asked. No command imports it.
package clustertest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	loopback = "127.0.0.1"
	patience = 2 * time.Minute

	lowestPort, portCount = 20000, 12000
)

// Broker is one server, which can be stopped and started again at its address.
type Broker struct {
	URL string

	options *server.Options
	server  *server.Server
}

// firstPort and portsTried hand out ports in turn.
var (
	firstPort  = rand.IntN(portCount)
	portsTried atomic.Int64
)

// freePort returns a port below those that systems hand out by themselves, so
// that nothing takes it while its server is down.
func freePort() int {
	for {
		port := lowestPort + (firstPort+int(portsTried.Add(1)))%portCount
		if listener, err := net.Listen("tcp", fmt.Sprint(loopback, ":", port)); err == nil {
			listener.Close()
			return port
		}
	}
}

// Start starts a server with the given options, whatever addresses they name.
func Start(options *server.Options) (*Broker, error) {
	options.Host, options.Port, options.NoSigs, options.NoLog = loopback, freePort(), true, true
	options.HTTPPort, options.HTTPSPort, options.Cluster.Host = 0, 0, loopback
	b := &Broker{URL: fmt.Sprint("nats://", loopback, ":", options.Port), options: options}
	return b, b.Restart()
}

// JetStream returns the options of `nats-server -js` with its store in dir.
func JetStream(dir string) *server.Options { return &server.Options{JetStream: true, StoreDir: dir} }

// StartCluster starts a server for each directory, and waits for their election.
func StartCluster(dirs ...string) ([]*Broker, error) {
	var ports []int
	var routes []string
	for range dirs {
		ports = append(ports, freePort())
		routes = append(routes, fmt.Sprint("nats://", loopback, ":", ports[len(ports)-1]))
	}
	var brokers []*Broker
	for i, dir := range dirs {
		options := JetStream(dir)
		options.ServerName, options.Routes = fmt.Sprint("server", i), server.RoutesFromStr(strings.Join(routes, ","))
		options.Cluster = server.ClusterOpts{Name: "test", Port: ports[i]}
		b, err := Start(options)
		if err != nil {
			return brokers, err
		}
		brokers = append(brokers, b)
	}
	knowsAll := func(b *Broker) bool { return len(b.server.JetStreamClusterPeers()) == len(dirs) }
	for began := time.Now(); !slices.ContainsFunc(brokers, knowsAll); time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > patience {
			return brokers, errors.New("the servers elected no leader")
		}
	}
	return brokers, nil
}

// Restart starts the server again, on what it had stored.
func (b *Broker) Restart() (err error) {
	b.Stop()
	if b.server, err = server.NewServer(b.options.Clone()); err != nil {
		return err
	}
	if b.server.Start(); !b.server.ReadyForConnections(patience) {
		return fmt.Errorf("the server at %s did not start", b.URL)
	}
	return nil
}

// Stop stops the server, if it is running.
func (b *Broker) Stop() {
	if b.server != nil {
		b.server.Shutdown()
		b.server.WaitForShutdown()
	}
}

// Streams describes the streams that the server holds, object stores included.
func (b *Broker) Streams() []server.StreamDetail {
	var streams []server.StreamDetail
	if info, err := b.server.Jsz(&server.JSzOptions{Accounts: true, Streams: true, Config: true, Consumer: true}); err == nil {
		for _, account := range info.AccountDetails {
			streams = append(streams, account.Streams...)
		}
	}
	return streams
}
