package shoulders

import "github.com/boostvi/boostvi/internal/infer/step"

// DescribeSeed is describeSeed for the stepper's target.
func DescribeSeed(st *step.Stepper, seed Seed) (Found, error) {
	return (&scanner{stepper: st, t: st.Target}).describeSeed(seed)
}
