package pattern

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func fanOutOrder(node Node) []int {
	var list []int
	for i := range node.Children {
		list = append(list, node.FanOutChild(i))
	}
	return list
}

func TestTreesHaveTheirDocumentedShapes(t *testing.T) {
	for _, c := range []struct {
		tree    Tree
		n       int
		radices []int
		want    string
	}{
		{Flat, 4, nil, "0[1 2 3]"},
		{Line, 3, nil, "0[1] 1[2]"},
		{Heap, 6, []int{2}, "0[1 2] 1[3 4] 2[5]"},
		{Heap, 11, []int{2, 3}, "0[1 2] 1[3 4 5] 2[6 7 8] 3[9 10]"},
		{Knomial, 8, []int{3}, "0[3 6 1 2] 3[4 5] 6[7]"},
		{Knomial, 12, []int{2, 3}, "0[6 2 4 1] 2[3] 4[5] 6[8 10 7] 8[9] 10[11]"},
		{LowBinomial, 7, nil, "0[4 2 1] 2[3] 4[6 5]"},
		{HighBinomial, 7, nil, "0[1 2 4] 1[3 5] 2[6]"},
		{Dealt, 7, nil, "0[1 2] 1[3 5] 2[4 6]"},
		{Chains, 7, []int{4}, "0[1 3 5 6] 1[2] 3[4]"},
		{Contiguous, 10, []int{4}, "0[1 4 6 8] 1[2 3] 4[5] 6[7] 8[9]"},
		{InOrder, 7, nil, "2[1 0] 5[4 3] 6[5 2]"},
	} {
		var got []string
		for v := range c.n {
			if node := c.tree(v, c.n, c.radices); node.Children > 0 {
				got = append(got, fmt.Sprintf("%d%v", v, fanOutOrder(node)))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("got %v, want %s", got, c.want)
		}
	}
}

func TestParentsAndChildrenAgree(t *testing.T) {
	for which, tree := range []Tree{Flat, Line, Heap, Knomial, LowBinomial, HighBinomial, Dealt, Chains, Contiguous, InOrder} {
		for _, radices := range [][]int{{2}, {3}, {4}, {17}, {2, 5}, {6, 3, 2}} {
			for n := 1; n <= 130; n++ {
				edges := 0
				for v := range n {
					node := tree(v, n, radices)
					all := fanOutOrder(node)
					for i := range node.Children {
						if child := node.Child(i); child >= n || tree(child, n, radices).Parent != v || !slices.Contains(all, child) {
							t.Fatalf("tree %d of %d, radices %v: %d is no child of %d", which, n, radices, child, v)
						}
					}
					edges += len(slices.Compact(slices.Sorted(slices.Values(all))))
				}
				if edges != n-1 {
					t.Fatalf("tree %d of %d, radices %v: %d edges", which, n, radices, edges)
				}
			}
		}
	}
}

func TestExchangeFoldsSurplusRanksAsBasesmumaDoes(t *testing.T) {
	x := NewExchange(8, []int{3})
	var got []string
	for rank := range 8 {
		if _, mate := x.VRank(rank); mate >= 0 && mate < rank {
			got = append(got, fmt.Sprintf("%d>%d", rank, mate))
		}
	}
	for round := range x.Rounds {
		for vrank := range x.VRanks {
			if peers := x.Peers(vrank, round); peers.Own == 0 {
				var ranks []int
				for i := range peers.Size {
					ranks = append(ranks, x.First(peers.Member(i)))
				}
				got = append(got, fmt.Sprint(ranks))
			}
		}
	}
	if want := "4>3 6>5 [0 1 2] [3 5 7] [0 3] [1 5] [2 7]"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
