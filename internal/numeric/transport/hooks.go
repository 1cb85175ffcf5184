package transport

// Join returns the mixture.Component that draws θ from scales, a mixture.Component, and
// the effects through m. Split undoes that for a mixture.Mixture whose components share one
// map, and returns a nil map for any other. Package mixture sets both, so that it need
// not export its conditional components.
var (
	Join  func(m *Map, scales any) any
	Split func(mixture any) (m *Map, scales any)
)
