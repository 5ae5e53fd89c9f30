package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/docker/go-units"

	"gsd/internal/sys/lazy"
	"gsd/internal/sys/plain"
)

// signature is one row of the table.
type signature struct {
	kind  string
	match func(*scan) finding
	// clues are words that make the search fast. Every line that can match holds one of them. So other lines are not
	// tried against the patterns, and Relevant need not keep them.
	clues []string
}

func signatures() []signature {
	absent := []string{
		"Cannot find module", "No module named", "cannot load such file", "Failed to resolve", "Failed to load",
		"Failed opening", "o such file", ": not found",
	}
	return []signature{
		{"windows-spawn-eperm", windowsSpawn, []string{"spawn EPERM"}},
		{"sandbox-docker-socket", dockerSocket, []string{"docker.sock", "docker_engine", "while trying to connect"}},
		{"out-of-memory", outOfMemory, []string{
			"ut of memory", "MemoryError", "memory allocation of", "Allowed memory size",
		}},
		{"process-cap", processCap, []string{
			"EAGAIN", "temporarily unavailable", "new thread", "new OS thread", "t fork", "pcntl_fork",
		}},
		{"disk-full", diskFull, []string{"space left on device"}},
		{"missing-tool", missingTool, []string{"not found", "ENOENT", "No such file"}},
		{"missing-library", missingLibrary, []string{"fatal error: ", "shared object file", "_config ", "curl-config"}},
		{"missing-module", missingModule, []string{"No module named"}},
		{"wrong-platform-binary", wrongPlatform, []string{
			"format error", " ELF ", "ENOEXEC", "valid Win32", "incompatible architecture", "another platform",
		}},
		{"crlf-shebang", crlfShebang, []string{
			`\r`, "^M", "bad interpreter", "env: ", "not found", "ENOENT", "no such file",
		}},
		{"import-case-mismatch", caseMismatch, absent},
		{"ignored-file", ignoredFile, absent},
		{"peer-conflict", peerConflict, []string{"ERESOLVE", "PEER_DEP_ISSUES"}},
		{"stale-lockfile", staleLockfile, []string{"in sync", "LOCKFILE", "lockfile", "lock file"}},
		{"registry-login", registryLogin, []string{
			"401", "403", "ENEEDAUTH", "User for", "Username for", "authentication", "token found", "token rejected",
		}},
		{"untrusted-certificate", untrustedCertificate, []string{"certificate", "_CERT", "LEAF_SIGNATURE"}},
		{"no-network", noNetwork, []string{
			"EAI_AGAIN", "ENETUNREACH", "is unreachable", "name resolution", "failure resolving", ":53: ",
		}},
		{"localhost-service", localhostService, []string{
			"ECONNREFUSED", "onnection refused", "Couldn't connect", "Connect call failed",
		}},
	}
}

// simple makes a signature whose summary and advice never vary. Its evidence is any line that matches a pattern.
func simple(summary, advice string, patterns ...string) func(*scan) finding {
	pattern := lazy.Regexp(patterns...)
	return func(q *scan) finding { return finding{summary, advice, q.grep(pattern)} }
}

// quotation matches lines that only mention an error: the titles of tests,
// comments, source code in a report, and the two sides of a comparison.
var quotation = lazy.Regexp(
	`^(?:[✔✓√✖✕×▶●﹣↓]|(?:not )?ok \d+ |# Subtest:|=== RUN|--- (?:PASS|FAIL|SKIP)|\d+\) |//|(?:> *)?\d+ ?\| |>  )`,
	`^(?:E +)?(?:(?i:expected|received|actual|want)\b|assert\b|raise |throw |Failure/Error:|Assertion(?:Error|Failed))`,
)

// grep returns the lines that report what the pattern matches.
func (q *scan) grep(pattern func() *regexp.Regexp) []string {
	var found []string
	for _, line := range q.linesWithClues() {
		if pattern().MatchString(line) && !quotation().MatchString(line) {
			found = append(found, line)
		}
	}
	return found
}

// captured returns what the matching alternative of a pattern captured in line.
func captured(pattern func() *regexp.Regexp, line string) string {
	return strings.Join(pattern().FindStringSubmatch(line)[1:], "")
}

// short makes a name from the output fit for a summary.
func short(name string) string { return plain.Line(name, 120) }

