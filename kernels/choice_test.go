package kernels

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/cpuid/v2"

	"github.com/boostvi/boostvi/internal/simd"
)

var wantBackend = flag.String("backend", "", "the `name` that the automatic choice must have on this machine")

func TestAutomaticChoice(t *testing.T) {
	b, err := Default()
	if err != nil {
		t.Fatal(err)
	}
	if *wantBackend != "" && b.Name() != *wantBackend {
		t.Errorf("the backend is %s, want %s\n%s", b, *wantBackend, Explain())
	}
	if os.Getenv(kernelsVariable) == "" && !strings.HasPrefix(b.Name(), fastestBase().Name) {
		t.Errorf("the backend is %s\n%s", b, Explain())
	}
	if named, err := Lookup(b.Name()); err != nil || named.Name() != b.Name() {
		t.Errorf("Lookup(%q) gives %v, %v", b, named, err)
	}
	if first, _, _ := strings.Cut(Explain(), "\n"); !strings.HasSuffix(first, " "+b.Name()) {
		t.Errorf("Explain starts with %q", first)
	}
}

func TestLookup(t *testing.T) {
	var listed []string
	for _, b := range Backends() {
		listed = append(listed, b.Name())
	}
	for _, name := range []string{"go", "avx2", "netlib", "go+netlib", "avx2+netlib", "avx512", "avx512+netlib", "neon", "neon+netlib", "netlib+netlib", "", "Go"} {
		available := name != "netlib+netlib" && !slices.ContainsFunc(strings.Split(name, "+"), func(part string) bool { return !slices.Contains(listed, part) })
		b, err := Lookup(name)
		if available != (err == nil) || available && b.Name() != name || !available && !strings.Contains(err.Error(), name) {
			t.Errorf("Lookup(%q) gives %v, %v, with %v listed", name, b, err, listed)
		}
	}
}

func TestBadRequestFallsBackToGo(t *testing.T) {
	if c := choose("sse9"); c.table != goTable || c.err == nil || !strings.Contains(c.err.Error(), kernelsVariable) {
		t.Errorf("got %s, %v", c.name(), c.err)
	}
}

// The environment is read at start-up, so each case needs a process of its own.
func TestEnvironment(t *testing.T) {
	const child = "BOOSTVI_TEST_CHILD"
	if os.Getenv(child) != "" {
		b, err := Default()
		fmt.Printf("backend %s, error %v, result %v\n", b, err, LogSumExp([]float64{2}))
		return
	}
	if testing.Short() {
		t.Skip("an emulator cannot start the test binary again")
	}
	base := fastestBase().Name
	outcomes := map[string]string{
		kernelsVariable + "=go":      "backend go, error <nil>, result 2",
		kernelsVariable + "=" + base: "backend " + base + ", error <nil>, result 2",
		kernelsVariable + "=sse9":    `backend go, error kernels: unknown backend "sse9"`,
		blasVariable + "=off":        "backend " + base + ", error <nil>, result 2",
	}
	if _, err := Lookup("avx2"); err == nil {
		outcomes["GODEBUG=cpu.avx2=off"] = "backend go, error <nil>, result 2"
		outcomes["GODEBUG=cpu.avx512f=off"] = "backend avx2, error <nil>, result 2"
		outcomes["GODEBUG=cpu.fma=off "+kernelsVariable+"=avx2"] = "backend avx2 is not available: GODEBUG turns off cpu.fma"
	}
	if _, err := loadNetlib(); err == nil {
		outcomes[kernelsVariable+"=netlib"] = "backend netlib, error <nil>, result 2"
		outcomes[blasVariable+"=/no/such/library"] = "backend " + base + ", error cblas: "
	}
	for setting, want := range outcomes {
		command := exec.Command(os.Args[0], "-test.run=^TestEnvironment$")
		command.Env = append(os.Environ(), child+"=1", kernelsVariable+"=")
		command.Env = append(command.Env, strings.Fields(setting)...)
		if got, err := command.CombinedOutput(); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("with %s: got %q, %v; want %q", setting, got, err, want)
		}
	}
}

