package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"gsd/internal/sys/lazy"
)

// These are the signatures of something that the image lacks, and that one line of gsd.toml brings.

// debianPackages gives the package of the programs, headers and libraries that are most often missing.
var debianPackages = map[string]string{
	"curl": "curl", "wget": "wget", "jq": "jq", "zip": "zip", "unzip": "unzip", "xz": "xz-utils", "rsync": "rsync",
	"ssh": "openssh-client", "ssh-keygen": "openssh-client", "gpg": "gnupg", "rg": "ripgrep", "dot": "graphviz",
	"ffmpeg": "ffmpeg", "ffprobe": "ffmpeg", "convert": "imagemagick", "pandoc": "pandoc", "zsh": "zsh",
	"pdftotext": "poppler-utils", "tesseract": "tesseract-ocr", "msgfmt": "gettext", "xvfb-run": "xvfb",
	"psql": "postgresql-client", "sqlite3": "sqlite3", "redis-server": "redis-server", "protoc": "protobuf-compiler",
	"cmake": "cmake", "clang": "clang", "pkg-config": "pkg-config", "pg_config": "libpq-dev",
	"curl-config": "libcurl4-openssl-dev", "mysql_config": "default-libmysqlclient-dev",

	"libpq-fe.h": "libpq-dev", "mysql.h": "default-libmysqlclient-dev", "sqlite3.h": "libsqlite3-dev",
	"openssl/ssl.h": "libssl-dev", "ffi.h": "libffi-dev", "zlib.h": "zlib1g-dev", "yaml.h": "libyaml-dev",
	"lber.h": "libldap2-dev", "sasl/sasl.h": "libsasl2-dev", "curl/curl.h": "libcurl4-openssl-dev",
	"libxml/xmlversion.h": "libxml2-dev", "jpeglib.h": "libjpeg-dev", "cairo.h": "libcairo2-dev",
	"portaudio.h": "portaudio19-dev", "alsa/asoundlib.h": "libasound2-dev", "pcap.h": "libpcap-dev",
	"X11/Xlib.h": "libx11-dev", "sql.h": "unixodbc-dev", "graphviz/cgraph.h": "libgraphviz-dev",

	"libGL.so.1": "libgl1", "libglib-2.0.so.0": "libglib2.0-0", "libgomp.so.1": "libgomp1", "libpq.so.5": "libpq5",
	"libnss3.so": "libnss3", "libodbc.so.2": "libodbc2", "libsndfile.so": "libsndfile1",
}

// packageAdvice says how to get a missing program, header or library.
func packageAdvice(missing string) string {
	if name, known := debianPackages[missing]; known {
		return fmt.Sprintf("Add its Debian package to gsd.toml: packages = [%q]", name)
	}
	return ""
}

var libraryAbsent = lazy.Regexp(
	`fatal error: '?([\w/.+-]+\.h)'?:? (?:No such file or directory|file not found)`,
	`\b(lib[\w.+-]+\.so[\d.]*): cannot open shared object file`,
	`\b(pg_config) executable not found`,
	`Could not run (curl-config)`,
)

func missingLibrary(q *scan) finding {
	evidence := q.grep(libraryAbsent)
	if evidence == nil {
		return finding{}
	}
	name := captured(libraryAbsent, evidence[0])
	return finding{
		fmt.Sprintf("%s belongs to a system library that is not installed where the tests ran.", short(name)),
		cmp.Or(packageAdvice(name), `Add its Debian package to gsd.toml: packages = ["NAME"]`),
		evidence,
	}
}

func missingModule(q *scan) finding {
	if q.Provider == nil {
		return finding{}
	}
	const mostLookups = 20
	lines := slices.Compact(q.grep(pythonAbsent))
	for _, line := range lines[:min(len(lines), mostLookups)] {
		module := captured(pythonAbsent, line)
		if place, command := q.Provider(module); place != "" {
			return finding{
				fmt.Sprintf("The module %s comes with %s, which was not installed.", short(module), short(place)),
				"Add a step to gsd.toml: setup = [" + strconv.Quote(command) + "]",
				[]string{line},
			}
		}
	}
	return finding{}
}
