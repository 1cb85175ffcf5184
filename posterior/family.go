package posterior

import (
	"fmt"

	"github.com/boostvi/boostvi/internal/infer/family"
	"github.com/boostvi/boostvi/vi"
)

// savedFamily is a vi.Family. Its kinds are named as the components' are.
type savedFamily struct {
	Kind string `json:"kind"`
	// Nu is 0 if each component learns its own.
	Nu   number `json:"nu,omitempty"`
	Rank int    `json:"rank,omitempty"`
}

// saveFamily returns nil for the automatic family.
func saveFamily(f vi.Family) *savedFamily {
	switch f := family.Choice(f).Family().(type) {
	case family.Normal:
		return &savedFamily{Kind: "normal"}
	case family.Diagonal:
		if f.Laplace {
			return &savedFamily{Kind: "diag_laplace"}
		}
		return &savedFamily{Kind: "diag_normal"}
	case family.StudentT:
		return &savedFamily{Kind: "student_t", Nu: number(f.Nu)}
	case family.LowRank:
		return &savedFamily{Kind: "low_rank_normal", Rank: f.Rank}
	}
	return nil
}

func (s *savedFamily) family() (vi.Family, error) {
	if s == nil {
		return vi.Family{}, nil
	}
	f, known := map[string]vi.Family{
		"normal": vi.Normal(), "diag_normal": vi.DiagNormal(), "diag_laplace": vi.DiagLaplace(),
		"student_t": vi.StudentT(float64(s.Nu)), "low_rank_normal": vi.LowRankNormal(s.Rank),
	}[s.Kind]
	if !known {
		return f, fmt.Errorf("its family has the unknown kind %.40q", s.Kind)
	}
	return f, family.Choice(f).Family().Check()
}
