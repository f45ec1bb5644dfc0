package cli

import (
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/mem"

	"github.com/perturb/perturb/transport"
)

// gRPC's own pool has no size between 32 KiB and 1 MiB, and clears the whole
// megabyte for each message in that range, which is where our batches lie. It may
// be replaced only during initialisation.
func init() {
	var sizes []int
	for size := 256; size <= transport.MaxMessageBytes; size *= 2 {
		sizes = append(sizes, size)
	}
	experimental.SetDefaultBufferPool(mem.NewTieredBufferPool(sizes...))
}
