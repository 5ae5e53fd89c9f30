package snapshot

import (
	"bytes"
	"fmt"
	"path"
	"slices"

	"gsd/internal/source/archive"
	"gsd/internal/source/private"
	"gsd/internal/sys/lazy"
	"gsd/internal/sys/plain"
)

// loginKey matches the settings that nobody expects to be sent, and that therefore need no note.
var loginKey = lazy.Regexp(`(?i)auth|token|password|username|email`)

// pinSettings has an installer's ignored settings file sent with only its allowed keys, and with its tokens masked.
func (t *Tree) pinSettings(name string) {
	installer, _ := private.InstallerOf(name)
	kept, dropped, err := installer.Filter(plain.Decode(t.readStart(name, maxManifestBytes)))
	t.pinned[name] = []byte(private.Masked(kept))
	t.masked[name] = private.Tokens(kept)

	const advice = "`include` in gsd.toml sends the file as it is"
	dropped = slices.DeleteFunc(dropped, loginKey().MatchString)
	if err != nil { // the error may quote a secret
		t.notes = append(t.notes, fmt.Sprintf("%s is not valid, so it was sent empty; %s", name, advice))
	} else if len(dropped) > 0 {
		keys := private.Masked(private.WithoutLogin(firstAndCount(dropped)))
		t.notes = append(t.notes, fmt.Sprintf("%s was sent without %s; %s", name, keys, advice))
	}
}

// maskLockfiles masks the mirrors' tokens in the ignored lockfiles, to which an installer has copied their addresses.
func (t *Tree) maskLockfiles() {
	for _, f := range t.files {
		if !f.Ignored || f.Mode == archive.Link || !slices.Contains(lockfiles, path.Base(f.Path)) {
			continue
		}
		var tokens []string
		if t.MirrorTokens != nil {
			tokens = t.MirrorTokens()
		}
		for _, masked := range t.masked {
			tokens = append(tokens, masked...)
		}
		for _, token := range tokens {
			data, _ := t.pin(f) // an unreadable file fails the capture, which names it
			if bytes.Contains(data, []byte(token)) {
				t.pinned[f.Path] = bytes.ReplaceAll(data, []byte(token), []byte(private.Mask(token)))
				t.masked[f.Path] = append(t.masked[f.Path], token)
			}
		}
	}
}

// MaskedTokens returns, for each ignored settings file or lockfile, the tokens that are masked in it.
func (t *Tree) MaskedTokens() map[string][]string { return t.masked }
