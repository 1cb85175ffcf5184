package step

import "math"

// Refine takes one joint step on all components and weights, the latter by
// w ← w·exp(rate·(E_k[f] - ELBO)) for f = log p - log q. It also returns the
// average of m, whose Mean is its ELBO.
func (st *Stepper) Refine(m Mix, stride Stride) (Mix, Average, error) {
	moved, averages, err := st.Step(m.Components, Objective{Reference: m.Density}, stride)
	if err != nil {
		return m, Average{}, err
	}
	whole := Pooled(m.Weights, averages)
	weights := make([]float64, len(averages))
	for k, s := range averages {
		weights[k] = m.Weights[k]
		if change := min(max(stride.Rate*(s.Mean-whole.Mean), -1), 1); !math.IsNaN(change) {
			weights[k] *= math.Exp(change)
		}
	}
	return NewMix(st.Target.Backend, weights, moved), whole, nil
}

// Pooled returns a mixture's average from those of its components.
func Pooled(weights []float64, averages []Average) Average {
	var whole Average
	squares := 0.0
	for k, s := range averages {
		whole.Mean += weights[k] * s.Mean
		whole.Valid += weights[k] * s.Valid
		squares += weights[k] * weights[k]
	}
	for k, s := range averages {
		whole.Variance += weights[k] * (s.Variance + (s.Mean-whole.Mean)*(s.Mean-whole.Mean))
	}
	whole.Independent = int(float64(averages[0].Independent) / squares)
	return whole
}

// Exact reports whether an average of log p - log q leaves nothing worth a step.
func (st *Stepper) Exact(s Average) bool {
	return s.Variance/2 < max(st.exact, 1e-4) && s.Valid == 1
}

// Near reports whether an average of log p - log q shows the KL divergence to be under half
// the tolerance, which is five times that of an exact fit.
func (st *Stepper) Near(s Average) bool { return s.Variance/2 < 2.5*st.exact && s.Valid == 1 }

// Polish averages away the noise that full-sized steps leave, with up to the given
// number of ever smaller ones. On an error it returns the mixture so far.
func (st *Stepper) Polish(m Mix, steps int) (Mix, error) {
	// The rate is scale/(i + delay). A long polish starts faster, and makes up for fewer draws
	// with its many steps.
	const long = 48
	draws, scale, delay := 2, 2.0, 6.0
	if steps >= long {
		draws, scale, delay = 1, 4, 10
	}
	if st.batchRows > 0 {
		// The noise comes from the rows, which all the draws of a step share.
		draws = 1
	}
	for i := range steps {
		next, average, err := st.Refine(m, Stride{Rate: scale / (float64(i) + delay), Draws: draws})
		if err != nil {
			return m, err
		}
		if m = next; st.Exact(average) {
			break
		}
	}
	return m, nil
}
