package psis

import "math"

// fitPareto estimates the shape and scale of a generalised Pareto distribution
// from ascending values in [0, 1], by the empirical Bayes method of Zhang and
// Stephens, with the shape drawn weakly towards 0.5. sigma is not positive if
// the values admit no fit.
func fitPareto(x []float64) (k, sigma float64) {
	n := float64(len(x))
	quartile := x[int(n/4+0.5)-1]
	if quartile < 1e-300 {
		return math.Inf(1), 0
	}
	grid := 30 + int(math.Sqrt(n))
	best, total, moment := math.Inf(-1), 0.0, 0.0
	for j := range grid {
		theta := 1/x[len(x)-1] + (1-math.Sqrt(float64(grid)/(float64(j)+0.5)))/(3*quartile)
		k := sumLog1m(theta, x) / n
		profile := n * (math.Log(-theta/k) - k - 1)
		if math.IsNaN(profile) || math.IsInf(profile, 0) {
			continue
		}
		if profile > best {
			shrink := math.Exp(best - profile)
			best, total, moment = profile, total*shrink, moment*shrink
		}
		w := math.Exp(profile - best)
		total += w
		moment += w * theta
	}
	theta := moment / total
	k = sumLog1m(theta, x) / n
	return (n*k + 10*0.5) / (n + 10), -k / theta
}

// sumLog1m returns Σ log(1 - theta·x[i]). It takes one logarithm for a product of
// many factors, wherever that product stays in range.
func sumLog1m(theta float64, x []float64) (total float64) {
	const block = 64
	for len(x) > 0 {
		part := x[:min(block, len(x))]
		x = x[len(part):]
		a, b, c, d := 1.0, 1.0, 1.0, 1.0
		rest := part
		for ; len(rest) >= 4; rest = rest[4:] {
			a *= 1 - theta*rest[0]
			b *= 1 - theta*rest[1]
			c *= 1 - theta*rest[2]
			d *= 1 - theta*rest[3]
		}
		for _, v := range rest {
			a *= 1 - theta*v
		}
		if product := a * b * (c * d); product > 1e-300 && product < 1e300 && math.Abs(product-1) > 1e-4 {
			total += math.Log(product)
			continue
		}
		for _, v := range part {
			total += math.Log1p(-theta * v)
		}
	}
	return total
}
