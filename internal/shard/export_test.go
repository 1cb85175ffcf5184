package shard

import "math/rand/v2"

// WithNoise adds a standard normal to each log likelihood in a pass's result.
func WithNoise(encoded []byte, s string, rng *rand.Rand) []byte {
	var r result
	if stage(s) != summing || decode(encoded, &r) != nil {
		return encoded
	}
	for k := range r.Sums {
		r.Sums[k].add(rng.NormFloat64())
	}
	encoded, _ = encode(&r)
	return encoded
}
