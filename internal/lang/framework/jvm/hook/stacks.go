package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"gsd/reaper/watchdog/wire"
)

// framePattern matches "at shop.CartTest.adds(CartTest.java:7)".
var framePattern = regexp.MustCompile(`\tat (\S+)\.([^.(]+)\([^:)]*:(\d+)\)`)

// printStacks prints the project's frames in the JVMs that run tests, with the first test that it finds in them.
func printStacks(worker string) {
	found := findSources(wire.ProjectDir)
	var stuck, others string
	for thread := range strings.SplitSeq(dumpWorkers(worker), "\n\n") {
		var stack strings.Builder
		var outermost map[string]string
		for _, frame := range framePattern.FindAllStringSubmatch(thread, -1) {
			class, method, line := frame[1], frame[2], frame[3]
			file := found.fileOf(class)
			if file == "" || strings.HasPrefix(class, "java.") || strings.HasPrefix(class, "org.junit.") {
				continue
			}
			fmt.Fprintf(&stack, "at %s.%s (%s:%s)\n", class, method, file, line)
			outermost = map[string]string{"file": file, "name": class + " > " + method}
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

// dumpWorkers returns the threads of the JVMs whose command line holds a text.
func dumpWorkers(worker string) string {
	var dumps strings.Builder
	folders, _ := filepath.Glob("/proc/[0-9]*") // the pattern is valid
	for _, folder := range folders {
		program, _ := os.Readlink(folder + "/exe") // a process that is gone matches nothing
		line, _ := os.ReadFile(folder + "/cmdline")
		if filepath.Base(program) == "java" && strings.Contains(string(line), worker) {
			pid, _ := strconv.Atoi(filepath.Base(folder))
			dumps.WriteString(dumpThreads(pid))
		}
	}
	return dumps.String()
}

// dumpThreads asks a JVM for its threads, as jcmd does, and returns "" if it does not answer.
// On a busy machine jcmd itself needs longer to start than a probe may take.
func dumpThreads(pid int) string {
	// This is the JVM's attach protocol. On SIGQUIT it looks for this file, and then opens a socket for commands.
	process, err := os.FindProcess(pid)
	if err != nil || os.WriteFile(fmt.Sprintf("/tmp/.attach_pid%d", pid), nil, 0o600) != nil {
		return ""
	}
	if process.Signal(syscall.SIGQUIT) != nil {
		return ""
	}
	const patience, interval = 2 * time.Second, 20 * time.Millisecond
	for range patience / interval {
		time.Sleep(interval)
		socket, err := net.Dial("unix", fmt.Sprintf("/tmp/.java_pid%d", pid))
		if err == nil {
			fmt.Fprint(socket, "1\x00threaddump\x00\x00\x00\x00") // a version, a command and three arguments
			dump, _ := io.ReadAll(socket)                         // a part is better than none
			socket.Close()
			return string(dump)
		}
	}
	return ""
}
