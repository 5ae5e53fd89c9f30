package workstation

import (
	"os"
	"path/filepath"
	"strings"

	"gsd/internal/source/private"
)

// pipConfig merges the files that pip reads, a later one over an earlier.
func pipConfig() map[string]string {
	chosen := os.Getenv("PIP_CONFIG_FILE")
	if chosen == os.DevNull {
		return nil
	}
	files := []string{"/etc/pip.conf", chosen}
	if read(chosen) == "" {
		files = append(files, inHome(".pip/pip.conf"), inFolder("XDG_CONFIG_HOME", ".config", "pip/pip.conf"),
			inHome("Library/Application Support/pip/pip.conf"), inFolder("APPDATA", "AppData/Roaming", "pip/pip.ini"))
	}
	settings := map[string]string{}
	for _, section := range []string{"global", "install"} {
		for _, file := range files {
			for key, value := range readINI(private.PythonINI, file, section) {
				settings[strings.ReplaceAll(strings.ToLower(key), "_", "-")] = value
			}
		}
	}
	return settings
}

func (s Settings) addPython(r Filter) {
	s.addPip(r)
	s.addUV(r)
}

func (s Settings) addPip(r Filter) {
	saved := pipConfig()
	for _, key := range r.wanted("index-url extra-index-url trusted-host", "pre prefer-binary only-binary no-binary") {
		name := variableOf("PIP_", key)
		s.set(name, os.Getenv(name), saved[key])
	}
}

func (s Settings) addUV(r Filter) {
	keys := r.wanted(private.UVMirrors, "exclude-newer prerelease resolution")
	for _, key := range keys {
		table, _, _ := strings.Cut(key, ".")
		name := variableOf("UV_", table)
		s.set(name, os.Getenv(name))
	}
	file := os.Getenv("UV_CONFIG_FILE")
	if file == "" {
		file = inFolder("XDG_CONFIG_HOME", ".config", filepath.Join("uv", "uv.toml"))
	}
	saved := s.addTOML(file, ".config/uv/uv.toml", keys)

	// It is pip that fetches uv, so a user with a mirror for uv alone needs it there too.
	s.set("PIP_INDEX_URL", s.Env["PIP_INDEX_URL"], s.Env["UV_DEFAULT_INDEX"], s.Env["UV_INDEX_URL"], defaultIndex(saved))
}

// defaultIndex returns the index that uv's settings put in the place of PyPI, or "".
func defaultIndex(settings map[string]any) string {
	address := settings["index-url"]
	indexes, _ := settings["index"].([]any)
	for _, entry := range indexes {
		if index, ok := entry.(map[string]any); ok && index["default"] == true {
			address = index["url"]
		}
	}
	text, _ := address.(string)
	return text
}
