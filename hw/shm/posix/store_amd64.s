#include "textflag.h"

// func prefetchToWrite(at *byte)
TEXT ·prefetchToWrite(SB), NOSPLIT, $0-8
	MOVQ at+0(FP), AX
	BYTE $0x0f; BYTE $0x0d; BYTE $0x08 // PREFETCHW (AX), which the assembler has no name for
	RET
