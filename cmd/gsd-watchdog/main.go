//go:build linux || windows

// Command gsd-watchdog is the first process of a Tester Image's containers.
package main

import (
	"fmt"
	"os"

	"gsd/reaper/watchdog"
)

func main() {
	if err := watchdog.Main(os.Args[1:], os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "gsd-watchdog:", err)
		os.Exit(1)
	}
}
