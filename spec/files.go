package spec

import (
	"fmt"
	"path"
)

// FilesFault says why the files that came back from the shards of a suite may not add up to the tree that one
// container would have left. It returns "" if they do. The outcomes of the shards have no say.
//
// A changed file must be written by only one shard. Even equal changes do not add up: each shard may have appended
// the same line. A deleted file must be deleted by every shard. Otherwise one shard may have taken it for unused,
// only because the tests that use it ran in another.
func FilesFault(shards []CellResult) string {
	writers, deleters := map[string]int{}, map[string]int{}
	for _, shard := range shards {
		for _, name := range shard.RewrittenFiles {
			writers[name]++
		}
		for _, file := range shard.ChangedFiles {
			if file.Deleted {
				deleters[file.Path]++
			} else {
				writers[file.Path]++
			}
		}
	}
	for _, shard := range shards {
		for _, file := range shard.ChangedFiles {
			if file.Deleted && deleters[file.Path] < len(shards) {
				return fmt.Sprintf("only some of the shards deleted %q", file.Path)
			}
			if writers[file.Path] > 1 {
				return fmt.Sprintf("more than one shard wrote %q", file.Path)
			}
			for dir := path.Dir(file.Path); !file.Deleted && dir != path.Dir(dir); dir = path.Dir(dir) {
				if writers[dir] > 0 {
					return fmt.Sprintf("%q is a file in one shard and a folder in another", dir)
				}
			}
		}
	}
	return ""
}
