package docs_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/model/glm"
	"github.com/boostvi/boostvi/posterior"
	"github.com/boostvi/boostvi/regress"
)

var background = context.Background()

type experiment struct {
	name            string
	visitsA, salesA float64
	visitsB, salesB float64
}

func abTest(e experiment) (*model.Model, error) {
	b := model.New()
	rateA, rateB := b.Scalar("a", model.Beta(1, 1)), b.Scalar("b", model.Beta(1, 1))
	b.Observe("sales in a", e.salesA, model.Binomial(e.visitsA, rateA))
	b.Observe("sales in b", e.salesB, model.Binomial(e.visitsB, rateB))
	b.Derive("lift", rateB.Sub(rateA))
	return b.Build()
}

func Example_abTests() {
	ctx := background
	experiments := []experiment{{"banner", 2400, 120, 2380, 180}, {"button", 900, 40, 900, 40}}
	for f := range posterior.FitEach(ctx, slices.Values(experiments), abTest, nil) {
		if f.Err != nil || !f.Posterior.Verdict().Grade.Trustworthy() {
			fmt.Println(f.Input.name, "has no answer:", f.Err)
			continue
		}
		better, _ := f.Posterior.Draws().Expect(func(v []float64) float64 {
			if v[2] > 0 { // the lift
				return 1
			}
			return 0
		})
		fmt.Printf("%s: P(b is better) = %.1f\n", f.Input.name, better)
	}
	// Output:
	// banner: P(b is better) = 1.0
	// button: P(b is better) = 0.5
}

var offers = []string{"discount", "gift"}

// visits returns one day's made-up rows. A gift works on large baskets, and a discount on small ones.
func visits(day uint64) *regress.Table {
	const rows = 600
	rng := rand.New(rand.NewPCG(day, 1))
	offer, basket, bought := make([]string, rows), make([]float64, rows), make([]float64, rows)
	for i := range rows {
		offer[i], basket[i] = offers[i%2], 100*rng.Float64()
		logit := -1 + float64(i%2)*(basket[i]-50)/40
		bought[i] = math.Floor(1/(1+math.Exp(-logit)) + rng.Float64())
	}
	return must(regress.NewTable(regress.Labels("offer", offer), regress.Numbers("basket", basket), regress.Numbers("bought", bought)))
}

var spec = regress.Spec{Formula: "bought ~ offer*basket", Family: "bernoulli"}

// update adds one day's rows to the memory, which is nil at first, and publishes the fit.
func update(ctx context.Context, memory *regress.Memory, rows *regress.Table, path string) (*regress.Memory, error) {
	var m *regress.Model
	var err error
	if memory == nil {
		m, err = regress.New(spec, rows)
	} else {
		m, err = memory.Update(rows)
	}
	if err != nil {
		return nil, err
	}
	fit, err := m.Fit(ctx, nil)
	if err != nil {
		return nil, err
	}
	if conflicts := fit.Describe().Conflicts; !fit.Verdict().Grade.Trustworthy() || len(conflicts) > 0 {
		return nil, fmt.Errorf("not published: %s %q", fit.Verdict().Message, conflicts)
	}
	compact, err := fit.Compact(0)
	if err != nil {
		return nil, err
	}
	if memory, err = m.Remember(fit); err != nil {
		return nil, err
	}
	return memory, compact.SaveFile(path)
}

func Example_nightly() {
	dir := must(os.MkdirTemp("", "service"))
	defer os.RemoveAll(dir)
	ctx, path := background, filepath.Join(dir, "offers.json.gz")
	var stored []byte // in a file or a database
	for day := range uint64(3) {
		var memory *regress.Memory
		if stored != nil {
			must(0, json.Unmarshal(stored, &memory))
		}
		memory = must(update(ctx, memory, visits(day), path))
		stored = must(json.Marshal(memory))
		fmt.Println(memory.Rows(), "rows")
	}
	// Output:
	// 600 rows
	// 1200 rows
	// 1800 rows
}

type scorer struct {
	current atomic.Pointer[regress.Predictor]
}

// reload may be called while requests are being served.
func (s *scorer) reload(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	compact, err := posterior.LoadCompact(file)
	if err != nil {
		return err
	}
	p, err := regress.NewPredictor(compact, nil)
	if err == nil {
		s.current.Store(p)
	}
	return err
}

func (s *scorer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p := s.current.Load()
	var row regress.Row
	var prediction regress.Prediction
	err := p.ReadRow(&row, r.URL.Query().Get)
	if err == nil {
		prediction, err = p.Predict(row)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	fmt.Fprintf(w, "%.1f (%.1f to %.1f)\n", prediction.Mean, prediction.Lower, prediction.Upper)
}

// published returns a scorer of the first day's fit.
func published() *scorer {
	dir := must(os.MkdirTemp("", "service"))
	defer os.RemoveAll(dir)
	s, path := new(scorer), filepath.Join(dir, "offers.json.gz")
	must(update(background, nil, visits(0), path))
	must(0, s.reload(path))
	return s
}

func Example_scoring() {
	s := published()
	for _, query := range []string{"offer=gift&basket=90", "offer=gift&basket=large"} {
		response := httptest.NewRecorder()
		s.ServeHTTP(response, httptest.NewRequest("GET", "/?"+query, nil))
		fmt.Printf("%s: %d %s", query, response.Code, must(io.ReadAll(response.Body)))
	}
	// Output:
	// offer=gift&basket=90: 200 0.6 (0.5 to 0.6)
	// offer=gift&basket=large: 400 regress: column "basket": "large" is not a number
}

// choose returns the offer that is best under this request's draw from the posterior.
func choose(p *regress.Predictor, basket float64, request uint64) (best string, err error) {
	highest := math.Inf(-1)
	for _, offer := range offers {
		rate, err := p.Draw(regress.Row{Numbers: []float64{basket}, Labels: []string{offer}}, request)
		if err != nil {
			return "", err
		}
		if rate > highest {
			best, highest = offer, rate
		}
	}
	return best, nil
}

func Example_bandit() {
	p := published().current.Load()
	for _, basket := range []float64{5, 50, 95} {
		chosen := map[string]int{}
		for request := range uint64(1000) {
			chosen[must(choose(p, basket, request))]++
		}
		fmt.Printf("basket of %2.0f: tries discount %t, gift %t\n", basket, chosen["discount"] > 50, chosen["gift"] > 50)
	}
	// Output:
	// basket of  5: tries discount true, gift false
	// basket of 50: tries discount true, gift true
	// basket of 95: tries discount false, gift true
}

func Example_sparse() {
	ctx := background
	// Four messages, and which of 6 words each one has.
	words := &glm.Sparse{Rows: 4, Cols: 6, I: []int{0, 0, 1, 2, 2, 3}, J: []int{0, 3, 3, 1, 5, 5}}
	m := must(glm.New(glm.Bernoulli, glm.Data{Y: []float64{1, 1, 0, 0}, Sparse: words}, nil))
	fit := must(posterior.New(must(boost.Fit(ctx, m, nil)), m))
	p := must(glm.NewPredictor(must(m.Compact(fit, 0)), nil))
	mean, _, err := p.Mean(glm.Row{J: []int{0, 3}})
	fmt.Printf("%.1f %v\n", mean, err)
	// Output:
	// 0.8 <nil>
}
