package compare

// fewestNodes is the size below which an algorithm no longer has its shape.
const fewestNodes = 8

// Miniature returns a replay for a [Query] whose time owes about the same shares to each cost as
// a row's, and its work. If the row takes more than mostWork, that is its algorithm on fewer
// nodes, with messages of the same sizes. Otherwise, or if it cannot shrink, it is the row itself.
func (b *Bench) Miniature(index int, full Prediction, mostWork float64) (replayed int, work float64) {
	row := &b.Rows[index]
	op, collective := row.Op.Collective()
	if !collective || row.JobRanks > 0 || row.Ranks%row.Nodes != 0 {
		return index, full.Work
	}
	// Where every rank has many messages, each is one rank's block. Elsewhere the largest is the whole buffer.
	byBlocks := full.messages >= int64(row.Ranks)*int64(row.Ranks)/4 && row.Ranks >= 32
	small, best, work := *row, b.replays[index], full.Work
	small.Algorithm, small.RanksPerNode = full.Algorithm, row.Ranks/row.Nodes
	for work > mostWork && small.Nodes >= 2*fewestNodes {
		small.Nodes = (small.Nodes + 3) / 4 * 2 // even, as some algorithms need
		small.Ranks = small.Nodes * small.RanksPerNode
		share := float64(small.Ranks) / float64(row.Ranks)
		messages, ofOneRank := float64(full.messages)*share, op.Blockwise() && !row.WholeBuffer
		switch {
		case byBlocks && ofOneRank:
			messages *= share
		case byBlocks:
			messages *= share
			small.Bytes = resized(row.Bytes, share)
		case ofOneRank && full.Algorithm != "linear":
			small.Bytes = resized(row.Bytes, 1/share)
		}
		t := b.trialOf(&small)
		if t.refusal != "" {
			break
		}
		best.trial, work = t, t.work(int64(messages))
	}
	if best == b.replays[index] {
		return index, work
	}
	b.replays = append(b.replays, best)
	return len(b.replays) - 1, work
}

// resized scales a size, in whole elements of any type.
func resized(bytes int64, by float64) int64 { return (int64(float64(bytes)*by) + 7) &^ 7 }
