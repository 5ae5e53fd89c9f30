package executor

import (
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gsd/internal/lang/toolchain"
	"gsd/internal/plan"
	"gsd/internal/source/archive"
	"gsd/internal/sys/home"
	"gsd/reaper/watchdog/wire"
)

// hasOwnSteps reports whether a job has steps before its tests, other than gsd's quick ones.
func hasOwnSteps(job wire.Job) bool {
	isOwn := func(step wire.Step) bool { return !step.Always }
	return slices.ContainsFunc(slices.Concat(job.Install, job.Build, job.Setup), isOwn)
}

// keep returns how the test container keeps the results of its steps, or nil if it keeps none.
func (s *setup) keep() *wire.Keep {
	if s.cell.Steps.Keep == nil || s.keptOn == "" {
		return nil
	}
	keep, run := *s.cell.Steps.Keep, s.site.run
	keep.Image, keep.Renew, keep.Send = s.keptOn+run.TimeZone, run.NoCache, !s.site.bench.Describe().Caches
	// A shell cannot start again, and raw output cannot be taken back.
	canStartAgain := s.executor.Shell == nil && !run.Raw
	needsBuild := s.cell.Needs.Build || s.cell.Remembered.Build
	keep.BuildMayWait = canStartAgain && !needsBuild && len(s.cell.Steps.Setup) == 0
	return &keep
}

// results carries the results of one cell's steps from run to run. The workstation never looks into them.
type results struct {
	dir, prefix string

	name    string // of the result that is arriving, or ""
	content []byte
}

func (e *Executor) resultsOf(cell plan.Cell) *results {
	prefix := home.Key(e.Plan.Project, cell.Suite.Name, cell.Recipe.Name) + "."
	return &results{dir: filepath.Join(e.CacheDir, home.StepResults), prefix: prefix}
}

// archive returns the newest results, to be laid where the watchdog looks.
// It drops those that there is no room for or, to renew them, all.
func (r *results) archive(renew bool) *io.SectionReader {
	const maxResults = 24
	var saved []fs.FileInfo
	entries, _ := os.ReadDir(r.dir) // there may be none
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), r.prefix) {
			saved = append(saved, info)
		}
	}
	slices.SortFunc(saved, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })

	files, room := map[string][]byte{}, int64(wire.MaxSentResults)
	for i, info := range saved {
		file := filepath.Join(r.dir, info.Name())
		if room -= info.Size(); room < 0 || i >= maxResults || renew {
			_ = os.Remove(file) // another run may be quicker
		} else if content, err := os.ReadFile(file); err == nil {
			// The names in a job's archive start from the project.
			name := path.Join("../..", toolchain.CacheDir(wire.ResultsCache), strings.TrimPrefix(info.Name(), r.prefix))
			files[name] = content
		}
	}
	return archive.Pack(files, nil)
}

// add takes a record of the log, and reports whether it is a piece of a result.
func (r *results) add(rec wire.Record) bool {
	if r.name != "" && (rec.File != nil || rec.Kind == wire.KindLegEnd) {
		isPlain := strings.Trim(r.name, "0123456789abcdef-") == "" && len(r.name) < 100
		if isPlain && len(r.content) <= wire.MaxSentResults {
			_ = home.WriteFile(filepath.Join(r.dir, r.prefix+r.name), r.content) // without it the step runs again
		}
		r.name, r.content = "", nil
	}
	if rec.File != nil && rec.File.Result {
		r.name = rec.Path
	}
	if r.name == "" || rec.Kind != wire.KindFile {
		return false
	}
	if len(r.content) <= wire.MaxSentResults {
		r.content = append(r.content, rec.Data...)
	}
	return true
}
