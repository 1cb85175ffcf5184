//go:build !amd64 || !gc || purego || noasm || !(cgo || boostvi_asm)

package assembly

import (
	"runtime"

	"github.com/boostvi/boostvi/internal/simd"
)

func init() {
	simd.NoAVX2 = "the assembly is for amd64, not " + runtime.GOARCH
	if runtime.GOARCH == "amd64" {
		simd.NoAVX2 = "this build leaves it out (it needs cgo or -tags boostvi_asm, and neither of the tags purego and noasm)"
	}
}
