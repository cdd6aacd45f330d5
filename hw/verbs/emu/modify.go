package emu

import (
	"strings"
	"syscall"

	"github.com/simrun/simrun/hw/verbs"
)

const (
	opModify = "ibv_modify_qp"
	psnMask  = 1<<24 - 1
)

// transition returns the attributes that a change of state needs and those it allows
// besides, as the kernel checks them for every driver. Alternate paths are left out.
func transition(from, to verbs.QPState, service verbs.QPType) (needed, allowed verbs.QPMask, legal bool) {
	type masks struct{ needed, allowed verbs.QPMask }
	var rc, ud masks
	running := masks{allowed: verbs.MaskCurState | verbs.MaskAccess | verbs.MaskMinRNRTimer}
	switch [2]verbs.QPState{from, to} {
	case [2]verbs.QPState{verbs.QPReset, verbs.QPInitialized}:
		rc.needed, ud.needed = verbs.MaskRCInit, verbs.MaskUDInit
	case [2]verbs.QPState{verbs.QPInitialized, verbs.QPInitialized}:
		rc.allowed, ud.allowed = verbs.MaskRCInit, verbs.MaskUDInit
	case [2]verbs.QPState{verbs.QPInitialized, verbs.QPRTR}:
		rc = masks{verbs.MaskRCRTR, verbs.MaskAccess | verbs.MaskPKeyIndex}
		ud = masks{verbs.MaskUDRTR, verbs.MaskPKeyIndex | verbs.MaskQKey}
	case [2]verbs.QPState{verbs.QPRTR, verbs.QPRTS}:
		rc = masks{verbs.MaskRCRTS, running.allowed}
		ud = masks{verbs.MaskUDRTS, verbs.MaskCurState | verbs.MaskQKey}
	case [2]verbs.QPState{verbs.QPRTS, verbs.QPRTS}, [2]verbs.QPState{verbs.QPSQD, verbs.QPRTS}, [2]verbs.QPState{verbs.QPSQE, verbs.QPRTS}:
		rc, ud.allowed = running, verbs.MaskCurState|verbs.MaskQKey
	case [2]verbs.QPState{verbs.QPRTS, verbs.QPSQD}:
		rc.allowed, ud.allowed = verbs.MaskNotifyDrained, verbs.MaskNotifyDrained
	case [2]verbs.QPState{verbs.QPSQD, verbs.QPSQD}:
		rc.allowed = verbs.MaskRCInit | verbs.MaskRCRTS&^verbs.MaskSQPSN | verbs.MaskAH | verbs.MaskMaxDestRdAtomic | verbs.MaskMinRNRTimer
		ud.allowed = verbs.MaskPKeyIndex | verbs.MaskQKey
	default:
		return 0, verbs.MaskState, to == verbs.QPReset || to == verbs.QPError && from != verbs.QPReset
	}
	switch service {
	case verbs.UD:
		rc = ud
	case verbs.UC:
		rc = masks{rc.needed &^ reliability, rc.allowed &^ reliability}
	default:
		rc.needed &^= ignored(service)
	}
	return rc.needed, rc.allowed | verbs.MaskState, true
}

// The attributes of the two sides of a reliable connection.
const (
	requesting  = verbs.MaskRetryCount | verbs.MaskRNRRetry | verbs.MaskMaxRdAtomic
	responding  = verbs.MaskMaxDestRdAtomic | verbs.MaskMinRNRTimer
	reliability = verbs.MaskTimeout | requesting | responding
)

// ignored returns the attributes of the side that an XRC pair lacks, which the kernel passes over.
func ignored(service verbs.QPType) verbs.QPMask {
	switch service {
	case verbs.XRCSend:
		return responding
	case verbs.XRCRecv:
		return requesting
	default:
		return 0
	}
}

func maskNames(mask verbs.QPMask) string {
	var set []string
	for i, name := range strings.Fields(`STATE CUR_STATE EN_SQD_ASYNC_NOTIFY ACCESS_FLAGS PKEY_INDEX PORT QKEY AV PATH_MTU
		TIMEOUT RETRY_CNT RNR_RETRY RQ_PSN MAX_QP_RD_ATOMIC ALT_PATH MIN_RNR_TIMER SQ_PSN MAX_DEST_RD_ATOMIC PATH_MIG_STATE CAP DEST_QPN`) {
		if mask&(1<<i) != 0 {
			set = append(set, "IBV_QP_"+name)
		}
	}
	if mask >= verbs.MaskDestQPN<<1 {
		set = append(set, "unknown attributes")
	}
	return strings.Join(set, ", ")
}

