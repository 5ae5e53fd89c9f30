package gsd

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

var (
	relativeLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchors = regexp.MustCompile(`[^\w -]`)
)

// anchors returns the names that GitHub gives to the headings of a page.
func anchors(page []byte) (names []string) {
	for _, match := range heading.FindAllSubmatch(page, -1) {
		name := notInAnchors.ReplaceAllString(strings.ToLower(string(match[1])), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	pages, err := doublestar.FilepathGlob("{*.md,docs/**/*.md}")
	if err != nil || len(pages) == 0 {
		t.Fatalf("found no pages: %v", err)
	}
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range relativeLink.FindAllStringSubmatch(string(text), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			_, err := os.Stat(target)
			content, _ := os.ReadFile(target) // a folder has no headings
			if err != nil || (anchor != "" && !slices.Contains(anchors(content), anchor)) {
				t.Errorf("%s: %s leads nowhere", page, link[0])
			}
		}
	}
}