func TestMixLoadsOnlyForLargeShapes(t *testing.T) {
	if _, err := loadNetlib(); err != nil {
		t.Skip(err)
	}
	for _, accepted := range []bool{false, true} {
		loads := 0
		mix := newMix(goTable, func() bool { loads++; return accepted })
		for want, side := range []int{2, 40} {
			a := packed(make([]float64, side*side), side, side)
			if mix.table.MatMul(false, false, 1, a, a, 0, packed(make([]float64, side*side), side, side)); loads != want {
				t.Errorf("%d loads after a product of side %d", loads, side)
			}
		}
		if c := (choice{table: mix.table, mix: mix}); strings.HasSuffix(c.name(), blasSuffix) != accepted {
			t.Errorf("the name is %s when the BLAS is accepted: %v", c.name(), accepted)
		}
	}
}

func TestEveryBasePairsWithTheBLAS(t *testing.T) {
	if _, err := loadNetlib(); err != nil {
		t.Skip(err)
	}
	// The product is large enough for the BLAS, and its whole numbers are exact in any order.
	const rows, inner = 64, 1024
	ones, c := packed(slices.Repeat([]float64{1}, rows*inner), rows, inner), packed(make([]float64, rows*rows), rows, rows)
	for _, b := range bases {
		if b.table == nil {
			continue
		}
		paired, err := Lookup(b.name + blasSuffix)
		if err != nil || !besideAssembly.takesProduct(rows, rows, inner) {
			t.Fatalf("%s: the product would not reach the BLAS (%v)", b.name, err)
		}
		clear(c.Data)
		if paired.table().MatMul(false, true, 1, ones, ones, 0, c); slices.Min(c.Data) != inner || slices.Max(c.Data) != inner {
			t.Errorf("%s gets the product wrong", paired)
		}
	}
}

func TestOnlyATunedBLASIsPreferredToAssembly(t *testing.T) {
	for _, name := range []string{"avx2", "avx512"} {
		if automaticMix(&simd.Table{Name: name}, processor{has: func(cpuid.FeatureID) bool { return true }}) != nil {
			t.Errorf("%s would use a BLAS", name)
		}
	}
	for library, want := range map[string]bool{
		"/usr/lib/libopenblas.so.0 (OpenBLAS 0.3.21 DYNAMIC_ARCH neoversen1)":                 true,
		"/System/Library/Frameworks/Accelerate.framework/Frameworks/vecLib.framework/libBLAS": true,
		"/usr/lib/blas/libblas.so.3": false, "the program's BLAS": false,
	} {
		if blasGains(&simd.Table{Name: "neon"}, library) != want || !blasGains(goTable, library) {
			t.Errorf("wrong about %s", library)
		}
	}
}

func TestFeaturesAndGODEBUG(t *testing.T) {
	for _, c := range []struct {
		lacks         cpuid.FeatureID
		godebug, want string
	}{
		{cpuid.UNKNOWN, "", "avx2 avx512 neon"},
		{cpuid.AVX512VL, "", "avx2 neon"},
		{cpuid.FMA3, "", "neon"},
		{cpuid.AVX2, "cpu.avx2=on", "neon"},
		{cpuid.UNKNOWN, "cpu.avx2=off", "neon"},
		{cpuid.UNKNOWN, "gctrace=0,cpu.avx512f=off", "avx2 neon"},
		{cpuid.UNKNOWN, "cpu.all=off", ""},
		{cpuid.UNKNOWN, "cpu.all=off,cpu.avx=on,cpu.avx2=on,cpu.fma=on", "avx2"},
		{cpuid.UNKNOWN, "cpu.avx=off,cpu.all=on", "avx2 avx512 neon"},
		{cpuid.UNKNOWN, "cpu.avx2=0,cpu.aes=off", "avx2 avx512 neon"},
	} {
		p := processor{godebug: c.godebug, has: func(id cpuid.FeatureID) bool { return id != c.lacks }}
		var got []string
		for _, set := range instructionSets {
			if p.check(set) == nil {
				got = append(got, set.name)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("without %v, and with GODEBUG=%s: got %v, want %s", c.lacks, c.godebug, got, c.want)
		}
	}
}