var spawnMarkers = []func() *regexp.Regexp{
	lazy.Regexp(`Error: spawn EPERM\b`),
	lazy.Regexp(`\bcode:\s*['"]EPERM['"]`),
	lazy.Regexp(`\bsyscall:\s*['"]spawn['"]`),
	lazy.Regexp(`node:internal/child_process`),
}

// spawnReach is how many lines of one error can lie on either side of its message.
const spawnReach = 40

func windowsSpawn(q *scan) finding {
	for i, line := range q.linesWithClues() {
		if !spawnMarkers[0]().MatchString(line) {
			continue
		}
		block := q.lines[max(i-spawnReach, 0):min(i+spawnReach, len(q.lines))]
		var evidence []string
		for _, marker := range spawnMarkers {
			if at := slices.IndexFunc(block, marker().MatchString); at >= 0 {
				evidence = append(evidence, block[at])
			}
		}
		if len(evidence) == len(spawnMarkers) {
			return finding{
				"The test never started: the Windows sandbox refused to let Node spawn a child process. " +
					"This is not a failed assertion.",
				"Do not change the code or the tests for this. Retry outside the sandbox only with the user's approval.",
				evidence,
			}
		}
	}
	return finding{}
}

var dockerSocket = simple(
	"Access to the Docker socket was denied, as an agent's sandbox does. This is not a failed assertion.",
	"Ask the user to approve running gsd outside the sandbox, since access to Docker is access to the host. "+
		"With no sandbox, check the socket's permissions with `gsd doctor`.",
	`(?i)(?:docker\.sock|docker_engine).*(?:operation not permitted|permission denied|access is denied)`,
	`(?i)permission denied while trying to connect to the docker`,
	`connect (?:EPERM|EACCES) \S*docker\.sock`,
)

var (
	memoryRefused = lazy.Regexp(
		`^(?:# )?fatal error: (?:runtime: )?out of memory`,
		`^(?:E +)?MemoryError(?::|$)`,
		`^memory allocation of \d+ bytes failed`,
		`failed to allocate memory \(NoMemoryError\)`,
		`Fatal error: +Out of memory`,
	)
	heapExhausted = lazy.Regexp(
		`FATAL ERROR: .*JavaScript heap out of memory`,
		`Fatal error: +Allowed memory size of \d+ bytes exhausted`,
	)
)

func outOfMemory(q *scan) finding {
	const advice = "Look for a test that allocates without end, or run fewer at once. " +
		"If the tests need more, raise --memory."
	if q.OOMKills > 0 {
		summary := "The kernel killed a process for lack of memory."
		if q.MemoryLimit > 0 {
			summary += " The container's cap is " + units.BytesSize(float64(q.MemoryLimit)) + "."
		}
		return finding{summary, advice, []string{fmt.Sprintf("out-of-memory kills in the container: %d", q.OOMKills)}}
	}
	if evidence := q.grep(heapExhausted); evidence != nil {
		return finding{
			"The runtime reached its own memory limit.",
			"Look for a test that allocates without end. " +
				"If the tests need more, raise the runtime's limit (Node: --env NODE_OPTIONS=--max-old-space-size=MB; " +
				"PHP: memory_limit), and --memory with it.",
			evidence,
		}
	}
	return finding{"A process ran out of memory.", advice, q.grep(memoryRefused)}
}

var forkRefused = lazy.Regexp(
	`\bspawn(?:Sync)? (?:\S+ )?EAGAIN\b`,
	`(?:\bfork|fork/exec \S+|pthread_create(?: failed)?|can't create Thread|failed to spawn thread)`+
		`(?:: retry)?: .*(?i:resource temporarily unavailable)`,
	`Resource temporarily unavailable - fork`,
	`RuntimeError: can't start new thread`,
	`runtime: failed to create new OS thread`,
	`: (?:Cannot|can't) fork\b`,
	`pcntl_fork\(\): Error 11\b`,
)

func processCap(q *scan) finding {
	f := finding{
		"A process or thread could not be started: the cap on processes was reached.",
		"Look for a test that starts processes or threads without end, or run fewer at once. " +
			"If the tests need more, raise --pids.",
		q.grep(forkRefused),
	}
	if q.PidsLimitHits > 0 {
		f.evidence = slices.Insert(f.evidence, 0, fmt.Sprintf("forks refused in the container: %d", q.PidsLimitHits))
		if q.PidsLimit > 0 {
			f.summary += fmt.Sprintf(" The container's cap is %d.", q.PidsLimit)
		}
	}
	return f
}

