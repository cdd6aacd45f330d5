package main

// A prior weighs as much as so many layouts, and counts no loss above its cap.
const priorWeight, priorCap = 0.5, 3

// prior is what each method is expected to lose at each size, on a class's layouts that were not surveyed. Of methods
// that do alike on the few that were, it favours the one that also does well around them.
type prior [][]float64

func noPrior(sizes, methods int) prior {
	p := make(prior, sizes)
	for size := range p {
		p[size] = make([]float64, methods)
	}
	return p
}

// within returns the prior for the parts of some surveys. That of the layouts around them counts as one more, and
// so speaks alone at a size which none of them has.
func (p prior) within(surveys []*survey) prior {
	inner := noPrior(len(p), len(p[0]))
	for size := range p {
		for m, around := range p[size] {
			sum, count := around, 1.0
			for _, s := range surveys {
				if s.has(size) {
					sum, count = sum+priorWeight*min(s.loss(size, m), priorCap), count+1
				}
			}
			inner[size][m] = sum / count
		}
	}
	return inner
}
