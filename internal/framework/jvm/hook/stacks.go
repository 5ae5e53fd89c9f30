package main

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"strings"

	"gsd/reaper/watchdog/wire"
)

// framePattern matches "at shop.CartTest.adds(CartTest.java:7)".
var framePattern = regexp.MustCompile(`\tat (\S+)\.([^.(]+)\([^:)]*:(\d+)\)`)

// printStacks prints the project's frames in the JVMs that run tests, with the first test that it finds in them.
func printStacks(worker string) {
	dump, _ := exec.Command("jcmd", worker, "Thread.print").Output() // with no such JVM there is nothing to tell
	found := findSources(wire.ProjectDir)
	var stuck, others string
	for thread := range strings.SplitSeq(string(dump), "\n\n") {
		var stack strings.Builder
		var outermost object
		for _, frame := range framePattern.FindAllStringSubmatch(thread, -1) {
			class, method, line := frame[1], frame[2], frame[3]
			file := found.fileOf(class)
			if file == "" || strings.HasPrefix(class, "java.") || strings.HasPrefix(class, "org.junit.") {
				continue
			}
			fmt.Fprintf(&stack, "at %s.%s (%s:%s)\n", class, method, file, line)
			outermost = object{"file": file, "name": class + " > " + method}
		}
		// Runners call their tests by reflection.
		if stuck == "" && outermost != nil && strings.Contains(thread, "java.lang.reflect.Method.invoke") {
			test, _ := json.Marshal(outermost) // it holds only text
			stuck = fmt.Sprintf("test: %s\n%s", test, &stack)
		} else {
			others += stack.String()
		}
	}
	fmt.Print(stuck + others)
}
