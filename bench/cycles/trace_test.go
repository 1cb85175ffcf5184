//go:build linux

package main

import "testing"

func TestListingBecomesSource(t *testing.T) {
	code, mark := parseListing(`
0000000000000010 <main.mark>:
  10:  	ret
0000000000000014 <kernels.goExp>:
  14:  	fmov	d11, #0.50000000
  18:  	b.ls	0x14 <kernels.goExp+0x0>
  1c:  	vaddpd	0x89(%rip), %ymm0, %ymm0 # 0x568c28 <constants+0x88>
  20:  	bl	0x24 <runtime.morestack>
0000000000000024 <runtime.morestack>:
  24:  	mov	x1, x2
`)
	const want = "start:\nfmov\td11, #0.50000000\nb.ls\tstart\nvaddpd\t0x89(%rip), %ymm0, %ymm0\n\n\n"
	if got := code.source([]uint64{0x14, 0x18, 0x1c, 0x20, 0x24}); got != want || mark != 0x10 || !code[0x18].jumps || code[0x14].jumps {
		t.Errorf("got %q with the mark at %#x, want %q", got, mark, want)
	}
}
