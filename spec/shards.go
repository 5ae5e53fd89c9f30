package spec

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Shards is how many containers a suite is to be split over. Zero means that it is not set.
type Shards int

// AutoShards asks for as many as make the run faster.
const AutoShards Shards = -1

const maxShards = 1000

// UnmarshalText reads a number, or "auto".
func (s *Shards) UnmarshalText(text []byte) error {
	if strings.EqualFold(string(text), "auto") {
		*s = AutoShards
		return nil
	}
	n, err := strconv.Atoi(string(text))
	if err != nil || n < 1 || n > maxShards {
		return WithHint(errors.New("not a number of shards"), `give a number from 1 to %d, or "auto"`, maxShards)
	}
	*s = Shards(n)
	return nil
}

// UnmarshalJSON reads a number, or "auto".
func (s *Shards) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	return s.UnmarshalText([]byte(strings.Trim(string(data), `"`)))
}

// MarshalJSON writes what UnmarshalJSON reads.
func (s Shards) MarshalJSON() ([]byte, error) {
	if s == AutoShards {
		return []byte(`"auto"`), nil
	}
	return []byte(strconv.Itoa(int(s))), nil
}

// Shard is a unit's share of a suite. The first shard runs all that the command
// finds, but for the files of the others. So a file that the plan did not foresee still runs.
type Shard struct {
	Index int `json:"index"` // from 1
	Count int `json:"count"`
	// Files are those that the shard runs or, for the first, those that it leaves to the others.
	Files []string `json:"files"`
}

// IsFirst reports whether there is a shard, and it is the first.
func (s *Shard) IsFirst() bool { return s != nil && s.Index == 1 }

func (s *Shard) index() int { return value(s).Index }

// SharesWholeSuite reports whether the cell is a shard of a whole suite.
// If such a shard skips a check, such as a coverage threshold, the suite must run again unsplit.
func (c *CellTally) SharesWholeSuite() bool {
	return c != nil && c.unit.Shard != nil && c.unit.Select.IsWhole()
}

// shardsOf returns the cells that share a suite with a first shard, itself included.
func (t *Tally) shardsOf(first *CellTally) []*CellTally {
	var shards []*CellTally
	for _, c := range t.cells {
		if c.unit.Shard != nil && c.unit.Group == first.unit.Group {
			shards = append(shards, c)
		}
	}
	return shards
}

// unsplit forgets the shards of a suite, and leaves the first to run all of it.
func (t *Tally) unsplit(first *CellTally) {
	others := t.shardsOf(first)
	t.cells = slices.DeleteFunc(t.cells, func(c *CellTally) bool { return c != first && slices.Contains(others, c) })
	first.unit.Shard = nil
	first.reset()
}

// Joined returns the result's cells, with the shards of a suite as one cell that has all their tests.
func (r *Result) Joined() []CellResult {
	var cells []CellResult
	for _, cell := range r.Cells {
		if cell.Shard <= 1 {
			cell.PerTest = slices.Clip(cell.PerTest)
			cells = append(cells, cell)
			continue
		}
		whole := &cells[len(cells)-1]
		whole.add(cell.Counts)
		whole.PerTest = append(whole.PerTest, cell.PerTest...)
		whole.Leaks = slices.Concat(whole.Leaks, cell.Leaks)
		if cell.Outcome.WorseThan(whole.Outcome) {
			whole.Outcome, whole.Reason, whole.Kill = cell.Outcome, cell.Reason, cell.Kill
		}
	}
	return cells
}

// ShardCount returns the shards that the settings ask for.
func (p Settings) ShardCount() (Shards, error) {
	var shards Shards
	if p.Shards == nil {
		return 0, nil
	}
	err := shards.UnmarshalText(fmt.Append(nil, p.Shards))
	return shards, err
}
