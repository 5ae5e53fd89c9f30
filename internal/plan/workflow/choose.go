package workflow

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"gsd/internal/lang/catalog"
	"gsd/internal/lang/toolchain"
	"gsd/internal/plan/workflow/expr"
	"gsd/internal/sys/lazy"
	"gsd/spec"
)

// whyNotRun says why a recipe is no part of a run, or returns "".
func (r *recipe) whyNotRun() string {
	_, released := r.version(r.toolchain)
	switch {
	case r.skipped != "":
		return r.skipped
	case r.mayFail:
		return "it is allowed to fail"
	case r.toolchain == "":
		return "nothing shows which toolchain its tests need"
	case !released:
		return "it tests a version that is not released"
	}
	return ""
}

// chooseOfJob chooses among the recipes of one job. It takes the newest version, or the one that the project pins,
// and of that version the first recipe for each set of tests.
func chooseOfJob(files toolchain.Source, all []*recipe, wholeMatrix bool) (chosen []*recipe, leftOut []spec.Omission) {
	usable := slices.DeleteFunc(slices.Clone(all), func(r *recipe) bool { return r.whyNotRun() != "" })
	if len(usable) == 0 {
		why := fmt.Sprintf("gsd leaves the job %s out: %s", all[0].id, all[0].whyNotRun())
		return nil, []spec.Omission{{What: all[0].place, Why: why}}
	}
	best := map[string]*recipe{} // by folder
	for _, r := range usable {
		if rival := best[r.dir()]; rival == nil || r.hasBetterVersion(files, rival) {
			best[r.dir()] = r
		}
	}
	// A recipe that gsd can follow whole comes before one that it cannot.
	slices.SortStableFunc(usable, func(a, b *recipe) int {
		return cmp.Or(cmp.Compare(len(a.obstacle.Why), len(b.obstacle.Why)), len(a.leftOut)-len(b.leftOut))
	})
	seen := map[string]bool{}
	for _, r := range usable {
		key := r.testsKey()
		if wholeMatrix {
			key = fmt.Sprint(r.written(files, false).SuiteConfig)
		} else if best[r.dir()].hasBetterVersion(files, r) {
			continue
		}
		if !seen[key] {
			seen[key] = true
			chosen = append(chosen, r)
		}
	}
	if values := valuesLeftOut(all, chosen); values != "" {
		why := fmt.Sprintf("gsd leaves these values of the job %s out: %s", all[0].id, values)
		leftOut = append(leftOut, spec.Omission{What: all[0].place, Why: why})
	}
	return chosen, leftOut
}

// hasBetterVersion reports whether a recipe has the version that the project pins or, failing that, a newer one.
func (r *recipe) hasBetterVersion(files toolchain.Source, other *recipe) bool {
	t, _ := catalog.ToolchainNamed(r.toolchain)
	own, _ := r.version(t.Name)
	others, _ := other.version(t.Name)
	if own == others {
		return false
	}
	if here := files.In(r.dir()); catalog.Pin(here, t.Name) != "" {
		pinned, _ := t.Version(here) // the planner reports a pin that it cannot use
		pinned, _ = catalog.Release(t.Name, pinned)
		if pinned == own || pinned == others {
			return pinned == own
		}
	}
	return catalog.CompareReleases(t.Name, own, others) > 0
}

var (
	// reportOption matches the options that change how tests are built or reported, and not which ones run.
	reportOption = lazy.Regexp(`^--?(v+$|q$|verbose|quiet|cov|junit|report|colou?r|batch-mode|locked|frozen|B$)`)
	// shardAxis matches the names of the axes that share tests out, even if only by a variable.
	shardAxis = lazy.Regexp(`(?i)shard|split|partition|chunk|group|suite|package|module|project|index`)
)

// testsKey is the same for two recipes that run the same tests.
func (r *recipe) testsKey() string {
	var key []string
	for _, call := range r.testCalls() {
		inv, ok := catalog.Recognize(call.Words)
		if !ok {
			continue
		}
		words := slices.DeleteFunc(slices.Clone(call.Words[inv.Args:]), func(word string) bool {
			return word == "--" || reportOption().MatchString(word)
		})
		if inv.Task == "" || len(words) > 0 {
			key = append(key, call.Dir, path.Base(catalog.Launched(call.Words)[0]), strings.Join(words, " "))
		}
	}
	for _, axis := range slices.Sorted(maps.Keys(r.matrix)) {
		if shardAxis().MatchString(axis) && !strings.Contains(axis, "manager") {
			key = append(key, fmt.Sprint(r.matrix[axis]))
		}
	}
	return fmt.Sprintf("%s %s %q", r.toolchain, r.dir(), key)
}

