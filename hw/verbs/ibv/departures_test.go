//go:build devices && verbs && cgo

package ibv_test

import "github.com/simrun/simrun/hw/verbs/internal/verbstest"

// softRoCEDepartures lists where rdma_rxe of Linux 6.1, with rdma-core 44, differs from adapters.
func softRoCEDepartures() []verbstest.Departure {
	const (
		google           = "google/rdma-unit-test, unit/"
		nvidia           = "NVIDIA's RDMA Aware Programming manual, Events: "
		slots            = "rdma-core, providers/mlx5: mlx5_wq_overflow counts from a tail that only polling a completion moves"
		keys             = google + "async_event_test.cc: WriteRKeyViolation and ReadRKeyViolation"
		small            = google + "rc_test.cc: SendWithTooSmallRecv"
		atomic           = google + "rc_test.cc: FetchAddUnaligned; " + nvidia + "QP_ACCESS_ERR"
		tooBig           = "Linux, the UD receive paths of hfi1 and qib, which drop the packet and reuse the receive"
		noEvent          = "A[REM_ACCESS_ERR] B[WR_FLUSH_ERR] ERR/ERR"
		noEventOrReceive = "A[REM_ACCESS_ERR] B[] ERR/ERR"
		bounds           = google + "buffer_test.cc: BufferMwTest.WriteExceedRear"
		members          = "ibv_attach_mcast(3); on one host, Soft-RoCE gives its members nothing"
		opErr            = "A[REM_OP_ERR] B[LOC_QP_OP_ERR WR_FLUSH_ERR] ERR/ERR"
	)
	var list []verbstest.Departure
	add := func(number int, observation, instead, source string) {
		list = append(list, verbstest.Departure{Case: number, Observation: observation, Instead: instead, Source: source})
	}
	add(4, "next send", "A[SUCCESS SUCCESS SUCCESS SUCCESS] B[SUCCESS SUCCESS SUCCESS SUCCESS] RTS/RTS",
		"ibv_post_send(3): posting stops at the request that fails, which is handed back")
	add(6, "sends beyond the capacity", "7 ENOMEM", google+"qp_test.cc: OverflowSendWr")
	add(6, "receives beyond the capacity", "7 ENOMEM", "ibv_create_qp(3), which returns the actual capacities")
	add(7, "writes", "all accepted", slots)
	add(14, "no bytes", "EINVAL", google+"buffer_test.cc: RegisterZeroByteMr, on adapters that support it")
	add(15, "outcome", "A[SUCCESS SUCCESS SUCCESS !CQ_ERR !CQ_ERR !CQ_ERR] B[] RTS/RTS", "ibv_poll_cq(3); "+nvidia+"CQ_ERR")
	add(16, "one packet", opErr, small)
	add(16, "several packets", opErr, small)
	add(17, "outcome", "A[LOC_QP_OP_ERR WR_FLUSH_ERR] B[] ERR/RTS", google+"rc_test.cc: UnsignaledSendError")
	add(19, "outcome", "A[REM_OP_ERR] B[LOC_QP_OP_ERR] ERR/ERR", google+"rc_test.cc: BadRecvLkey")
	add(20, "write", noEvent, keys)
	add(20, "read", noEvent, keys)
	add(20, "another domain", noEvent, keys)
	add(21, "outcome", noEvent, keys+", by analogy")
	add(22, "outcome", "A[REM_INV_REQ_ERR] B[WR_FLUSH_ERR] ERR/ERR", nvidia+"QP_REQ_ERR, taking the write as an unsupported opcode")
	add(23, "write", noEvent, keys+", by analogy")
	add(23, "read", noEvent, keys+", by analogy")
	add(24, "outcome", noEvent, keys+", by analogy")
	add(26, "misaligned post", "0 EINVAL", atomic)
	add(26, "misaligned", "A[] B[] RTS/RTS", atomic)
	add(31, "outcome", "A[] B[] RTS/gone", "Linux, hfi1_restart_rc, which counts down any retry count")
	add(34, "outcome", "A[] B[] ERR/RTS", google+"qp_test.cc: PostRecvErr")
	add(35, "outcome", "A[SUCCESS] B[SUCCESS] RESET/gone", "rdma-core, providers/mlx5: __mlx5_cq_clean")
	add(37, "writes", "all accepted", slots)
	add(44, "outcome", "A[] B[] RTS/ERR", "the InfiniBand specification's way to destroy such a pair, as Linux quotes it")
	add(46, "outcome", "A[SUCCESS] B[] RTS/RTS", google+"ud_test.cc: SendLargerThanMtu")
	add(47, "outcome", "A[SUCCESS] B[LOC_QP_OP_ERR WR_FLUSH_ERR] RTS/ERR", tooBig)
	add(47, "one that fits", "A[SUCCESS] B[] RTS/ERR", tooBig)
	add(49, "outcome", "A[LOC_QP_OP_ERR] B[] ERR/RTS",
		"Linux, IPoIB, which recovers its UD pair from SQE; the status is by analogy with "+google+"rc_test.cc: SendInvalidLkey")
	add(51, "already queued", "0", "UCX, whose verbs transports arm and sleep with no second poll")
	add(53, "first", "A[SUCCESS] B[SUCCESS] RTS/RTR", "ibv_get_async_event(3); InfiniBand Network Architecture, Affiliated Asynchronous Events")
	add(54, "region in use", "EINVAL", google+"mw_test.cc: DeregMrWhenBound")
	add(54, "old key", noEventOrReceive, keys+", by analogy")
	add(55, "past the end", "A[SUCCESS] B[] RTS/RTS", bounds)
	add(55, "past the end: target untouched", "false", bounds)
	add(55, "read", noEventOrReceive, keys+", by analogy")
	add(56, "afterwards", noEventOrReceive, keys+", by analogy")
	add(57, "the completion names the key", "false", "ibv_poll_cq(3): IBV_WC_WITH_INV")
	add(57, "afterwards", noEventOrReceive, keys+", by analogy")
	add(59, "read", "1 ok", "ibv_post_send(3), whose table gives UC no reads")
	add(61, "both attached", "A[] B[] RTS/RTS", members)
	add(61, "payload", "false", members)
	add(61, "B detached", "A[] B[] RTS/RTS", members)
	add(62, "domain", "ENOTSUP", "ibv_open_xrcd(3)")
	add(65, "other memory", "ENOTSUP", "ibv_rereg_mr(3)")
	add(66, "queue", "ENOTSUP", "ibv_create_cq_ex(3)")
	add(67, "outcome", "A[LOC_QP_OP_ERR] B[] ERR/RTS", "as for case 49")
	return list
}