var noSpace = lazy.Regexp(
	`(?:: |\] |errno=28 |message: ")(?i:no space left on device)`,
	`No space left on device.*\(Errno::ENOSPC\)`,
)

func diskFull(q *scan) finding {
	// Tests write to /dev/full on purpose, and inotify gives the same error at its own limit.
	evidence := slices.DeleteFunc(q.grep(noSpace), func(line string) bool {
		return strings.Contains(line, "/dev/full") || strings.Contains(line, "inotify") || strings.Contains(line, ", watch ")
	})
	if q.DiskFull {
		evidence = slices.Insert(evidence, 0, "the container's disk was full, or so nearly that gsd stopped its processes")
	}
	return finding{
		"The disk is full.",
		"Free space on the bench with `gsd prune`, and look for a test that writes without end.",
		evidence,
	}
}

var toolAbsent = lazy.Regexp(
	`(?:^|[ /])(?:sh|bash|dash|ash|\S+\.sh): (?:(?:line )?\d+: )?(?:exec: )?([\w.+-]+): (?:command )?not found$`,
	`^zsh:(?:\d+:)? command not found: ([\w.+-]+)$`,
	`^make(?:\[\d+\])?: ([\w.+-]+): (?:No such file or directory|Command not found)$`,
	`\benv: ['‘]?([\w.+-]+)['’]?: No such file or directory$`,
	`\bspawn(?:Sync)? ([\w.+-]+) ENOENT\b`,
	`exec: "([\w.+-]+)": executable file not found in`,
	"error: linker `([\\w.+-]+)` not found",
)

// toolOrFile matches errors that are the same for a program and for a file, so the stack must tell.
var (
	toolOrFile = lazy.Regexp(
		`FileNotFoundError: \[Errno 2\] No such file or directory: '([\w+-]+)'$`,
		`No such file or directory - ([\w+-]+)(?: \(Errno::ENOENT\))?$`,
	)
	spawnFrame = lazy.Regexp(
		`_execute_child|child_exception_type`,
		`in .(?:Kernel[#.]|Process\.|IO\.)?(?:spawn|popen|exec|`+"`"+`)'`,
	)
)

func missingTool(q *scan) finding {
	form, evidence := toolAbsent, q.grep(toolAbsent)
	if evidence == nil && slices.ContainsFunc(q.lines, spawnFrame().MatchString) {
		form, evidence = toolOrFile, q.grep(toolOrFile)
	}
	if evidence == nil {
		return finding{}
	}
	tool := captured(form, evidence[0])
	return finding{
		fmt.Sprintf("The program %s is not installed where the tests ran.", short(tool)),
		cmp.Or(packageAdvice(tool), `If it is a system tool, add its Debian package to gsd.toml (packages = ["NAME"]) `+
			"or choose an image that has it (--image). "+
			"If it comes from a dependency, declare that dependency in the project."),
		evidence,
	}
}

var wrongPlatform = simple(
	"A binary was built for another operating system or processor.",
	"Build or install it in the container: keep the workstation's copy out (exclude in gsd.toml, "+
		"or .gitignore) and make it in the install or build step. If it is a script, give it a #! line.",
	`(?:: |\] )(?i:exec format error)`,
	`Exec format error.*\(Errno::ENOEXEC\)`,
	`: (?:invalid ELF header|wrong ELF class)`,
	`\bspawn(?:Sync)? (?:\S+ )?ENOEXEC\b`,
	`\.node is not a valid Win32 application`,
	`mach-o file, but is an incompatible architecture`,
	`You installed esbuild for another platform`,
)

// crShebang matches a carriage return as shells and env spell it. A raw one
// ends the line, which leaves the rest of the message at the start of the next.
var crShebang = lazy.Regexp(
	`\benv: \S+(?:\\r|\^M)\S*: No such file or directory`,
	`(?:\\r|\^M)'?: bad interpreter`,
	`\$'\\r': command not found`,
	`^: bad interpreter`,
)

