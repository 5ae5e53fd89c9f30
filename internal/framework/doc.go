// Package framework is the parent of one package per test framework. Each holds
// a parser of the runner's text, what is needed to select tests, and a folder
// "hook" with the code that reports live events from inside the runner.
//
// A hook folder is copied into every Tester Image, at [toolchain.HookDir]. One
// with a main.go is compiled there, with the standard library alone. Files that
// start with "#!" are executable.
//
// # What a hook writes
//
// A hook appends lines of compact JSON to [wire.EventsFile], each with one
// synchronous write, so that nothing is lost when the process spins or dies.
// "type" is the first key, and a line stays under 2 MiB. The file exists only
// during the test leg; without it a hook does nothing. Paths are absolute.
//
//	{"type":"runner_start","runner":R,"framework":"jest","test_file":F}
//	{"type":"test_start","runner":R,"test":{"id":I,"file":F,"name":N,"line":L}}
//	{"type":"test_end","runner":R,"test":{"id":I,"file":F,"name":N,"line":L,"status":"failed","duration_ms":1.5,"problem":{…}}}
//	{"type":"leak","leak":{"file":F,"handles":["Timeout"]}}
//	{"type":"runner_end","runner":R}
//	{"type":"probe","runner":R,"pid":P,"argv":[…],"pipes":[…]}
//
// R is any text that is unique in the container, such as a process id. The
// fields are those of [spec.Event] and [spec.Test]. A name joins those of its
// suites with " > ". Several processes may write for one runner, and a test may
// end without a start. A run cannot pass while a runner or a test that started
// has not ended, so a hook writes runner_end only if the runner got through all
// that it set out to run. A runner that a test starts stays silent.
//
// A problem with no file and line gets those of the first frame of its stack
// that is in the project's own code. Stacks list the innermost frame first, as
// PATH:LINE or as Python's `File "PATH", line LINE`.
//
// A probe is for the watchdog. If process P is alive at the deadline, argv is
// run as the tests' user, and has three seconds to print P's stack and, if it can, a
// line "handles: A, B". Pipes, if given, are the inodes of P's stdout and
// stderr: once P is gone, an orphan that holds one is killed as a leak, since
// the runner would wait for it for ever. See also [wire.TestFileVar].
package framework
