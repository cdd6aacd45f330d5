//go:build !linux

package sim

import "iter"

func processor() int32 { return noProcessor }

func moveAvoiding(iter.Seq[int32]) {}
