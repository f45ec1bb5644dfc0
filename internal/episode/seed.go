package episode

// Role is whose randomness a seed is for.
type Role uint64

// The roles. A lesson belongs to a round, and takes episode 0.
const (
	EnvironmentRole Role = iota + 1
	AgentRole
	LessonRole
)

// Seed returns the seed of one role in one episode. Each part is mixed in by a
// step of SplitMix64, so neighbouring inputs give unrelated seeds. Stored runs are
// repeated and resumed by this formula: it must never change.
func Seed(seed uint64, round, episode int, role Role) uint64 {
	return mix(mix(mix(mix(seed)^uint64(round))^uint64(episode)) ^ uint64(role))
}

func mix(z uint64) uint64 {
	z += 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
