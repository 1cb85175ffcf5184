package posterior

import (
	"fmt"
	"slices"
	"time"

	"github.com/boostvi/boostvi/boost"
	"github.com/boostvi/boostvi/internal/store/jsonform"
	"github.com/boostvi/boostvi/mixture"
	"github.com/boostvi/boostvi/vi"
)

type number = jsonform.Number

// savedRecord is a boost.Result without its mixture and sample.
type savedRecord struct {
	Verdict    savedVerdict                 `json:"verdict"`
	Stop       boost.StopReason             `json:"stop"`
	Family     *savedFamily                 `json:"family,omitempty"`
	ELBO       number                       `json:"elbo"`
	ELBOStdErr number                       `json:"elbo_std_err"`
	LogZ       number                       `json:"log_z"`
	LogZStdErr number                       `json:"log_z_std_err"`
	Counts     savedCounts                  `json:"counts"`
	Backend    string                       `json:"backend"`
	Elapsed    time.Duration                `json:"elapsed_ns"`
	Rounds     jsonform.Records[savedRound] `json:"rounds"`
}

type savedVerdict struct {
	Grade           vi.Grade `json:"grade"`
	Message         string   `json:"message"`
	KHat            number   `json:"k_hat"`
	MomentKHat      number   `json:"moment_k_hat"`
	ESS             number   `json:"ess"`
	Draws           int      `json:"draws"`
	WeightsReliable bool     `json:"weights_reliable"`
	Chains          int      `json:"chains,omitempty"`
}

type savedCounts struct {
	Gradients int64 `json:"gradients"`
	Values    int64 `json:"values"`
	Failed    int64 `json:"failed"`
	Outside   int64 `json:"outside"`
}

type savedRound struct {
	Index      int           `json:"index"`
	Components int           `json:"components"`
	ELBO       number        `json:"elbo"`
	ELBOStdErr number        `json:"elbo_std_err"`
	KL         number        `json:"kl"`
	Gap        number        `json:"gap"`
	Accepted   bool          `json:"accepted"`
	OnBound    bool          `json:"on_bound"`
	Counts     savedCounts   `json:"counts"`
	Elapsed    time.Duration `json:"elapsed_ns"`
}

func saveRecord(r *boost.Result) savedRecord {
	v := r.Verdict
	saved := savedRecord{
		Verdict: savedVerdict{v.Grade, v.Message, number(v.KHat), number(v.MomentKHat), number(v.ESS), v.Draws, v.WeightsReliable, v.Chains},
		ELBO:    number(r.ELBO), ELBOStdErr: number(r.ELBOStdErr), LogZ: number(r.LogZ), LogZStdErr: number(r.LogZStdErr),
		Family: saveFamily(r.Family), Stop: r.Stop, Counts: savedCounts(r.Counts), Backend: r.Backend, Elapsed: r.Elapsed,
	}
	for _, round := range r.Rounds {
		saved.Rounds = append(saved.Rounds, savedRound{
			round.Index, round.Components, number(round.ELBO), number(round.ELBOStdErr), number(round.KL), number(round.Gap),
			round.Accepted, round.OnBound, savedCounts(round.Counts), round.Elapsed,
		})
	}
	return saved
}

func (s *savedRecord) result(m *mixture.Mixture) (boost.Result, error) {
	v := s.Verdict
	if !slices.Contains([]vi.Grade{vi.Good, vi.Fair, vi.Unverified, vi.Poor}, v.Grade) {
		return boost.Result{}, fmt.Errorf("its verdict has the unknown grade %.40q", v.Grade)
	}
	family, err := s.Family.family()
	if err != nil {
		return boost.Result{}, err
	}
	r := boost.Result{
		Mixture: m, Family: family,
		Verdict: vi.Verdict{
			Grade: v.Grade, Message: v.Message, KHat: float64(v.KHat), MomentKHat: float64(v.MomentKHat),
			ESS: float64(v.ESS), Draws: v.Draws, WeightsReliable: v.WeightsReliable, Chains: v.Chains,
		},
		ELBO: float64(s.ELBO), ELBOStdErr: float64(s.ELBOStdErr), LogZ: float64(s.LogZ), LogZStdErr: float64(s.LogZStdErr),
		Stop: s.Stop, Counts: vi.Counts(s.Counts), Backend: s.Backend, Elapsed: s.Elapsed,
	}
	for _, round := range s.Rounds {
		r.Rounds = append(r.Rounds, boost.Round{
			Index: round.Index, Components: round.Components, ELBO: float64(round.ELBO), ELBOStdErr: float64(round.ELBOStdErr),
			KL: float64(round.KL), Gap: float64(round.Gap), Accepted: round.Accepted, OnBound: round.OnBound,
			Counts: vi.Counts(round.Counts), Elapsed: round.Elapsed,
		})
	}
	return r, nil
}
