package settings

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func jsonItems(path string) []Item {
	return []Item{
		Member{Path: path, Keys: []string{"version"}, Value: "1", Required: true},
		Hook{path, []string{"hooks", "Pre"}, `{"hooks":[{"command":"gsd hook x"}]}`, []string{"gsd hook x"}},
		Hook{path, []string{"hooks", "Post"}, `{"command":"gsd hook x"}`, []string{"gsd hook x"}},
		Member{Path: path, Keys: []string{"servers", "gsd"}, Value: `{"args":["mcp"]}`},
	}
}

// edit runs one batch, and returns the content of the items' file after it.
func edit(t rapid.TB, items []Item, do func(*Batch, string, []Item) error) string {
	t.Helper()
	dir := filepath.Dir(items[0].File())
	b, err := Open(dir, filepath.Join(dir, "manifest.json"), 0o644)
	if err == nil {
		err = do(b, "x", items)
	}
	if err == nil {
		_, err = b.Commit(false)
	}
	if err != nil {
		t.Fatal(err)
	}
	content, _ := Read(items[0].File())
	return string(content)
}

func put(t rapid.TB, path, content string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// roundTrip adds the items to a file, twice, and removes them.
func roundTrip(t rapid.TB, items []Item, original string) {
	t.Helper()
	put(t, items[0].File(), original)
	added := edit(t, items, (*Batch).Add)
	again := edit(t, items, func(b *Batch, owner string, items []Item) error {
		for _, item := range items {
			if has, err := b.Has(item); !has {
				t.Fatalf("%s is missing (%v) from\n%s", item.id(), err, added)
			}
		}
		return b.Add(owner, items)
	})
	if again != added {
		t.Fatalf("adding twice changed\n%s\nto\n%s", added, again)
	}
	if restored := edit(t, items, (*Batch).Remove); restored != original {
		t.Fatalf("%q came back as %q, by way of\n%s", original, restored, added)
	}
}

func TestAnyLayoutOfJSONIsRestored(t *testing.T) {
	items := jsonItems(filepath.Join(t.TempDir(), "settings.json"))
	space := rapid.SampledFrom([]string{
		"", "", " ", "\n", "\n  ", "\r\n\t", "\n\n ", " // note\n", " // note\r\n  ", "/* note */", "\n/* note */ ",
	})
	rapid.Check(t, func(t *rapid.T) {
		gap := func() string { return space.Draw(t, "space") }
		container := func(opening, closing string, choices ...string) string {
			var parts []string
			for _, choice := range choices {
				if rapid.Bool().Draw(t, "present") {
					parts = append(parts, gap()+choice+gap())
				}
			}
			if len(parts) > 0 && rapid.Bool().Draw(t, "trailing comma") {
				parts = append(parts, "")
			}
			return opening + strings.Join(parts, ",") + gap() + closing
		}
		hooks := container("{", "}", `"Pre":`+container("[", "]", `{"command":"mine"}`, `{"hooks":[]}`), `"Stop":[]`)
		root := container("{", "}", `"z":"\u00e9<"`, `"hooks":`+gap()+hooks, `"servers":`+container("{", "}", `"a":{}`),
			`"version":1.0`)
		head := rapid.SampledFrom([]string{"", bom}).Draw(t, "bom")
		roundTrip(t, items, head+gap()+root+gap()+rapid.SampledFrom([]string{"", "// end"}).Draw(t, "end"))
	})
	for _, blank := range []string{"", "\n", bom} {
		roundTrip(t, items, blank)
	}
}

func TestTOMLIsRestored(t *testing.T) {
	items := []Item{Table{Path: filepath.Join(t.TempDir(), "config.toml"), Name: "servers.gsd", Body: "a = 1\n"}}
	for _, original := range []string{
		"", "\n", "x = 1", bom + "# note\r\nx = 1\r\n", "[servers.other]\nb = 2\n\n", "[servers.gsd]\nmine = true\n",
	} {
		roundTrip(t, items, original)
	}
}

func TestAdditionsFollowTheLayout(t *testing.T) {
	items := jsonItems(filepath.Join(t.TempDir(), "settings.json"))[2:3]
	put(t, items[0].File(), "{\r\n\t\"a\": 1 // about a\r\n}\r\n")
	want := "{\n\t\"a\": 1, // about a\n\t\"hooks\": {\n\t\t\"Post\": [\n\t\t\t{\n\t\t\t\t\"command\": \"gsd hook x\"\n" +
		"\t\t\t}\n\t\t]\n\t}\n}\n"
	if got := edit(t, items, (*Batch).Add); got != strings.ReplaceAll(want, "\n", "\r\n") {
		t.Errorf("got\n%s", got)
	}
}

func TestLaterEditsSurviveRemoval(t *testing.T) {
	for name, c := range map[string]struct {
		items          func(path string) []Item
		from, to, want string
	}{
		"a hook in our group": {
			jsonItems,
			`"hooks": [`,
			`"hooks": [{"command":"mine"},`,
			`{"version":1,"hooks":{"Pre":[{"hooks":[{"command":"mine"}]}]}}`,
		},
		"a comment":  {jsonItems, `"Post"`, "// note\n\"Post\"", `{"version":1,"hooks":{//note}}`},
		"our server": {jsonItems, `"mcp"`, `"mine"`, `{"version":1,"servers":{"gsd":{"args":["mine"]}}}`},
		"our file":   {func(p string) []Item { return []Item{Whole{p, "ours"}} }, "ours", "mine", "mine"},
		"our table": {
			func(p string) []Item { return []Item{Table{Path: p, Name: "t", Body: "a = 1\n"}} },
			"1\n",
			"1\nb = 2\n",
			"[t]a=1b=2",
		},
		"another table": {
			func(p string) []Item { return []Item{Table{Path: p, Name: "t", Body: "a = 1\n"}} }, "1\n", "1\n[u]\n", "[u]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			items := c.items(filepath.Join(t.TempDir(), "file"))
			put(t, items[0].File(), strings.Replace(edit(t, items, (*Batch).Add), c.from, c.to, 1))
			if got := strings.Join(strings.Fields(edit(t, items, (*Batch).Remove)), ""); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestAnOlderWholeFileIsReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "SKILL.md")
	edit(t, []Item{Whole{path, "old"}}, (*Batch).Add)
	if got := edit(t, []Item{Whole{path, "new"}}, (*Batch).Add); got != "new" {
		t.Errorf("got %q", got)
	}
}

func TestAFailedWriteUndoesTheOthers(t *testing.T) {
	dir := t.TempDir()
	b, err := Open(dir, filepath.Join(dir, "manifest.json"), 0o644)
	if err != nil {
		t.Fatal(err)
	}
	items := []Item{
		Whole{filepath.Join(dir, "a", "f"), "a"},
		Whole{filepath.Join(dir, "b", "f"), "b"},
		Whole{filepath.Join(dir, "c", "f"), "c"},
	}
	if err := b.Add("x", items); err != nil {
		t.Fatal(err)
	}
	put(t, filepath.Join(dir, "b"), "in the way")
	if _, err := b.Commit(false); err == nil {
		t.Fatal("no error")
	}
	if left, _ := filepath.Glob(filepath.Join(dir, "*")); !slices.Equal(left, []string{filepath.Join(dir, "b")}) {
		t.Errorf("left %q", left)
	}
}
