// Simrun simulates, emulates and runs collective communication on HPC fabrics.
package main

import "github.com/simrun/simrun/cmd/simrun/app"

func main() { app.Main() }
