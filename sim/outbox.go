package sim

// outboxes hold what a partition sends to each other lane while they run side by side.
// It fills one set in a window, and the others read that set at the start of the next.
type outboxes [2]struct {
	pages [maxLanes]page
	used  uint32 // a bit for each page
}

func (p *Partition) post(lane int, to Cell, e event) {
	set := &p.outboxes[p.kernel.outbox]
	if set.pages[lane].used == 0 {
		set.used |= 1 << lane
	}
	p.calendar.append(&set.pages[lane], to, e)
	p.posted = min(p.posted, e.at)
}

// turnOutboxes begins a window in which every partition collects.
func (k *Kernel) turnOutboxes() { k.outbox, k.unsettled = k.outbox^1, len(outboxes{}) }

// collect takes in what the other partitions sent in the last window, and empties its own
// outboxes of the window before, which they have read.
func (p *Partition) collect() {
	k := p.kernel
	if own := &p.outboxes[k.outbox]; own.used != 0 {
		for lane := range k.partitions {
			p.calendar.close(own.pages[lane])
			own.pages[lane] = page{}
		}
		own.used = 0
	}
	p.posted = never
	for _, from := range k.partitions {
		if set := &from.outboxes[k.outbox^1]; set.used&(1<<p.lane) != 0 {
			p.calendar.addAll(set.pages[p.lane])
		}
	}
}

// settle empties all outboxes into the calendars, for a thread that goes on alone.
func (k *Kernel) settle() {
	for ; k.unsettled > 0; k.unsettled-- {
		k.outbox ^= 1
		for _, p := range k.partitions {
			p.collect()
		}
	}
}
