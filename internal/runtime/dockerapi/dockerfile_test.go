package dockerapi

import (
	"strings"
	"testing"
)

func rewriteForTest(dockerfile, target string) (string, error) {
	d := dockerfileRewriter{
		args: map[string]*string{"TAG": new("8")}, target: target, labels: []string{"run=1"},
		imageID: func(ref, platform string) (string, error) { return "<" + ref + platform + ">", nil },
	}
	return d.rewrite([]byte(dockerfile))
}

func TestRewriteDockerfile(t *testing.T) {
	const dockerfile = `ARG TAG=7
from --platform=$BUILDPLATFORM redis:${TAG} as Tools
# a comment
RUN echo a \
  b
FROM tools AS app
LABEL run=2
COPY --from="0" --chown=a:b /a /b /c/
COPY --from=other/image a b
ADD ${JAR} app.jar
FROM unwanted
`
	const want = `# escape=\
ARG TAG=7
FROM <redis:8> AS stage-0
LABEL run=1
RUN echo a   b
FROM stage-0 AS stage-1
LABEL run=1
LABEL run=2
LABEL run=1
COPY --"from=stage-0" --"chown=a:b" [".//a",".//b","/c/"]
COPY --"from=<other/image>" ["./a","b"]
ADD ["./${JAR}","app.jar"]
`
	for _, text := range []string{dockerfile, "\ufeff" + strings.ReplaceAll(dockerfile, "\n", "\r\n")} {
		if got, err := rewriteForTest(text, "app"); got != want {
			t.Errorf("got %v and\n%s", err, got)
		}
	}
}

func TestDockerfilesThatAreRefused(t *testing.T) {
	for line, want := range map[string]string{
		"ADD http://example.invalid/a /a":    "URL",
		"RUN <<END\ntrue\nEND":               "BuildKit",
		"RUN --mount=type=cache,target=/a b": "BuildKit",
		"ONBUILD COPY --from=a b c":          "ONBUILD",
		"RUN true":                           "target",
	} {
		if _, err := rewriteForTest("FROM a\n"+line, "app"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
