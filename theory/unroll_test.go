package theory

import (
	"reflect"
	"testing"
)

func TestUnrollKeepsOnlyRecordsThatOccur(t *testing.T) {
	_, got, err := goldenMean().Unroll(Shape{Observations: 2})
	if err != nil {
		t.Fatal(err)
	}
	want := []History{{[]int{1, 0}, []int{}}, {[]int{0, 1}, []int{}}, {[]int{1, 1}, []int{}}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("records %v, want %v", got, want)
	}
}

func TestEachEdgeShiftsTheRecord(t *testing.T) {
	p, histories, err := controlledEven().Unroll(Shape{Observations: 3, Actions: 2})
	if err != nil {
		t.Fatal(err)
	}
	for i, edges := range p.Edges {
		from := histories[p.Record[i/p.Actions]]
		for _, e := range edges {
			want := History{append([]int{e.Symbol}, from.Observations[:2]...), []int{i % p.Actions, from.Actions[0]}}
			if got := histories[p.Record[e.Next]]; !reflect.DeepEqual(got, want) {
				t.Fatalf("%v leads to %v, want %v", from, got, want)
			}
		}
	}
}

func TestStationaryGivesTransientStatesNothing(t *testing.T) {
	p, err := (&World{States: 3, Actions: 1, Symbols: 2, Edges: [][]Edge{sure(0, 1), coin(1, 2, 0.5), sure(1, 1)}}).Stationary()
	if err != nil {
		t.Fatal(err)
	}
	near(t, "the transient state", p[0], 0, 0)
	near(t, "the first recurrent state", p[1], 2./3, 1e-11)
}
