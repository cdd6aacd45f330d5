#include "go_asm.h"
#include "textflag.h"

// func prefetchHandlers(events []*event)
TEXT ·prefetchHandlers(SB), NOSPLIT, $0-24
	MOVQ events_base+0(FP), SI
	MOVQ events_len+8(FP), CX
	JMP  test

next:
	MOVQ       (SI), AX
	MOVQ       (event_handler+8)(AX), AX // an interface's data word
	PREFETCHT0 (AX)
	PREFETCHT0 64(AX)
	ADDQ       $8, SI

test:
	DECQ CX
	JGE  next
	RET
