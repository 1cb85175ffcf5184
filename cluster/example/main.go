// Example fits shops' sales on Apache Beam: a model for each shop, a forecast from it, and one model of all the shops.
//
//	go run ./example [-dir DIRECTORY]
//
// It writes its own CSV files, and runs on Prism in this process.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	_ "github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem/local"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/prism"

	"github.com/boostvi/boostvi/cluster"
	"github.com/boostvi/boostvi/regress"
)

func init() {
	beam.RegisterDoFn(parse)
	beam.RegisterDoFn(byShop)
	beam.RegisterDoFn(offerAt)
	beam.RegisterDoFn(showForecast)
	beam.RegisterDoFn(showFailure)
}

// A row is one offer: whether it was taken, its price, and the shop.
var columns = cluster.Columns{Numbers: []string{"sold", "price"}, Labels: []string{"shop"}}

func parse(line string) (cluster.Row, error) {
	cells := strings.Split(line, ",")
	if len(cells) != 3 {
		return cluster.Row{}, fmt.Errorf("the line %q does not have 3 cells", line)
	}
	sold, err1 := strconv.ParseFloat(cells[0], 64)
	price, err2 := strconv.ParseFloat(cells[1], 64)
	return cluster.Row{Numbers: []float64{sold, price}, Labels: cells[2:]}, errors.Join(err1, err2)
}

func byShop(row cluster.Row) (string, cluster.Row) { return row.Labels[0], row }

func offerAt(shop string, _ cluster.Fit) (string, cluster.Row) {
	return shop, cluster.Row{Numbers: []float64{12}}
}

func showForecast(shop string, s cluster.Scored) string {
	p := s.Predictions[0]
	return fmt.Sprintf("%s: an offer at 12 sells with probability %.2f (%.2f to %.2f), %s", shop, p.Mean, p.Lower, p.Upper, s.Grade)
}

func showFailure(shop string, f cluster.Failure) string { return shop + ": " + f.Cause }

func main() {
	dir := flag.String("dir", "", "where to keep the files (default: a temporary directory)")
	flag.Parse()
	beam.Init()
	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError})))
	if err := run(context.Background(), *dir); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, dir string) (err error) {
	if dir == "" {
		if dir, err = os.MkdirTemp("", "boostvi-example"); err != nil {
			return err
		}
		defer os.RemoveAll(dir)
	}
	if err := writeOffers(dir); err != nil {
		return err
	}
	read := func(files string) func(beam.Scope) beam.PCollection {
		return func(s beam.Scope) beam.PCollection {
			return beam.ParDo(s, parse, textio.Read(s, filepath.Join(dir, files)))
		}
	}
	if err := fitEachShop(ctx, dir, read("*.csv")); err != nil {
		return err
	}
	return fitAllShops(ctx, dir, read("offers-*.csv"))
}

func fitEachShop(ctx context.Context, dir string, read func(beam.Scope) beam.PCollection) error {
	p, s := beam.NewPipelineWithRoot()
	perShop := cluster.Regression{
		Spec:    regress.Spec{Formula: "sold ~ price", Family: "bernoulli"},
		Columns: columns,
	}
	fits, failures, err := cluster.FitByKey(s, perShop, beam.ParDo(s, byShop, read(s)))
	if err != nil {
		return err
	}
	prices := cluster.Scoring{Columns: cluster.Columns{Numbers: []string{"price"}}}
	forecasts, unscored, err := cluster.ScoreByKey(s, prices, fits, beam.ParDo(s, offerAt, fits))
	if err != nil {
		return err
	}
	report := filepath.Join(dir, "report.txt")
	textio.Write(s, report, beam.Flatten(s, beam.ParDo(s, showForecast, forecasts), beam.ParDo(s, showFailure, beam.Flatten(s, failures, unscored))))
	if _, err := prism.Execute(ctx, p); err != nil {
		return err
	}
	lines, err := os.ReadFile(report)
	fmt.Printf("A fit for each shop\n%s\n", strings.Join(slices.Sorted(strings.Lines(string(lines))), ""))
	return err
}

func fitAllShops(ctx context.Context, dir string, read func(beam.Scope) beam.PCollection) error {
	pooled := cluster.Regression{
		Spec:    regress.Spec{Formula: "sold ~ price + shop", Family: "bernoulli"},
		Columns: columns,
	}
	fit, err := cluster.FitSharded(ctx, pooled, cluster.Job{Read: read, Run: prism.Execute, Dir: dir})
	if err != nil {
		return err
	}
	fmt.Printf("One fit of all %d offers, %s\n%v", fit.Describe().Data.RowsUsed, fit.Verdict().Grade, fit.Summary())
	return fit.SaveFile(filepath.Join(dir, "pooled.json"))
}

// writeOffers writes a file for each of four shops, and one whose till is broken. The log odds of a sale are
// 3 − 0.3·price at the first shop, and half a unit higher at each of the next.
func writeOffers(dir string) error {
	const offers = 25_000
	files := map[string][]byte{"broken.csv": []byte("1,10,west\n7,11,west\n")}
	rng := rand.New(rand.NewPCG(1, 2))
	for k, shop := range []string{"centre", "east", "north", "south"} {
		name := "offers-" + shop + ".csv"
		for range offers {
			price, sold := 5+10*rng.Float64(), 0
			if rng.Float64() < 1/(1+math.Exp(0.3*price-3-0.5*float64(k))) {
				sold = 1
			}
			files[name] = fmt.Appendf(files[name], "%d,%.4f,%s\n", sold, price, shop)
		}
	}
	err := os.MkdirAll(dir, 0o777)
	for name, content := range files {
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), content, 0o666)
		}
	}
	return err
}
