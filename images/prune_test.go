package images

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestEvictTakesTheOldestThatNothingNeeds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var caches []*Cache
		busy := map[*Cache]bool{} // the engine refuses to remove these
		for i := range rapid.IntRange(1, 12).Draw(t, "caches") {
			c := &Cache{
				Bytes:    rapid.Int64Range(0, 9).Draw(t, "bytes"),
				LastUsed: time.Unix(rapid.Int64Range(0, 5).Draw(t, "used"), 0),
			}
			parent := rapid.IntRange(-1, i-1).Draw(t, "parent")
			if parent >= 0 {
				c.parent = caches[parent]
			}
			switch rapid.IntRange(0, 7).Draw(t, "use") {
			case 0:
				c.keep()
			case 1:
				busy[c] = true
			}
			caches = append(caches, c)
		}
		limit := rapid.Int64Range(0, 60).Draw(t, "limit")
		left := total(caches)

		gone := map[*Cache]bool{}
		pruned := evict(caches, limit, func(c *Cache) bool {
			if c.kept || fits(left, limit) {
				t.Fatalf("%+v need not go, with %d left", c, left)
			}
			for _, other := range caches {
				older := !other.kept && other.LastUsed.Before(c.LastUsed)
				if !gone[other] && (other.parent == c || older) {
					t.Fatalf("%+v goes before %+v", c, other)
				}
			}
			gone[c] = !busy[c]
			if gone[c] {
				left -= c.Bytes
			}
			return gone[c]
		})
		if pruned.UsedBytes != left || pruned.FreedBytes != total(pruned.Removed) {
			t.Fatalf("%+v, with %d left", pruned, left)
		}
		for _, c := range caches {
			if !fits(left, limit) && !gone[c] && !c.kept {
				t.Fatalf("%+v stays, over the limit", c)
			}
		}
	})
}
