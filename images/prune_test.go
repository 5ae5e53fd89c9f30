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
			c := &Cache{Bytes: rapid.Int64Range(0, 9).Draw(t, "bytes"), LastUsed: time.Unix(rapid.Int64Range(0, 5).Draw(t, "used"), 0)}
			if parent := rapid.IntRange(-1, i-1).Draw(t, "parent"); parent >= 0 {
				c.parent = caches[parent]
			}
			switch rapid.IntRange(0, 7).Draw(t, "use") {
			case 0:
				c.hold()
			case 1:
				busy[c] = true
			}
			caches = append(caches, c)
		}
		limit, left := rapid.Int64Range(0, 60).Draw(t, "limit"), total(caches)

		gone := map[*Cache]bool{}
		pruned := evict(caches, limit, func(c *Cache) bool {
			if c.held || fits(left, limit) {
				t.Fatalf("%+v need not go, with %d left", c, left)
			}
			for _, other := range caches {
				if !gone[other] && (other.parent == c || !other.held && other.LastUsed.Before(c.LastUsed)) {
					t.Fatalf("%+v goes before %+v", c, other)
				}
			}
			if gone[c] = !busy[c]; gone[c] {
				left -= c.Bytes
			}
			return gone[c]
		})
		if pruned.UsedBytes != left || pruned.FreedBytes != total(pruned.Removed) {
			t.Fatalf("%+v, with %d left", pruned, left)
		}
		for _, c := range caches {
			if !fits(left, limit) && !gone[c] && !c.held {
				t.Fatalf("%+v stays, over the limit", c)
			}
		}
	})
}
