package boost

// boostUnjudged is the default algorithm for a fit that skips its verdict. It ends where
// that would first have the mixture judged.
func (b *booster) boostUnjudged() (stop StopReason, err error) {
	st := b.problem.Stepper
	if b.current.estimate.KL > 5*b.rule.tolerance {
		st.UseAllRows()
	}
	if !b.search.finished {
		err = b.searchModes()
	}
	for err == nil {
		switch p := b.position(); b.rule.next(b.history, p) {
		case growMixture:
			err = b.grow()
		case searchAgain:
			err = b.searchModes()
		case judgeFit:
			b.current.mix, err = st.Polish(b.current.mix, b.rule.polishSteps(p))
			return b.rule.stopUnjudged(p), err
		}
	}
	return "", err
}

// stopUnjudged names the reason for which a fit that seems done has stopped.
func (r stoppingRule) stopUnjudged(p position) StopReason {
	switch {
	case p.pending+p.shoulders == 0 && p.kl < r.tolerance:
		return Converged
	case p.size >= r.limit:
		return ComponentLimit
	}
	return Stalled
}
