package gitcopy

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gsd/internal/source/git"
	"gsd/internal/source/private"
	"gsd/reaper/watchdog/wire"
)

// copiedSettings matches the settings that say how the working tree stands to the index, and where branches come from.
const copiedSettings = `^(core\.(filemode|symlinks|ignorecase|autocrlf|abbrev|excludesfile)` +
	`|remote\..*\.(url|pushurl|fetch)|branch\..*\.(remote|merge))$`

// readConfig reads the copiedSettings.
func (r *Repo) readConfig(ctx context.Context) {
	// git fails when none is set.
	out, _ := git.Run(ctx, r.dir, "config", "-z", "--get-regexp", copiedSettings)
	r.config = map[string]string{}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	for _, record := range git.Records(out) {
		key, value, hasValue := strings.Cut(record, "\n")
		section, rest, _ := strings.Cut(key, ".")
		if section == "core" {
			r.config[rest] = plainBoolean(value, hasValue)
			continue
		}
		dot := strings.LastIndexByte(rest, '.')
		r.remotes += fmt.Sprintf("[%s \"%s\"]\n\t%s = \"%s\"\n",
			section, quote(private.WithoutLogin(rest[:dot])), rest[dot+1:], quote(private.WithoutLogin(value)))
	}
}

// Excludes returns the lines of the user's own ignore file, and then those of the clone's.
func (r *Repo) Excludes() []byte {
	user, _ := os.UserHomeDir() // without one there is no such file
	usual := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(user, ".config")), "git", "ignore")
	file := cmp.Or(r.config["excludesfile"], usual)
	if rest, inHome := strings.CutPrefix(file, "~/"); inHome {
		file = filepath.Join(user, rest)
	}
	global, _ := os.ReadFile(file) // git does without either file too
	local, _ := os.ReadFile(filepath.Join(r.CommonDir, "info", "exclude"))
	return slices.Concat(global, []byte("\n"), local)
}

// plainBoolean spells git's words for yes and no as "true" and "false", and leaves any other value alone.
func plainBoolean(value string, hasValue bool) string {
	switch strings.ToLower(value) {
	case "true", "yes", "on", "1":
		return "true"
	case "false", "no", "off", "0", "":
		return fmt.Sprint(!hasValue)
	}
	return value
}

// The copy is a partial clone, so git asks a remote for any object that it lacks. That remote is missingScript,
// which notes the request and refuses it. So gsd learns of the failure even if the tests hide it.
const (
	missingConfig = `[extensions]
	partialClone = ext::git left-behind
[protocol "ext"]
	allow = always
[alias]
	left-behind = "!sh \"$(git rev-parse --git-common-dir)/left-behind\""
`
	// The script's argument is a ref advertisement, which makes git name the first object that it wants.
	// The first 49 bytes of git's answer are a length of 4 digits, "want " and 40 digits of the object's name.
	// Asking for an excluded file is not noted, as the project chose to do without it.
	missingScript = `echo 'gsd: this part of the git history was not sent to the container' >&2
printf '%s\0%s0000'
head -c 49 | grep -a want | grep -avFf "$(dirname "$0")/excluded" >>` + wire.MissingHistoryFile + "\n"
)

// configText returns the copy's configuration. To find renamed files git reads deleted ones, which it may not have.
func (r *Repo) configText(findRenames bool) string {
	text := "[core]\n\tbare = false\n"
	if eol := r.config["autocrlf"]; eol == "true" || eol == "input" {
		text += "\tautocrlf = " + eol + "\n"
	}
	if r.abbrev > 0 {
		text += fmt.Sprintf("\tabbrev = %d\n", r.abbrev)
	}
	text += r.formatConfig()
	if !findRenames {
		text += "[diff]\n\trenames = false\n[status]\n\trenames = true\n"
	}
	return text + r.remotes + missingConfig
}

// formatConfig returns the settings that say how objects are named. They continue the section "core".
func (r *Repo) formatConfig() string {
	if r.format == "sha256" {
		return "\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
	}
	return "\trepositoryformatversion = 0\n"
}

// missingRemote returns missingScript for the repository's kind of object names.
func (r *Repo) missingRemote() string {
	ref := r.Commit + " HEAD"
	abilities := "filter allow-reachable-sha1-in-want object-format=" + r.format
	packet := fmt.Sprintf("%04x%s", 4+len(ref)+1+len(abilities), ref)
	return fmt.Sprintf(missingScript, packet, abilities)
}
