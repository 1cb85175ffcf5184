package parallel

// Allowance is the number of workers that a fit was given, which its summary may use too.
// A public type embeds it under an unexported alias, so users see nothing of it.
type Allowance struct{ workers int }

func (a *Allowance) allowance() *Allowance { return a }

// Allowed is a pointer to a struct that embeds an [Allowance].
type Allowed interface{ allowance() *Allowance }

// Allow gives a as many workers as p has.
func Allow(a Allowed, p *Pool) { a.allowance().workers = cap(p.idle) + 1 }

// Spend clears a's allowance, and returns a pool of that many workers, or of one. The caller drains it.
func Spend(a Allowed) *Pool {
	workers := a.allowance().workers
	a.allowance().workers = 0
	return NewPool(max(workers, 1))
}
