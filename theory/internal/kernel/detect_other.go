//go:build !amd64

package kernel

// There is no assembly for this architecture, so nothing calls these.
var (
	vector         bool
	mixVector      func(*float64, int, float64, *float64, int, *float64, int, bool)
	productsVector func(*float64, int, *float64, int, *float64, int, int, bool)
	dotsVector     func(*float64, int, *float64, int, *float64, int)
	sparseVector   func(*float64, int, *float64, *float64, *int32, *int32, *float64, bool)
	softmaxVector  func(*float64, int, *float64, int, int)
	logVector      func(*float64, *float64, int)
)
