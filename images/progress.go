package images

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/docker/docker/pkg/jsonmessage"
	"google.golang.org/protobuf/encoding/protowire"
)

// logProgress writes the engine's messages about a build, a pull or a push to the log.
// It returns the error that they report, if any.
func (s *Store) logProgress(messages io.ReadCloser) error {
	defer messages.Close()
	trace := traceLog{out: s.Log, shown: map[string]bool{}}
	return jsonmessage.DisplayJSONMessagesStream(messages, s.Log, 0, false, func(message jsonmessage.JSONMessage) {
		var status []byte
		if message.ID == "moby.buildkit.trace" && json.Unmarshal(*message.Aux, &status) == nil {
			trace.write(status)
		}
	})
}

// The numbers of the fields that gsd reads in BuildKit's StatusResponse, Vertex and VertexLog messages.
const (
	statusSteps = 1
	statusLogs  = 3
	stepName    = 3
	stepStarted = 5
	logText     = 4
)

// traceLog turns BuildKit's progress into text. It reads the protocol buffers
// by field number, since their generated code would bring all of gRPC with it.
type traceLog struct {
	out   io.Writer
	shown map[string]bool
}

func (t *traceLog) write(status []byte) {
	for _, step := range fieldsOf(status, statusSteps) {
		for _, name := range fieldsOf(step, stepName) {
			if len(fieldsOf(step, stepStarted)) > 0 && !t.shown[string(name)] {
				t.shown[string(name)] = true
				fmt.Fprintln(t.out, strings.TrimSpace(string(name)))
			}
		}
	}
	for _, log := range fieldsOf(status, statusLogs) {
		for _, text := range fieldsOf(log, logText) {
			fmt.Fprintf(t.out, "%s", text)
		}
	}
}

// fieldsOf returns the values of a field that holds text or another message.
func fieldsOf(message []byte, wanted protowire.Number) (values [][]byte) {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			break
		}
		if number == wanted && kind == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):])
			values = append(values, value)
		}
		message = message[size:]
	}
	return values
}