func (q *qp) Modify(attr verbs.QPAttr, mask verbs.QPMask) error {
	if q.closed() {
		return errClosed(opModify)
	}
	mask &^= ignored(q.service)
	from, next := q.attr.State, merge(q.attr, &attr, mask)
	to := next.State
	needed, allowed, legal := transition(from, to, q.service)
	switch missing, surplus := needed&^mask, mask&^(needed|allowed); {
	case !legal:
		return refuse(opModify, syscall.EINVAL, "a pair cannot go from %v to %v", from, to)
	case missing != 0:
		return refuse(opModify, syscall.EINVAL, "%v to %v needs %s", from, to, maskNames(missing))
	case surplus != 0:
		return refuse(opModify, syscall.EINVAL, "%v to %v does not take %s", from, to, maskNames(surplus))
	case mask&verbs.MaskCurState != 0 && attr.CurState != from:
		return refuse(opModify, syscall.EINVAL, "the pair is in %v, not %v", from, attr.CurState)
	}
	route, err := q.check(&next, mask)
	if err != nil {
		return err
	}
	switch to {
	case verbs.QPReset:
		q.reset(q.String() + " is in RESET")
	case verbs.QPError:
		q.enterError("the pair was moved to ERR")
	default:
		q.attr, q.path = next, route
		if mask&verbs.MaskAH != 0 {
			q.rewind() // what is on the old path no longer counts
		}
		if mask&verbs.MaskRetryCount != 0 {
			q.renewRetries()
		}
		if to != from {
			q.draining = to == verbs.QPSQD && mask&verbs.MaskNotifyDrained != 0 && attr.NotifyDrained
		}
		q.notBefore = q.context.library.now()
		q.advance()
	}
	return nil
}

// check returns the path that the pair would have with new attributes, if they are valid.
func (q *qp) check(next *verbs.QPAttr, mask verbs.QPMask) (route path, err error) {
	route = q.path
	if mask&verbs.MaskPort != 0 {
		if route.from, err = q.context.port(opModify, next.Port); err != nil {
			return route, err
		}
	}
	if mask&verbs.MaskAH != 0 {
		if route, _, err = q.context.resolve(opModify, &next.AH); err != nil {
			return route, err
		}
		next.Port = next.AH.Port // the address decides, as on ConnectX
	}
	if mask&verbs.MaskPathMTU != 0 && (next.PathMTU < verbs.MTU256 || next.PathMTU > verbs.MTU4096) {
		return route, refuse(opModify, syscall.EINVAL, "%d is no MTU's code", next.PathMTU)
	}
	lastPKey := 0
	if route.from != nil {
		lastPKey = route.from.pkeyTableLen() - 1
	}
	reads := q.context.device.spec.MaxQPRdAtom
	return route, within(opModify,
		bound{"as max_rd_atomic", int(next.MaxRdAtomic), reads, "max_qp_init_rd_atom"},
		bound{"as max_dest_rd_atomic", int(next.MaxDestRdAtomic), reads, "max_qp_rd_atom"},
		bound{"as the P_Key index", int(next.PKeyIndex), lastPKey, "the last"},
		bound{"as the time-out", int(next.Timeout), 31, "the most"},
		bound{"as the RNR timer", int(next.MinRNRTimer), 31, "the most"},
		bound{"retries", int(next.RetryCount), 7, "the most"},
		bound{"RNR retries", int(next.RNRRetry), 7, "the most"},
	)
}

// merge returns a with the attributes of b that are in mask.
func merge(a verbs.QPAttr, b *verbs.QPAttr, mask verbs.QPMask) verbs.QPAttr {
	take(mask&verbs.MaskState, &a.State, b.State)
	take(mask&verbs.MaskAccess, &a.Access, b.Access)
	take(mask&verbs.MaskPKeyIndex, &a.PKeyIndex, b.PKeyIndex)
	take(mask&verbs.MaskPort, &a.Port, b.Port)
	take(mask&verbs.MaskQKey, &a.QKey, b.QKey)
	take(mask&verbs.MaskAH, &a.AH, b.AH)
	take(mask&verbs.MaskPathMTU, &a.PathMTU, b.PathMTU)
	take(mask&verbs.MaskDestQPN, &a.DestQPN, b.DestQPN&psnMask)
	take(mask&verbs.MaskRQPSN, &a.RQPSN, b.RQPSN&psnMask)
	take(mask&verbs.MaskSQPSN, &a.SQPSN, b.SQPSN&psnMask)
	take(mask&verbs.MaskMaxRdAtomic, &a.MaxRdAtomic, b.MaxRdAtomic)
	take(mask&verbs.MaskMaxDestRdAtomic, &a.MaxDestRdAtomic, b.MaxDestRdAtomic)
	take(mask&verbs.MaskMinRNRTimer, &a.MinRNRTimer, b.MinRNRTimer)
	take(mask&verbs.MaskTimeout, &a.Timeout, b.Timeout)
	take(mask&verbs.MaskRetryCount, &a.RetryCount, b.RetryCount)
	take(mask&verbs.MaskRNRRetry, &a.RNRRetry, b.RNRRetry)
	return a
}

func take[T any](bit verbs.QPMask, to *T, value T) {
	if bit != 0 {
		*to = value
	}
}