// valuesLeftOut lists the values of a matrix that no chosen recipe has, as in "db: mysql, postgres; node: 20".
func valuesLeftOut(all, chosen []*recipe) string {
	left := map[string][]string{}
	for _, r := range all {
		for axis, value := range r.matrix {
			isChosen := slices.ContainsFunc(chosen, func(c *recipe) bool {
				own, hasAxis := c.matrix[axis]
				return !hasAxis || reflect.DeepEqual(own, value)
			})
			if text := label(value); !isChosen && !slices.Contains(left[axis], text) {
				left[axis] = append(left[axis], text)
			}
		}
	}
	var axes []string
	for _, axis := range slices.Sorted(maps.Keys(left)) {
		axes = append(axes, axis+": "+strings.Join(left[axis], ", "))
	}
	return strings.Join(axes, "; ")
}

// label names a value of a matrix. An object goes by its id or its name, if it has one.
func label(value any) string {
	object := objectOf(value)
	return cmp.Or(expr.Text(object["id"]), expr.Text(object["name"]), expr.Text(value))
}

// withoutSecondary drops the secondary jobs of each project that has a usual one.
func withoutSecondary(all []*recipe) (kept []*recipe, leftOut []spec.Omission) {
	hasUsual := map[[2]string]bool{}
	for _, r := range all {
		if r.secondary == "" {
			hasUsual[[2]string{r.toolchain, r.dir()}] = true
		}
	}
	for _, r := range all {
		if r.secondary != "" && hasUsual[[2]string{r.toolchain, r.dir()}] {
			leftOut = append(leftOut, spec.Omission{What: r.place, Why: "the job " + r.id + " " + r.secondary})
		} else {
			kept = append(kept, r)
		}
	}
	return kept, leftOut
}

// withoutRepeats keeps one of the jobs that run the same tests: one that gsd can follow, with the newest version.
func withoutRepeats(all []*recipe, wholeMatrix bool) (kept []*recipe, leftOut []spec.Omission) {
	preference := func(a, b *recipe) int {
		versionA, _ := a.version(a.toolchain)
		versionB, _ := b.version(b.toolchain)
		return cmp.Or(
			cmp.Compare(len(b.obstacle.Why), len(a.obstacle.Why)),
			catalog.CompareReleases(a.toolchain, versionA, versionB),
			len(b.before)-len(a.before),
		)
	}
	rivals := map[string][]*recipe{}
	keys := map[*recipe]string{}
	for _, r := range all {
		keys[r] = r.testsKey()
		rivals[keys[r]] = append(rivals[keys[r]], r)
	}
	for _, r := range all {
		best := slices.MaxFunc(rivals[keys[r]], preference)
		if r == best || wholeMatrix && r.place == best.place {
			kept = append(kept, r)
			continue
		}
		why := fmt.Sprintf("the job %s runs the same tests as the one at %s", r.id, best.place)
		leftOut = append(leftOut, spec.Omission{What: r.place, Why: why})
	}
	return kept, leftOut
}

// nameAmong returns a name for the recipe's suite: its job's, with the values that set it apart from the others.
// It is "" for the only suite of its toolchain in its folder, which is then named like any other.
func (r *recipe) nameAmong(all []*recipe) string {
	rivals := slices.DeleteFunc(slices.Clone(all), func(other *recipe) bool {
		return other.obstacle.Why != "" || other.dir() != r.dir() || other.toolchain != r.toolchain
	})
	if len(rivals) < 2 {
		return ""
	}
	parts := []string{r.id}
	for _, axis := range slices.Sorted(maps.Keys(r.matrix)) {
		differs := func(other *recipe) bool {
			return other.place == r.place && !reflect.DeepEqual(other.matrix[axis], r.matrix[axis])
		}
		if slices.ContainsFunc(rivals, differs) {
			parts = append(parts, label(r.matrix[axis]))
		}
	}
	return strings.Join(parts, "-")
}
