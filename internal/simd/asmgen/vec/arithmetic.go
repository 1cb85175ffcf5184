package vec

// Add returns v + x.
func (v V) Add(x any) V { return binary(opAdd, v, x) }

// Sub returns v - x.
func (v V) Sub(x any) V { return binary(opSub, v, x) }

// From returns x - v.
func (v V) From(x any) V { return binary(opSub, x, v) }

// Mul returns v·x.
func (v V) Mul(x any) V { return binary(opMul, v, x) }

// Div returns v/x.
func (v V) Div(x any) V { return binary(opDiv, v, x) }

// Into returns x/v.
func (v V) Into(x any) V { return binary(opDiv, x, v) }

// MulAdd returns v·b + c, with one rounding.
func (v V) MulAdd(b, c any) V { return v.fused(opMulAdd, b, c) }

// NegMulAdd returns c - v·b, with one rounding.
func (v V) NegMulAdd(b, c any) V { return v.fused(opNegMulAdd, b, c) }

// MulSub returns v·b - c, with one rounding.
func (v V) MulSub(b, c any) V { return v.fused(opMulSub, b, c) }

// Sqrt returns √v.
func (v V) Sqrt() V { return v.unary(opSqrt) }

// Abs returns |v|.
func (v V) Abs() V { return v.unary(opAbs) }

// Max returns the greater of v, which is not NaN, and x. It ignores a quiet NaN in x.
func (v V) Max(x any) V { return binary(opMax, v, x) }

// Min is the counterpart of [V.Max].
func (v V) Min(x any) V { return binary(opMin, v, x) }

// AtLeast raises v to a bound that is not NaN. It keeps a NaN in v.
func (v V) AtLeast(bound any) V { return binary(opAtLeast, bound, v) }

// AtMost is the counterpart of [V.AtLeast].
func (v V) AtMost(bound any) V { return binary(opAtMost, bound, v) }

// And works on the bits of each value.
func (v V) And(x any) V { return binary(opAnd, v, x) }

// Or works on the bits of each value.
func (v V) Or(x any) V { return binary(opOr, v, x) }

// Xor works on the bits of each value.
func (v V) Xor(x any) V { return binary(opXor, v, x) }

// AddBits adds the bits of each value as 64-bit integers.
func (v V) AddBits(x any) V { return binary(opAddBits, v, x) }

// SubBits subtracts the bits of each value as 64-bit integers.
func (v V) SubBits(x any) V { return binary(opSubBits, v, x) }

// ShiftLeft shifts the bits of each value.
func (v V) ShiftLeft(bits int) V { return v.shift(opShiftLeft, bits) }

// ShiftRight shifts the bits of each value, and brings in zeros.
func (v V) ShiftRight(bits int) V { return v.shift(opShiftRight, bits) }

// RotateLeft rotates the bits of each value.
func (v V) RotateLeft(bits int) V {
	if current.set == AVX512 {
		return v.shift(opRotateLeft, bits)
	}
	return v.ShiftLeft(bits).Or(v.ShiftRight(64 - bits))
}

// Less holds where v < x. Like the other comparisons, it fails where either is NaN.
func (v V) Less(x any) Mask { return Mask(binary(opLess, v, x)) }

// LessOrEqual holds where v ≤ x.
func (v V) LessOrEqual(x any) Mask { return Mask(binary(opLessOrEqual, v, x)) }

// Equal holds where v = x.
func (v V) Equal(x any) Mask { return Mask(binary(opEqual, v, x)) }

// Negative holds where the sign bit is set.
func (v V) Negative() Mask { return Mask(v.unary(opNegative)) }

// Alone clears whatever a computation on a single value has left in its other lanes.
func (v V) Alone() V { return v.unary(opFirst) }

// Interleave returns (a0, b0, a2, b2, …) and (a1, b1, a3, b3, …).
func Interleave(a, b V) (evens, odds V) { return binary(opEvens, a, b), binary(opOdds, a, b) }

// DealPairs deals out the pairs of values of a and then of b, in turn, to two vectors.
// It is for single registers of AVX-512.
func DealPairs(a, b V) (first, second V) { return binary(opEvenPairs, a, b), binary(opOddPairs, a, b) }
