package main

import (
	"context"
	"slices"
	"time"

	"github.com/boostvi/boostvi/bench/internal/usage"
	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/model"
	"github.com/boostvi/boostvi/posterior"
)

func init() {
	measureEach = func(problems []problem, workers int) (outcome, error) {
		began, cpuBefore, n := time.Now(), usage.CPUSeconds(), float64(len(problems))
		build := func(p problem) (*model.Model, error) { return p.build() }
		for fit := range posterior.FitEach(context.Background(), slices.Values(problems), build, &boost.Settings{Seed: 1, Workers: workers}) {
			if fit.Err != nil {
				return outcome{}, fit.Err
			}
			fit.Posterior.Summary()
		}
		return outcome{CPUSeconds: (usage.CPUSeconds() - cpuBefore) / n, WallSeconds: time.Since(began).Seconds() / n}, nil
	}
}
