package ib

import "github.com/simrun/simrun/hw/verbs"

// queryPKeys reads a port's table, without the empty entries at its end.
func queryPKeys(ctx verbs.Context, port, entries int) ([]verbs.PKey, error) {
	querier, ok := ctx.(verbs.PKeyQuerier)
	if !ok || entries == 0 {
		return []verbs.PKey{verbs.DefaultPKey}, nil
	}
	keys, used := make([]verbs.PKey, entries), 1
	for i := range keys {
		key, err := querier.QueryPKey(port, i)
		if err != nil {
			return nil, err
		}
		if key.Partition() != 0 {
			keys[i], used = key, i+1
		}
	}
	return keys[:used], nil
}

// pkeyIndex returns the entry of a port's table that queue pairs use, or -1 if the port is
// not in the partition. As in MVAPICH2, the setting's membership bit is ignored.
func (s *Settings) pkeyIndex(p *Port) int {
	partition := s.PKey.Partition()
	if partition == 0 {
		return 0
	}
	index := -1
	for i, key := range p.PKeys {
		if key.Partition() == partition && (index < 0 || key.Full()) {
			index = i
		}
	}
	return index
}
