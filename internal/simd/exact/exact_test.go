package exact

import (
	"math"
	"testing"
)

func TestAgreesWithPackageMath(t *testing.T) {
	lgamma := func(x float64) float64 { y, _ := math.Lgamma(x); return y }
	for name, f := range map[string]struct {
		exact func(Number) Number
		plain func(float64) float64
	}{"Exp": {Exp, math.Exp}, "Log": {Log, math.Log}, "Sin": {Sin, math.Sin}, "Cos": {Cos, math.Cos}, "Erfc": {Erfc, math.Erfc}, "Lgamma": {Lgamma, lgamma}} {
		for x := 0.013; x < 26; x *= 1.4 {
			if got, want := Round(f.exact(Of(x))), f.plain(x); !(math.Abs(got-want) <= 1e-14*math.Abs(want)) {
				t.Errorf("%s(%v) is %v, want %v", name, x, got, want)
			}
		}
	}
}

func TestIdentitiesHoldBeyondFloat64(t *testing.T) {
	belowThree := Sub(Of(3), Of(0x1p-50))
	slope := Div(Mul(Of(2), Exp(Of(0).Neg(Mul(Of(3), belowThree)))), Of(0).Sqrt(Pi()))
	for name, sides := range map[string][2]Number{
		"log exp 7 = 7":                    {Log(Exp(Of(7))), Of(7)},
		"sin π/6 = 1/2":                    {Sin(Div(Pi(), Of(6))), Of(0.5)},
		"Γ(1/2)² = π":                      {Exp(Mul(Of(2), Lgamma(Of(0.5)))), Pi()},
		"ψ(1) - ψ(1/2) = log 4":            {Sub(Digamma(Of(1)), Digamma(Of(0.5))), Log(Of(4))},
		"the two forms of erfc meet, at 3": {Erfc(belowThree), Add(Erfc(Of(3)), Mul(slope, Of(0x1p-50)))},
	} {
		if miss := Round(Div(Sub(sides[0], sides[1]), sides[1])); math.Abs(miss) > 1e-23 {
			t.Errorf("%s: out by %v", name, miss)
		}
	}
}
