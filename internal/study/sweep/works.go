package sweep

import (
	"slices"

	"github.com/simrun/simrun/internal/scenario"
)

// Works returns a scenario for each different work in a document's sweep: its layouts,
// ops and sizes. The other swept keys, which it also returns, are as the file has them.
func Works(doc *scenario.Document) (works []*scenario.Scenario, others []string, err error) {
	docs := []*scenario.Document{doc}
	for _, axis := range doc.Axes() {
		if !workKeys.MatchString(axis.Key) {
			others = append(others, axis.Key)
			continue
		}
		for _, partial := range slices.Clone(docs) {
			docs = docs[1:]
			for _, value := range axis.Values {
				next, err := partial.Set(axis.Key, value)
				if err != nil {
					return nil, nil, err
				}
				docs = append(docs, next)
			}
		}
	}
	for _, d := range docs {
		s, err := d.Scenario()
		if err != nil {
			return nil, nil, err
		}
		works = append(works, s)
	}
	return works, others, nil
}
