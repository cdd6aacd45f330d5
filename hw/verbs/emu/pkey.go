package emu

import (
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
)

func (p *port) pkeyTableLen() int { return max(len(p.spec.PKeys), 1) }

// pkey returns an entry of the port's table, or an empty one beyond its end.
func (p *port) pkey(index int) verbs.PKey {
	switch {
	case index < len(p.spec.PKeys):
		return verbs.PKey(p.spec.PKeys[index])
	case index == 0:
		return verbs.DefaultPKey
	}
	return 0
}

func (q *qp) pkey() verbs.PKey { return q.from.pkey(int(q.attr.PKeyIndex)) }

func (c *context) QueryPKey(number, index int) (verbs.PKey, error) {
	const op = "ibv_query_pkey"
	p, err := c.port(op, number)
	if err != nil {
		return 0, err
	}
	if index < 0 || index >= p.pkeyTableLen() {
		return 0, refuse(op, syscall.EINVAL, "%v has no P_Key at index %d", p, index)
	}
	return p.pkey(index), nil
}
