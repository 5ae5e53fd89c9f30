// Package framework is the parent of one package per test framework. Each holds
// a parser of the runner's text, what is needed to select tests, and a folder
// "hook" with the code that reports live events from inside the runner.
//
// A hook folder is copied into every Tester Image, at [HookDir]. If it has a main.go, that is compiled with the
// standard library alone. Files that start with "#!" are executable.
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
//	{"type":"test_end","runner":R,"test":{"id":I,"file":F,"name":N,"status":"failed","duration_ms":1.5,"problem":{…}}}
//	{"type":"runner_files","runner":R,"files":[F,…]}
//	{"type":"gate","text":"the coverage threshold"}
//	{"type":"download_failed","text":"what, and why"}
//	{"type":"keep","files":[F,…]}
//	{"type":"runner_end","runner":R}
//	{"type":"linger","runner":R,"pid":P,"leak":{"file":F,"handles":["Timeout"],"exit_flag":"--forceExit"}}
//	{"type":"probe","runner":R,"pid":P,"argv":[…],"pipes":[…]}
//
// R is any text that is unique in the container, such as a process id. The
// fields are those of [spec.Event] and [spec.Test]. A name joins those of its
// suites with " > ". Several processes may write for one runner, and a test may
// end without a start. A run cannot pass while a runner or a test that started
// has not ended, so a hook writes runner_end only if the runner got through all
// that it set out to run. A runner that a test starts stays silent.
//
// The files of a keep event, such as screenshots, come back with the run. A download_failed
// event makes the run an infra_error, unless the command still exits 0.
//
// A problem with no file and line gets those of the first frame of its stack
// that is in the project's own code. Stacks list the innermost frame first, as
// PATH:LINE or as Python's `File "PATH", line LINE`.
//
// # Reports
//
// A runner that can write JUnit XML or TAP needs no events for its tests. Either
// its toolchain lists where it writes them in its Steps.Reports, or its
// hook has it write a file in [wire.ReportsDir] and promises that with
//
//	{"type":"report","framework":"bun","path":P,"dir":D,"test_file":F}
//
// where D is the folder that the report's paths start from, and F is optional.
// Reports are read when the tests are over. Until then a hook may add to the numbers that gsd shows, with
//
//	{"type":"progress","counts":{"passed":1,"failed":0,"skipped":0,"total":1}}
//
// In a report, a test's name is its classname and its name, joined by " > ". If it has no file, the classname gives
// one.
//
// # Selection
//
// The project's command always runs as it is written. If [wire.SelectionFile]
// exists, the hook meets the runner after that has found its files, drops those
// that were not chosen, and lists the rest in runner_files (at most 1,000 in one
// event). A selection only ever narrows what the command would run, and set-up
// files stay. A runner that is left with nothing exits 0, since another call in
// the script may hold the chosen tests. The judge sees to it that some runner
// ran each chosen path. Where a chosen name gives no result, gsd runs the whole
// file instead; a hook need not.
//
// Under a selection, a hook skips what it knows to be a gate, such as a coverage
// threshold, and says so with a gate event.
//
// A chosen file that stands for its folder, as a conftest.py does, is listed with that folder.
//
// # What runs elsewhere
//
// The folders under "except" belong to other suites. A hook loads nothing in them. With
// no paths and no pattern, nothing was chosen, so linters and coverage thresholds run.
//
// A shard is a selection. That of the first shard also lists the other shards' files
// under "except". Its hook drops each of them that the runner finds, and says so with
//
//	{"type":"left_files","runner":R,"files":[F,…]}
//
// A shard's failure is final, so splitting must never cause one. Where a runner loads its files into one process, each
// shard loads every file that the unsplit run would, and drops tests afterwards. A shard skips coverage thresholds. The
// gate event that says so makes gsd run the suite again in one container.
//
// # A runner that lingers
//
// A hook never ends a process, and never changes its exit code to do so. If the
// tests are over and process P is still there a second later, the hook writes
// linger, with what holds the process and the runner's own flag for exiting
// anyway, if it has one. The watchdog reaps the run if P is still alive after
// [wire.LingerLimit] with no event and no test in flight.
//
// # Probes
//
// A probe tells the watchdog how to get a stack. If process P is alive at the deadline, the watchdog runs argv as the
// tests' user. That has three seconds to print P's stack and, if it can, a line "handles: A, B". A hook that writes no
// test_start may add a line `test: {"file":F,"name":N}`. Pipes, if given, are the inodes of P's stdout and stderr. If
// an orphan still holds one after P is gone, the runner counts as lingering. See also [wire.TestFileVar].
package framework
