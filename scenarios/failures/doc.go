// Package failures holds, as scenarios for "simrun test", failures that people have met on
// real clusters. In each, the lines that end in "# cause" bring the failure about.
//
// Its tests run them with and without those lines, run the cases that need raw verbs, and
// hold a campaign of random clusters, workloads and faults.
package failures
