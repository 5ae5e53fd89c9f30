package memory

import (
	"time"

	"gsd/internal/sys/home"
)

// Layers is what is known of one family of dependency layers on one bench. It names them by their keys.
type Layers struct {
	// Last is the one that was used last. Settings and Lines are digests of how it was made.
	Last, Settings string
	Lines          []string

	// Awaited is one that a run has done without, and has left to another process.
	Awaited string
	// Failed is one that could not be made without the sources.
	Failed   string
	FailedAt time.Time
}

// Layers returns what is known of a family.
func (s Store) Layers(family string) (known Layers) {
	_ = home.ReadJSON(s.file+"-"+family, &known) // what cannot be read is learned again
	return known
}

// SetLayers replaces what is known of a family.
func (s Store) SetLayers(family string, known Layers) {
	_ = home.WriteJSON(s.file+"-"+family, known) // without it the next run installs more
}
