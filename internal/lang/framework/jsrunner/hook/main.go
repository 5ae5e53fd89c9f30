// Command hook starts Node with gsd's preload. It stands first on PATH as bin/node.
//
// The preload goes in as an argument. In NODE_OPTIONS it would be seen by the
// project's scripts, and would keep the project's own value from applying.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"gsd/reaper/watchdog/wire"
)

const (
	ownDir  = wire.HooksDir + "/jsrunner"
	preload = "--require=" + ownDir + "/preload.js"
)

// The first argument is the Node that was asked for: bin/node, or a real one that was started by its path.
func main() {
	name, program, err := findNode(os.Args[1], slices.Contains(os.Args, preload))
	if err == nil {
		args := withPreload(os.Args[2:], os.Getenv("NODE_OPTIONS"))
		err = syscall.Exec(program, append([]string{name}, args...), os.Environ())
	}
	fmt.Fprintln(os.Stderr, "node:", err)
	os.Exit(127)
}

// findNode returns the real Node's file, and the name to start it with. again says that this call has been through the
// launcher before. A script named node on PATH has then led back here, so scripts are skipped to end the loop.
func findNode(asked string, again bool) (name, program string, err error) {
	if filepath.Dir(asked) != ownDir+"/bin" {
		return asked, asked, nil
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		program = filepath.Join(dir, "node")
		info, err := os.Stat(program)
		if program != asked && err == nil && !info.IsDir() && info.Mode()&0o111 != 0 && (!again || !isScript(program)) {
			return "node", program, nil
		}
	}
	return "", "", errors.New("not found")
}

func isScript(program string) bool {
	file, err := os.Open(program)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 2)
	_, _ = file.Read(start) // what cannot be read is no script
	return string(start) == "#!"
}

// withPreload returns Node's arguments with the preload, and with what the permission model needs to allow it.
func withPreload(args []string, nodeOptions string) []string {
	if slices.Contains(args, preload) {
		return args
	}
	own := slices.Clone(args[:countOwn(args)])
	rest := args[len(own):]
	options := append(strings.Fields(nodeOptions), own...)
	added := []string{preload}
	if slices.Contains(options, "--permission") || slices.Contains(options, "--experimental-permission") {
		added = append(added, "--allow-fs-read="+filepath.Dir(wire.HooksDir), "--allow-fs-write="+wire.EventsFile)
	}
	// A test script runs once, even if it says to watch.
	own = slices.DeleteFunc(own, func(arg string) bool { return arg == "--watch" || arg == "--watch-preserve-output" })
	return slices.Concat(added, own, rest)
}

// countOwn returns how many of the arguments are for Node itself, and not for the script that it runs.
func countOwn(args []string) int {
	takeValue := []string{"-r", "--require", "--import", "--loader", "-C", "--conditions", "--env-file", "--test-reporter"}
	for i := 0; i < len(args); i++ {
		switch {
		case slices.Contains(takeValue, args[i]):
			i++
		case args[i] == "--test":
			return len(args)
		case args[i] == "--" || !strings.HasPrefix(args[i], "-"):
			return i
		}
	}
	return len(args)
}