var envCutShort = lazy.Regexp(`\benv: ['‘]?[\w.+-]+$`)

// scriptAbsent matches a "not found" error for a script. The system gives that error if the script's interpreter is
// missing, too.
var scriptAbsent = lazy.Regexp(
	`: (\S*/\S+): (?:cannot execute: required file )?not found$`,
	`\bspawn(?:Sync)? (\S*/\S+) ENOENT\b`,
	`fork/exec (\S+): no such file`,
)

// crlfScripts returns the "not found" errors for scripts whose #! line ends in a carriage return.
func (q *scan) crlfScripts() []string {
	if q.FirstLine == nil {
		return nil
	}
	lines := q.grep(scriptAbsent)
	return slices.DeleteFunc(lines[:min(len(lines), maxMissing)], func(line string) bool {
		rel, ok := q.inProject(captured(scriptAbsent, line))
		if !ok {
			return true
		}
		first, _, _ := strings.Cut(q.FirstLine(rel), "\n")
		return !strings.HasPrefix(first, "#!") || !strings.HasSuffix(first, "\r")
	})
}

func crlfShebang(q *scan) finding {
	evidence := append(q.grep(crShebang), q.crlfScripts()...)
	for i, line := range q.linesWithClues() {
		if i+1 == len(q.lines) || !envCutShort().MatchString(line) {
			continue
		}
		if strings.HasPrefix(strings.TrimLeft(q.lines[i+1], "'’"), ": No such file") {
			evidence = append(evidence, line+`\r`+q.lines[i+1])
		}
	}
	return finding{
		"A script has Windows (CRLF) line endings, so its #! line or its commands end in a carriage return.",
		"Save the script with LF endings, and keep it so with a line such as `*.sh text eol=lf` in .gitattributes.",
		evidence,
	}
}

// noNetwork leaves out a name that does not exist (ENOTFOUND, no such host): a resolver had to answer for that.
var noNetwork = simple(
	"The network could not be reached.",
	"If the tests need it, check --network and limits.network in your config, and the bench's own connection and DNS. "+
		"Otherwise replace the remote service with a local stand-in.",
	`\bgetaddrinfo EAI_AGAIN\b`,
	`\bconnect ENETUNREACH\b`,
	`(?:: |\] |\(|message: ")(?i:network is unreachable|temporary failure in name resolution)`,
	`Temporary failure resolving '`,
	`\blookup \S+ on \S+:53: .*(?:connection refused|i/o timeout)`,
)

const loopback = `(?:localhost|127\.0\.0\.1|\[?::1\]?)`

var loopbackRefused = lazy.Regexp(
	`\bECONNREFUSED `+loopback+`:(\d+)`,
	`dial tcp `+loopback+`:(\d+): connect: connection refused`,
	loopback+`['")]*(?::|,? port[ =])(\d+)\b.*(?:Connection refused|Couldn't connect to server)`,
	`Connection refused.*?`+loopback+`"?(?::| port )(\d+)`,
	`Connect call failed \('`+loopback+`', (\d+)`,
)

// service names what usually listens on a port. A refusal on any other port is
// more likely a server that the test itself failed to start.
func service(port string) string {
	return map[string]string{
		"1433": "SQL Server", "2181": "ZooKeeper", "3306": "MySQL", "4222": "NATS", "4566": "LocalStack",
		"5432": "PostgreSQL", "5672": "RabbitMQ", "5984": "CouchDB", "6379": "Redis", "7687": "Neo4j",
		"9042": "Cassandra", "9092": "Kafka", "9200": "Elasticsearch", "11211": "Memcached", "27017": "MongoDB",
	}[port]
}

func localhostService(q *scan) finding {
	for _, line := range q.grep(loopbackRefused) {
		if port := captured(loopbackRefused, line); service(port) != "" {
			summary := fmt.Sprintf("Nothing listens on localhost:%s, the port of %s.", port, service(port))
			if q.InContainer {
				summary += " In the container, localhost is not your workstation."
			}
			return finding{
				summary,
				"Add the service to the project's compose file, or under [services] in gsd.toml, " +
					"and gsd run will start it. " +
					"To use a container that is already running, join its network with --network NAME, " +
					"and give the tests its host name with --env.",
				[]string{line},
			}
		}
	}
	return finding{}
}
