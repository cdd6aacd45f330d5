package result

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"math/big"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func written(t *testing.T, write func(io.Writer) error) string {
	t.Helper()
	var out strings.Builder
	if err := write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func sample() *Run {
	r := &Run{
		Outcome: OutcomeError, Seed: 7, Digest: 0xabc,
		Rows: []Row{
			{
				Op: "bcast", Algorithm: "knomial", Nodes: 1, Ranks: 2, Bytes: 4096, Messages: 1, Verified: true,
				Avg: 1_500_001, Min: 1_000_000, Max: 2_000_002, Span: 2_000_500, RankTimes: []Time{1_000_000, 2_000_002},
			},
			{Step: 1, Op: "bandwidth", Nodes: 2, Ranks: 2, Bytes: 1000, Messages: 65, MBPerSecond: 12000.25, Span: 1},
		},
		Warnings: []string{"slow"},
		Errors:   []Error{{Message: `no "route"`, Ranks: []int{8, 0, 1, 2, 1}}},
	}
	r.Label(Settings{{"k", "4"}, {"job.map_by", "node"}})
	return r
}

func TestJSONHasALineForEachRow(t *testing.T) {
	same(t, `{
  "version": 1,
  "outcome": "error",
  "seed": 7,
  "digest": "0000000000000abc",
  "rows": [
    {"op": "bcast", "algorithm": "knomial", "nodes": 1, "ranks": 2, "bytes": 4096, "k": 4, "job.map_by": "node", "avg_us": 1.500001, "min_us": 1, "max_us": 2.000002, "span_us": 2.0005, "messages": 1, "verified": true, "step": 0, "rank_us": [1, 2.000002]},
    {"op": "bandwidth", "algorithm": "", "nodes": 2, "ranks": 2, "bytes": 1000, "k": 4, "job.map_by": "node", "avg_us": 0, "min_us": 0, "max_us": 0, "span_us": 0.000001, "messages": 65, "verified": false, "mb_per_s": 12000.25, "step": 1}
  ],
  "warnings": [
    "slow"
  ],
  "errors": [
    "ranks 0-2,8: no \"route\""
  ]
}
`, written(t, sample().WriteJSON))
}

func TestJSONIsValidWhateverTheText(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		text := rapid.OneOf(rapid.String(), rapid.StringMatching(`[-+.0-9e]{1,4}\n?`)).Draw(rt, "text")
		r := &Run{Rows: []Row{{Op: text, Swept: Settings{{text, text}}}}, Warnings: []string{text}}
		if got := written(t, r.WriteJSON); !json.Valid([]byte(got)) {
			rt.Fatalf("invalid: %s", got)
		}
	})
}

func TestTimesAreExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		picos := rapid.Int64().Draw(t, "picos")
		got, ok := new(big.Rat).SetString(Time(picos).String())
		if !ok || got.Cmp(big.NewRat(picos, 1e6)) != 0 {
			t.Fatalf("%d ps printed as %v", picos, Time(picos))
		}
	})
}

func TestCSVHasAColumnForEachSweptKey(t *testing.T) {
	same(t, `op,algorithm,nodes,ranks,bytes,k,job.map_by,avg_us,min_us,max_us,span_us,messages,verified,mb_per_s,step
bcast,knomial,1,2,4096,4,node,1.500001,1,2.000002,2.0005,1,true,,0
bandwidth,,2,2,1000,4,node,0,0,0,0.000001,65,false,12000.25,1
`, written(t, sample().WriteCSV))
}

func TestCSVKeepsTextAsText(t *testing.T) {
	for text, want := range map[string]string{"=1+1": "'=1+1", "@a": "'@a", "-a": "'-a", "-1": "-1", "[4, 6]": "[4, 6]", "a\"\nb": "a\"\nb"} {
		r := &Run{Rows: []Row{{Swept: Settings{{"name", text}}}}}
		records, err := csv.NewReader(strings.NewReader(written(t, r.WriteCSV))).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		same(t, want, records[1][5])
	}
}

func TestTrafficIsSortedAndSummed(t *testing.T) {
	a := &Run{Traffic: []Flow{{10, 0, "verbs", 1, 8}, {2, 1, "shm", 1, 4}, {10, 0, "verbs", 2, 1 << 40}}}
	same(t, "src,dst,transport,messages,bytes\n2,1,shm,1,4\n10,0,verbs,3,1099511627784\n",
		written(t, func(w io.Writer) error { return WriteTraffic(w, a) }))

	flow := []Flow{{0, 1, "shm", 1, 4}}
	same(t, "src,dst,transport,messages,bytes,k\n0,1,shm,1,4,2\n0,1,shm,1,4,3\n", written(t, func(w io.Writer) error {
		return WriteTraffic(w, &Run{Traffic: flow, Swept: Settings{{"k", "2"}}}, &Run{Traffic: flow, Swept: Settings{{"k", "3"}}})
	}))
}

func TestMergeKeepsOrderAndNamesEachPoint(t *testing.T) {
	points := []*Run{
		{Outcome: OutcomeOK, Digest: 1, Rows: []Row{{}}, Warnings: []string{"all", "two", "two"}},
		{Outcome: OutcomeStall, Digest: 2, Warnings: []string{"one", "all"}, Errors: []Error{{Message: "waits", Ranks: []int{3}}}},
		{Outcome: OutcomeOK, Digest: 3, Rows: []Row{{}}, Warnings: []string{"two", "all"}},
	}
	for i, point := range points {
		point.Label(Settings{{"k", string(rune('a' + i))}})
	}
	all := Merge(points)
	same(t, OutcomeStall, all.Outcome)
	same(t, 2, len(all.Rows))
	same(t, []string{"all", "at 2 points, first k=a: two", "at k=b: one"}, all.Warnings)
	same(t, "at k=b: rank 3: waits", all.Errors[0].Error())
	same(t, 2, Merge(points[1:2]).Digest)
	points[0].Digest++
	if Merge(points).Digest == all.Digest {
		t.Error("the digest ignores a point")
	}
}

func TestLongRankListsAreCounted(t *testing.T) {
	var odd []int
	for rank := 1; rank < 100; rank += 2 {
		odd = append(odd, rank)
	}
	same(t, "1,3,5,7,9,11,13,15,17,19,21,23,25,27,29,31 and 34 more", rankRanges(odd))
}
