package jsonform

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestListKeepsEveryBit(t *testing.T) {
	list := List{0, math.Copysign(0, -1), 5e-324, math.MaxFloat64, 1000000.123, math.Inf(1), math.Inf(-1), math.NaN()}
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		if v := math.Float64frombits(rng.Uint64()); !math.IsNaN(v) {
			list = append(list, v, rng.NormFloat64())
		}
	}
	data, err := json.MarshalIndent(list, "", " ")
	var back List
	if err != nil || json.Unmarshal(data, &back) != nil || len(back) != len(list) {
		t.Fatalf("got %d of %d values, with error %v", len(back), len(list), err)
	}
	for i, v := range list {
		if math.Float64bits(v) != math.Float64bits(back[i]) {
			t.Errorf("%v came back as %v", v, back[i])
		}
	}
}

func TestRefusesWhatIsNotANumber(t *testing.T) {
	for _, text := range []string{`null`, `1`, `[null]`, `["1"]`, `[[1]]`, `[1e999]`, `[true]`, `["a,b"]`, `{}`} {
		if err := json.Unmarshal([]byte(text), new(List)); err == nil {
			t.Errorf("accepted %s", text)
		}
	}
}

func TestRecordsAreBounded(t *testing.T) {
	var records Records[int]
	if err := json.Unmarshal([]byte("[1, 2]"), &records); err != nil || len(records) != 2 || records[1] != 2 {
		t.Errorf("got %v, %v", records, err)
	}
	if err := records.UnmarshalJSON([]byte("[" + strings.Repeat("0,", MaxRecords) + "0]")); err == nil {
		t.Error("read too many records")
	}
	if _, err := json.Marshal(make(Records[int], MaxRecords+1)); err == nil {
		t.Error("wrote more records than can be read")
	}
}
