package wire

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func readAll(log []byte) (records []Record, err error) {
	for r := NewReader(bytes.NewReader(log)); ; {
		rec, err := r.Next()
		if err != nil {
			return records, err
		}
		records = append(records, rec)
	}
}

func TestLogSurvivesDockerAndShowsDamage(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var log []byte
		var written []Record
		for seq := range rapid.IntRange(2, 12).Draw(t, "records") {
			text := strings.Repeat(rapid.String().Draw(t, "text"), rapid.SampledFrom([]int{1, 2000}).Draw(t, "times"))
			rec := Record{Seq: seq + 1, Kind: KindNote, Text: text, Data: rapid.SliceOf(rapid.Byte()).Draw(t, "data")}
			log, _ = AppendRecord(log, rec)
			written = append(written, rec)
		}
		lines := slices.Collect(bytes.Lines(log))
		for _, line := range lines {
			if len(line) >= 16<<10 || slices.Max(line) > 0x7f {
				t.Fatalf("a log driver would change a line of %d bytes", len(line))
			}
		}
		same := func(a, b Record) bool { return a.Seq == b.Seq && a.Text == b.Text && bytes.Equal(a.Data, b.Data) }
		if read, err := readAll(log); !errors.Is(err, io.EOF) || !slices.EqualFunc(read, written, same) {
			t.Fatalf("read %d of %d records: %v", len(read), len(written), err)
		}

		read, err := readAll(log[:rapid.IntRange(0, len(log)-1).Draw(t, "cut")])
		if !errors.Is(err, io.EOF) || len(read) == len(written) || !slices.EqualFunc(read, written[:len(read)], same) {
			t.Fatalf("a cut log gave %d of %d records: %v", len(read), len(written), err)
		}
		if _, err := readAll(log[bytes.Index(log, []byte("}\n2"))+2:]); !errors.Is(err, ErrDamaged) {
			t.Fatalf("a log without its first record gave %v", err)
		}
	})
}
