// Package workflow reads a project's GitHub Actions workflows, and returns their test jobs as ordinary suites.
//
// It reads files and returns values. It runs no action, and no text of a workflow reaches a shell on the workstation.
// Each job is flattened to a variant for each combination of its matrix. Each variant that starts a test runner
// is a recipe, and the recipes that run different tests become suites.
package workflow

import (
	"fmt"
	"path"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"gsd/internal/lang/catalog"
	"gsd/internal/lang/toolchain"
	"gsd/internal/plan/suite"
	"gsd/internal/sys/lazy"
	"gsd/spec"
)

// folder is where GitHub looks for workflows.
const folder = ".github/workflows"

// Options say which jobs are wanted.
type Options struct {
	// Only, if set, names a workflow's file, or one job as in FILE#JOB.
	Only string
	// WholeMatrix asks for every combination that runs on Linux, rather than for the newest version.
	WholeMatrix bool
}

// Read returns the suites of a project's test jobs, and what it has left out of them.
func Read(files toolchain.Source, options Options) (suites []suite.Written, leftOut []spec.Omission) {
	files = files.In(".")
	onlyFile, onlyJob, _ := strings.Cut(options.Only, "#")
	names := slices.DeleteFunc(slices.Clone(files.Under(folder)), func(name string) bool {
		return path.Dir(name) != folder || !has(".yml .yaml", path.Ext(name)) || onlyFile != "" && name != onlyFile
	})
	var all []*recipe
	for _, read := range readAll(files, names, onlyJob) {
		leftOut = append(leftOut, read.leftOut...)
		for _, recipes := range read.jobs {
			chosen, omitted := chooseOfJob(files, recipes, options.WholeMatrix)
			all, leftOut = append(all, chosen...), append(leftOut, omitted...)
		}
	}
	all, secondary := withoutSecondary(all)
	all, repeated := withoutRepeats(all, options.WholeMatrix)
	leftOut = slices.Concat(leftOut, secondary, repeated)

	for _, r := range all {
		w := r.written(files, !options.WholeMatrix)
		w.Name = r.nameAmong(all)
		suites, leftOut = append(suites, w), append(leftOut, r.leftOut...)
		if r.obstacle.Why != "" {
			why := fmt.Sprintf("gsd cannot follow the job %s, as %s", r.id, r.obstacle.Why)
			leftOut = append(leftOut, spec.Omission{What: r.obstacle.What, Why: why})
		}
	}
	return suites, distinct(leftOut)
}

// distinct returns the omissions without repeats. Each combination of a matrix gives the same ones.
func distinct(all []spec.Omission) []spec.Omission {
	seen := map[spec.Omission]bool{}
	return slices.DeleteFunc(all, func(omitted spec.Omission) bool {
		isRepeat := seen[omitted]
		seen[omitted] = true
		return isRepeat
	})
}

// reading is the recipes of each test job of one workflow.
type reading struct {
	jobs    [][]*recipe
	leftOut []spec.Omission
}

// readAll reads workflows side by side.
func readAll(files toolchain.Source, names []string, onlyJob string) []reading {
	readings := make([]reading, len(names))
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, name := range names {
		readers.Go(func() error {
			readings[i] = readWorkflow(files, name, onlyJob)
			return nil
		})
	}
	_ = readers.Wait() // no reader fails
	return readings
}

// mayRunOnChange matches a workflow that may run for a push or a pull request. Most others then need no parsing.
var mayRunOnChange = lazy.Regexp(
	`(?m)^[\s-]*["']?(push|pull_request)["']?\s*(:|#|$)|^\W?on\W?:.*(push|pull_request)\b`)

var errorLine = lazy.Regexp(`line (\d+)`)

func readWorkflow(files toolchain.Source, name, onlyJob string) (read reading) {
	setAside := func(place string, err error) {
		why := "gsd cannot read this workflow: " + strings.Join(strings.Fields(err.Error()), " ")
		read.leftOut = append(read.leftOut, spec.Omission{What: place, Why: why})
	}
	if size, _ := files.Stat(name); size <= maxFileBytes && !mayRunOnChange().MatchString(files.Text(name)) {
		return read
	}
	f, err := readFile(files, name)
	if err != nil {
		line := errorLine().FindStringSubmatch(err.Error() + " line 1")[1]
		setAside(name+":"+line, err)
		return read
	}
	contexts, runsOnChange := eventContexts(f)
	flattener := &flattener{files: files, read: map[string]*file{}}
	scripts := &scripts{files: files, read: map[[2]string][]statement{}}
	for _, j := range f.jobs {
		if !runsOnChange || onlyJob != "" && j.id != onlyJob {
			continue
		}
		if isElsewhere := j.Uses != "" && !strings.HasPrefix(j.Uses, "./"); isElsewhere && catalog.IsNamedForTests(j.id) {
			read.leftOut = append(read.leftOut, spec.Omission{What: f.place(j.line), Why: "it is another repository's workflow"})
		}
		variants, err := flattener.variants(f, j, contexts, 0)
		if err != nil {
			setAside(f.place(j.line), err)
		}
		for i := range variants {
			variants[i].secondary = whySecondary(f, j)
		}
		read.add(scripts, variants)
	}
	return read
}

// add adds the recipes of some variants, which belong to several jobs if they come from a reusable workflow.
func (read *reading) add(scripts *scripts, variants []variant) {
	first := len(read.jobs)
	for _, v := range variants {
		r, unknownTask := scripts.readRecipe(v)
		if unknownTask.Why != "" {
			read.leftOut = append(read.leftOut, unknownTask)
		}
		if r == nil {
			continue
		}
		i := slices.IndexFunc(read.jobs[first:], func(job []*recipe) bool { return job[0].id == r.id })
		if i < 0 {
			read.jobs = append(read.jobs, []*recipe{r})
		} else {
			read.jobs[first+i] = append(read.jobs[first+i], r)
		}
	}
}
