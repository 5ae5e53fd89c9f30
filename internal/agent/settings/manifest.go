package settings

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"gsd/spec"
)

const manifestVersion = 1

// manifest is the stored list of what was added. Its paths are relative.
type manifest struct {
	Version int                `json:"version"`
	Owners  []string           `json:"agents"`
	Files   map[string]*record `json:"files"`
	Folders []string           `json:"created_folders,omitempty"`
}

// record holds what it takes to restore one file.
type record struct {
	Created bool                `json:"created,omitempty"`
	Items   map[string][]string `json:"items"` // each item's owners
	// Digest is that of a whole file, as it was written.
	Digest string `json:"sha256,omitempty"`
	// Made lists the JSON objects and arrays that were made to hold an item.
	Made []string `json:"made,omitempty"`
	// Spacing is the white space that was in a JSON object or array, or in
	// the file, while it was empty.
	Spacing map[string]string `json:"spacing,omitempty"`
}

func parseManifest(f *file) (manifest, error) {
	m := manifest{Version: manifestVersion}
	if f.before == nil {
		return m, nil
	}
	var head struct{ Version int }
	if err := DecodeJSON(f.name, f.before, &head); err != nil {
		return m, err
	}
	if head.Version != manifestVersion {
		err := fmt.Errorf("%s has version %d, and this gsd reads version %d", f.name, head.Version, manifestVersion)
		return m, spec.WithHint(err, "use the gsd that wrote it, or a newer one")
	}
	err := DecodeJSON(f.name, f.before, &m)
	return m, err
}

func (m *manifest) record(key string) *record {
	if m.Files == nil {
		m.Files = map[string]*record{}
	}
	r := m.Files[key]
	if r == nil {
		r = &record{}
		m.Files[key] = r
	}
	if r.Items == nil {
		r.Items = map[string][]string{}
	}
	if r.Spacing == nil {
		r.Spacing = map[string]string{}
	}
	return r
}

// updateManifest brings the manifest's file in line with the batch.
func (b *Batch) updateManifest() error {
	m := &b.manifest
	maps.DeleteFunc(m.Files, func(_ string, r *record) bool { return r == nil || len(r.Items) == 0 })
	if len(m.Files) == 0 {
		b.manifestFile.after = nil
		return nil
	}
	for _, f := range slices.Concat(b.files, []*file{b.manifestFile}) {
		if f.after == nil && f != b.manifestFile {
			continue
		}
		for dir := filepath.Dir(f.path); !exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			m.Folders = with(m.Folders, b.key(dir))
		}
	}
	content, err := json.MarshalIndent(m, "", "  ")
	content = append(content, '\n')
	if digest(content) != digest(b.manifestFile.before) {
		b.manifestFile.after = content
	}
	return err
}
